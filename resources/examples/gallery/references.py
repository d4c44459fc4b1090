"""What the gallery's kernels must compute, in any language.

Each function names the launch's values that it wants. Floating tensors come as float64, and results go back unrounded.
"""

import numpy as np

FP8_MAX = 448.0


def swiglu(gate, up):
    return {"out": gate / (1 + np.exp(-gate)) * up}


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return {"out": weights / weights.sum(-1, keepdims=True)}


def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(-1, keepdims=True)
    return {"out": centred / np.sqrt(x.var(-1, keepdims=True) + eps) * weight + bias}


def matmul(a, b):
    return {"c": a @ b}


def fp8_cast(x):
    scales = np.maximum(np.abs(x).max(-1), 1e-12) / FP8_MAX
    return {"out": x / scales[:, None], "scales": scales}


def fp8_matmul(a, b, a_scales, b_scales, GROUP):
    a = a * a_scales.repeat(GROUP, 1)
    b = b * b_scales.repeat(GROUP, 0).repeat(GROUP, 1)
    return {"c": a @ b.T}


def attention(q, k, v, scale):
    scores = q @ k.transpose(0, 2, 1) * scale
    seen = np.tri(q.shape[1], dtype=bool)
    return {"out": softmax(np.where(seen, scores, -np.inf))["out"] @ v}


def column_sums(x):
    return {"out": x.sum(0)}
