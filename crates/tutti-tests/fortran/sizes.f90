! MPI_Sizeof with mpif.h, under flags that change the kinds of types.
subroutine assumed_size(values, bytes)
  implicit none
  include 'mpif.h'
  integer(kind=2) :: values(3, *)
  integer :: bytes, code
  call MPI_Sizeof(values, bytes, code)
end subroutine

program sizes
  implicit none
  include 'mpif.h'
  integer(kind=2) :: short(3, 2)
  real :: number, cube(2, 2, 2)
  complex :: pairs(4)
  integer :: bytes(5), code
  call MPI_Init(code)
  call MPI_Sizeof(short, bytes(1), code)
  call assumed_size(short, bytes(2))
  call MPI_Sizeof(number, bytes(3), code)
  call MPI_Sizeof(cube(:, 1, :), bytes(4), code)
  call MPI_Sizeof(pairs, bytes(5), code)
  if (code /= MPI_SUCCESS .or. any(bytes /= [2, 2, kind(number), kind(number), 2 * kind(number)])) stop 1
  call MPI_Finalize(code)
end program
