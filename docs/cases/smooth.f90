! Smooths the rows of an image with a Gaussian kernel.
module filters
  implicit none
contains
  subroutine make_kernel(kernel, sigma)
    real(8), intent(out) :: kernel(:, :)
    real(8), intent(in) :: sigma
    integer :: i, j
    do j = 1, size(kernel, 2)
      do i = 1, size(kernel, 1)
        kernel(i, j) = exp(-(i - j)**2 / (2 * sigma**2))
      end do
    end do
  end subroutine

  subroutine smooth(row, sigma)
    real(8), intent(inout) :: row(:)
    real(8), intent(in) :: sigma
    real(8) :: kernel(size(row), size(row))
    call make_kernel(kernel, sigma)
    row = matmul(kernel, row) / (sigma * sqrt(8 * atan(1d0)))
  end subroutine
end module

program image
  use filters
  implicit none
  real(8), allocatable :: pixels(:, :)
  integer :: row
  allocate (pixels(300, 3000))
  call random_number(pixels)
  do row = 1, size(pixels, 2)
    call smooth(pixels(:, row), 12.5d0)
  end do
  print *, sum(pixels)
end program
