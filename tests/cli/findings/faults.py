"""Triton kernels with one mistake each. A comment gives the code of the finding at the line to blame."""

import triton
import triton.language as tl


@triton.jit
def my_elements(BLOCK: tl.constexpr):
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def unmasked_store(x, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.store(out + i, 2 * v)  # out-of-bounds


@triton.jit
def load_up_to(x, i, n):
    return tl.load(x + i, mask=i <= n, other=0.0)  # out-of-bounds


@triton.jit
def inclusive_mask(x, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, 2 * load_up_to(x, i, n), mask=i < n)


@triton.jit
def unmasked_last_step(a, b, c, K, T: tl.constexpr):
    i = tl.arange(0, T)
    total = tl.zeros((T, T), tl.float32)
    for first in range(0, K, T):
        k = first + i
        x = tl.load(a + i[:, None] * K + k[None, :], mask=k[None, :] < K, other=0.0)
        y = tl.load(b + k[:, None] * T + i[None, :])  # out-of-bounds
        total = tl.dot(x, y, total)
    tl.store(c + i[:, None] * T + i[None, :], total)


@triton.jit
def padding_token(ids, table, out, WIDTH: tl.constexpr):
    token = tl.load(ids + tl.program_id(0))
    row = tl.load(table + token * WIDTH + tl.arange(0, WIDTH))  # out-of-bounds
    tl.store(out + my_elements(WIDTH), tl.where(token >= 0, row, 0.0))


@triton.jit
def gap_between_rows(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * BLOCK + col)  # out-of-bounds
    tl.store(out + tl.program_id(0), tl.sum(tl.where(col < cols, v, 0.0)))


@triton.jit
def bin_past_the_end(x, counts, bins, BLOCK: tl.constexpr):
    slot = tl.minimum(tl.load(x + my_elements(BLOCK)), bins)
    tl.atomic_add(counts + slot, 1)  # out-of-bounds


@triton.jit
def start_of(x, batch, stride):
    offset = batch * stride  # offset-overflow
    return x + offset


@triton.jit
def batch_offset(x, out, stride, BLOCK: tl.constexpr):
    v = tl.load(start_of(x, tl.program_id(0), stride) + tl.arange(0, BLOCK))
    tl.store(out + my_elements(BLOCK), v)


@triton.jit
def widened_too_late(x, out, stride, BLOCK: tl.constexpr):
    start = tl.program_id(0) * stride  # offset-overflow
    at = start.to(tl.int64) + tl.arange(0, BLOCK)
    tl.store(out + my_elements(BLOCK), tl.load(x + at))


@triton.jit
def growing_offset(x, out, stride, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    for row in range(5):
        tl.store(out + row * BLOCK + tl.arange(0, BLOCK), tl.load(x + at))
        at += stride  # offset-overflow


@triton.jit
def parts_fit_but_not_their_sum(x, out, stride, BLOCK: tl.constexpr):
    first = tl.program_id(0) // 2 * 2 * stride
    second = (tl.program_id(0) % 2 + 1) * stride
    skipped = first + second  # offset-overflow
    tl.store(out + my_elements(BLOCK), tl.load(x + skipped + tl.arange(0, BLOCK)))


@triton.jit
def narrowed_offset(x, out, stride, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * stride
    short = start.to(tl.int32)  # offset-overflow
    tl.store(out + my_elements(BLOCK), tl.load(x + short + tl.arange(0, BLOCK)))


@triton.jit
def byte_codes(codes, table, out, WIDTH: tl.constexpr):
    """The wrapped offset is still inside the table."""
    start = tl.load(codes + tl.program_id(0)) * WIDTH  # offset-overflow
    tl.store(out + my_elements(WIDTH), tl.load(table + start + tl.arange(0, WIDTH)))


@triton.jit
def store_all_but_last(out, i, v, n):
    tl.store(out + i, v, mask=i < n - 1)  # unwritten


@triton.jit
def last_element_left(x, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    store_all_but_last(out, i, 2 * tl.load(x + i, mask=i < n), n)


@triton.jit
def whole_blocks_only(x, out, n, BLOCK: tl.constexpr):
    for block in range(n // BLOCK):
        i = block * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)  # unwritten


@triton.jit
def ignored_rows(x, labels, out, cols):
    """The rows that it leaves should be zero, which fresh memory often is."""
    row = tl.program_id(0)
    label = tl.load(labels + row)
    if label < 0:
        return
    tl.store(out + row, tl.load(x + row * cols + label))  # unwritten


@triton.jit
def swapped_grid_axes(x, out, rows, cols, T: tl.constexpr):
    r = tl.program_id(1) * T + tl.arange(0, T)[:, None]
    c = tl.program_id(0) * T + tl.arange(0, T)[None, :]
    inside = (r < rows) & (c < cols)
    tl.store(out + r * cols + c, 2 * tl.load(x + r * cols + c, mask=inside), mask=inside)  # unwritten


@triton.jit
def statistic_of_one_row(x, out, peaks, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), 2 * v)
    if tl.program_id(0) == 0:
        tl.store(peaks + tl.program_id(0), tl.max(v))  # unwritten


@triton.jit
def plain_histogram(x, counts):
    slot = counts + tl.load(x + tl.program_id(0))
    tl.store(slot, tl.load(slot) + 1)  # race


@triton.jit
def split_without_atomics(x, out, cols, BLOCK: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(1) * cols + my_elements(BLOCK)))
    tl.store(out + tl.program_id(1), part)  # race


@triton.jit
def shift_in_place(x, n, BLOCK: tl.constexpr):
    """Right if the programs happen to run in order."""
    i = my_elements(BLOCK)
    following = tl.load(x + i + 1, mask=i + 1 < n, other=0.0)
    tl.debug_barrier()
    tl.store(x + i, following, mask=i < n)  # race


@triton.jit
def cleared_by_first_program(x, out, BLOCK: tl.constexpr):
    if tl.program_id(0) == 0:
        tl.store(out, 0.0)  # race
    tl.atomic_add(out, tl.sum(tl.load(x + my_elements(BLOCK))))  # race


@triton.jit
def reverse_through(scratch, v, BLOCK: tl.constexpr):
    tl.store(scratch + tl.arange(0, BLOCK), v)  # race
    tl.debug_barrier()
    return tl.load(scratch + BLOCK - 1 - tl.arange(0, BLOCK))


@triton.jit
def shared_scratch(x, scratch, out, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, reverse_through(scratch, tl.load(x + i), BLOCK))


@triton.jit
def unlocked_too_soon(x, out, lock, BLOCK: tl.constexpr):
    part = tl.sum(tl.load(x + my_elements(BLOCK)))
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    total = tl.load(out) + part
    tl.atomic_xchg(lock, 0)
    tl.store(out, total)  # race


@triton.jit
def sum_without_other(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * cols + col, mask=col < cols)  # undefined-value
    tl.store(out + tl.program_id(0), tl.sum(v))


@triton.jit
def load_row(x, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    return tl.load(x + tl.program_id(0) * cols + col, mask=col < cols)  # undefined-value


@triton.jit
def max_without_other(x, out, cols, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0), tl.max(load_row(x, cols, BLOCK)))


@triton.jit
def dot_without_other(a, b, c, K, T: tl.constexpr):
    """Zero times an undefined value may be NaN."""
    i = tl.arange(0, T)
    total = tl.zeros((T, T), tl.float32)
    for first in range(0, K, T):
        k = first + i
        x = tl.load(a + i[:, None] * K + k[None, :], mask=k[None, :] < K, other=0.0)
        y = tl.load(b + k[:, None] * T + i[None, :], mask=k[:, None] < K)  # undefined-value
        total = tl.dot(x, y, total)
    tl.store(c + i[:, None] * T + i[None, :], total)


@triton.jit
def padded_with_nothing(x, out, n, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    v = tl.load(x + i, mask=i < n)  # undefined-value
    tl.store(out + i, v)


@triton.jit
def counted_through_a_condition(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * cols + col, mask=col < cols)  # undefined-value
    tl.store(out + tl.program_id(0), tl.sum(tl.where(v > 0, 1, 0)))


@triton.jit
def block_pointer_without_padding(x, out, n, BLOCK: tl.constexpr):
    block = tl.make_block_ptr(x, (n,), (1,), (0,), (BLOCK,), (0,))
    v = tl.load(block, boundary_check=(0,))  # undefined-value
    tl.store(out, tl.sum(v))


@triton.jit
def unshifted_softmax(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    e = tl.exp(v)  # non-finite
    weights = e / tl.sum(e)
    tl.store(out + my_elements(BLOCK), weights)


@triton.jit
def first_block_all_masked(x, out, skip, n, BLOCK: tl.constexpr):
    peak = float("-inf")
    mass = 0.0
    for first in range(0, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        v = tl.where(i >= skip, tl.load(x + i), float("-inf"))
        new_peak = tl.maximum(peak, tl.max(v))
        fade, shifted = peak - new_peak, v - new_peak  # non-finite
        mass = mass * tl.exp(fade) + tl.sum(tl.exp(shifted))
        peak = new_peak
    tl.store(out, peak + tl.log(mass))


@triton.jit
def unit_vector(v):
    length = tl.sqrt(tl.sum(v * v))
    return v / length  # non-finite


@triton.jit
def zero_vector(x, out, BLOCK: tl.constexpr):
    unit = unit_vector(tl.load(x + my_elements(BLOCK)))
    tl.store(out + my_elements(BLOCK), 2 * unit)


@triton.jit
def narrowed_product(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    squares = v * v
    narrow = squares.to(tl.float16)  # non-finite
    tl.store(out + tl.program_id(0), tl.sum(narrow.to(tl.float32)))


@triton.jit
def entropy_of_padding(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    p = tl.load(x + tl.program_id(0) * cols + col, mask=col < cols, other=0.0)
    logs = tl.log(p)  # non-finite
    terms = p * logs
    tl.store(out + tl.program_id(0), -tl.sum(terms))


@triton.jit
def harmless_then_harmful(x, out, BLOCK: tl.constexpr):
    """The first NaN is selected away."""
    v = tl.load(x + my_elements(BLOCK))
    logs = tl.where(v > 0, tl.log(v), 0.0)
    roots = tl.sqrt(v)  # non-finite
    tl.store(out + my_elements(BLOCK), logs + roots)


@triton.jit
def bf16_accumulator(x, out, cols, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.bfloat16)
    for first in range(0, cols, BLOCK):
        v = tl.load(x + tl.program_id(0) * cols + first + tl.arange(0, BLOCK))
        total += v  # reduced-precision
    tl.store(out + tl.program_id(0), tl.sum(total.to(tl.float32)))


@triton.jit
def f16_dot_accumulator(a, b, c, K, T: tl.constexpr):
    i = tl.arange(0, T)
    total = tl.zeros((T, T), tl.float16)
    for first in range(0, K, T):
        x = tl.load(a + i[:, None] * K + first + i[None, :])
        y = tl.load(b + (first + i[:, None]) * T + i[None, :])
        total = tl.dot(x, y, total, out_dtype=tl.float16)  # reduced-precision
    tl.store(c + i[:, None] * T + i[None, :], total)


@triton.jit
def f16_atomics(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.atomic_add(out + tl.arange(0, BLOCK), v)  # reduced-precision


@triton.jit
def project(x, y):
    return tl.dot(x, y)  # reduced-precision


@triton.jit
def tf32_in_a_helper(a, b, c, T: tl.constexpr):
    at = tl.arange(0, T)[:, None] * T + tl.arange(0, T)[None, :]
    product = project(tl.load(a + at), tl.load(b + at))
    tl.store(c + at, 0.5 * product)


@triton.jit
def expanded_distance(x, y, out, BLOCK: tl.constexpr):
    u, v = tl.load(x + my_elements(BLOCK)), tl.load(y + my_elements(BLOCK))
    lengths = tl.sum(u * u) + tl.sum(v * v)
    overlap = 2 * tl.sum(u * v)
    distance = lengths - overlap  # reduced-precision
    tl.store(out + tl.program_id(0), distance)


@triton.jit
def exp_minus_one(x, out, BLOCK: tl.constexpr):
    e = tl.exp(tl.load(x + my_elements(BLOCK)))
    small = e - 1.0  # reduced-precision
    tl.store(out + my_elements(BLOCK), small)


@triton.jit
def biased_variance(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    centred = v - tl.sum(v) / BLOCK
    tl.store(out + tl.program_id(0), tl.sum(centred * centred) / BLOCK)  # mismatch


@triton.jit
def mean_over_the_tile(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * cols + col, mask=col < cols, other=0.0).to(tl.float32)
    tl.store(out + tl.program_id(0), tl.sum(v) / BLOCK)  # mismatch


@triton.jit
def never_rescaled(x, out, cols, BLOCK: tl.constexpr):
    peak = float("-inf")
    mass = 0.0
    for first in range(0, cols, BLOCK):
        v = tl.load(x + tl.program_id(0) * cols + first + tl.arange(0, BLOCK))
        peak = tl.maximum(peak, tl.max(v))
        mass += tl.sum(tl.exp(v - peak))
    tl.store(out + tl.program_id(0), peak + tl.log(mass))  # mismatch


@triton.jit
def put(out, i, v):
    tl.store(out + i, v)  # mismatch


@triton.jit
def truncating_division(x, out, BLOCK: tl.constexpr):
    put(out, my_elements(BLOCK), tl.load(x + my_elements(BLOCK)) // 8)


@triton.jit
def second_store_wrong(x, out, HALF: tl.constexpr):
    at = tl.program_id(0) * 2 * HALF + tl.arange(0, HALF)
    low, high = tl.load(x + at), tl.load(x + at + HALF)
    tl.store(out + at, low + high)
    tl.store(out + at + HALF, high - low)  # mismatch


@triton.jit
def epsilon_outside_the_root(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), v / (tl.sqrt(tl.sum(v * v) / BLOCK) + 1e-4))  # mismatch


@triton.jit
def mean_of_one_too_few(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    tl.store(out + my_elements(BLOCK), v / tl.sqrt(tl.sum(v * v) / (BLOCK - 1)))  # mismatch


@triton.jit
def truncates_for_rounding(x, out, BLOCK: tl.constexpr):
    tl.store(out + my_elements(BLOCK), (tl.load(x + my_elements(BLOCK)) * 100).to(tl.int8))  # mismatch


@triton.jit
def uncached_update(x, out, BLOCK: tl.constexpr):
    at = out + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at, volatile=True) + tl.load(x + my_elements(BLOCK)))  # race


@triton.jit
def reads_a_running_peak(x, out, peak, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.atomic_max(peak, tl.max(tl.abs(v)))  # race
    tl.store(out + my_elements(BLOCK), v / tl.load(peak))


@triton.jit
def padding_decides_a_count(x, out, cols, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * cols + i, mask=i < cols)  # undefined-value
    tl.atomic_add(out + 0 * i, 1, mask=v > 0)


@triton.jit
def adds_to_a_blank(x, out, BLOCK: tl.constexpr):
    tl.atomic_add(out + tl.arange(0, BLOCK), tl.load(x + my_elements(BLOCK)))  # unwritten


@triton.jit
def second_store_too_short(x, out, HALF: tl.constexpr):
    at = tl.program_id(0) * 2 * HALF + tl.arange(0, HALF)
    tl.store(out + at, tl.load(x + at))
    tl.store(out + at + HALF, tl.load(x + at + HALF), mask=tl.arange(0, HALF) < HALF - 1)  # unwritten


@triton.jit
def wrap_turns_lanes_off(x, out, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)  # offset-overflow
    tl.store(out + my_elements(BLOCK), tl.load(x + at, mask=at >= 0, other=0))


@triton.jit
def overflow_turns_finite(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    squares = v * v  # reduced-precision
    tl.store(out + my_elements(BLOCK), v / tl.sqrt(tl.sum(squares.to(tl.float32))))


@triton.jit
def double_through_single(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)  # reduced-precision
    tl.store(out + my_elements(BLOCK), 2 * v)  # reduced-precision


@triton.jit
def remainder_after_overflow(out, start, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, (start * 2 + i) % 16)  # hidden-negative


@triton.jit
def quotient_after_a_negative_divisor(out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    first = 64 // (n - 8) * 16
    tl.store(out + i, (first + i) // 16)  # hidden-negative


@triton.jit
def few_kept_logits(x, out, temperature, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK))
    tl.store(out + my_elements(BLOCK), tl.where(v > 1, v * temperature, -1e9))  # mismatch


@triton.jit
def unscaled_under_an_added_mask(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)).to(tl.float32)
    tl.store(out + my_elements(BLOCK), v + tl.where(v > 1, 0, -1e4))  # mismatch


@triton.jit
def wrong_scale_into_fp8(x, out, BLOCK: tl.constexpr):
    tl.store(out + my_elements(BLOCK), tl.load(x + my_elements(BLOCK)) * 1.04)  # mismatch


@triton.jit
def one_minus_a_rounded_constant(x, out, BLOCK: tl.constexpr):
    beta = 0.9999  # reduced-precision
    tl.store(out + my_elements(BLOCK), (1 - beta) * tl.load(x + my_elements(BLOCK)))  # reduced-precision


@triton.jit
def rows_that_are_not_aligned(x, out, stride, BLOCK: tl.constexpr):
    start = tl.multiple_of(tl.program_id(0) * stride, 16)  # false-hint
    tl.store(out + my_elements(BLOCK), tl.load(x + start + tl.arange(0, BLOCK)))


@triton.jit
def wrong_sign_of_the_few_valid(x, out, valid, BLOCK: tl.constexpr):
    i = my_elements(BLOCK)
    tl.store(out + i, tl.where(i < valid, -tl.load(x + i), -1e4))  # mismatch


@triton.jit
def mask_that_keeps_a_one(x, out, BLOCK: tl.constexpr):
    kept = (tl.load(x + my_elements(BLOCK)) > 0).to(tl.float32)
    tl.store(out + my_elements(BLOCK), (1 - kept) * -1e9 + kept)  # mismatch


@triton.jit
def slightly_off_beside_a_mask(x, out, BLOCK: tl.constexpr):
    v = tl.load(x + my_elements(BLOCK)) * 0.30078125 * 1.015625
    tl.store(out + my_elements(BLOCK), v + tl.where(tl.arange(0, BLOCK) > 0, 0, -8192.0))  # mismatch
