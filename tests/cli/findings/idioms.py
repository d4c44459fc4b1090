"""Correct Triton kernels that look like mistakes to a careless check."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def my_elements(BLOCK: tl.constexpr):
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def softmax_padded_with_infinity(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    v = tl.load(x + at, mask=col < cols, other=float("-inf"))
    e = tl.exp(v - tl.max(v))
    tl.store(out + at, e / tl.sum(e), mask=col < cols)


@triton.jit
def online_softmax(x, out, skip, cols, BLOCK: tl.constexpr):
    """The first blocks are wholly masked."""
    peak = float("-inf")
    mass = 0.0
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        v = tl.load(x + tl.program_id(0) * cols + col, mask=(col >= skip) & (col < cols), other=float("-inf"))
        new_peak = tl.maximum(peak, tl.max(v))
        faded = mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(v - new_peak))
        mass = tl.where(new_peak == float("-inf"), 0.0, faded)
        peak = new_peak
    tl.store(out + tl.program_id(0), peak + tl.log(mass))


@triton.jit
def infinity_in_the_output(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), tl.where(tl.arange(0, BLOCK) <= tl.program_id(0), 0.5 * v, float("-inf")))


@triton.jit
def saturating_sigmoid(x, out, BLOCK: tl.constexpr):
    tl.store(out + my_elements(BLOCK), 1 / (1 + tl.exp(-tl.load(x + my_elements(BLOCK)))))


@triton.jit
def nan_selected_away(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), tl.where(v > 0, v * tl.log(v), 0.0))


@triton.jit
def atomic_column_sums(x, out, BLOCK: tl.constexpr):
    tl.atomic_add(out + tl.arange(0, BLOCK), tl.load(x + my_elements(BLOCK)))


@triton.jit
def atomic_histogram_and_peak(x, counts, peak, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    slot = tl.load(x + i, mask=i < n)
    tl.atomic_add(counts + slot, 1, mask=i < n)
    tl.atomic_max(peak, tl.max(tl.where(i < n, slot, 0)))


@triton.jit
def spin_lock(x, out, lock, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    at = out + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) + v)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def last_program_finishes(x, parts, out, done, PROGRAMS: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(parts + tl.program_id(0), tl.sum(tl.load(x + my_elements(BLOCK))))
    tl.debug_barrier()
    if tl.atomic_add(done, 1) == PROGRAMS - 1:
        tl.store(out, tl.sum(tl.load(parts + tl.arange(0, PROGRAMS), volatile=True)))


@triton.jit
def work_queue(x, out, taken, blocks, BLOCK: tl.constexpr):
    block = tl.atomic_add(taken, 1)
    while block < blocks:
        i = block * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + i, 2 * tl.load(x + i))
        block = tl.atomic_add(taken, 1)


@triton.jit
def overlapping_last_tile(x, out, n, BLOCK: tl.constexpr):
    """Two programs store the same values."""
    i = tl.minimum(tl.program_id(0) * BLOCK, n - BLOCK) + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i))


@triton.jit
def undefined_lanes_selected_away(x, out, cols, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        v = tl.load(x + tl.program_id(0) * cols + col, mask=col < cols)
        total = tl.where(col < cols, total + v * v, total)
    tl.store(out + tl.program_id(0), tl.sum(total))


@triton.jit
def undefined_lanes_not_stored(x, y, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) / tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def undefined_rows_of_a_dot(a, b, c, M, N, T: tl.constexpr):
    r, k = tl.arange(0, T)[:, None], tl.arange(0, T)[None, :]
    product = tl.dot(tl.load(a + r * T + k, mask=r < M), tl.load(b + r * N + k, mask=k < N))
    tl.store(c + r * N + k, product, mask=(r < M) & (k < N))


@triton.jit
def undefined_tail_of_a_scan(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.cumsum(tl.load(x + i, mask=i < n), 0), mask=i < n)


@triton.jit
def undefined_index_masked_again(ids, table, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    token = tl.load(ids + i, mask=i < n)
    tl.store(out + i, tl.load(table + token, mask=(i < n) & (token >= 0), other=0.0), mask=i < n)


@triton.jit
def halo_masked_at_both_ends(x, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    before = tl.load(x + i - 1, mask=(i > 0) & (i < n), other=0.0)
    after = tl.load(x + i + 1, mask=i + 1 < n, other=0.0)
    tl.store(out + i, after - before, mask=i < n)


@triton.jit
def hashed_lookup(keys, table, out, BLOCK: tl.constexpr):
    slot = (tl.load(keys + my_elements(BLOCK)) * 1103515245 + 12345) & 255
    tl.store(out + my_elements(BLOCK), tl.load(table + slot))


@triton.jit
def unsigned_hash_modulo(keys, table, out, size, BLOCK: tl.constexpr):
    mixed = tl.load(keys + my_elements(BLOCK)).to(tl.uint32) * 2654435761
    tl.store(out + my_elements(BLOCK), tl.load(table + mixed % size.to(tl.uint32)))


@triton.jit
def dropout(x, out, seed, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, tl.where(tl.rand(seed, i) > 0.25, tl.load(x + i) / 0.75, 0.0))


@triton.jit
def random_lookup(table, out, seed, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, tl.load(table + (tl.randint(seed, i) & 255)))


@triton.jit
def wide_offsets(x, out, stride, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * stride
    tl.store(out + my_elements(BLOCK), tl.load(x + start + tl.arange(0, BLOCK)))


@triton.jit
def advancing_pointer(x, out, stride, BLOCK: tl.constexpr):
    at = x + tl.arange(0, BLOCK)
    for row in range(5):
        tl.store(out + row * BLOCK + tl.arange(0, BLOCK), tl.load(at))
        at += stride


@triton.jit
def wrapped_only_where_masked(x, out, stride, BLOCK: tl.constexpr):
    row = tl.arange(0, BLOCK)
    tl.store(out + row, tl.load(x + row * stride, mask=row < 4), mask=row < 4)


@triton.jit
def int8_quantisation(x, out, BLOCK: tl.constexpr):
    """An element that is half of its row's largest lands on 63.5."""
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    tl.store(out + my_elements(BLOCK), libdevice.rint(v * (127 / tl.max(tl.abs(v)))).to(tl.int8))


@triton.jit
def quantised_and_back(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    scale = tl.max(tl.abs(v)) / 127
    tl.store(out + my_elements(BLOCK), tl.floor(v / scale + 0.5) * scale)


@triton.jit
def fp8_quantisation(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    tl.store(out + my_elements(BLOCK), (v * (448 / tl.max(tl.abs(v)))).to(tl.float8e4nv))


@triton.jit
def tied_scores(x, y, BLOCK: tl.constexpr):
    """Of small whole numbers, so that many scores differ only by their rounding."""
    return tl.load(x + my_elements(BLOCK)) * 0.1 + tl.load(y + my_elements(BLOCK)) * 0.3


@triton.jit
def argmax_of_scores(x, y, out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0), tl.argmax(tied_scores(x, y, BLOCK), 0))


@triton.jit
def top_indices(x, y, out, BLOCK: tl.constexpr):
    scores = tied_scores(x, y, BLOCK)
    for rank in range(3):
        best = tl.argmax(scores, 0)
        tl.store(out + tl.program_id(0) * 3 + rank, best)
        scores = tl.where(tl.arange(0, BLOCK) == best, float("-inf"), scores)


@triton.jit
def top_values(x, y, out, BLOCK: tl.constexpr):
    tl.store(out + my_elements(4), tl.topk(tied_scores(x, y, BLOCK), 4))


@triton.jit
def threshold(x, y, out, BLOCK: tl.constexpr):
    scores = tied_scores(x, y, BLOCK)
    tl.store(out + my_elements(BLOCK), tl.where(scores > 1.8, scores, 0.0))


@triton.jit
def count_above_threshold(x, y, out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0), tl.sum((tied_scores(x, y, BLOCK) > 1.8).to(tl.int32)))


@triton.jit
def residuals_sum_to_zero(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + tl.program_id(0), tl.sum(v - tl.sum(v) / BLOCK))


@triton.jit
def one_sum_of_mixed_signs(x, out, n, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    for first in range(0, n, BLOCK):
        total += tl.load(x + first + tl.arange(0, BLOCK))
    tl.store(out, tl.sum(total))


@triton.jit
def compensated_sum(x, out, rows, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    lost = tl.zeros([BLOCK], tl.float32)
    for row in range(rows):
        term = tl.load(x + row * BLOCK + tl.arange(0, BLOCK)) - lost
        grown = total + term
        lost = (grown - total) - term
        total = grown
    tl.store(out + tl.arange(0, BLOCK), total)


@triton.jit
def merge_moments(count, mean, spread, other_count, other_mean, other_spread):
    both, gap = count + other_count, other_mean - mean
    share = other_count / both
    return both, mean + gap * share, spread + other_spread + gap * gap * count * share


@triton.jit
def welford(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    count, _, spread = tl.reduce((tl.full([BLOCK], 1.0, tl.float32), v, tl.zeros_like(v)), 0, merge_moments)
    tl.store(out + tl.program_id(0), spread / count)


@triton.jit
def f16_attention_to_f32(q, k, v, out, length, T: tl.constexpr):
    rows, d = my_elements(T), tl.arange(0, T)[None, :]
    query = tl.load(q + rows[:, None] * T + d)
    peak, mass = tl.full([T], float("-inf"), tl.float32), tl.zeros([T], tl.float32)
    weighted = tl.zeros((T, T), tl.float32)
    for first in range(0, length, T):
        cols = first + tl.arange(0, T)
        scores = tl.dot(query, tl.trans(tl.load(k + cols[:, None] * T + d))) * 0.25
        scores += tl.where(cols[None, :] <= rows[:, None], 0.0, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak[:, None])
        mass = mass * fade + tl.sum(weights, 1)
        weighted = tl.dot(weights.to(tl.float16), tl.load(v + cols[:, None] * T + d), weighted * fade[:, None])
        peak = new_peak
    tl.store(out + rows[:, None] * T + d, weighted / mass[:, None])


@triton.jit
def f32_dot_in_full(a, b, c, T: tl.constexpr):
    at = tl.arange(0, T)[:, None] * T + tl.arange(0, T)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="ieee"))


@triton.jit
def bf16_update_in_place(x, y, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(x + i, tl.load(x + i) * 0.5 + tl.load(y + i))


@triton.jit
def moving_average(x, out, beta, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), beta * tl.load(out + my_elements(BLOCK)) + (1 - beta) * v * v)


@triton.jit
def remainder_after_a_subtraction(out, shift, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, (i - shift) % 16)


@triton.jit
def remainder_of_a_hash(out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, i * 1664525893 % 16)


@triton.jit
def scaled_after_an_added_mask(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    tl.store(out + i, (v + tl.where(v > 1, 0, -1e9)) * 0.3)


@triton.jit
def rows_that_are_aligned(x, out, stride, BLOCK: tl.constexpr):
    start = tl.multiple_of(tl.program_id(0) * stride, 16)
    tl.store(out + start + tl.arange(0, BLOCK), tl.load(x + start + tl.arange(0, BLOCK)))


@triton.jit
def mask_that_bf16_cannot_hold(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    tl.store(out + i, tl.where(v > 0, v * 0.1, -1e9))


@triton.jit
def bound_that_bf16_cannot_hold(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i) * 0.75
    tl.store(out + i, tl.where(tl.abs(v) < 0.05, v, tl.where(v > 0, tl.full([BLOCK], 0.05, v.dtype), -0.05)))
