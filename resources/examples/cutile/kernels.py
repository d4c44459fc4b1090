import cuda.tile as ct

ConstInt = ct.Constant[int]


@ct.kernel
def axpy(x, y, out, alpha, BLOCK: ConstInt):
    block = ct.bid(0)
    x_tile = ct.load(x, (block,), (BLOCK,))
    y_tile = ct.load(y, (block,), (BLOCK,))
    ct.store(out, (block,), alpha * x_tile + y_tile)


def load_or_zero(array, index, shape):
    return ct.load(array, index, shape, padding_mode=ct.PaddingMode.ZERO)


@ct.kernel
def matmul(a, b, c, TILE_M: ConstInt, TILE_N: ConstInt, TILE_K: ConstInt):
    row, column = ct.bid(0), ct.bid(1)
    total = ct.zeros((TILE_M, TILE_N), ct.float32)
    for k in range(ct.cdiv(a.shape[1], TILE_K)):
        a_tile = load_or_zero(a, (row, k), (TILE_M, TILE_K))
        b_tile = load_or_zero(b, (k, column), (TILE_K, TILE_N))
        total = ct.mma(a_tile, b_tile, total)
    ct.store(c, (row, column), total.astype(c.dtype))
