from pathlib import Path
from typing import Any

from spack.package import (
    EnvironmentModifications,
    LibraryList,
    Spec,
    depends_on,
    find_libraries,
    license,
    provides,
    requires,
    variant,
    version,
)
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Tutti(MakefilePackage):
    """An implementation of MPI 5.0, which also runs programs that were built for MPICH or Open MPI."""

    # The checkout that this file is in.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")
    version("main", branch="main")
    variant("fortran", default=True, description="Build the Fortran modules")
    provides("mpi@:5.0")
    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("rust@1.89:", type="build")

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]

    @property
    def libs(self) -> LibraryList:
        return find_libraries("libmpi_abi", root=self.prefix.lib, shared=True)

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("CARGO_HOME", str(Path(self.stage.path, "cargo")))

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        for variable, wrapper in (("MPICC", "mpicc"), ("MPICXX", "mpicxx"), ("MPIF77", "mpif77"), ("MPIF90", "mpif90")):
            env.set(variable, self.prefix.bin.join(wrapper))
        # Spack applies this to a dependent's build too, and last. The TUTTI_ forms, which name its own wrappers there, win.
        env.set("MPICH_CC", self.compiler.cc)
        env.set("MPICH_CXX", self.compiler.cxx)
        if self.spec.satisfies("+fortran"):
            env.set("MPICH_FC", self.compiler.fc)

    def setup_dependent_build_environment(self, env: EnvironmentModifications, dependent_spec: Spec) -> None:
        for language in ("cc", "cxx", "fc"):
            if compiler := getattr(dependent_spec.package.module, f"spack_{language}", None):
                env.set(f"TUTTI_{language.upper()}", compiler)

    def setup_dependent_package(self, module: Any, dependent_spec: Spec) -> None:
        self.spec.mpicc = self.prefix.bin.mpicc
        self.spec.mpicxx = self.prefix.bin.mpicxx
        self.spec.mpifc = self.prefix.bin.mpifort
        self.spec.mpif77 = self.prefix.bin.mpif77
