"""Each kernel should store 2 * x, unless it says otherwise. A comment marks the line that a sanitizer should name."""

import triton
import triton.language as tl


@triton.jit
def twice(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def write_past_end(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + i, mask=i < n, other=1.0)
    tl.store(out + i, 2 * values, mask=i < n + 3)  # write_past_end


@triton.jit
def write_before_start(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256) - 2
    values = tl.load(x + i, mask=(i >= 0) & (i < n), other=1.0)
    tl.store(out + i, 2 * values, mask=i < n)  # write_before_start


@triton.jit
def read_past_end(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    following = tl.load(x + i + 1, mask=i < n)  # read_past_end
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n) + 1e-3 * following * (i == n - 1), mask=i < n)


@triton.jit
def change_input(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = 2 * tl.load(x + i, mask=i < n)
    tl.store(out + i, values, mask=i < n)
    tl.store(x + i, values, mask=i < n)


@triton.jit
def lose_updates(x, out, n):
    """Sums, with no atomic."""
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out, tl.load(out) + tl.sum(tl.load(x + i, mask=i < n, other=0.0)))


@triton.jit
def atomic_sum(x, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.atomic_add(out, tl.sum(tl.load(x + i, mask=i < n, other=0.0)))


@triton.jit
def padded_rows(x, out, n, W: tl.constexpr):
    """Stores rows of W through a descriptor, whose copy must spare the padding up to 32."""
    rows = tl.make_tensor_descriptor(out, [n, W], [32, 1], [16, 32])
    row = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None]
    column = tl.arange(0, 32)[None, :]
    rows.store([tl.program_id(0) * 16, 0], 2 * tl.load(x + row * W + column, mask=(row < n) & (column < W)))
