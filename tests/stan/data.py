"""Seeded data that fit every model in models/."""

import math
import random


def model_data() -> dict[str, object]:
    draw = random.Random(1)
    rows, columns, groups, wide, narrow, sites, times = 2000, 6, 20, 120, 45, 90, 30

    def vector(size: int) -> list[float]:
        return [round(draw.gauss(0, 1), 4) for _ in range(size)]

    x = vector(rows)
    return {
        "N": rows, "K": columns, "J": groups, "wide": wide, "narrow": narrow, "M": sites, "T": times,
        "X": [vector(columns) for _ in range(rows)],
        "W": [vector(wide) for _ in range(rows)],
        "Z": [vector(narrow) for _ in range(rows)],
        "x": x,
        "y": [0.5 * value + draw.gauss(0, 1) for value in x],
        "group": [draw.randint(1, groups) for _ in range(rows)],
        "outcome": [draw.randint(0, 1) for _ in range(rows)],
        "position": [site / 10 for site in range(sites)],
        "count": [draw.randint(0, 4) for _ in range(sites)],
        "times": [2.0 * (step + 1) for step in range(times)],
        "infected": [0.3 * math.exp(-(((step - 8) / 5) ** 2)) for step in range(times)],
    }
