"""Correct cuTile kernels that look like mistakes to a careless check."""

import cuda.tile as ct

Size = ct.Constant[int]


@ct.kernel
def padding_never_stored(x, y, out, BLOCK: Size):
    at = (ct.bid(0),)
    ct.store(out, at, ct.load(x, at, (BLOCK,)) / ct.load(y, at, (BLOCK,)))


@ct.kernel
def padding_selected_away(x, out, BLOCK: Size):
    v = ct.load(x, (ct.bid(0), 0), (1, BLOCK))
    inside = ct.arange(BLOCK, dtype=ct.int32) < x.shape[1]
    ct.store(out, (ct.bid(0),), ct.sum(ct.where(inside, v, 0.0), 1))


@ct.kernel
def padded_with_infinity(x, out, BLOCK: Size):
    v = ct.load(x, (ct.bid(0), 0), (1, BLOCK), padding_mode=ct.PaddingMode.NEG_INF)
    e = ct.exp(v - ct.max(v))
    ct.store(out, (ct.bid(0), 0), e / ct.sum(e))


@ct.kernel
def padded_rows_of_a_product(a, b, c, T: Size):
    ct.store(c, (0, 0), ct.mma(ct.load(a, (0, 0), (T, T)), ct.load(b, (0, 0), (T, T)), ct.zeros((T, T), ct.float32)))


@ct.kernel
def gather_past_the_ends(ids, table, out, BLOCK: Size):
    i = ct.bid(0) * BLOCK + ct.arange(BLOCK, dtype=ct.int32)
    ct.scatter(out, i, ct.gather(table, ct.gather(ids, i)))
