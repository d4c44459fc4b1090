"""Kernels that one launch makes slow. A comment names the advice that `tilescope profile` then gives at its line."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, PRECISION: tl.constexpr):
    """M and N are multiples of their tiles."""
    m = tl.program_id(1) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(0) * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    left = a + m * K + k[None, :]
    right = b + k[:, None] * N + n
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):  # shallow-pipeline, deep-pipeline
        x = tl.load(left, mask=k[None, :] < K - done, other=0.0)  # narrow-access
        y = tl.load(right, mask=k[:, None] < K - done, other=0.0)
        total = tl.dot(x, y, total, input_precision=PRECISION)  # no-tensor-cores, spills
        left += BK
        right += BK * N
    tl.store(c + m * N + n, total.to(c.dtype.element_ty))


@triton.jit
def double(x, out, size, ROWS: tl.constexpr, COLS: tl.constexpr):
    row = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    col = tl.program_id(0) * COLS + tl.arange(0, COLS)[None, :]
    tile = tl.load(x + row * size + col)  # uncoalesced
    tl.store(out + row * size + col, tile * 2)


@triton.jit
def geometric_series(x, out, terms, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)  # partial-wave, small-grid
    ratio = tl.load(x + i)
    total = tl.zeros((BLOCK,), tl.float32)
    for _ in range(terms):
        total = total * ratio + 1
    tl.store(out + i, total)
