#!/usr/bin/env python3
"""Compares the Rust API with C, and remote functions with Dask.

    cargo build --release -p tutti-remote --example bench
    scripts/isolated scripts/bench/rust.py --prefix DIR [--python "$(scripts/python-packages)"] [--rounds 21]

Rust and C run in turns on two ranks. Each time is the median of the rounds, and each ratio the median of the rounds' ratios,
since the machine may change between rounds. Dask takes minutes, so it runs once, and only with --python. Like the remote
functions, it has one worker with one thread.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import compare
from compare import HERE, output_of

Times = dict[str, float]

TITLES = {
    "latency": "Latency of 8 B",
    "halo 8": "Halo exchange of 8^3 cells",
    "halo 64": "Halo exchange of 64^3 cells",
    "call": "Empty remote call",
    "map": "Map of 100,000 tasks",
}


def measure(prefix: Path, ranks: int, *command: str | Path) -> Times:
    words = [str(word) for word in (prefix / "bin/mpiexec", "-n", ranks, *command)]
    output, failure = output_of(words, {})
    if failure:
        sys.exit(f"{' '.join(words)}: {failure}")
    return {name: float(time) for name, time in (line.split(": ") for line in output.splitlines())}


def report(ours: list[Times], other: str, theirs: list[Times]) -> None:
    print(f"{'microseconds':30}{'Rust':>12}{other:>16}{other + ' / Rust':>14}")
    for name in ours[0]:
        line = f"{TITLES[name]:30}{statistics.median(times[name] for times in ours):12.3f}"
        if theirs:
            ratio = statistics.median(their[name] / our[name] for our, their in zip(ours, theirs, strict=True))
            line += f"{statistics.median(times[name] for times in theirs):16.3f}{ratio:14.2f}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prefix", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--program", type=Path, default=HERE / "../../target/release/examples/bench")
    parser.add_argument("--python", type=Path, help="a Python that has dask-mpi")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--dask-tasks", default="100000", help="a shorter map's time is scaled to 100,000 tasks")
    args = parser.parse_args()
    compare.TIMEOUT_S = 1800

    in_rust = []
    in_c = []
    with tempfile.TemporaryDirectory() as folder:
        c_program = Path(folder, "messages")
        subprocess.run([args.prefix / "bin/mpicc", "-O2", HERE / "messages.c", "-o", c_program], check=True)
        for _ in range(args.rounds):
            in_rust.append(measure(args.prefix, 2, args.program, "messages"))
            in_c.append(measure(args.prefix, 2, c_program))
    report(in_rust, "C", in_c)

    remote = [measure(args.prefix, 2, args.program) for _ in range(args.rounds)]
    dask = []
    if args.python:
        dask = [measure(args.prefix, 3, args.python, HERE / "dask_tasks.py", args.dask_tasks)] * args.rounds
    report(remote, "Dask", dask)


if __name__ == "__main__":
    main()
