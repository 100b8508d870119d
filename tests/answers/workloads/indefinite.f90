! Solves many small symmetric systems.
program indefinite
  implicit none
  integer, parameter :: n = 256, room = 64 * n
  double precision, save :: original(n, n), a(n, n), b(n), work(room)
  integer :: pivots(n), step, info
  call random_number(original)
  do step = 1, 1500
    a = original
    b = step
    call dsysv('L', n, 1, a, n, pivots, b, n, work, room, info)
    if (info /= 0) error stop
  end do
end program
