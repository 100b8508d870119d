! Normalizes the L of a wide matrix's LQ factors.
program wide_triangle
  implicit none
  integer, parameter :: m = 8, n = 200000
  double precision, save :: a(m, n), l(m, n), work(m)
  double precision :: largest
  double precision, external :: dlantr
  integer :: step, info
  call random_number(a)
  do step = 1, 2000
    call dlacpy('L', m, n, a, m, l, m)
    largest = dlantr('M', 'L', 'N', m, n, l, m, work)
    call dlascl('L', 0, 0, largest, 1d0, m, n, l, m, info)
    if (info /= 0) error stop
  end do
end program
