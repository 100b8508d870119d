! An OpenMP loop inside a contained procedure, whose symbol says nothing of its program.
program waves
  implicit none
  double precision :: total
  total = 0
  call add_up(total, 20000000)
  call add_up(total, 10000000)
  print *, total
contains
  subroutine add_up(total, count)
    double precision, intent(inout) :: total
    integer, intent(in) :: count
    integer :: i
    !$omp parallel do reduction(+:total)
    do i = 1, count
      total = total + sin(dble(i)) ! @body
    end do
  end subroutine
end program
