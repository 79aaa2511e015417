#!/usr/bin/env python3
"""Runs programs that were built for Debian's Open MPI, under that and under Tutti, in turns.

    scripts/isolated scripts/bench/programs.py --prefix DIR [--ranks 2,8] [--rounds 5] [--only hpcc,lammps,patterns]

Each figure is the median of its rounds. It needs Debian's hpcc, lammps and libopenmpi-dev.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from compare import HERE, output_of

OPEN_MPI = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
# The names of hpcc's figures. All but the latencies are rates.
HPCC = {
    "MPIRandomAccess_GUPs": "RandomAccess, GUP/s",
    "MPIFFT_Gflops": "FFT, Gflop/s",
    "PTRANS_GBs": "PTRANS, GB/s",
    "RandomlyOrderedRingBandwidth_GBytes": "random ring, GB/s",
    "NaturallyOrderedRingBandwidth_GBytes": "natural ring, GB/s",
    "RandomlyOrderedRingLatency_usec": "random ring, us",
    "NaturallyOrderedRingLatency_usec": "natural ring, us",
}

Launch = Callable[..., str]
Figures = dict[str, float]


def hpcc(launch: Launch, ranks: int) -> Figures:
    settings = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    rows = max(rows for rows in range(1, ranks + 1) if ranks % rows == 0 and rows * rows <= ranks)
    for name, value in {"Ps": rows, "Qs": ranks // rows}.items():
        settings = re.sub(rf"(?m)^\d+(?= +{name})", str(value), settings)
    Path("hpccinf.txt").write_text(settings)
    Path("hpccoutf.txt").unlink(missing_ok=True)
    launch("hpcc")
    report = dict(re.findall(r"(?m)^(\w+)=(.*)", Path("hpccoutf.txt").read_text()))
    if report["Success"] != "1":
        sys.exit("hpcc found a wrong result")
    return {f"hpcc {name}": float(report[key]) for key, name in HPCC.items()}


def lammps(launch: Launch, ranks: int) -> Figures:
    output = launch("lmp", "-log", "none", "-in", str(HERE / "droplet.lammps"))
    return {"LAMMPS, s": float(re.findall(rf"Loop time of (\S+) on {ranks} procs", output)[0])}


def patterns(launch: Launch, ranks: int) -> Figures:
    return {name: float(value) for name, value in re.findall(r"(.+)\t(.+)", launch("./patterns"))}


def main() -> None:
    programs = {program.__name__: program for program in (hpcc, lammps, patterns)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prefix", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--ranks", default="2,8")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default=",".join(programs))
    args = parser.parse_args()
    launchers = [[str(args.prefix.resolve() / "bin/mpiexec")], OPEN_MPI]

    def measure(program: str, launcher: list[str], ranks: int) -> Figures:
        def launch(*command: str) -> str:
            # Threads of one rank need a core each.
            binding = ["--bind-to", "none"] if program == "patterns" else []
            single = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            output, failure = output_of([*launcher, *binding, "-n", str(ranks), *command], single)
            return sys.exit(f"{launcher[0]}, {program}: {failure}") if failure else output

        return programs[program](launch, ranks)

    print(f"{'':40}{'Ranks':>6}{'Tutti':>12}{'Open MPI':>12}{'Lead':>8}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run(["mpicc.openmpi", "-O2", "-pthread", HERE / "patterns.c", "-o", "patterns"], check=True)
        for program in args.only.split(","):
            for ranks in map(int, args.ranks.split(",")):
                samples: dict[str, list[float]] = defaultdict(list)
                for launcher in launchers * args.rounds:
                    for name, figure in measure(program, launcher, ranks).items():
                        samples[name].append(figure)
                for name, figures in samples.items():
                    ours, theirs = (statistics.median(figures[side::2]) for side in (0, 1))
                    lead = ours / theirs if name.endswith("/s") else theirs / ours
                    print(f"{name:40}{ranks:6}{ours:12.4g}{theirs:12.4g}{lead:8.2f}", flush=True)


if __name__ == "__main__":
    main()
