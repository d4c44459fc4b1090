import itertools

import triton
import triton.language as tl

TILES = [(64, 64), (64, 128), (128, 64), (128, 128), (128, 256), (256, 128)]
CONFIGS = [
    triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps, num_stages=stages)
    for (m, n), k, warps, stages in itertools.product(TILES, (32, 64), (4, 8), (2, 3, 4))
    if m * n <= 4096 * warps
]


@triton.autotune(CONFIGS, key=["M", "N", "K"])
@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SKIPPED: tl.constexpr = 0):
    """SKIPPED leaves out the end of the sum, which makes the kernel faster and wrong."""
    per_band = 8 * tl.cdiv(N, BN)
    top = tl.program_id(0) // per_band * 8
    height = tl.minimum(tl.cdiv(M, BM) - top, 8)
    inner = tl.program_id(0) % per_band
    m = (top + inner % height) * BM + tl.arange(0, BM)[:, None]
    n = inner // height * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    left = a + m * K + k[None, :]
    right = b + k[:, None] * N + n
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K - SKIPPED, BK):
        x = tl.load(left, mask=(m < M) & (k[None, :] < K - done), other=0.0)
        y = tl.load(right, mask=(k[:, None] < K - done) & (n < N), other=0.0)
        total = tl.dot(x, y, total)
        left += BK
        right += BK * N
    tl.store(c + m * N + n, total.to(tl.float16), mask=(m < M) & (n < N))
