"""Dots large enough for wgmma, in loops whose tiles the TMA can fetch."""

import triton
import triton.language as tl


@triton.jit
def blocks_of(tensor, rows, columns, BR: tl.constexpr, BC: tl.constexpr):
    return tl.make_tensor_descriptor(tensor, [rows, columns], [columns, 1], [BR, BC])


@triton.jit
def pointers_to(tensor, row_stride, BR: tl.constexpr, BC: tl.constexpr):
    return tensor + tl.arange(0, BR)[:, None] * row_stride + tl.arange(0, BC)[None, :]


@triton.jit
def add_products(total, left, right, row, start, stop, BK: tl.constexpr):
    for k in range(start, stop, BK):
        total = tl.dot(left.load([row, k]), right.load([k, 0]), total)
    return total


@triton.jit
def pointer_tiles(a, b, c, first_limit, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Each program uses the depth up to a limit of its own."""
    limit = first_limit + 53 * tl.program_id(0)
    rows, columns, depth = tl.arange(0, BM)[:, None], tl.arange(0, BN)[None, :], tl.arange(0, BK)
    left, right = pointers_to(a, K, BM, BK), pointers_to(b, N, BK, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        x = tl.load(left, (rows < M) & (k + depth[None, :] <= limit), 0.0)
        y = tl.load(right, (columns < N) & (depth[:, None] < K - k), 0.0)
        total = tl.dot(x, y, total)
        left += BK
        right += BK * N
    tl.store(pointers_to(c + tl.program_id(0) * M * N, N, BM, BN), total, (rows < M) & (columns < N))


@triton.jit
def block_pointers(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Goes backwards, and on to a block before the tensor. `b` is stored by columns."""
    last = (K - 1) // BK * BK
    left = tl.make_block_ptr(a, (M, K), (K, 1), (0, last), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b, (K, N), (1, K), (last, 0), (BK, BN), (0, 1))
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(last, -2 * BK, -BK):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, tl.load(right, boundary_check=(0, 1), padding_option="zero"), total)
        left, right = left.advance((0, -BK)), right.advance((-BK, 0))
    tl.store(tl.make_block_ptr(c, (M, N), (N, 1), (0, 0), (BM, BN), (1, 0)), total, boundary_check=(0, 1))


@triton.jit
def descriptors(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row = tl.program_id(0) * BM
    left, right = blocks_of(a, M, K, BM, BK), blocks_of(b, K, N, BK, BN)
    total = add_products(tl.zeros((BM, BN), tl.float32), left, right, row, 0, K, BK)
    blocks_of(c, M, N, BM, BN).store([row, 0], total)


@triton.jit
def persistent(a, b, c, M, N, K, shift, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The tiles start `shift` rows early. Each splits the depth elsewhere, so some of the loops never turn."""
    left, right = blocks_of(a, M, K, BM, BK), blocks_of(b, K, N, BK, BN)
    result = tl.make_block_ptr(c, (M, N), (N, 1), (-shift, 0), (BM, BN), (1, 0))
    for tile in range(tl.program_id(0), tl.cdiv(M + shift, BM), tl.num_programs(0)):
        row = tile * BM - shift
        total = add_products(tl.zeros((BM, BN), tl.float32), left, right, row, 0, tile * BK, BK)
        total = add_products(total, left, right, row, tile * BK, K, BK)
        tl.store(result.advance((tile * BM, 0)), total, boundary_check=(0, 1))


@triton.jit
def grouped(a, b, c, groups, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Makes its tensor maps again for each group. The first group's number comes from PTX with no operands."""
    first = tl.inline_asm_elementwise("mov.u32 $0, 0;", "=r", [], dtype=tl.int32, is_pure=True, pack=1)
    for group in range(first, groups):
        right, result = blocks_of(b + group * K * N, K, N, BK, BN), blocks_of(c + group * M * N, M, N, BM, BN)
        for row in range(tl.program_id(0) * BM, M, tl.num_programs(0) * BM):
            left = blocks_of(a + row * K, M - row, K, BM, BK)
            result.store([row, 0], add_products(tl.zeros((BM, BN), tl.float32), left, right, 0, 0, K, BK))


@triton.jit
def announced(a, b, c, ready, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """A tile must be in memory before its flag is raised."""
    left, right, result = blocks_of(a, M, K, BM, BK), blocks_of(b, K, N, BK, BN), blocks_of(c, M, N, BM, BN)
    for tile in range(tl.program_id(0), tl.cdiv(M, BM), tl.num_programs(0)):
        result.store([tile * BM, 0], add_products(tl.zeros((BM, BN), tl.float32), left, right, tile * BM, 0, K, BK))
        tl.atomic_xchg(ready + tile, 1, sem="release")


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Tile t of the queries sees t blocks of keys, and so the first none."""
    queries, keys = blocks_of(q, length, D, BM, D), blocks_of(k, length, D, BN, D)
    values, result = blocks_of(v, length, D, BN, D), blocks_of(out, length, D, BM, D)
    for tile in range(tl.program_id(0), length // BM, tl.num_programs(0)):
        query = queries.load([tile * BM, 0])
        top, weight = tl.zeros((BM,), tl.float32), tl.full((BM,), 1.0, tl.float32)
        total = tl.zeros((BM, D), tl.float32)
        for start in range(0, tile * BN, BN):
            scores = tl.dot(query, keys.load([start, 0]).T) / D
            higher = tl.maximum(top, tl.max(scores, 1))
            weights, fading = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
            top, weight = higher, weight * fading + tl.sum(weights, 1)
            total = tl.dot(weights.to(tl.float16), values.load([start, 0]), total * fading[:, None])
        result.store([tile * BM, 0], (total / weight[:, None]).to(tl.float16))


@triton.jit
def moving_sums(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Sums that do not stay in their registers from one turn to the next."""
    left, right = blocks_of(a, M, K, BM, BK), blocks_of(b, K, N, BK, BN)
    even = odd = last = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        even, odd = odd, tl.dot(left.load([0, k]), right.load([k, 0]), even)
    for k in range(0, K, BK):
        last = tl.dot(left.load([0, k]), right.load([k, 0]))
    blocks_of(c, M, N, BM, BN).store([0, 0], even + 3 * odd + 5 * last)


@triton.jit
def refilled(a, b, bias, c, rounds, M: tl.constexpr, N: tl.constexpr, K, BK: tl.constexpr):
    """The last dot of one round is still reading when a barrier is passed, and the next round refills its tiles."""
    total = tl.zeros((M, N), tl.float32)
    for turn in range(rounds):
        left = a + (tl.arange(0, M)[:, None] + turn) % M * K + tl.arange(0, BK)[None, :]
        right = b + tl.arange(0, BK)[:, None] * N + (tl.arange(0, N)[None, :] + 16 * turn) % N
        for k in range(0, K, BK):
            total = tl.dot(tl.load(left + k), tl.load(right + k * N), total)
        total += tl.sum(tl.load(bias + turn * 1024 + tl.arange(0, 1024)))
    tl.store(pointers_to(c, N, M, N), total)
