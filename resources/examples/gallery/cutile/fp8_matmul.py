"""c = a @ b.T in fp8, with block scales.

a has a scale for each 1 x GROUP strip, and b for each GROUP x GROUP block. N and K are multiples of GROUP.
"""

import cuda.tile as ct

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


@ct.kernel
def fp8_matmul(a, b, a_scales, b_scales, c, BM: Size, GROUP: Size):
    i, j = ct.bid(0), ct.bid(1)
    total = ct.zeros((BM, GROUP), ct.float32)
    for group in range(a_scales.shape[1]):
        left = ct.load(a, (i, group), (BM, GROUP), padding_mode=ZERO)
        right = ct.load(b, (j, group), (GROUP, GROUP))
        a_scale = ct.load(a_scales, (i, group), (BM, 1), padding_mode=ZERO)
        b_scale = ct.load(b_scales, (j, group), (1, 1))
        # The scales change along K, so each group's product is scaled before it is added.
        product = ct.mma(left, ct.transpose(right), ct.zeros((BM, GROUP), ct.float32))
        total += product * (a_scale * b_scale)
    ct.store(c, (i, j), total.astype(c.dtype))
