PREFIX ?= $(HOME)/.local
PROFILE ?= release
STAGE := $(CURDIR)/target/stage

.PHONY: install stage demo test lint conformance soak bench dist

install:
	scripts/install "$(PREFIX)" $(PROFILE)

stage:
	scripts/install "$(STAGE)" $(PROFILE)

demo: stage
	"$(STAGE)/bin/mpicc" -O2 examples/pi.c -o target/pi
	"$(STAGE)/bin/mpiexec" -n 4 target/pi

test:
	scripts/test-packages
	$(MAKE) stage
	TUTTI_TEST_PREFIX="$(STAGE)" cargo test --locked --workspace

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
