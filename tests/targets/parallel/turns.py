"""`turns.py KIND` holds a lock of that kind for good while another thread or process waits for it.
Prints the holder's id and the waiter's. With `deadlock`, each of two threads has the Lock that the other wants."""

import fcntl
import os
import sys
import threading

kind = sys.argv[1]


def in_processes(lock, decoy):
    reading, writing = os.pipe()

    def child(*steps):
        pid = os.fork()
        if pid == 0:
            with open("lock", "r+") as file:
                for step in steps:
                    step(file)
                sys.stdin.read()
            os._exit(0)
        os.read(reading, 1)
        return pid

    def tell(_):
        os.write(writing, b".")

    open("lock", "w").close()
    child(decoy, tell)
    return child(lock, tell), child(tell, lock)


def in_threads(first, second, then):
    both = threading.Barrier(2)

    def hold(own, wanted):
        with own:
            both.wait()
            with wanted:
                threading.Event().wait()

    threads = [threading.Thread(target=hold, args=pair, daemon=True) for pair in ((first, then), (second, first))]
    for thread in threads:
        thread.start()
    return [thread.native_id for thread in threads]


def flock(file):
    fcntl.flock(file, fcntl.LOCK_EX)


def bytes_from(start):
    return lambda file: fcntl.lockf(file, fcntl.LOCK_EX, 10, start)


if kind in ("flock", "fcntl"):
    ids = in_processes(flock if kind == "flock" else bytes_from(0), bytes_from(10))
else:
    make = threading.RLock if kind == "RLock" else threading.Lock
    second = make()
    ids = in_threads(make(), second, second if kind == "deadlock" else make())
print(*ids, flush=True)
sys.stdin.read()
