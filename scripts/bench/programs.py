#!/usr/bin/env python3
"""Runs programs that were built for Debian's Open MPI, under that and under Tutti, in turns.

    scripts/isolated scripts/bench/programs.py --prefix DIR [--ranks 2,8] [--rounds 5] [--only lammps,petsc]

The time is that from a rank's first communication to its last, so it leaves out the start of the job. Each figure is the
mean over the ranks, in the median round. The inputs are small, so that much of the time is spent in MPI.
`make bench` lists the packages that this needs.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import compare
from compare import HERE, output_of

OPEN_MPI = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
ENV = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "WM_PROJECT_DIR": "/usr/share/openfoam"}
CAVITY = "/usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity"


@dataclass(order=True)
class Run:
    seconds: float
    in_mpi: float


def output_or_exit(*command: str) -> str:
    output, failure = output_of(list(command), ENV)
    return sys.exit(f"{' '.join(command)}: {failure}") if failure else output


# Each program prepares the current folder for so many ranks, and gives its command.


def hpcc(ranks: int) -> list[str]:
    settings = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    rows = max(rows for rows in range(1, ranks + 1) if ranks % rows == 0 and rows * rows <= ranks)
    for name, value in {"Ns": 300, "Ps": rows, "Qs": ranks // rows}.items():
        settings = re.sub(rf"(?m)^\d+(?= +{name})", str(value), settings)
    Path("hpccinf.txt").write_text(settings)
    return ["hpcc"]


def lammps(_ranks: int) -> list[str]:
    return ["lmp", "-log", "none", "-in", str(HERE / "droplet.lammps")]


def openfoam(ranks: int) -> list[str]:
    shutil.copytree(CAVITY, ".", dirs_exist_ok=True)
    header = "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }"
    method = f"numberOfSubdomains {ranks}; method simple; coeffs {{ n ({ranks} 1 1); }}"
    Path("system/decomposeParDict").write_text(f"{header}\n{method}\n")
    with Path("system/controlDict").open("a") as control:
        control.write("endTime 5; writeInterval 100000; runTimeModifiable false;\n")
    output_or_exit("blockMesh")
    output_or_exit("decomposePar")
    return ["icoFoam", "-parallel"]


def cp2k(_ranks: int) -> list[str]:
    return ["cp2k.psmp", "-i", str(HERE / "hydrogen.cp2k")]


def petsc(_ranks: int) -> list[str]:
    output_or_exit("mpicc.openmpi", "-O2", str(HERE / "laplace.c"), "-I/usr/include/petsc", "-lpetsc_real", "-o", "laplace")
    return ["./laplace", "-ksp_type", "cg", "-pc_type", "jacobi"]


def measure(launcher: list[str], ranks: int, timer: Path, command: list[str]) -> Run:
    output = output_or_exit(*launcher, "-n", str(ranks), "-x", f"LD_PRELOAD={timer}", *command)
    reports = re.findall(r"in MPI: (\S+) of (\S+)", output)
    if len(reports) != ranks:
        sys.exit(f"{command[0]}: {len(reports)} of {ranks} ranks have reported their time")
    in_mpi, seconds = (statistics.mean(map(float, column)) for column in zip(*reports, strict=True))
    return Run(seconds, in_mpi)


def main() -> None:
    programs = {program.__name__: program for program in (lammps, hpcc, openfoam, cp2k, petsc)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prefix", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--ranks", default="2,8")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default=",".join(programs))
    args = parser.parse_args()
    launchers = [[str(args.prefix.resolve() / "bin/mpiexec")], OPEN_MPI]
    compare.TIMEOUT_S = 300

    print(f"{'seconds':12}{'Ranks':>6}{'Tutti':>10}{'in MPI':>10}{'Open MPI':>10}{'in MPI':>10}{'Lead':>8}")
    with tempfile.TemporaryDirectory() as folder:
        timer = Path(folder, "in_mpi.so")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "in_mpi.c", "-o", timer], check=True)
        for name in args.only.split(","):
            for ranks in map(int, args.ranks.split(",")):
                os.chdir(tempfile.mkdtemp(dir=folder))
                command = programs[name](ranks)
                runs = [measure(launcher, ranks, timer, command) for launcher in launchers * args.rounds]
                ours, theirs = (sorted(runs[side::2])[args.rounds // 2] for side in (0, 1))
                figures = "".join(f"{run.seconds:10.3f}{run.in_mpi:10.3f}" for run in (ours, theirs))
                print(f"{name:12}{ranks:6}{figures}{theirs.seconds / ours.seconds:8.2f}", flush=True)


if __name__ == "__main__":
    main()
