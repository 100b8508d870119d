! Fills a table on one thread, and sums it on all.
program waves
  implicit none
  integer, parameter :: n = 5000000
  real(8), allocatable :: table(:)
  real(8) :: total
  integer :: step, i
  allocate(table(n))
  total = 0
  do step = 1, 8
    do i = 1, n
      table(i) = sin(dble(i + step))
    end do
    !$omp parallel do reduction(+:total)
    do i = 1, n
      total = total + table(i)**2
    end do
  end do
  print *, total
end program
