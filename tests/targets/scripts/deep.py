"""The benchmark's subject: gaps.cpp, built as the library that is named, under 50 frames of different functions."""

import ctypes
import sys


def innermost():
    ctypes.CDLL(sys.argv[1]).main(4, (ctypes.c_char_p * 4)(b"gaps", b"1", b"0", b"0"))


names = [f"level_{number}" for number in range(48)] + ["innermost"]
for caller, callee in zip(names, names[1:]):
    exec(compile(f"def {caller}():\n    return {callee}()", "levels.py", "exec"))
globals()[names[0]]()
