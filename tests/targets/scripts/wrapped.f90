function stay(seconds)
  integer, intent(in) :: seconds
  integer :: stay
  print '(a)', 'ready'
  flush (6)
  call sleep(seconds)
  stay = 0
end function
