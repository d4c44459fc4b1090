"""Broken on purpose: the last columns of c are wrong. The Errors view shows which.

Run it, and follow the finding to its line.
The cure: clamp n to N - 1, not to N - BN.
"""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    # Indices that are clamped to the matrix need no mask.
    safe_m = tl.minimum(m, M - 1)
    safe_n = tl.minimum(n, N - BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + safe_m * K + k[None, :], mask=k[None, :] < K, other=0.0)
        right = tl.load(b + k[:, None] * N + safe_n, mask=k[:, None] < K, other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total, mask=(m < M) & (n < N))
