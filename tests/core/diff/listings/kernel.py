"""The kernel that the listings here were built from: a loop, a dot, a reduction, masks, a branch and a subroutine."""

import triton
import triton.language as tl


@triton.jit
def scores(a, b, out, total, n, depth, period):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.arange(0, 16)
    steps = tl.arange(0, 32)
    sums = tl.zeros((64, 16), tl.float32)
    for first in range(0, depth, 32):
        left = tl.load(a + rows[:, None] * depth + first + steps[None, :], mask=rows[:, None] < n, other=0.0)
        right = tl.load(b + (first + steps[:, None]) * 16 + columns[None, :])
        sums = tl.dot(left, right, sums)
    weights = tl.exp(sums - tl.max(sums, 1)[:, None])
    tl.store(out + rows[:, None] * 16 + columns[None, :], weights.to(tl.float16), mask=rows[:, None] < n)
    if tl.program_id(0).to(tl.int64) * n % period == 0:
        tl.atomic_add(total, tl.sum(weights).to(tl.float64) * 0.1)
