"""Busy in numba's compiled code, or with an argument in plain Python."""

import math
import sys


def work(count):
    total = 0.0
    for at in range(count):
        total += math.sin(at)  # @work
    return total


def solve():
    return work(200_000) + 1  # @solve


if len(sys.argv) == 1:
    import numba

    work = numba.njit(work)
    solve = numba.njit(solve)
solve()
print("ready", flush=True)
while True:
    solve()
