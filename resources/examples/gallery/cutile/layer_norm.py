"""Layer normalisation of each row, stored in bf16 and computed in f32."""

import cuda.tile as ct


@ct.kernel
def layer_norm(x, weight, bias, out, eps, BLOCK: ct.Constant[int]):
    tile = (ct.bid(0), 0)
    cols = x.shape[1]
    row = ct.load(x, tile, (1, BLOCK), padding_mode=ct.PaddingMode.ZERO).astype(ct.float32)

    mean = ct.sum(row) / cols
    # The overhang is no longer zero once the mean is taken off, and must not count towards the variance.
    centred = ct.where(ct.arange(BLOCK, dtype=ct.int32) < cols, row - mean, 0.0)
    variance = ct.sum(centred * centred) / cols

    w = ct.load(weight, (0,), (BLOCK,)).astype(ct.float32)
    b = ct.load(bias, (0,), (BLOCK,)).astype(ct.float32)
    ct.store(out, tile, (centred * ct.rsqrt(variance + eps) * w + b).astype(out.dtype))
