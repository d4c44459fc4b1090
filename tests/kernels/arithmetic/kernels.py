"""Elementwise arithmetic. A kernel with several results stores one to each row of its output."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def store_rows(out, results, COUNT: tl.constexpr, BLOCK: tl.constexpr):
    for row in tl.static_range(COUNT):
        tl.store(out + row * BLOCK + tl.arange(0, BLOCK), results[row])


@triton.jit
def compare(a, b, out, BLOCK: tl.constexpr):
    store_rows(out, (a == b, a != b, a < b, a <= b, a > b, a >= b), 6, BLOCK)


@triton.jit
def integers(x, y, out, compared, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a, b = tl.load(x + i), tl.load(y + i)
    width: tl.constexpr = a.dtype.primitive_bitwidth
    count = b & (width - 1)
    divisor = (b >> (width // 2)) | 2
    wrapping = (a + b, a - b, a * b, a & b, a | b, a ^ ~b, a << count, a >> count)
    store_rows(out, wrapping, 8, BLOCK)
    ordered = (a // divisor, a % divisor, a // 7, a % 8, tl.minimum(a, b), tl.maximum(a, b), tl.abs(a))
    store_rows(out + 8 * BLOCK, ordered, 7, BLOCK)
    compare(a, tl.where(i % 4 == 0, a, b), compared, BLOCK)


@triton.jit
def promotion(small, unsigned, wide, out, shift, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a, b, c = tl.load(small + i), tl.load(unsigned + i), tl.load(wide + i)
    store_rows(out, (a + 100, a * b, b + c, a < b, a + shift, (i - 50) // 8, (i - 50) % 8, tl.umulhi(b, b)), 8, BLOCK)


@triton.jit
def booleans(x, y, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a, b = tl.load(x + i) != 0, tl.load(y + i) != 0
    store_rows(out, (a & b, a | b, a ^ b, ~a, a == b, tl.where(a, b, i % 3 == 0)), 6, BLOCK)


@triton.jit
def floats(x, y, out, compared, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a, b = tl.load(x + i), tl.load(y + i)
    store_rows(out, (a + b, a - b, a * b, a / b, a % b, -a, tl.abs(a), tl.minimum(a, b), tl.maximum(a, b)), 9, BLOCK)
    compare(a, tl.where(i % 4 == 0, a, b), compared, BLOCK)


@triton.jit
def not_a_number(x, y, out, compared, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a = tl.where(i % 3 == 0, float("nan"), tl.load(x + i))
    b = tl.where(i % 5 == 0, float("nan"), tl.where(i % 5 == 1, float("-inf"), tl.load(y + i)))
    low = tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)
    high = tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)
    store_rows(out, (tl.minimum(a, b), tl.maximum(a, b), low, high), 4, BLOCK)
    compare(a, b, compared, BLOCK)


@triton.jit
def functions(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + tl.arange(0, BLOCK))
    store_rows(out, (tl.exp(v), tl.exp2(v), tl.log(v), tl.log2(v), tl.sin(v), tl.cos(v), tl.erf(v)), 7, BLOCK)
    others = (tl.sqrt(v), tl.rsqrt(v), tl.floor(-v), tl.ceil(v), tl.sigmoid(v), tl.fma(v, v, v), tl.clamp(v, 1, 2))
    store_rows(out + 7 * BLOCK, others, 7, BLOCK)


@triton.jit
def library(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + tl.arange(0, BLOCK))
    results = (libdevice.tanh(v), libdevice.pow(v, v), libdevice.log1p(v), libdevice.atan2(v, 1 - v), libdevice.rint(v))
    store_rows(out, results, 5, BLOCK)


@triton.jit
def scalars(out, small, large, one, real, flag, half):
    tl.store(out, small * one)
    tl.store(out + 1, large + small)
    tl.store(out + 2, real * small)
    tl.store(out + 3, tl.where(flag, 5, 6))
    tl.store(out + 4, half)
