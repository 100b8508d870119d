"""The first argument names the function to run."""

import ctypes
import sys
import threading

bridge = ctypes.CDLL("./libbridge.so")
holding_gil = ctypes.PyDLL("./libbridge.so")


def churn():
    """Makes and frees code of one size, so that each piece gets the address of the last."""
    print("ready", flush=True)
    text = "def {0}():\n for _ in range(2000): pass\n{0}()\ndel {0}"
    while True:
        exec(text.format("made_a"), {})  # @made_a
        exec(text.format("made_b"), {})  # @made_b


def two_waits():
    """Waits on two lines in turn, with the same native stack."""
    while True:
        bridge.await_line()  # @first_wait
        bridge.await_line()  # @second_wait


def contend():
    started = threading.Event()

    def starved():
        started.set()
        while True:
            pass

    threading.Thread(target=starved, daemon=True).start()
    started.wait()
    holding_gil.await_line()


def crowd():
    """Threads that wait at different depths. Each tells its id and its depth."""
    arrived = threading.Semaphore(0)

    def nest(depth):
        if depth > 1:
            return nest(depth - 1)
        arrived.release()
        threading.Event().wait()

    for depth in range(1, 9):
        thread = threading.Thread(target=nest, args=[depth], daemon=True)
        thread.start()
        arrived.acquire()
        print(thread.native_id, depth, flush=True)
    bridge.await_line()


def untraceable():
    bridge.spin_untraceably()  # @untraceable


def subinterpreter():
    text = "import os\ndef inside():\n print('ready', flush=True)\n os.read(0, 1)\ninside()"
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreters.run_string(interpreters.create(), text)  # @subinterpreter


def library():
    import json

    json.dumps(object(), default=lambda _: bridge.await_line())  # @library


globals()[sys.argv[1]]()  # @start
