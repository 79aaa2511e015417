"""Makes a Dask cluster of a job, on a network interface: mpiexec -n 4 python dask_cluster.py lo"""

import sys

from dask_mpi import initialize
from distributed import Client
from mpi4py import MPI


def square(number: int) -> int:
    return number * number


# Rank 0 becomes the scheduler, rank 1 goes on here, and the others become workers.
initialize(interface=sys.argv[1], dashboard=False, dashboard_address="localhost:0")
with Client() as client:
    client.wait_for_workers(MPI.COMM_WORLD.size - 2)
    print(f"the workers have found {sum(client.gather(client.map(square, range(100))))}")
