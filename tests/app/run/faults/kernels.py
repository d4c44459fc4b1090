"""Each kernel holds one mistake that kernel authors really make. A comment marks the line to blame."""

import triton
import triton.language as tl


@triton.jit
def unmasked_tail(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)  # out-of-bounds
    tl.store(out + i, 2 * v, mask=i < n)


@triton.jit
def wrapping_offset(x, out, stride, COLS: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, COLS)
    start = row * stride  # offset-overflow
    tl.store(out + row * COLS + col, tl.load(x + start + col))


@triton.jit
def half_accumulator(x, out, n, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float16)
    for first in range(0, n, BLOCK):
        v = tl.load(x + first + tl.arange(0, BLOCK))
        total += v * v  # non-finite
    tl.store(out, tl.sum(total.to(tl.float32)))


@triton.jit
def silent_tf32(a, b, c, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    product = tl.dot(tl.load(a + at), tl.load(b + at))  # reduced-precision
    tl.store(c + at, product)


@triton.jit
def short_grid(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)  # unwritten


@triton.jit
def shared_total(x, out, BLOCK: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)))
    tl.store(out, tl.load(out) + part)  # race


@triton.jit
def dropped_element(x, out, cols, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, BLOCK)
    v = tl.load(x + row * cols + col, mask=col < cols - 1, other=0.0)
    tl.store(out + row, tl.sum(v.to(tl.float32)) / cols)  # mismatch


@triton.jit
def cancelling_variance(x, out, COLS: tl.constexpr):
    v = tl.load(x + tl.program_id(0) * COLS + tl.arange(0, COLS))
    mean = tl.sum(v) / COLS
    mean_square = tl.sum(v * v) / COLS
    variance = mean_square - mean * mean  # reduced-precision
    tl.store(out + tl.program_id(0), variance)
