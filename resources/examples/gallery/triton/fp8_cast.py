"""Casts each row to fp8 with a scale of its own, so that x is about out * scale.

Try the targets sm_89 and sm_90, and find the instruction that converts two values at once.
"""

import triton
import triton.language as tl

FP8_MAX = tl.constexpr(448.0)  # The largest e4m3 number.


@triton.jit
def fp8_cast(x, out, scales, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    inside = col < cols
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
    # The floor keeps a row of zeros from dividing by zero.
    scale = tl.maximum(tl.max(tl.abs(row), axis=0), 1e-12) / FP8_MAX
    tl.store(out + at, (row / scale).to(tl.float8e4nv), mask=inside)
    tl.store(scales + tl.program_id(0), scale)
