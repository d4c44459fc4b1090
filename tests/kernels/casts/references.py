"""NumPy references, each named after its kernel."""

import numpy as np


def convert(x, out):
    return {"out": x.astype(out.dtype)}


def to_floats(x):
    return dict.fromkeys(["f16", "bf16", "f32", "f64"], x.astype(np.float64))


def to_integers(x):
    outputs = {f"{kind}{8 * size}": x.astype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
    return outputs | {"flag": x != 0}


def fp8_magnitudes(finite):
    """The value of each finite bit pattern: e4m3 has 127, and e5m2 124."""
    mantissa_bits, bias = {127: (3, 7), 124: (2, 15)}[finite]
    exponent, fraction = np.divmod(np.arange(finite), 2**mantissa_bits)
    return ((exponent > 0) + fraction / 2**mantissa_bits) * 2.0 ** (np.maximum(exponent, 1) - bias)


def fp8_bits(x, finite):
    distance = np.abs(np.abs(x)[:, None] - fp8_magnitudes(finite))
    nearest = distance == distance.min(1, keepdims=True)
    even_first = nearest * (2 - np.arange(finite) % 2)
    return (even_first.argmax(1) + 128 * np.signbit(x)).astype(np.uint8)


def to_fp8(x):
    return {"e4m3": fp8_bits(x, 127), "e5m2": fp8_bits(x, 124)}


def from_fp8(FINITE):
    magnitudes = np.pad(fp8_magnitudes(FINITE), (0, 128 - FINITE))
    return dict.fromkeys(["f16", "bf16", "f32"], np.concatenate([magnitudes, -magnitudes]))


def round_to_half(x):
    bits = x.astype(np.float32).view(np.uint32)
    half = x.astype(np.float16)
    return {
        "f16": half.view(np.uint16),
        "bf16": ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16),
        "f16_cut": half.view(np.uint16) - (np.abs(half) > np.abs(x)),
        "bf16_cut": (bits >> 16).astype(np.uint16),
    }


def reinterpret(x):
    return {"halves": x.astype(np.float32).view(np.int16), "negated": -x}


def widen_bytes(x):
    i = np.arange(len(x))
    return {"out": np.stack([x, (i * 7).astype(x.dtype), (i & 15) - 8, i * 7 & 255, (i & 255) - 129]).repeat(2, 0)}


def outgrow_bytes(n, BLOCK):
    low, turn = np.arange(BLOCK) & 7, np.arange(n)[:, None]
    return {"out": np.concatenate([low + 100 * turn, low + 50 * turn, low - 4 - 32 * turn])}


def shift_by_turn(n, BLOCK):
    return {"out": (np.arange(BLOCK) & 511) >> np.arange(n)[:, None]}


def negative_to_unsigned(x):
    return {f"u{8 * size}": np.maximum(x, 0).astype(f"u{size}") for size in (1, 2, 4, 8)}
