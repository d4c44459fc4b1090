import numpy as np


def layer_norm(x, gain, bias, eps):
    return {"out": (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps) * gain + bias}


def cross_entropy(logits, labels):
    return {"out": np.logaddexp.reduce(logits, -1) - logits[np.arange(len(labels)), labels]}


def rotary(x, cos, sin):
    low, high = np.split(x, 2, -1)
    return {"out": np.concatenate([low * cos - high * sin, high * cos + low * sin], -1)}


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu(x):
    return {"out": x * sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3))}


def swiglu(gate, up):
    return {"out": gate * sigmoid(gate) * up}


def mean(x):
    return {"out": x.mean(-1)}


def split_k(a, b):
    return {"c": a @ b.T}


def quantize_int8(x):
    scales = np.abs(x).max(-1) / 127
    return {"out": np.floor(x / scales[:, None] + 0.5).astype(np.int8), "scales": scales}


def tile_rms_norm(x, gain, eps):
    return {"out": x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * gain}


def tile_linear(a, b, bias, alpha):
    return {"c": np.maximum(a @ b * alpha + bias, 0)}
