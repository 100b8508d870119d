"""Ipopt calls back into a slow objective and a gradient that uses NumPy."""

import math

import cyipopt
import numpy as np


def objective(x):
    for k in range(60000): math.sin(k)  # @slow
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def gradient(x):
    np.linalg.inv(MATRIX)  # @inverse
    slope = np.zeros_like(x)
    slope[:-1] = -400 * x[:-1] * (x[1:] - x[:-1] ** 2) - 2 * (1 - x[:-1])
    slope[1:] += 200 * (x[1:] - x[:-1] ** 2)
    return slope


MATRIX = np.random.default_rng(0).normal(size=(200, 200))
print("ready", flush=True)
while True:
    cyipopt.minimize_ipopt(objective, np.full(20, -1.2), jac=gradient, options={"sb": "yes"})  # @solve
