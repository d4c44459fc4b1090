"""Broken on purpose: the tile overhangs its row, and cuTile does not say what the overhang holds.

Run it, and follow the finding to its line.
The cure: load with padding_mode=ct.PaddingMode.NEG_INF.
"""

import cuda.tile as ct


@ct.kernel
def softmax(x, out, BLOCK: ct.Constant[int]):
    tile = (ct.bid(0), 0)
    row = ct.load(x, tile, (1, BLOCK)).astype(ct.float32)
    weights = ct.exp(row - ct.max(row))
    ct.store(out, tile, (weights / ct.sum(weights)).astype(out.dtype))
