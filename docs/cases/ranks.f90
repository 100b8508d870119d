! Each rank takes an equal block of cells, but later cells need far more terms.
program ranks
  use mpi
  implicit none
  integer, parameter :: cells = 400
  integer :: rank, count, error, step, cell, term
  real(8) :: mine, total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, count, error)
  mine = 0
  do step = 1, 5
    do cell = rank * cells / count + 1, (rank + 1) * cells / count
      do term = 1, cell**3 / 500
        mine = mine + sin(dble(term))
      end do
    end do
    call MPI_Allreduce(mine, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  if (rank == 0) print *, total
  call MPI_Finalize(error)
end program
