"""Takes turns at three kinds of work. SIGUSR1 gets the seconds that each has taken since the last."""

import signal
import time
import zlib

DATA = bytes(range(256)) * 1000
spent = [0.0, 0.0, 0.0]


def tell(*_):
    print(*spent, flush=True)
    spent[:] = 0.0, 0.0, 0.0


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def squares(count):
    for number in range(count):
        yield number * number


signal.signal(signal.SIGUSR1, tell)
print("ready", flush=True)
while True:
    start = time.perf_counter()
    fibonacci(22)  # @first
    second = time.perf_counter()
    sum(squares(30000))  # @second
    third = time.perf_counter()
    zlib.compress(DATA)  # @third
    end = time.perf_counter()
    spent[0] += second - start
    spent[1] += third - second
    spent[2] += end - third
