! What a program takes from a vendor's modules and their library, besides the standard's own procedures.
subroutine classic()
  use mpi
  implicit none
  integer :: ierror, bytes
  integer(MPI_ADDRESS_KIND) :: limit
  logical :: found
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, limit, found, ierror)
  call MPI_Sizeof(1d0, bytes, ierror)
  if (.not. found .or. limit < 32767 .or. bytes /= 8) error stop 'use mpi'
end subroutine

program prebuilt
  use mpi_f08
  implicit none
  type(MPI_Comm) :: copy, graph
  integer :: key, bytes, rank, degrees(2)
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found, weighted
  call MPI_Init()
  call classic()
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 7_MPI_ADDRESS_KIND)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, key, value, found)
  if (.not. found .or. value /= 7 .or. copy == MPI_COMM_WORLD .or. .not. copy /= MPI_COMM_NULL) error stop 'attributes'
  call PMPI_Comm_rank(copy, rank)
  call MPI_Dist_graph_create_adjacent(copy, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph)
  call MPI_Dist_graph_neighbors_count(graph, degrees(1), degrees(2), weighted)
  call MPI_Sizeof(degrees, bytes)
  if (weighted .or. bytes /= 4) error stop 'use mpi_f08'
  call MPI_Finalize()
end program
