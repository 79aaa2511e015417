! The sum of the ranks, on a communicator that a caller of any ABI gives.
subroutine add_ranks(comm, total) bind(c, name=NAME)
  use mpi
  use iso_c_binding
  implicit none
  integer(c_int), value :: comm
  integer(c_int) :: total
  integer :: error
  call mpi_comm_rank(comm, total, error)
  call mpi_allreduce(mpi_in_place, total, 1, mpi_integer, mpi_sum, comm, error)
  call mpi_sendrecv_replace(total, 1, mpi_integer, mpi_proc_null, 0, mpi_proc_null, 0, comm, mpi_status_ignore, error)
end subroutine
