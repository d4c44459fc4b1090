"""Broken on purpose: a long sum is kept in f16, where small terms vanish beside a large total.

Run it, and follow the finding to its line.
The cure: make total a tl.float32.
"""

import triton
import triton.language as tl


@triton.jit
def column_sums(x, out, rows, cols, BLOCK: tl.constexpr):
    col = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float16)
    for row in range(rows):
        total += tl.load(x + row * cols + col, mask=col < cols, other=0.0)
    tl.store(out + col, total, mask=col < cols)
