PREFIX ?= $(or $(prefix),$(HOME)/.local)
PROFILE ?= release
MACHINES ?= x86_64 aarch64
STAGE := $(CURDIR)/target/stage
# What `make` builds and `make install` copies.
TREE := target/tree-$(PROFILE)
# `make test` installs with these too, so that each crate has the same features for both and is compiled once.
TESTED := --workspace --features tutti-mpi/serde,tutti-mpi/complex,tutti-mpi/ndarray,tutti-tests/rust
TEST_RELEASE := TUTTI_TEST_PREFIX="$(STAGE)" scripts/isolated cargo test --offline --locked --profile testing $(TESTED),tutti-tests/hdf5

.PHONY: install stage demo test lint conformance standard-abi soak fuzz simulate bench dist test-wheel test-gpu
.PHONY: all uninstall test-all test-rdma test-aarch64 test-aarch64-all

all: $(TREE)

# It is built only if it is out of date, so `sudo make install` needs no cargo.
$(TREE): Cargo.toml Cargo.lock scripts/install $(shell find crates java packaging -type f)
	rm -rf $@ $@.new
	scripts/install $@.new $(PROFILE)
	mv $@.new $@

install: $(TREE)
	scripts/deploy "$(DESTDIR)" "$(PREFIX)" $(TREE)

uninstall:
	scripts/deploy "$(DESTDIR)" "$(PREFIX)"

stage:
	scripts/install "$(STAGE)" $(PROFILE)

demo: stage
	"$(STAGE)/bin/mpicc" -O2 examples/pi.c -o target/pi
	"$(STAGE)/bin/mpiexec" -n 4 target/pi

# For any user. It leaves out the tests that have `#[ignore = "needs ..."]`.
test:
	cargo fetch --locked
	scripts/install "$(STAGE)-testing" testing $(TESTED) --tests --exclude tutti --exclude tutti-redirect
	TUTTI_TEST_PREFIX="$(STAGE)-testing" scripts/isolated cargo test --offline --locked --profile testing $(TESTED)
	@echo 'Left out, and marked "ignored" above, are the tests that need one of these. `make test-all` runs them, as root.'
	@grep -rhoP '(#\[ignore = "needs |^// needs: |^// also with )\K\w[^":]*' crates | sort -u | sed 's/^/  /'
	@echo '  parallel HDF5, whose test is not even built'

# For root on Debian, with micromamba. It installs packages, and runs every test.
test-all:
	scripts/test-packages
	$(MAKE) test
	$(MAKE) stage
	$(TEST_RELEASE) -- --ignored
	$(TEST_RELEASE) --test programs --test launcher

lint:
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	cargo package --locked --workspace --exclude tutti --exclude tutti-tests --no-verify --allow-dirty -q
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	python3 -m venv target/lint && target/lint/bin/pip install -q ruff==0.14.0 mypy==1.18.2 mpi4py==4.1.2
	target/lint/bin/ruff check .
	target/lint/bin/mypy examples packaging scripts/bench scripts/judges
	target/lint/bin/mypy $(addprefix scripts/judges/,harness.py hosts mpi4py mpich-suite)
	target/lint/bin/mypy scripts/lint
	python3 scripts/lint/test_import_cycles.py
	scripts/lint/import_cycles.py

dist:
	rm -rf dist
	python3 packaging/backend.py dist
	for machine in $(MACHINES); do scripts/toolchain $$machine scripts/dist $(PROFILE) || exit; done

# The wheel and the Debian package, made of this machine's own build.
test-wheel: stage
	rm -rf target/packages
	python3 packaging/backend.py "$(STAGE)" target/packages
	scripts/test-wheel target/packages/*.whl
	packaging/deb "$(STAGE)" $$(dpkg --print-architecture) target/packages
	scripts/test-deb target/packages/*.deb

test-aarch64:
	scripts/test-aarch64

test-aarch64-all:
	scripts/toolchain aarch64 scripts/test-aarch64-all $(TESTED)

test-gpu: stage
	scripts/test-gpu "$(STAGE)"

conformance: stage
	scripts/coverage "$(STAGE)" $(MAKE) standard-abi
	for abi in mpich openmpi auto; do scripts/judges/mpi4py --prefix "$(STAGE)" --abi $$abi --ranks 1,2,3 || exit; done
	for btl in ucx ofi; do TUTTI_BTL=$$btl,self UCX_TLS=tcp FI_PROVIDER=tcp scripts/judges/mpi4py --prefix "$(STAGE)" --ranks 2 || exit; done
	scripts/judges/hosts --prefix "$(STAGE)"

standard-abi:
	scripts/judges/mpi4py --prefix "$(STAGE)" --abi rebuilt
	scripts/judges/mpich-suite --prefix "$(STAGE)"
	TUTTI_TEST_PREFIX="$(STAGE)" scripts/isolated cargo test --offline -p tutti-tests -- --include-ignored ::standard each_mistake

test-rdma: stage
	scripts/test-rdma "$(STAGE)"

soak: stage
	scripts/isolated scripts/soak "$(STAGE)" 10000

fuzz:
	scripts/fuzz 120

simulate:
	TUTTI_SIMULATED_HOSTS=800 cargo test --release -p tutti-coll --lib -- --nocapture --test-threads 1

bench: stage
	scripts/peers
	scripts/isolated scripts/bench/compare.py --prefix "$(STAGE)"
	scripts/isolated scripts/bench/growth.py --prefix "$(STAGE)"
	scripts/isolated scripts/bench/fabrics.py --prefix "$(STAGE)"
	scripts/isolated scripts/bench/sweep.py --prefix "$(STAGE)" --plot target/lead.svg
	scripts/isolated scripts/bench/sweep.py --prefix "$(STAGE)" --ranks 4
	apt-get install -y -q --no-install-recommends lammps hpcc openfoam openfoam-examples cp2k cp2k-data petsc-dev
	scripts/isolated scripts/bench/programs.py --prefix "$(STAGE)"
	for name in overlap footprint; do "$(STAGE)/bin/mpicc" -O2 scripts/bench/$$name.c -o target/$$name; done
	for on in 0 1; do scripts/isolated "$(STAGE)/bin/mpiexec" -n 2 --mca btl tcp,self --mca btl_tcp_progress_thread $$on target/overlap; done
	for ranks in 8 80; do scripts/isolated "$(STAGE)/bin/mpiexec" -n $$ranks target/footprint; done
	cargo build --release -p tutti-remote --example bench
	scripts/isolated scripts/bench/rust.py --prefix "$(STAGE)" --python "$$(scripts/python-packages)"
