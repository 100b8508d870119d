"""For each code object of argparse: its name, first line and line table, then offsets with their lines."""

import argparse
import ctypes
import types

line_of = ctypes.pythonapi.PyCode_Addr2Line
line_of.argtypes = ctypes.py_object, ctypes.c_int


def tell(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    lines = [(offset, line_of(code, offset)) for offset in range(0, len(code.co_code), 2)]
    pairs = [f"{offset} {line}" for offset, line in lines if line > 0]
    print(code.co_name, code.co_firstlineno, "x" + table.hex(), *pairs)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            tell(constant)


with open(argparse.__file__, encoding="utf-8") as source:
    tell(compile(source.read(), "argparse", "exec"))
