"""Adds up the ranks: mpiexec -n 4 python sum.py"""

from mpi4py import MPI

world = MPI.COMM_WORLD
total: int = world.allreduce(world.rank)
if world.rank == 0:
    print(f"{world.size} ranks of {MPI.Get_library_version().split()[0]} add up to {total}")
