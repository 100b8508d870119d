"""What mixture.cpp does, in Python."""

import ctypes
import mmap
import os
import select
import signal
import socket
import sys
import threading
import time
from time import perf_counter as now

BLOCK = bytes(1 << 20)
computing = acting = 0.0
is_done = False


def count_for(seconds):
    for _ in range(int(seconds * steps_a_second)):
        pass


def compute(seconds):
    global computing
    start = now()
    count_for(seconds)
    computing += now() - start


def activity(step):
    global acting
    start = now()
    step()
    acting += now() - start


def timed(step):
    return lambda: activity(step)


def partner(theirs, ours, step):
    if os.fork() == 0:
        os.close(ours)
        try:
            while step(theirs):
                pass
        finally:
            os._exit(0)
    return ours


def use_file(step):
    file = os.open("data", os.O_RDWR | os.O_CREAT)
    os.write(file, BLOCK)
    return timed(lambda: step(file))


def fault():
    with mmap.mmap(-1, len(BLOCK), mmap.MAP_PRIVATE) as pages:
        pages.write(BLOCK)


def fill_pipe():
    end = partner(*os.pipe(), lambda own: os.read(own, 1 << 16))
    return timed(lambda: os.write(end, BLOCK))


def serve(client_sends_ahead):
    ends = [end.detach() for end in socket.socketpair()]
    if client_sends_ahead:
        os.write(ends[0], b"r")
    end = partner(*ends, lambda own: os.read(own, 1) and (count_for(30e-6) or os.write(own, b"r")))
    poller = select.epoll()
    poller.register(end, select.EPOLLIN)
    return timed(lambda: (os.write(end, b"a"), poller.poll(), os.read(end, 1)))


def start_thread():
    thread = threading.Thread(target=timed(lambda: count_for(100e-6)))
    thread.start()
    thread.join()


ACTIVITIES = {
    "long-call": lambda: timed(lambda: os.getrandom(len(BLOCK))),
    "short-calls": lambda: timed(lambda: [os.getrandom(1024) for _ in range(40)]),
    "read": lambda: use_file(lambda file: os.pread(file, len(BLOCK), 0)),
    "write": lambda: use_file(lambda file: os.pwrite(file, BLOCK, 0)),
    "fsync": lambda: use_file(lambda file: (os.pwrite(file, BLOCK[:100_000], 0), os.fsync(file))),
    "faults": lambda: timed(fault),
    "pipe": fill_pipe,
    "server": lambda: serve(False),
    "stream": lambda: serve(True),
    "sleeps": lambda: timed(lambda: time.sleep(50e-6)),
    "threads": lambda: start_thread,
}


def seconds_of(step):
    before = acting
    step()
    count_for(100e-6)
    return acting - before


def end(*_):
    global is_done
    is_done = True


steps_a_second = 1
began = time.process_time()
count_for(300_000)
steps_a_second = 300_000 / (time.process_time() - began)
step = ACTIVITIES[sys.argv[1]]()
seconds = max(sorted(seconds_of(step) for _ in range(15))[5], 100e-6)
signal.signal(signal.SIGUSR1, end)
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1))  # PR_SET_PTRACER_ANY, for Yama.
log = [(time.time(), computing, acting)]
print("ready", flush=True)
while not is_done:
    compute(seconds)
    step()
    if time.time() > log[-1][0] + 1e-3:
        log.append((time.time(), computing, acting))
for line in log + [(time.time(), computing, acting)]:
    print(*line)
