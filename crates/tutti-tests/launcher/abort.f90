! Aborts with a line in the buffer of a unit.
program main
  use mpi
  integer :: error
  call MPI_Init(error)
  open (10, file='log')
  write (10, '(a)') 'last words'
  call MPI_Abort(MPI_COMM_WORLD, 3, error)
end program
