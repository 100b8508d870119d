"""Rank 0 works while the others wait for it."""

import time

from mpi4py import MPI


def work():
    end = time.monotonic() + 2
    while time.monotonic() < end:
        pass


if MPI.COMM_WORLD.rank == 0:
    work()  # @work
MPI.COMM_WORLD.bcast(1)  # @wait
