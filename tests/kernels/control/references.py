"""NumPy references, each named after its kernel."""

import numpy as np


def stepping(x, start, stop, step):
    state, last = np.arange(x.shape[1]), -1
    for last in range(start, stop, step):
        state = state * 3 + x[last]
    return {"out": state + last}


def triangle(x):
    added = np.stack([x[outer::-2].sum(0) * (outer + 1) for outer in range(len(x))])
    return {"out": added.cumsum(0) - added}


def rotation(x, y, n):
    a, b = np.arange(len(x)), 0
    for trip in range(n):
        a, b = b, a + (y if trip % 2 else x)
    return {"out": a - 2 * b}


def drifting_pointer(x, n, step, BLOCK):
    return {"out": sum(x[trip * step :][:BLOCK] for trip in range(n))}


def transposing_loop(x, n):
    for trip in range(n):
        x = x.T + np.fmod(x.max(1)[:, None], 5) + trip
    return {"out": x}


def collatz(x):
    steps = np.zeros_like(x)
    while (x > 1).any():
        steps += x > 1
        x = np.where(x == 1, 1, np.where(x % 2 == 0, x // 2, 3 * x + 1))
    return {"steps": steps, "longest": steps.max(1)}


def binary_search(keys, n):
    return {"out": np.searchsorted(np.arange(n) ** 2, keys)}


def early_return(x, modes, out):
    mode = modes[:, None]
    return {"out": np.select([mode == 2, mode == -2], [out, x], (x + x.sum(1, keepdims=True)) * np.sign(mode))}


def branches(x, y, out):
    def result(which):
        tile = x if which < 2 else y
        return [tile.T, (tile + tile.sum(0)) * (which + 1), tile][which % 3]

    return {"out": np.stack([result(which) for which in range(len(out))])}


def grid_position(out):
    z, y, x = np.indices(out.shape)
    return {"out": x + 10 * y + 100 * z + 1000 * len(out)}


def persistent(x):
    return {"out": x / np.linalg.norm(x, axis=1, keepdims=True)}


def volatile_search(x, BLOCK):
    at = np.argmax(np.append(x[:40] >= 90, True))
    return {"out": np.arange(BLOCK) + at + x[at : at + 5].sum() + 3}
