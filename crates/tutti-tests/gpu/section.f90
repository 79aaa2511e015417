! An array on a GPU, whole and as a section.
program section
  use iso_c_binding
  use mpi_f08
  implicit none
  interface
    integer(c_int) function cuInit(flags) bind(c, name="cuInit")
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function cuCtxCreate(context, flags, device) bind(c, name="cuCtxCreate_v2")
      import
      type(c_ptr) :: context
      integer(c_int), value :: flags, device
    end function
    integer(c_int) function cuMemAlloc(address, len) bind(c, name="cuMemAlloc_v2")
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: len
    end function
  end interface
  type(c_ptr) :: context, address
  integer, pointer :: on_gpu(:, :)
  integer :: whole(4, 5), row(5), i

  call MPI_Init()
  if (cuInit(0) /= 0) error stop "cuInit"
  if (cuCtxCreate(context, 0, 0) /= 0) error stop "cuCtxCreate"
  if (cuMemAlloc(address, c_sizeof(whole)) /= 0) error stop "cuMemAlloc"
  call c_f_pointer(address, on_gpu, shape(whole))
  whole = reshape([(i, i = 1, 20)], shape(whole))
  call MPI_Sendrecv(whole, 20, MPI_INTEGER, 0, 0, on_gpu, 20, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call MPI_Allreduce(on_gpu(2, :), row, 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
  if (any(row /= whole(2, :))) error stop "the row is wrong"
  call MPI_Finalize()
end program
