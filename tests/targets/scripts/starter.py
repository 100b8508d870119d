"""Keeps starting threads, each of which computes for a few milliseconds."""

import ctypes
import threading


def work(depth):
    return work(depth - 1) if depth else sum(number * number for number in range(40_000))


ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1))  # PR_SET_PTRACER_ANY, for Yama.
print("ready", flush=True)
while True:
    threads = [threading.Thread(target=work, args=(20,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
