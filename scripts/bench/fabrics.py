#!/usr/bin/env python3
"""Runs Tutti beside Open MPI on the same UCX, and beside MPICH on the same libfabric, both over the library's TCP.

    scripts/isolated scripts/bench/fabrics.py --prefix DIR [--rounds 5] [--parts times,instructions]

Times are those of the `tcp` lines of bench.c, in microseconds, and are summed up as in compare.py. Instructions are
callgrind's count for one 8-byte MPI_Send and one MPI_Recv whose message has arrived, with those of the library and without
the kernel's. Run scripts/peers first.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from compare import HERE, PEERS, Batch, Library, Times, build, peers, record_batches, run_lines, show, table

CALLS = 1000


def pairs(prefix: Path) -> dict[str, list[Library]]:
    """For each library, Tutti and the peer, with the variables that make both use it."""
    open_mpi, mpich = peers()[:2]
    ucx = {"UCX_TLS": "tcp,self", "LD_LIBRARY_PATH": f"{PEERS}/openmpi/lib"}
    fabric = {"FI_PROVIDER": "tcp", "LD_LIBRARY_PATH": f"{PEERS}/mpich/lib"}
    on_ucx = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    on_fabric = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi"}
    return {
        "UCX": [
            Library("Tutti", prefix, ucx | {"TUTTI_BTL": "ucx,self"}),
            Library(open_mpi.name, open_mpi.prefix, open_mpi.env | ucx | on_ucx),
        ],
        "libfabric": [
            Library("Tutti", prefix, fabric | {"TUTTI_BTL": "ofi,self"}),
            Library(mpich.name, mpich.prefix, mpich.env | fabric | on_fabric),
        ],
    }


def instructions(library: Library, folder: Path) -> float:
    binary = str(build(library, HERE / "short.c", folder / "short"))
    counts = folder / "counts"
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--toggle-collect=counted_*", f"--callgrind-out-file={counts}"]
    ranks = ["-n", "1", *callgrind, binary, str(CALLS), ":", "-n", "1", binary, str(CALLS)]
    subprocess.run([f"{library.prefix}/bin/mpiexec", *ranks], env=os.environ | library.env, cwd=folder, check=True)
    return int(re.findall(r"^totals: (\d+)", counts.read_text(), re.M)[0]) / CALLS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prefix", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--parts", default="times,instructions")
    args = parser.parse_args()

    sound = True
    times: Times = defaultdict(lambda: defaultdict(list))
    for title, libraries in pairs(args.prefix.resolve()).items():
        with tempfile.TemporaryDirectory() as folder:
            if "times" in args.parts:
                batches: list[Batch] = []
                runs = [(mpi, build(mpi, HERE / "bench.c", Path(folder, mpi.name))) for mpi in libraries]
                for library, binary in runs * args.rounds:
                    sound &= run_lines(batches, library, binary, title, "^tcp")
                record_batches(times, batches)
            if "instructions" in args.parts:
                for library in libraries:
                    times[f"{title} instructions"][library.name].append(instructions(library, Path(folder)))
    rivals = [peer.name for peer in peers()[:2]]
    show(table(times, rivals), ["Tutti", *rivals, "lead"], [])
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
