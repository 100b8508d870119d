! Heat flow in a plate whose conductivity depends on depth.
module plate
  implicit none
  integer, parameter :: n = 400
contains
  subroutine conductivity(depth, k)
    real(8), intent(in) :: depth(:, :)
    real(8), intent(out) :: k(:, :)
    k = 0.1d0 + 0.1d0 * exp(-depth)
  end subroutine

  subroutine step(t, next, k)
    real(8), intent(in) :: t(n, n), k(n, n)
    real(8), intent(inout) :: next(n, n)
    integer :: i, j
    do j = 2, n - 1
      do i = 2, n - 1
        next(i, j) = t(i, j) + k(i, j) * (t(i-1, j) + t(i+1, j) + t(i, j-1) + t(i, j+1) - 4 * t(i, j))
      end do
    end do
  end subroutine
end module

program heat
  use plate
  implicit none
  real(8), allocatable :: t(:, :), next(:, :), depth(:, :), k(:, :)
  integer :: s
  allocate(t(n, n), next(n, n), k(n, n))
  depth = spread([(dble(s) / n, s = 1, n)], 1, n)
  t = 1
  t(1, :) = 100
  next = t
  do s = 1, 1500
    call conductivity(depth, k)
    call step(t, next, k)
    call step(next, t, k)
  end do
  print *, sum(t) / n**2
end program
