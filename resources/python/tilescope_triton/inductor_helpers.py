"""Stands in for torch._inductor.runtime.triton_helpers where PyTorch is not installed.

Each function gives the result that Inductor's kernels expect of the one with its name. NaN wins every comparison.
"""

import triton
import triton.language as tl
from triton.language import math
from triton.language.extra import libdevice


@triton.jit
def promote_to_tensor(x: tl.tensor) -> tl.tensor:
    return x + tl.full([1], 0, tl.int1)


@triton.jit
def _as_tensor(x: tl.tensor) -> tl.tensor:
    return x + tl.full([], 0, tl.int1)


@triton.jit
def _or_nan(condition: tl.tensor, x: tl.tensor) -> tl.tensor:
    if _as_tensor(x).dtype.is_floating():
        condition = condition | (x != x)
    return condition


@triton.jit
def minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where(_or_nan(a < b, a), a, b)


@triton.jit
def maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where(_or_nan(a > b, a), a, b)


@triton.jit
def _times(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@triton.jit
def _either(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a | b


@triton.jit
def min2(x: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, axis, minimum)


@triton.jit
def max2(x: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, axis, maximum)


@triton.jit
def prod(x: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, axis, _times)


@triton.jit
def any(x: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, axis, _either)


@triton.jit
def _winner(a_leads: tl.tensor, a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> tl.tensor:
    """A tie, which two NaNs are too, goes to the lower index."""
    tied = a == b
    if _as_tensor(a).dtype.is_floating():
        a_leads = a_leads | ((a != a) & (b == b))
        tied = tied | ((a != a) & (b != b))
    takes_a = a_leads | (tied & (i < j))
    return tl.where(takes_a, a, b), tl.where(takes_a, i, j)


@triton.jit
def minimum_with_index(a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> tl.tensor:
    return _winner(a < b, a, i, b, j)


@triton.jit
def maximum_with_index(a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> tl.tensor:
    return _winner(a > b, a, i, b, j)


@triton.jit
def min_with_index(x: tl.tensor, indices: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce((x, indices), axis, minimum_with_index)


@triton.jit
def max_with_index(x: tl.tensor, indices: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce((x, indices), axis, maximum_with_index)


@triton.jit
def welford_reduce(
    x: tl.tensor, mean: tl.tensor, squares: tl.tensor, count: tl.tensor, is_first: tl.tensor
) -> tl.tensor:
    """Adds a sample to a running mean, sum of squared deviations and count."""
    if is_first:
        mean, squares, count = x, tl.zeros_like(squares), tl.full(count.shape, 1, count.dtype)
    else:
        step = x - mean
        count = count + 1
        mean = mean + step / count
        squares = squares + step * (x - mean)
    return mean, squares, count


@triton.jit
def welford_combine(
    mean_a: tl.tensor,
    squares_a: tl.tensor,
    count_a: tl.tensor,
    mean_b: tl.tensor,
    squares_b: tl.tensor,
    count_b: tl.tensor,
) -> tl.tensor:
    gap = mean_b - mean_a
    count = count_a + count_b
    share_b = tl.where(count == 0.0, 0.0, count_b / count)
    return mean_a + gap * share_b, squares_a + squares_b + gap * gap * count_a * share_b, count


@triton.jit
def welford(mean: tl.tensor, squares: tl.tensor, count: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce((mean, squares, count), axis, welford_combine)


@triton.jit
def exp(x: tl.tensor, fast: tl.constexpr) -> tl.tensor:
    return math.exp(x) if fast else libdevice.exp(x)


@triton.jit
def online_softmax_combine(peak: tl.tensor, total: tl.tensor, x: tl.tensor, fast: tl.constexpr) -> tl.tensor:
    """Adds a sample to a running maximum and sum of exponentials below it."""
    new_peak = maximum(peak, x)
    is_empty = new_peak == float("-inf")
    kept = tl.where(is_empty, 1.0, exp(peak - new_peak, fast))
    return new_peak, total * kept + tl.where(is_empty, 1.0, exp(x - new_peak, fast))


@triton.jit
def online_softmax_reduce(peaks: tl.tensor, totals: tl.tensor, axis: tl.constexpr, fast: tl.constexpr) -> tl.tensor:
    peak = max2(peaks, axis)
    spread = tl.expand_dims(peak, axis)
    return peak, tl.sum(totals * exp(tl.where(spread == float("-inf"), 0, peaks - spread), fast), axis)


@triton.jit
def _rounded_up(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """Whether Triton's division, which rounds toward zero, gave more than Python's."""
    return (a % b != 0) & ((a < 0) != (b < 0))


@triton.jit
def div_floor_integer(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where(_rounded_up(a, b), a // b - 1, a // b)


@triton.jit
def remainder_integer(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where(_rounded_up(a, b), a % b + b, a % b)


@triton.jit
def device_assert_then(condition: tl.tensor, message: tl.constexpr, result: tl.tensor) -> tl.tensor:
    tl.device_assert(condition, message)
    return result


@triton.jit
def randint64(seed: tl.tensor, offset: tl.tensor, low: tl.tensor, high: tl.tensor) -> tl.tensor:
    lower, upper, _third, _fourth = tl.randint4x(seed, offset)
    bits = lower.to(tl.uint64) | (upper.to(tl.uint64) << 32)
    return (bits % (high - low).to(tl.uint64)).to(tl.int64) + low
