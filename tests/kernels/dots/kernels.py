"""Matrix products, and what is done to their operands and results."""

import triton
import triton.language as tl


@triton.jit
def offsets(R: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]


@triton.jit
def single(a, b, bias, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr = None):
    x, y, z = tl.load(a + offsets(M, K)), tl.load(b + offsets(K, N)), tl.load(bias + offsets(M, N))
    tl.store(c + offsets(M, N), tl.dot(x, y, z, input_precision=PRECISION, out_dtype=z.dtype))


@triton.jit
def transposed(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    product = tl.dot(tl.load(a + offsets(K, M)).T, tl.load(b + offsets(N, K)).T)
    tl.store(c + offsets(N, M), product.T)


@triton.jit
def gram(a, c, sums, M: tl.constexpr, K: tl.constexpr):
    """One tile is both operands, and is reduced as well."""
    x = tl.load(a + offsets(M, K))
    tl.store(c + offsets(M, M), tl.dot(x, x.T))
    tl.store(sums + tl.arange(0, M), tl.sum(x.to(tl.float32), 1))


@triton.jit
def batched(a, b, c, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    batch = tl.arange(0, B)[:, None, None]
    x = tl.load(a + batch * M * K + offsets(M, K)[None, :, :])
    y = tl.load(b + batch * K * N + offsets(K, N)[None, :, :])
    tl.store(c + batch * M * N + offsets(M, N)[None, :, :], tl.dot(x, y))


@triton.jit
def matmul(a, b, c, M, N, K, a_row, a_col, b_row, b_col, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    left = a + m * a_row + k[None, :] * a_col
    right = b + k[:, None] * b_row + n * b_col
    total = tl.zeros((BM, BN), tl.int32 if a.dtype.element_ty.is_int() else tl.float32)
    for done in range(0, K, BK):
        x = tl.load(left, mask=(m < M) & (k[None, :] < K - done), other=0.0)
        y = tl.load(right, mask=(k[:, None] < K - done) & (n < N), other=0.0)
        total += tl.dot(x, y)
        left += BK * a_col
        right += BK * b_row
    tl.store(c + m * N + n, total.to(c.dtype.element_ty), mask=(m < M) & (n < N))


@triton.jit
def padded_with_ones(a, b, c, K, N: tl.constexpr, BK: tl.constexpr):
    """An asynchronous copy fills with zeros, so it cannot serve these loads as it is."""
    i = tl.arange(0, N)
    total = tl.zeros((N, N), tl.float32)
    for first in range(0, K, BK):
        k = first + tl.arange(0, BK)
        x = tl.load(a + i[:, None] * K + k[None, :], mask=k[None, :] < K, other=1.0)
        y = tl.load(b + k[:, None] * N + i[None, :], mask=k[:, None] < K, other=1.0)
        total = tl.dot(x, y, total)
    tl.store(c + offsets(N, N), total)


@triton.jit
def split_k(a, b, c, K, N: tl.constexpr, BK: tl.constexpr):
    """Unmasked: a pipeline that reads ahead of the last trip leaves the tensors. Some programs have no trips."""
    i = tl.arange(0, N)
    total = tl.zeros((N, N), tl.float32)
    for first in range(tl.program_id(0) * BK, K, tl.num_programs(0) * BK):
        k = first + tl.arange(0, BK)
        total = tl.dot(tl.load(a + i[:, None] * K + k[None, :]), tl.load(b + k[:, None] * N + i[None, :]), total)
    tl.atomic_add(c + offsets(N, N), total)


@triton.jit
def chosen_blocks(a, b, blocks, c, count, N: tl.constexpr):
    total = tl.zeros((N, N), tl.float32)
    for step in range(count):
        block = tl.load(blocks + step)
        total = tl.dot(tl.load(a + step * N * N + offsets(N, N)), tl.load(b + block * N * N + offsets(N, N)), total)
    tl.store(c + offsets(N, N), total)


@triton.jit
def powers(a, chain, count, N: tl.constexpr):
    """Each trip loads what the one before stored, so nothing may be read ahead."""
    x = tl.load(a + offsets(N, N))
    for step in range(count):
        at = chain + step * N * N + offsets(N, N)
        tl.store(at + N * N, tl.dot(x, tl.load(at)))
        tl.debug_barrier()


@triton.jit
def dequantized(a, packed, scales, c, K, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    """Two rows of four-bit weights share a row of bytes, and each BK rows share a row of scales."""
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(K // BK):
        k = step * BK + tl.arange(0, BK)
        nibbles = tl.load(packed + k[:, None] // 2 * N + n) >> (k[:, None] % 2 * 4) & 15
        weights = (nibbles - 8).to(tl.float16) * tl.load(scales + step * N + n)
        total = tl.dot(tl.load(a + m * K + k[None, :]), weights, total)
    tl.store(c + m * N + n, total)


@triton.jit
def widened(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    x = tl.load(a + offsets(M, K))
    tl.store(c + offsets(M, N), tl.dot(x, tl.load(b + offsets(K, N)).to(x.dtype)))


@triton.jit
def epilogue(a, b, bias, c, column_sums, best, running, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    product = tl.dot(tl.load(a + offsets(M, K)), tl.load(b + offsets(K, N)))
    product = tl.maximum(product + tl.load(bias + tl.arange(0, N))[None, :], 0)
    tl.store(c + offsets(M, N), product)
    tl.store(column_sums + tl.arange(0, N), tl.sum(product, 0))
    tl.store(best + tl.arange(0, M), tl.argmax(product, 1))
    tl.store(running + offsets(M, N), tl.cumsum(product, 1))


@triton.jit
def chained(a, b, left, right, N: tl.constexpr):
    """A product feeds another from each side."""
    x, y = tl.load(a + offsets(N, N)), tl.load(b + offsets(N, N))
    product = tl.dot(x, y).to(x.dtype)
    tl.store(left + offsets(N, N), tl.dot(product, y))
    tl.store(right + offsets(N, N), tl.dot(x, product))


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    d = tl.arange(0, D)
    query = tl.load(q + rows * D + d[None, :], mask=rows < length, other=0.0)
    peak, mass = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    weighted = tl.zeros((BM, D), tl.float32)
    end = tl.minimum(length, (tl.program_id(0) + 1) * BM) if CAUSAL else length
    for first in range(0, end, BN):
        cols = first + tl.arange(0, BN)
        keys = tl.load(k + cols[None, :] * D + d[:, None], mask=cols[None, :] < length, other=0.0)
        visible = cols[None, :] <= rows if CAUSAL else cols[None, :] < length
        scores = tl.where(visible, tl.dot(query, keys) * D**-0.5, float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        fade, weights = tl.exp(peak - higher), tl.exp(scores - higher[:, None])
        values = tl.load(v + cols[:, None] * D + d[None, :], mask=cols[:, None] < length, other=0.0)
        weighted = tl.dot(weights.to(values.dtype), values, weighted * fade[:, None])
        peak, mass = higher, mass * fade + tl.sum(weights, 1)
    tl.store(out + rows * D + d[None, :], weighted / mass[:, None], mask=rows < length)


@triton.jit
def block_pointers(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    top, side = tl.program_id(0) * BM, tl.program_id(1) * BN
    left = tl.make_block_ptr(a, (M, K), (K, 1), (top, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b, (K, N), (N, 1), (0, side), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(tl.cdiv(K, BK)):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, y, total)
        left, right = left.advance((0, BK)), right.advance((BK, 0))
    result = tl.make_block_ptr(c, (M, N), (N, 1), (top, side), (BM, BN), (1, 0))
    tl.store(result, total.to(c.dtype.element_ty), boundary_check=(0, 1))


@triton.jit
def host_descriptors(left, right, result, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    across = tl.cdiv(N, BN)
    for tile in range(tl.program_id(0), tl.cdiv(M, BM) * across, tl.num_programs(0)):
        top, side = tile // across * BM, tile % across * BN
        total = tl.zeros((BM, BN), tl.float32)
        for first in range(0, K, BK):
            total = tl.dot(left.load([top, first]), right.load([side, first]).T, total)
        result.store([top, side], total)


@triton.jit
def scaled(
    a, a_scale, b, b_scale, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, A: tl.constexpr, B: tl.constexpr
):
    x = tl.load(a + offsets(M, K // 2 if A == "e2m1" else K))
    y = tl.load(b + offsets(K // 2 if B == "e2m1" else K, N))
    x_scale = tl.load(a_scale + offsets(M, K // 32)) if a_scale is not None else None
    y_scale = tl.load(b_scale + offsets(N, K // 32))
    tl.store(c + offsets(M, N), tl.dot_scaled(x, x_scale, A, y, y_scale, B, tl.full((M, N), 1, tl.float32)))
