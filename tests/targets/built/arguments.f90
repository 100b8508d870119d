! As arguments.c, for scalars by reference, strings and the shapes of arrays.
module calls
  use iso_c_binding
  implicit none
  integer(8), volatile :: sink
  type :: couple
    integer(8) :: whole
    real(8) :: real
  end type
  interface
    subroutine prctl(option, value) bind(c)
      import
      integer(c_int), value :: option
      integer(c_long), value :: value
    end subroutine
  end interface
contains
  subroutine work(k)
    integer(8), value :: k
    sink = k
  end subroutine

  subroutine scalars(k, twice, half, quarter, odd, pair)
    integer(8), intent(in) :: k
    integer, intent(in) :: twice
    real(8), intent(in) :: half
    real, intent(in) :: quarter
    logical, intent(in) :: odd
    type(couple), intent(in) :: pair
    call work(k)
    if (odd) sink = k + twice + int(half + quarter + pair%real) + pair%whole
  end subroutine

  subroutine arrays(k, rows, label, &
                    explicit, &
                    assumed, padded)
    integer(8), intent(in) :: k
    integer, intent(in) :: rows
    character(*), intent(in) :: label
    real(8), intent(in) :: explicit(rows, 0:3)
    real(8), intent(in) :: assumed(:, :)
    character(10), intent(in) :: padded
    call work(k)
    sink = k + int(explicit(rows, 1) + assumed(1, 2)) + size(assumed) + len(label) + ichar(label(1:1)) + ichar(padded(2:2))
  end subroutine

  subroutine drive(k, label, table)
    integer(8), value :: k
    character(4), intent(in) :: label
    real(8), intent(in) :: table(3, 4)
    integer :: rows
    character(10) :: padded
    rows = int(mod(k, 3_8)) + 1
    padded(1:4) = label
    padded(5:10) = '      '
    call scalars(k, int(2 * k), k + 0.5d0, real(k) / 4, mod(k, 2_8) == 1, couple(k, k + 0.5d0))
    call arrays(k, rows, label, table, table(1:rows, :), padded)
    sink = k
  end subroutine
end module

program arguments
  use calls
  implicit none
  character(4) :: labels(100:999)
  real(8) :: table(3, 4) = 1
  integer(8) :: turn
  do turn = 100, 999
    write (labels(turn), '(a, i3)') 'n', turn
  end do
  call prctl(int(z'59616d61'), -1_c_long) ! PR_SET_PTRACER, for any.
  print '(a)', 'ready'
  flush (6)
  do
    do turn = 100, 999
      call drive(turn, labels(turn), table)
    end do
  end do
end program
