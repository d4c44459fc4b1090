"""NumPy references, each named after its kernel."""

import numpy as np


def scatter_add(x, index, out):
    sums = out.copy()
    np.add.at(sums, index, x)
    return {"out": sums}


def add_rows(x, out):
    return {"out": out + x.sum(0)}


def extremes(x, low, high):
    return {"low": np.minimum(low, x.min(0)), "high": np.maximum(high, x.max(0))}


def bitwise(x, every, some, parity):
    return {
        "every": every & np.bitwise_and.reduce(x),
        "some": some | np.bitwise_or.reduce(x),
        "parity": parity ^ np.bitwise_xor.reduce(x),
    }


def old_values(x, cells):
    exchanged = np.arange(len(x)) % 3 != 0
    after = np.where(exchanged, cells + x, 0)
    return {"cells": np.where(exchanged, 2 * x, cells + x), "out": cells[:, None] + after[:, None] * np.arange(4)}


def compare_and_swap(expected, cells):
    return {"cells": np.where(cells == expected, np.arange(len(cells)) + 10, cells), "old": cells}


def tickets(x):
    return {"counter": np.array([len(x)]), "out": x + 1}


def add_sums(x):
    return {"total": np.array([x.sum() - x[1].sum()]), "rows": x.sum((0, 2))}


def spin_lock(x, lock, out):
    return {"lock": lock, "out": out + x.sum(0)}


def old_vectors(x, cells):
    return {"cells": cells + x, "old": cells}
