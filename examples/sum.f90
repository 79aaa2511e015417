! Adds up the ranks: mpifort sum.f90 -o sum && mpiexec -n 4 ./sum
program sum_ranks
  use mpi_f08
  implicit none
  integer :: rank, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(a, i0)', 'the ranks add up to ', total
  call MPI_Finalize()
end program
