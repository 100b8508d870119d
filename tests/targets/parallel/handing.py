"""As handing.cpp, for Python's ways to hand work over."""

import concurrent.futures
import multiprocessing
import os
import subprocess
import sys
import threading
import time

HANDED = float(os.environ["HANDED"])
SERIAL = HANDED / 2


def work(end):
    while time.monotonic() < end:
        sum(range(2000))  # @work
    return os.getpid()


def each(make, end):
    started = [make(target=work, args=(end,)) for _ in range(workers)]
    for one in started:
        one.start()
    for one in started:
        one.join()


def solve(end):
    script = f"{os.environ['SOLVER']} {end} & " * workers + "wait"
    subprocess.run(["sh", "-c", script], capture_output=True, check=True)


def prepare(kind):
    if kind == "subprocess":
        return solve
    if kind in ("thread", "process"):
        return lambda end: each(threading.Thread if kind == "thread" else multiprocessing.Process, end)
    if kind == "joblib":
        import joblib

        parallel = joblib.Parallel(workers)
        return lambda end: parallel(joblib.delayed(work)(end) for _ in range(workers))
    if kind in ("fork", "spawn", "forkserver"):
        pool = multiprocessing.get_context(kind).Pool(workers)  # @forking
    elif kind == "threads":
        pool = concurrent.futures.ThreadPoolExecutor(workers)
    else:
        pool = concurrent.futures.ProcessPoolExecutor(workers)
    return lambda end: list(pool.map(work, [end] * workers, chunksize=1))


def keep_house():
    while True:
        time.sleep(0.3)  # @housekeeping


if __name__ == "__main__":
    workers = int(sys.argv[2])
    call = prepare(sys.argv[1])
    call(time.monotonic() + 0.02)
    while sys.argv[1] in ("spawn", "forkserver", "joblib") and len(set(call(time.monotonic() + 0.05))) < workers:
        pass  # Until every worker has started.
    threading.Thread(target=keep_house, daemon=True).start()
    epoch, began = time.time(), time.monotonic()
    if sys.argv[3:] != ["serial"]:
        work(began + SERIAL)  # @serial
    middle = time.monotonic()
    if sys.argv[3:] != ["calling"]:
        call(middle + HANDED)  # @calling
    print(epoch, middle - began, time.monotonic() - middle)
