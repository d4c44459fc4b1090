"""cuTile kernels with one mistake each. A comment gives the code of the finding at the line to blame."""

import cuda.tile as ct

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


@ct.kernel
def index_in_elements(x, out, BLOCK: Size):
    v = ct.load(x, (ct.bid(0) * BLOCK,), (BLOCK,), padding_mode=ZERO)  # out-of-bounds
    ct.store(out, (ct.bid(0),), 2 * v)


@ct.kernel
def one_tile_too_many(x, out, BLOCK: Size):
    total = ct.zeros((BLOCK,), ct.float32)
    for j in range(x.shape[0] // BLOCK + 1):
        total += ct.load(x, (j,), (BLOCK,), padding_mode=ZERO)  # out-of-bounds
    ct.store(out, (0,), ct.sum(total, 0, keepdims=True))


@ct.kernel
def raw_offset(x, out, stride, BLOCK: Size):
    start = ct.bid(0) * stride  # offset-overflow
    at = start + ct.arange(BLOCK, dtype=ct.int32)
    ct.store(out, (ct.bid(0), 0), x.get_raw_memory().load_offset(at).reshape((1, BLOCK)))


@ct.kernel
def tiles_rounded_down(x, out, BLOCK: Size):
    for j in range(ct.bid(0), x.shape[0] // BLOCK, ct.num_blocks(0)):
        ct.store(out, (j,), 2 * ct.load(x, (j,), (BLOCK,)))  # unwritten


@ct.kernel
def column_sums_in_place(x, out, BLOCK: Size):
    row = ct.load(x, (ct.bid(0), 0), (1, BLOCK)).reshape((BLOCK,))
    ct.store(out, (0,), ct.load(out, (0,), (BLOCK,)) + row)  # race


@ct.kernel
def sum_of_padding(x, out, BLOCK: Size):
    v = ct.load(x, (ct.bid(0), 0), (1, BLOCK))  # undefined-value
    ct.store(out, (ct.bid(0),), ct.sum(v, 1))


def tile_of(array, i, j, T):
    return ct.load(array, (i, j), (T, T))  # undefined-value


@ct.kernel
def product_of_padding(a, b, c, T: Size):
    total = ct.zeros((T, T), ct.float32)
    for k in range(ct.cdiv(a.shape[1], T)):
        total = ct.mma(tile_of(a, 0, k, T), tile_of(b, k, 0, T), total)
    ct.store(c, (0, 0), total)


@ct.kernel
def naive_softplus(x, out, BLOCK: Size):
    e = ct.exp(ct.load(x, (ct.bid(0),), (BLOCK,)))  # non-finite
    ct.store(out, (ct.bid(0),), ct.log(1 + e))


@ct.kernel
def f16_mma(a, b, c, T: Size):
    total = ct.zeros((T, T), ct.float16)
    for k in range(ct.cdiv(a.shape[1], T)):
        x, y = ct.load(a, (0, k), (T, T)), ct.load(b, (k, 0), (T, T))
        total = ct.mma(x, y, total)  # reduced-precision
    ct.store(c, (0, 0), total)


@ct.kernel
def padded_with_zero_not_infinity(x, out, BLOCK: Size):
    v = ct.load(x, (ct.bid(0), 0), (1, BLOCK), padding_mode=ZERO)
    e = ct.exp(v - ct.max(v))
    ct.store(out, (ct.bid(0), 0), e / ct.sum(e))  # mismatch


@ct.kernel
def padding_decides_a_branch(x, out, BLOCK: Size):
    v = ct.load(x, (0,), (BLOCK,))  # undefined-value
    if ct.min(v) >= 0:
        ct.scatter(out, 0, 1)
    else:
        ct.scatter(out, 0, 0)
