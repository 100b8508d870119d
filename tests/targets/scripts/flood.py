"""Prints megabytes at once, in turns with work, for a second or two. Unbuffered, a short write loses the rest."""

import sys

TEXT = "x" * 4_000_000


def shout() -> None:
    sys.stdout.write(TEXT)  # @write


def think() -> None:
    sum(range(100_000))  # @think


for _ in range(int(sys.argv[1])):
    shout()  # @shout
    think()
