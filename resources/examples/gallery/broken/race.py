"""Broken on purpose: every program adds its rows to the same sums, and they overwrite each other.

Run it, and follow the finding to its line.
The cure: tl.atomic_add(out + col, part) in place of the last line.
"""

import triton
import triton.language as tl


@triton.jit
def column_sums(x, out, ROWS: tl.constexpr, COLS: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    col = tl.arange(0, COLS)
    part = tl.sum(tl.load(x + row[:, None] * COLS + col[None, :]), axis=0)
    tl.store(out + col, tl.load(out + col) + part)
