"""Correct cuTile kernels to plant mistakes in."""

import cuda.tile as ct


@ct.kernel
def tile_rms_norm(x, gain, out, cols, eps, BLOCK: ct.Constant[int]):
    row = ct.bid(0)
    squares = ct.zeros((1, BLOCK), ct.float32)
    for j in range(ct.cdiv(cols, BLOCK)):
        v = ct.load(x, (row, j), (1, BLOCK), padding_mode=ct.PaddingMode.ZERO).astype(ct.float32)
        squares += v * v
    scale = ct.rsqrt(ct.sum(squares) / cols + eps)
    for j in range(ct.cdiv(cols, BLOCK)):
        v = ct.load(x, (row, j), (1, BLOCK)).astype(ct.float32)
        g = ct.load(gain, (j,), (BLOCK,)).astype(ct.float32)
        ct.store(out, (row, j), (v * scale * g).astype(out.dtype))


@ct.kernel
def tile_linear(a, b, bias, c, K, alpha, TILE: ct.Constant[int]):
    i, j = ct.bid(0), ct.bid(1)
    total = ct.zeros((TILE, TILE), ct.float32)
    for k in range(ct.cdiv(K, TILE)):
        x = ct.load(a, (i, k), (TILE, TILE), padding_mode=ct.PaddingMode.ZERO)
        y = ct.load(b, (k, j), (TILE, TILE), padding_mode=ct.PaddingMode.ZERO)
        total = ct.mma(x, y, total)
    shifted = total * alpha + ct.load(bias, (j,), (TILE,)).astype(ct.float32)
    ct.store(c, (i, j), ct.maximum(shifted, 0.0).astype(c.dtype))
