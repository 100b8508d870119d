"""Ways in which people run Python. The first argument names the function to run."""

import collections
import ctypes
import gc
import os
import pathlib
import sys
import threading
import time

bridge = ctypes.CDLL("./libbridge.so")


def collect():
    """Makes garbage, and at each SIGUSR1 prints the seconds in the collector and in all."""
    import signal

    spent = 0

    def time_it(phase, _):
        nonlocal spent
        spent += time.monotonic() * (1 if phase == "stop" else -1)

    gc.callbacks.append(time_it)
    gc.set_threshold(20000, 2, 2)
    asked = []
    signal.signal(signal.SIGUSR1, lambda *_: asked.append(1))
    kept = [[number] for number in range(100000)]
    print("ready", flush=True)
    while kept:
        kept[:50000] = [[[number]] for number in range(50000)]
        gc.collect()  # A free-threaded build seldom collects by itself.
        if asked:
            print(spent, time.monotonic(), flush=True)
            asked.clear()


def finalize():
    """The collector waits in a finalizer, while another thread works."""

    class Cycle:
        def __del__(self):
            threading.Thread(target=bystander, daemon=True).start()
            bridge.await_line()

    def bystander():
        while True:
            sorted([[number] for number in range(1000)])

    cycle = Cycle()
    cycle.me = cycle
    del cycle
    gc.collect()  # @collect


def named_threads():
    from concurrent.futures import ThreadPoolExecutor

    arrived = threading.Barrier(4)

    def stay(name=None, with_dict=False):
        if name:
            threading.current_thread().name = name
        if with_dict:
            vars(threading.current_thread())
        arrived.wait()
        threading.Event().wait()

    threading.Thread(target=stay, name="a reader with a long näme", daemon=True).start()
    threading.Thread(target=stay, args=["renamed", True], daemon=True).start()
    ThreadPoolExecutor(thread_name_prefix="pool").submit(stay)
    arrived.wait()
    bridge.await_line()


class Solver:
    def step(self, captured, gone, *rest, only=None, **more):
        del gone
        (lambda: bridge.await_line(captured is None))()


def scalars(path, count, low, huge, rate, whole, wave, flag, nothing, long, file):
    containers([1, 2, 3], (), {"a": 1}, {1, 2}, b"abcd", collections.OrderedDict(a=1), Solver)


def containers(rows, empty, table, seen, data, ordered, kind):
    Solver().step("it's größe\n", 1, 2, 3, only=7, x=1)


def values():
    file = pathlib.Path("data") / "rates.csv"
    os.fspath(file)
    scalars("rates.csv", 2**40, -5, 10**30, 0.25, 3.0, 1 - 2j, True, None, "x" * 200, file)


def tables():
    import numpy
    import pandas

    def fit(matrix, number, frame, chosen, column, dated, grouped):
        bridge.await_line()

    frame = pandas.DataFrame({0: range(100), 1: 1.5, 2: 7})
    dated = frame.set_index(pandas.date_range("2020", periods=100))
    grouped = frame.set_index([0, 1])
    fit(numpy.zeros((3, 4)), numpy.int64(-9), frame, frame.iloc[[1, 5, 6, 40]], frame[1], dated, grouped)


def greenlets():
    """They start inside calls that have long returned when they are resumed."""
    from greenlet import getcurrent, greenlet

    def work():
        while True:
            sum(range(20000))  # @greenlet
            getcurrent().parent.switch()

    def start(depth):
        if depth > 0:
            return list(map(start, [depth - 1]))[0]
        task = greenlet(work)
        task.switch()
        return task

    tasks = [start(depth) for depth in range(3)]
    print("ready", flush=True)
    while True:
        for task in tasks:
            task.switch()


def frozen():
    class Waits:
        def __fspath__(self):
            bridge.await_line()

    os.path.join(Waits())


def deep_cut():
    bridge.call_back(ctypes.CFUNCTYPE(None)(lambda: bridge.spin_under_large_frame()))


def nap(): time.sleep(0.001)  # On one line, so that it is one site.


def many_calls():
    """Outside any function, only the iterator tells one turn from the next."""
    print("ready", flush=True)
    exec(compile("for _ in range(10**9): nap()", "loop.py", "exec"))


def one_call():
    """The callee moves its caller's iterator."""
    steps = iter(range(10**9))
    print("ready", flush=True)
    for _ in steps:
        any(nap() for _ in steps)


globals()[sys.argv[1]]()
