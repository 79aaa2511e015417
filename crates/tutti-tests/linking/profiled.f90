! Makes two barriers that a profiler sees, and one that it does not.
program profiled
  use mpi
  implicit none
  integer :: copy, error

  call mpi_init(error)
  call mpi_comm_dup(mpi_comm_world, copy, error)
  call mpi_barrier(mpi_comm_world, error)
  call mpi_barrier(copy, error)
  call pmpi_barrier(copy, error)
  call mpi_finalize(error)
end program
