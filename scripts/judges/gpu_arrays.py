"""Passes CuPy's and PyTorch's arrays to mpi4py. Run it under mpiexec, on a machine with a GPU."""

import importlib
from collections.abc import Callable
from typing import Any

from mpi4py import MPI

COUNTS = [1, 1000, 1 << 22]


def check(arange: Callable[[int], Any], synchronize: Callable[[], object]) -> None:
    """`arange` makes the integers below a count, on the GPU."""
    comm = MPI.COMM_WORLD
    previous = (comm.rank - 1) % comm.size
    for count in COUNTS:
        data = arange(count) + comm.rank
        result = arange(count)
        synchronize()
        comm.Sendrecv(data, (comm.rank + 1) % comm.size, recvbuf=result, source=previous)
        assert (result == arange(count) + previous).all()
        comm.Allreduce(data, result, MPI.MAX)
        assert (result == arange(count) + comm.size - 1).all()
        comm.Ibcast(data).Wait()
        assert (data == arange(count)).all()


def main() -> None:
    cupy = importlib.import_module("cupy")
    check(cupy.arange, cupy.cuda.runtime.deviceSynchronize)
    torch = importlib.import_module("torch")
    check(lambda count: torch.arange(count, device="cuda"), torch.cuda.synchronize)


if __name__ == "__main__":
    main()
