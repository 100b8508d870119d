! Each known cause in a subroutine shows_NAME, and something like it that is innocent in misses_NAME.
module cases
  implicit none
  integer, parameter :: n = 512
  real(8) :: a(n, n) = 1.5d0, sink = 0
  integer :: few = 4, none = 0
contains
  subroutine touch(x)
    real(8), intent(inout) :: x(n)
    x(few) = x(few) + 1
  end subroutine

  subroutine shows_section()
    integer :: i
    do i = 1, n
      call touch(a(i, :))  ! @section
    end do
  end subroutine

  subroutine misses_section()
    integer :: i
    do i = 1, 100 * n
      call touch(a(:, mod(i, n) + 1))
    end do
  end subroutine

  ! The section is empty, since on some processors even a short one's copy outweighs the allocation.
  subroutine shows_temporary()
    integer :: i
    do i = 1, 100 * n
      a(1:none, 1) = a(none:1:-1, 1) + 1  ! @temporary
    end do
  end subroutine

  subroutine misses_temporary()
    real(8), allocatable :: work(:)
    integer :: i
    do i = 1, 100 * n
      allocate(work(n))
      work(few) = i
      call touch(work)
      deallocate(work)
    end do
  end subroutine

  subroutine shows_formatted()
    open(10, status='scratch')
    write(10, '(es24.16)') a(:, 1:4)  ! @formatted
    close(10)
  end subroutine

  subroutine misses_formatted()
    open(10, status='scratch', form='unformatted')
    write(10) a(1:n:2, :)
    close(10)
  end subroutine

  subroutine repeat(one)
    interface
      subroutine one()
      end subroutine
      subroutine start() bind(c)
      end subroutine
      integer function has_ended() bind(c)
      end function
    end interface
    call start()
    do while (has_ended() == 0)
      call one()
    end do
  end subroutine
end module

program causes
  use cases
  call repeat(shows_section)
  call repeat(misses_section)
  call repeat(shows_temporary)
  call repeat(misses_temporary)
  call repeat(shows_formatted)
  call repeat(misses_formatted)
end program
