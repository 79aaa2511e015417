! Array sections and other buffers in mpi_f08, on two ranks.
module reductions
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
contains
  ! Its own call passes MPI_BOTTOM for a parameter that has a section in the call that it runs in.
  subroutine add(left, right, count, datatype)
    type(c_ptr), value :: left, right
    integer :: count
    type(MPI_Datatype) :: datatype, absolute
    integer, pointer :: in(:), inout(:)
    integer, volatile :: sent, got
    integer(MPI_ADDRESS_KIND) :: address
    sent = 5
    call MPI_Get_address(sent, address)
    call MPI_Type_create_hindexed(1, [1], [address], MPI_INTEGER, absolute)
    call MPI_Type_commit(absolute)
    call MPI_Sendrecv(MPI_BOTTOM, 1, absolute, 0, 0, got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Type_free(absolute)
    if (got /= 5 .or. datatype /= MPI_INTEGER) error stop 'inside a reduction'
    call c_f_pointer(left, in, [count])
    call c_f_pointer(right, inout, [count])
    inout = inout + in
  end subroutine
end module

! An optimiser drops the store unless it knows that the library keeps the address.
subroutine persistent_send()
  use mpi
  implicit none
  integer :: sent, got, request, code
  call MPI_Send_init(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, code)
  sent = 4242
  call MPI_Start(request, code)
  call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  call MPI_Request_free(request, code)
  if (got /= 4242) error stop 'a persistent send'
end subroutine

program modern
  use reductions
  use mpi_f08_types, only: MPI_Comm
  implicit none
  type(MPI_Comm) :: world
  type(MPI_Op) :: op
  type(MPI_Request) :: request
  type(c_ptr) :: address
  integer, asynchronous :: table(5, 4), got(8)
  integer, allocatable :: result(:)
  integer :: rank, peer, i, position, bytes, packed(8)
  call MPI_Init()
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank)
  peer = 1 - rank
  table = reshape([(i, i = 1, 20)], [5, 4])

  call MPI_Sendrecv(table([4, 2, 5], 1), 3, MPI_INTEGER, peer, 0, got, 3, MPI_INTEGER, peer, 0, world, MPI_STATUS_IGNORE)
  if (any(got(:3) /= [4, 2, 5])) error stop 'a vector subscript'
  call MPI_Sendrecv(table(2:2:5, :), 4, MPI_INTEGER, peer, 0, got, 4, MPI_INTEGER, peer, 0, world, MPI_STATUS_IGNORE)
  if (any(got(:4) /= [2, 7, 12, 17])) error stop 'one row, with a stride'
  got = 0
  call MPI_Irecv(got(8:1:-2), 4, MPI_INTEGER, peer, 0, world, request)
  call MPI_Send(table(1:3:2, 2:4), 3, MPI_INTEGER, peer, 0, world)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (any(got /= [0, 0, 0, 11, 0, 8, 0, 6])) error stop 'parts of sections'

  position = 0
  packed = 0
  call MPI_Pack(table(3, :), 4, MPI_INTEGER, packed(::2), 16, position, world)
  position = 4
  call MPI_Unpack(packed(::2), 16, position, got, 2, MPI_INTEGER, world)
  if (any(packed /= [3, 0, 8, 0, 13, 0, 18, 0]) .or. any(got(:2) /= [8, 13])) error stop 'packing into a section'

  call MPI_Op_create(add, .true., op)
  call MPI_Allreduce(table(1, :), got(::2), 4, MPI_INTEGER, op, world)
  if (any(got(::2) /= [2, 12, 22, 32])) error stop 'a reduction of sections'
  if (rank == 0) allocate(result(4))
  call MPI_Reduce(table(2, :), result, 4, MPI_INTEGER, MPI_MAX, 0, world)
  if (rank == 0) then
    if (any(result /= table(2, :))) error stop 'a result that only the root has allocated'
  end if

  call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
  call MPI_Buffer_detach(address, bytes)
  if (.not. c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC))) error stop 'the automatic buffer'
  call persistent_send()
  call MPI_Finalize()
end program
