"""Correct kernels to plant mistakes in, beside those of the benchmark launches."""

import triton
import triton.language as tl


@triton.jit
def layer_norm(x, gain, bias, out, cols, eps, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    inside = col < cols
    v = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, v - tl.sum(v, 0) / cols, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 0) / cols + eps)
    tl.store(out + at, normal * tl.load(gain + col, mask=inside) + tl.load(bias + col, mask=inside), mask=inside)


@triton.jit
def cross_entropy(logits, labels, out, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    start = logits + row * cols
    peak = float("-inf")
    mass = 0.0
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        v = tl.load(start + col, mask=col < cols, other=float("-inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(v, 0))
        mass = mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(v - new_peak), 0)
        peak = new_peak
    tl.store(out + row, peak + tl.log(mass) - tl.load(start + tl.load(labels + row)).to(tl.float32))


@triton.jit
def rotary(x, cos, sin, out, half, BLOCK: tl.constexpr):
    token = tl.program_id(0)
    d = tl.arange(0, BLOCK)
    inside = d < half
    at = token * 2 * half + d
    low = tl.load(x + at, mask=inside).to(tl.float32)
    high = tl.load(x + at + half, mask=inside).to(tl.float32)
    c = tl.load(cos + token * half + d, mask=inside)
    s = tl.load(sin + token * half + d, mask=inside)
    tl.store(out + at, low * c - high * s, mask=inside)
    tl.store(out + at + half, high * c + low * s, mask=inside)


@triton.jit
def gelu(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n).to(tl.float32)
    tl.store(out + i, v * tl.sigmoid(1.5957691216057308 * (v + 0.044715 * v * v * v)), mask=i < n)


@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(gate + i, mask=i < n).to(tl.float32)
    tl.store(out + i, g / (1.0 + tl.exp(-g)) * tl.load(up + i, mask=i < n), mask=i < n)


@triton.jit
def mean(x, out, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    total = tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        total += tl.load(x + row * cols + col, mask=col < cols, other=0.0).to(tl.float32)
    tl.store(out + row, tl.sum(total, 0) / cols)


@triton.jit
def split_k(a, b, c, K, TILE: tl.constexpr, BK: tl.constexpr):
    """c += a @ b.T for one tile of c. Each program takes a share of K."""
    i = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(tl.program_id(0) * BK, K, tl.num_programs(0) * BK):
        k = first + tl.arange(0, BK)[None, :]
        x = tl.load(a + i[:, None] * K + k, mask=k < K, other=0.0)
        y = tl.load(b + i[:, None] * K + k, mask=k < K, other=0.0)
        total = tl.dot(x, tl.trans(y), total)
    tl.atomic_add(c + i[:, None] * TILE + i[None, :], total)


@triton.jit
def quantize_int8(x, out, scales, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    v = tl.load(x + row * cols + col, mask=col < cols, other=0.0).to(tl.float32)
    scale = tl.max(tl.abs(v), 0) / 127.0
    tl.store(scales + row, scale)
    tl.store(out + row * cols + col, tl.floor(v / scale + 0.5).to(tl.int8), mask=col < cols)
