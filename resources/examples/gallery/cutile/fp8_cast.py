"""Casts each row to fp8 with a scale of its own, so that x is about out * scale."""

import cuda.tile as ct

FP8_MAX = 448.0  # The largest e4m3 number.


@ct.kernel
def fp8_cast(x, out, scales, BLOCK: ct.Constant[int]):
    i = ct.bid(0)
    row = ct.load(x, (i, 0), (1, BLOCK), padding_mode=ct.PaddingMode.ZERO).astype(ct.float32)
    # The floor keeps a row of zeros from dividing by zero.
    scale = ct.maximum(ct.max(ct.abs(row), axis=1), 1e-12) / FP8_MAX
    ct.store(out, (i, 0), (row / scale).astype(ct.float8_e4m3fn))
    ct.store(scales, (i,), scale)
