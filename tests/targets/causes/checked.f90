! Indexes that the compiler cannot prove to be in bounds.
program checked
  implicit none
  real, allocatable :: values(:)
  integer, allocatable :: next(:)
  integer :: i, round
  allocate(values(1000), next(1000))
  call random_number(values)
  next = 1 + int(999 * values)
  do round = 1, 150000
    do i = 1, size(next)
      values(i) = 0.5 * values(next(i)) + 1
    end do
  end do
  print *, values(1)
end program
