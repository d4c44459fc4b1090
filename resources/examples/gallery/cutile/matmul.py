"""c = a @ b on the tensor cores, for any sizes."""

import cuda.tile as ct

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


@ct.kernel
def matmul(a, b, c, BM: Size, BN: Size, BK: Size):
    # Each program makes one BM x BN tile of c.
    i, j = ct.bid(0), ct.bid(1)
    total = ct.zeros((BM, BN), ct.float32)
    for k in range(ct.cdiv(a.shape[1], BK)):
        # Past the end of K, zeros add nothing to the sum.
        left = ct.load(a, (i, k), (BM, BK), padding_mode=ZERO)
        right = ct.load(b, (k, j), (BK, BN), padding_mode=ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (i, j), total.astype(c.dtype))
