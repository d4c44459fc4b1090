"""Softmax over the rows of a matrix. Edit the kernel and watch the other panes follow.

Things to try:
  - Click a line here, or an instruction in the SASS, to light up its counterparts.
  - Remove `mask=inside` from the store and press Run: the last row now writes past the end.
  - Change `cols` in softmax.toml to 1001: rows lose their alignment, and the 16-byte loads go.
"""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    # One program handles one row. BLOCK is a power of two, so it may overhang the row.
    col = tl.arange(0, BLOCK)
    inside = col < cols
    at = tl.program_id(0) * cols + col

    # The overhang reads as -inf, which adds nothing to the maximum or to the sum.
    row = tl.load(x + at, mask=inside, other=float("-inf")).to(tl.float32)

    # Subtracting the maximum keeps exp from overflowing.
    weights = tl.exp(row - tl.max(row, axis=0))
    total = tl.sum(weights, axis=0)

    tl.store(out + at, weights / total, mask=inside)
