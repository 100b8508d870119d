! The benchmark's Fortran frame: an automatic array of 96 MB, under which gaps.cpp watches the clock.
program large_array
  implicit none
  call solve(12000000)
contains
  subroutine solve(n)
    integer, intent(in) :: n
    interface
      subroutine watch_clock_under(field) bind(c)
        use iso_c_binding
        real(c_double) :: field(*)
      end subroutine
    end interface
    double precision :: field(n)
    field = 1
    call watch_clock_under(field)
    print *, field(n)
  end subroutine
end program
