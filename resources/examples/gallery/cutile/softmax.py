"""Softmax of each row, which one program holds whole.

Try PaddingMode.ZERO, and run: the overhang then takes a share of every row.
"""

import cuda.tile as ct


@ct.kernel
def softmax(x, out, BLOCK: ct.Constant[int]):
    tile = (ct.bid(0), 0)
    # The overhang reads as -inf, which adds nothing to the maximum or to the sum.
    row = ct.load(x, tile, (1, BLOCK), padding_mode=ct.PaddingMode.NEG_INF).astype(ct.float32)
    # Subtracting the maximum keeps exp from overflowing.
    weights = ct.exp(row - ct.max(row))
    ct.store(out, tile, (weights / ct.sum(weights)).astype(out.dtype))
