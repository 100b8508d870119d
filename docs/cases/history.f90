! Lets a field decay, and keeps every step although it prints only the last.
program history
  implicit none
  type snapshot
    real(8), allocatable :: values(:)
  end type
  type(snapshot) :: kept(200)
  real(8), allocatable :: field(:)
  integer :: step
  allocate(field(250000), source=1d0)
  do step = 1, size(kept)
    field = 0.99d0 * field
    kept(step)%values = field
  end do
  print *, sum(kept(size(kept))%values)
end program
