"""The Dask side of rust.py: an empty call, and a map of short tasks. Each line is a name and microseconds."""

import statistics
import sys
import time

from dask_mpi import initialize
from distributed import Client

TASKS = int(sys.argv[1])


def square(number: int) -> int:
    return number * number


initialize(interface="lo", dashboard=False, dashboard_address="localhost:0")
with Client() as client:
    client.wait_for_workers(1)
    times = []
    for _ in range(101):
        start = time.perf_counter()
        client.submit(int, pure=False).result()
        times.append(time.perf_counter() - start)
    print(f"call: {1e6 * statistics.median(times)}")

    start = time.perf_counter()
    squares = client.gather(client.map(square, range(TASKS)))
    print(f"map: {1e6 * (time.perf_counter() - start) * 100_000 / TASKS}")
    assert squares == [number * number for number in range(TASKS)]
