! Both modules, as any compiler has them, on two ranks.
subroutine classic()
  use mpi
  implicit none
  integer :: code, bytes, status(MPI_STATUS_SIZE)
  real(8) :: grid(2, 3)
  character(5) :: word, got
  word = 'tutti'
  call MPI_Sendrecv(word, 5, MPI_CHARACTER, 0, 3, got, 5, MPI_CHARACTER, 0, 3, MPI_COMM_SELF, status, code)
  if (got /= word .or. status(MPI_TAG) /= 3) error stop 'a string'
  grid = 1.5
  call MPI_Allreduce(MPI_IN_PLACE, grid, 6, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, code)
  call MPI_Sizeof(grid, bytes, code)
  if (any(grid /= 3) .or. bytes /= 8) error stop 'a matrix'
end subroutine

module callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
contains
  subroutine multiply(left, right, count, datatype)
    type(c_ptr), value :: left, right
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    if (datatype /= MPI_INTEGER) error stop 'the datatype of a reduction'
    call c_f_pointer(left, in, [count])
    call c_f_pointer(right, inout, [count])
    inout = inout * in
  end subroutine
end module

program portable
  use callbacks
  implicit none
  type(MPI_Op) :: op
  type(MPI_Request) :: request
  type(MPI_Status) :: status
  character(MPI_MAX_OBJECT_NAME) :: name
  integer, asynchronous :: got(3)
  integer :: table(2, 3), rank, peer, length, product
  logical :: flag
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  peer = 1 - rank
  table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  call MPI_Irecv(got, 3_MPI_COUNT_KIND, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request)
  call MPI_Send(table(2, :), 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD)
  call MPI_Wait(request, status)
  if (any(got /= [2, 4, 6]) .or. status%MPI_SOURCE /= peer .or. request /= MPI_REQUEST_NULL) error stop 'a section'

  product = 3 + rank
  call MPI_Op_create(multiply, .true., op)
  call MPI_Allreduce(MPI_IN_PLACE, product, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
  if (product /= 12) error stop 'a reduction'
  call MPI_Comm_get_name(MPI_COMM_WORLD, name, length)
  call MPI_Initialized(flag)
  call MPI_Sizeof(product, length)
  if (name /= 'MPI_COMM_WORLD' .or. .not. flag .or. length /= 4) error stop 'results'
  call classic()
  if (rank == 0) print '(l1)', MPI_SUBARRAYS_SUPPORTED
  call MPI_Finalize()
end program
