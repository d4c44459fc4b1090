"""Broken on purpose: exp of a large score is infinite, even in f32.

Run it, and follow the finding to its line.
The cure: subtract tl.max(row, axis=0) before exp.
"""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    inside = col < cols
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, mask=inside, other=float("-inf")).to(tl.float32)
    weights = tl.exp(row)
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=inside)
