"""Loops, branches and returns whose course is known only at run time."""

import triton
import triton.language as tl


@triton.jit
def stepping(x, out, start, stop, step, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    state = i
    last = -1
    for row in range(start, stop, step):
        state = state * 3 + tl.load(x + row * BLOCK + i)
        last = row
    tl.store(out + i, state + last)


@triton.jit
def triangle(x, out, BLOCK: tl.constexpr):
    """Nested loops whose lengths differ between programs, and are zero for the first."""
    i = tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.int32)
    for outer in range(tl.program_id(0)):
        for inner in range(outer, -1, -2):
            total += tl.load(x + inner * BLOCK + i) * (outer + 1)
    tl.store(out + tl.program_id(0) * BLOCK + i, total)


@triton.jit
def rotation(x, y, out, n, BLOCK: tl.constexpr):
    """Carried tiles and pointers trade places."""
    i = tl.arange(0, BLOCK)
    a, b = i, tl.zeros_like(i)
    this, other = x + i, y + i
    for _ in range(n):
        a, b = b, a + tl.load(this)
        this, other = other, this
    tl.store(out + i, a - 2 * b)


@triton.jit
def drifting_pointer(x, out, n, step, BLOCK: tl.constexpr):
    """The pointers are aligned on the first trip only."""
    i = tl.arange(0, BLOCK)
    at = x + i
    total = tl.zeros((BLOCK,), tl.float32)
    for _ in tl.range(n, num_stages=3):
        total += tl.load(at)
        at += step
    tl.store(out + i, total)


@triton.jit
def transposing_loop(x, out, n, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tile = tl.load(x + at)
    for trip in range(n):
        tile = tile.T + tl.max(tile, 1)[:, None] % 5 + trip
    tl.store(out + at, tile)


@triton.jit
def collatz(x, steps, longest, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    taken = tl.zeros_like(v)
    trips = 0
    while tl.max(v) > 1:
        taken += v > 1
        v = tl.where(v == 1, 1, tl.where(v % 2 == 0, v // 2, 3 * v + 1))
        trips += 1
    tl.store(steps + i, taken)
    tl.store(longest + tl.program_id(0), trips)


@triton.jit
def binary_search(keys, out, n):
    wanted = tl.load(keys + tl.program_id(0))
    low, high = 0, n
    while low < high:
        middle = (low + high) // 2
        if middle * middle < wanted:
            low = middle + 1
        else:
            high = middle
    tl.store(out + tl.program_id(0), low)


@triton.jit
def sign_of(value):
    if value < 0:
        return -1
    if value == 0:
        return 0
    return 1


@triton.jit
def early_return(x, modes, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mode = tl.load(modes + tl.program_id(0))
    if mode == 2:
        return
    v = tl.load(x + i)
    tl.store(out + i, v)
    if mode == -2:
        return
    tl.store(out + i, (v + tl.sum(v)) * sign_of(mode))


@triton.jit
def branches(x, y, out, N: tl.constexpr):
    which = tl.program_id(0)
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tile = tl.load((x if which < 2 else y) + at)
    scale = 1
    if which % 3 == 0:
        tile = tile.T
    elif which % 3 == 1:
        tile += tl.sum(tile, 0)[None, :]
        scale = which + 1
    tl.store(out + which * N * N + at, tile * scale)


@triton.jit
def grid_position(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    at = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
    tl.store(out + at, x + 10 * y + 100 * z + 1000 * tl.num_programs(2))


@triton.jit
def persistent(x, out, rows, cols, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        v = tl.load(x + row * cols + c, mask=c < cols, other=0.0)
        tl.store(out + row * cols + c, v * tl.rsqrt(tl.sum(v * v)), mask=c < cols)


@triton.jit
def volatile_search(x, out, BLOCK: tl.constexpr):
    at = 0
    while (tl.load(x + at, volatile=True) < 90) & (at < 40):
        at += 1
    few = tl.load(x + at + tl.arange(0, 8), mask=tl.arange(0, 8) < 5, other=1, volatile=True)
    i = tl.arange(0, BLOCK)
    tl.store(out + i, i + at + tl.sum(few))
