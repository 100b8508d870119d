"""Takes turns of a millisecond, under so many frames that one reading of them takes as long."""

import sys
import zlib

DATA = bytes(range(256)) * 500


def count_up():
    for _ in range(50000):
        pass


def descend(depth):
    if depth > 0:
        descend(depth - 1)
    print("ready", flush=True)
    while True:
        count_up()
        zlib.compress(DATA)


sys.setrecursionlimit(30000)
descend(20000)
