! Spends 64% of each cycle in one subroutine and 36% in another, by the clock.
module solver
  use iso_fortran_env, only: int64
  implicit none
contains
  subroutine spin_until(last)
    integer(int64), intent(in) :: last
    integer(int64) :: clock
    do
      call system_clock(clock) ! @spin
      if (clock >= last) exit
    end do
  end subroutine

  subroutine assemble(last, rounds)
    integer(int64), intent(in) :: last
    integer, volatile :: rounds
    call spin_until(last) ! @assemble
    rounds = rounds + 1
  end subroutine

  subroutine factor(last, rounds)
    integer(int64), intent(in) :: last
    integer, volatile :: rounds
    call spin_until(last) ! @factor
    rounds = rounds + 2
  end subroutine
end module

program split
  use solver
  implicit none
  integer(int64) :: first, start, rate
  integer, volatile :: rounds
  rounds = 0
  call system_clock(first, rate)
  do start = first, first + 3 * rate - 1, rate / 4
    call assemble(start + rate / 4 * 64 / 100, rounds) ! @call-assemble
    call factor(start + rate / 4, rounds) ! @call-factor
  end do
end program
