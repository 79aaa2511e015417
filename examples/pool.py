"""Hands calls to the other ranks: mpiexec -n 4 python -m mpi4py.futures pool.py"""

from mpi4py.futures import MPIPoolExecutor


def square(number: int) -> int:
    return number * number


if __name__ == "__main__":
    with MPIPoolExecutor(max_workers=3) as pool:
        print(f"{pool.num_workers} workers have found {sum(pool.map(square, range(100)))}")
