"""Goes down through every kind of frame, prints its stack as "NAME:LINE ...", and stays in the C function that
its first argument names. The second says on which thread or in which process."""

import asyncio
import ctypes
import functools
import multiprocessing
import sys
import threading

bridge = ctypes.CDLL("./libbridge.so")


def tell_stack():
    frame, words = sys._getframe(1), []
    while frame:
        if frame.f_code.co_filename == __file__:
            words.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = frame.f_back
    print(*words, flush=True)


def größe_函数():
    tell_stack(); getattr(bridge, sys.argv[1])()


def through_c(function):
    bridge.call_back(ctypes.CFUNCTYPE(None)(function))


def descend(depth):
    if depth:
        return descend(depth - 1)
    through_c(größe_函数)


def produce():
    yield 1
    yield sorted(
        [1],
        key=lambda _: descend(3),
    )


def relay():
    yield from produce()


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Model:
    @decorated
    def __init__(self):
        try:
            raise ValueError
        except ValueError:
            for _ in relay():
                pass


class Plain:
    def __init__(self, last):
        if last:
            through_c(Model)


async def inner():
    await asyncio.sleep(0)
    # Often enough for the interpreter to specialise the call.
    [Plain(count == 99) for count in range(100)]


async def outer():
    await inner()


def start():
    asyncio.run(outer())


if __name__ == "__main__":
    where = sys.argv[2]
    if where == "main":
        start()
    else:
        kind = threading.Thread if where == "thread" else multiprocessing.get_context(where).Process
        worker = kind(target=start)
        worker.start()
        worker.join()
