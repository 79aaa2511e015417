"""Goes wrong in the way that its second argument names. The first is the library, which is called as bindings do."""

import atexit
import ctypes
import sys
import threading

WORLD = ctypes.c_void_p(0x101)
THREAD_MULTIPLE = 4096

mpi = ctypes.CDLL(sys.argv[1])
atexit.register(mpi.MPI_Finalize)
number = ctypes.c_int()
mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(number))
mpi.MPI_Comm_rank(WORLD, ctypes.byref(number))
if sys.argv[2] == "raise":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
if number.value == 0:
    mpi.MPI_Barrier(WORLD)  # barrier
elif sys.argv[2] == "raise":
    raise ValueError("bad input")
elif sys.argv[2] == "crash":
    ctypes.string_at(8)  # crash
else:
    threading.Event().wait()  # sleep
