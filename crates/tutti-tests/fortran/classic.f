! Fixed-form code with mpif.h, which must work under the flags that old programs are built with.
      subroutine check(holds, what)
      logical holds
      character(len=*) what
      if (.not. holds) then
        print *, what
        stop 1
      end if
      end subroutine

      program classic
      implicit none
      include 'mpif.h'
      character(len=MPI_MAX_ERROR_STRING) text
      integer code, total(1), two(2), key, copy, info, length, class
      integer requests(2), place
      integer(kind=MPI_ADDRESS_KIND) value, state
      logical found
      real(kind=8) began, elapsed
      call MPI_Init(code)
      began = MPI_Wtime()
      total = 1
      call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &  MPI_COMM_WORLD, code)
      call check(total(1) == 2, 'in place')

      state = 0
      value = 7
      call MPI_Comm_create_keyval(MPI_COMM_DUP_FN,
     &  MPI_COMM_NULL_DELETE_FN, key, state, code)
      call MPI_Comm_set_attr(MPI_COMM_SELF, key, value, code)
      call MPI_Comm_dup(MPI_COMM_SELF, copy, code)
      call MPI_Comm_get_attr(copy, key, state, found, code)
      call check(found .and. state == 7, 'attribute')

      call MPI_Comm_set_name(copy, '  ocean  ', code)
      call MPI_Comm_get_name(copy, text, length, code)
      call check(text == '  ocean' .and. length == 7, 'name')
      call MPI_Add_error_class(class, code)
      call MPI_Add_error_string(class, ' odd ', code)
      call MPI_Error_string(class, text, length, code)
      call check(text == ' odd' .and. length == 4, 'error string')
      call MPI_Info_create(info, code)
      call MPI_Info_set(info, ' key ', ' value ', code)
      call MPI_Info_get(info, 'key', 20, text, found, code)
      call check(found .and. text == 'value', 'info')

! The index counts from 1 even if the request has failed.
      call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN, code)
      requests(1) = MPI_REQUEST_NULL
      two = 0
      call MPI_Irecv(total, 1, MPI_INTEGER, 0, 0, copy, requests(2),
     &  code)
      call MPI_Send(two, 2, MPI_INTEGER, 0, 0, copy, code)
      call MPI_Waitany(2, requests, place, MPI_STATUS_IGNORE, code)
      call check(code == MPI_ERR_TRUNCATE .and. place == 2, 'index')
      call check(all(MPI_STATUS_IGNORE == 0), 'ignored status')

      elapsed = MPI_Wtime() - began
      call check(elapsed > 0 .and. elapsed < 120, 'time')
      call check(MPI_Wtick() > 0 .and. MPI_Wtick() < 1, 'tick')
      call MPI_Finalize(code)
      end program
