"""NumPy references, each named after its kernel."""

import numpy as np


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def pointer_tiles(a, b, c, first_limit):
    limits = [first_limit + 53 * program for program in range(len(c))]
    return {"c": np.stack([product(a * (np.arange(a.shape[1]) <= limit), b) for limit in limits])}


def block_pointers(a, b):
    return {"c": product(a, b.T)}


def descriptors(a, b):
    return {"c": product(a, b)}


persistent = grouped = descriptors


def announced(a, b, ready):
    return {"c": product(a, b), "ready": np.ones_like(ready)}


def attention(q, k, v, BM, BN):
    positions = np.arange(len(q))
    weights = np.exp2(product(q, k.T) / q.shape[1]) * (positions < positions[:, None] // BM * BN)
    return {"out": product(weights, v) / (1 + weights.sum(1, keepdims=True))}


def moving_sums(a, b, BK):
    products = [product(a[:, k : k + BK], b[k : k + BK]) for k in range(0, len(b), BK)]
    return {"c": sum(products[-2::-2]) + 3 * sum(products[::-2]) + 5 * products[-1]}


def refilled(a, b, bias):
    return {"c": sum(np.roll(product(a, b), (-turn, -16 * turn), (0, 1)) for turn in range(len(bias))) + bias.sum()}
