! Factors once, then applies Q to one right-hand side at a time.
program apply_q
  implicit none
  integer, parameter :: m = 2000, n = 256, room = 100000
  double precision, save :: a(m, n), tau(n), b(m), work(room)
  integer :: step, info
  call random_number(a)
  call dgeqrf(m, n, a, m, tau, work, room, info)
  do step = 1, 800
    call random_number(b)
    call dormqr('L', 'T', m, 1, n, a, m, tau, b, m, work, room, info)
    if (info /= 0) error stop
  end do
end program
