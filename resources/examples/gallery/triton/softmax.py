"""Softmax of each row, which one program holds whole.

Try num_warps = 1 in the launch. The reductions then need only shuffles, and no shared memory.
"""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    inside = col < cols
    at = tl.program_id(0) * cols + col
    # The overhang reads as -inf, which adds nothing to the maximum or to the sum.
    row = tl.load(x + at, mask=inside, other=float("-inf")).to(tl.float32)
    # Subtracting the maximum keeps exp from overflowing.
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=inside)
