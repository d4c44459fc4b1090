"""Reductions and scans. The tile is [A, B, C], or [B, C] if A is 0, or [C] if B is 0 too."""

import triton
import triton.language as tl


@triton.jit
def load_tile(x, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    at = tl.arange(0, C)
    if B > 0:
        at = tl.arange(0, B)[:, None] * C + at[None, :]
    if A > 0:
        at = tl.arange(0, A)[:, None, None] * B * C + at[None, :, :]
    return tl.load(x + at)


@triton.jit
def store_flat(out, tile):
    if len(tile.shape) == 0:
        tl.store(out, tile)
    else:
        tl.store(out + tl.arange(0, tile.numel), tl.ravel(tile))


@triton.jit
def reduce(x, total, low, high, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    tile = load_tile(x, A, B, C)
    store_flat(total, tl.sum(tile, AXIS))
    store_flat(low, tl.min(tile, AXIS))
    store_flat(high, tl.max(tile, AXIS))


@triton.jit
def locate(x, high, first_high, first_low, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    tile = load_tile(x, A, B, C)
    value, index = tl.max(tile, AXIS, return_indices=True)
    store_flat(high, value)
    store_flat(first_high, index)
    store_flat(first_low, tl.argmin(tile, AXIS))


@triton.jit
def center(x, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    tile = load_tile(x, A, B, C)
    store_flat(out, tile - tl.max(tile, 0, keep_dims=True) - tl.sum(tile, -1, keep_dims=True) + tl.min(tile))


@triton.jit
def merge_moments(mean_a, spread_a, count_a, mean_b, spread_b, count_b):
    count = count_a + count_b
    gap = mean_b - mean_a
    return mean_a + gap * count_b / count, spread_a + spread_b + gap * gap * count_a * count_b / count, count


@triton.jit
def moments(x, means, variances, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    tile = load_tile(x, A, B, C)
    zeros = tl.zeros_like(tile)
    mean, spread, count = tl.reduce((tile, zeros, zeros + 1), AXIS, merge_moments)
    store_flat(means, mean)
    store_flat(variances, spread / count)


@triton.jit
def either(a, b):
    return a | b


@triton.jit
def smaller_odd(a, b):
    if a % 2 == b % 2:
        chosen = tl.minimum(a, b)
    else:
        chosen = a if a % 2 == 1 else b
    return chosen


@triton.jit
def bitwise(x, parity, any_small, odd, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    tile = load_tile(x, A, B, C)
    store_flat(parity, tl.xor_sum(tile, AXIS))
    store_flat(any_small, tl.reduce(tile < 10, AXIS, either))
    store_flat(odd, tl.reduce(tile, AXIS, smaller_odd))


@triton.jit
def scan(x, forward, backward, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    tile = load_tile(x, A, B, C)
    store_flat(forward, tl.cumsum(tile, AXIS))
    store_flat(backward, tl.cumsum(tile, AXIS, reverse=True))


@triton.jit
def compose(gain_a, bias_a, gain_b, bias_b):
    return gain_a * gain_b, bias_a * gain_b + bias_b


@triton.jit
def recurrence(x, forward, backward, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, AXIS: tl.constexpr):
    """state = state * (x | 1) + x, which tells left from right."""
    tile = load_tile(x, A, B, C)
    store_flat(forward, tl.associative_scan((tile | 1, tile), AXIS, compose)[1])
    store_flat(backward, tl.associative_scan((tile | 1, tile), AXIS, compose, reverse=True)[1])


@triton.jit
def column_major(x, sums, running, R: tl.constexpr, C: tl.constexpr):
    tile = tl.load(x + tl.arange(0, R)[:, None] + tl.arange(0, C)[None, :] * R)
    store_flat(sums, tl.sum(tile, 1))
    store_flat(running, tl.cumsum(tile, 1))


@triton.jit
def online_softmax(x, out, cols, BR: tl.constexpr, BC: tl.constexpr):
    starts = (tl.program_id(0) * BR + tl.arange(0, BR))[:, None] * cols
    peak, mass = tl.full((BR,), float("-inf"), tl.float32), tl.zeros((BR,), tl.float32)
    for first in range(0, cols, BC):
        c = first + tl.arange(0, BC)[None, :]
        v = tl.load(x + starts + c, mask=c < cols, other=float("-inf")).to(tl.float32)
        higher = tl.maximum(peak, tl.max(v, 1))
        mass = mass * tl.exp(peak - higher) + tl.sum(tl.exp(v - higher[:, None]), 1)
        peak = higher
    for first in range(0, cols, BC):
        c = first + tl.arange(0, BC)[None, :]
        v = tl.load(x + starts + c, mask=c < cols)
        tl.store(out + starts + c, tl.exp(v - peak[:, None]) / mass[:, None], mask=c < cols)


@triton.jit
def compact(x, out, count, BLOCK: tl.constexpr):
    v = tl.load(x + tl.arange(0, BLOCK))
    kept = v > 0
    tl.store(out + tl.cumsum(kept.to(tl.int32), 0) - 1, v, mask=kept)
    tl.store(count, tl.sum(kept.to(tl.int32)))


@triton.jit
def larger_or_second(value, index, other_value, other_index):
    wins = value > other_value
    return tl.where(wins, value, other_value), tl.where(wins, index, other_index)


@triton.jit
def break_ties(x, out, ROWS: tl.constexpr, COLS: tl.constexpr):
    """Any of a row's maxima may win, but all threads must agree on which: exactly one element is chosen."""
    r, c = tl.arange(0, ROWS), tl.arange(0, COLS)[None, :]
    values = tl.load(x + r[:, None] * COLS + c)
    _, winner = tl.reduce((values, tl.broadcast_to(c, (ROWS, COLS))), 1, larger_or_second)
    tl.store(out + r, tl.sum(tl.where(c == winner[:, None], values, 0), 1))


@triton.jit
def row_totals(x, sums, peaks, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.arange(0, ROWS)
    v = tl.load(x + rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :])
    tl.store(sums + rows, tl.sum(v, 1))
    tl.store(peaks + rows, tl.max(v, 1))
