"""Layer normalisation of each row, stored in bf16 and computed in f32.

Try dropping the tl.where, and run: the overhang then counts towards the variance.
"""

import triton
import triton.language as tl


@triton.jit
def layer_norm(x, weight, bias, out, cols, eps, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    inside = col < cols
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)

    mean = tl.sum(row, axis=0) / cols
    centred = tl.where(inside, row - mean, 0.0)
    variance = tl.sum(centred * centred, axis=0) / cols

    w = tl.load(weight + col, mask=inside)
    b = tl.load(bias + col, mask=inside)
    tl.store(out + at, centred * tl.rsqrt(variance + eps) * w + b, mask=inside)
