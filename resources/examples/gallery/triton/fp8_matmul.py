"""c = a @ b.T in fp8, with block scales.

a has a scale for each 1 x GROUP strip, and b for each GROUP x GROUP block. N and K are multiples of GROUP.
"""

import triton
import triton.language as tl


@triton.jit
def fp8_matmul(a, b, a_scales, b_scales, c, M, N, K, BM: tl.constexpr, GROUP: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * GROUP + tl.arange(0, GROUP)[None, :]
    groups = K // GROUP
    total = tl.zeros((BM, GROUP), tl.float32)
    for group in range(groups):
        k = group * GROUP + tl.arange(0, GROUP)
        left = tl.load(a + m * K + k[None, :], mask=m < M, other=0.0)
        right = tl.load(b + n * K + k[:, None])
        a_scale = tl.load(a_scales + m * groups + group, mask=m < M, other=0.0)
        b_scale = tl.load(b_scales + tl.program_id(1) * groups + group)
        # The scales change along K, so each group's product is scaled before it is added.
        total += tl.dot(left, right) * (a_scale * b_scale)
    tl.store(c + m * N + n, total, mask=m < M)
