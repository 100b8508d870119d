# Each cause in a function shows_NAME, and something like it that is innocent in misses_NAME.
import copy
import datetime
import gc
import re
import resource
import sys
import time

import numpy as np
import pandas as pd

table = pd.DataFrame({"a": np.arange(500.0), "b": np.arange(500.0)})
large = pd.DataFrame({"a": np.arange(100000.0), "b": np.arange(100000.0)})
numbers = np.arange(20000.0)
nested = {"rows": [[1, 2, 3]] * 20, "name": "x"}


def shows_iterrows():
    for _, row in table.iterrows():  # @iterrows
        pass


def misses_iterrows():
    for row in table.itertuples():
        pass


def shows_apply():
    table.apply(lambda row: row["a"] + row["b"], axis=1)  # @apply


def misses_apply():
    large.apply(lambda column: column.sum(), axis=0)


def shows_loc():
    for i in range(500):
        table.loc[i, "a"]  # @loc


def misses_loc():
    for limit in range(10):
        large.loc[numbers[:20000].astype(int), "a"]


def shows_concat():
    grown = table
    for i in range(50):
        grown = pd.concat([grown, table])  # @concat


def misses_concat():
    for i in range(50):
        pair = pd.concat([table, table])


def shows_append():
    grown = numbers
    for i in range(500):
        grown = np.append(grown, i)  # @append


def misses_append():
    for i in range(500):
        padded = np.append(numbers, i)


def shows_vectorize():
    np.vectorize(abs)(numbers)  # @vectorize


def misses_vectorize():
    np.where(numbers > 0, numbers, -numbers)


def shows_deepcopy():
    for i in range(200):
        copy.deepcopy(nested)  # @deepcopy


def misses_deepcopy():
    for i in range(2000):
        copy.copy(nested)


def shows_strptime():
    for i in range(500):
        datetime.datetime.strptime("2020-01-02", "%Y-%m-%d")  # @strptime


def misses_strptime():
    for i in range(5000):
        datetime.datetime.fromisoformat("2020-01-02")


def shows_front():
    queue = [0] * 30000
    while queue:
        queue.pop(0)  # @front


def misses_front():
    queue = [0] * 30000
    while queue:
        queue.pop()


def shows_regex():
    for i in range(600):
        re.match(f"[a-z]+{i}", "abc1")  # @regex


def misses_regex():
    for i in range(600):
        re.match("[a-z]+1", "abc1")


def shows_collector():
    kept = [[] for i in range(200000)]  # @collector


def misses_collector():
    gc.disable()
    kept = [[] for i in range(200000)]
    del kept
    gc.enable()


def stops():
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


print("ready", flush=True)
sys.stdin.readline()
for name, case in list(globals().items()):
    if name.startswith(("shows_", "misses_")):
        # Each sample's stop counts as a voluntary switch.
        start, end = stops(), time.process_time() + 2.5
        while stops() < start + 50 and time.process_time() < end:
            case()
