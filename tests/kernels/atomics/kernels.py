"""Atomics, used so that the results do not depend on the order of programs or threads."""

import triton
import triton.language as tl


@triton.jit
def scatter_add(x, index, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + tl.load(index + i, mask=i < n), tl.load(x + i, mask=i < n), mask=i < n, sem="relaxed")


@triton.jit
def add_rows(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.atomic_add(out + i, tl.load(x + tl.program_id(0) * n + i, mask=i < n), mask=i < n)


@triton.jit
def extremes(x, low, high, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * BLOCK + i)
    tl.atomic_min(low + i, v)
    tl.atomic_max(high + i, v, sem="release", scope="sys")


@triton.jit
def bitwise(x, every, some, parity, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * BLOCK + i)
    tl.atomic_and(every + i, v)
    tl.atomic_or(some + i, v)
    tl.atomic_xor(parity + i, v)


@triton.jit
def old_values(x, cells, out, BLOCK: tl.constexpr):
    """Each program has its own cells. A thread that only holds a copy of an element must still learn the old value."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    before = tl.atomic_add(cells + i, v)
    after = tl.atomic_xchg(cells + i, 2 * v, mask=i % 3 != 0)
    spread = before[:, None] + tl.where(i % 3 != 0, after, 0)[:, None] * tl.arange(0, 4)[None, :]
    tl.store(out + i[:, None] * 4 + tl.arange(0, 4)[None, :], spread)


@triton.jit
def compare_and_swap(expected, cells, old, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(old + i, tl.atomic_cas(cells + i, tl.load(expected + i), (i + 10).to(cells.dtype.element_ty)))


@triton.jit
def tickets(x, counter, out, BLOCK: tl.constexpr):
    """A scalar atomic happens once for each program, and all its threads see the result."""
    i = tl.atomic_add(counter, 1) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i) + 1)


@triton.jit
def add_sums(x, total, rows, BR: tl.constexpr, BC: tl.constexpr):
    r = tl.arange(0, BR)
    tile = tl.load(x + (tl.program_id(0) * BR + r[:, None]) * BC + tl.arange(0, BC)[None, :])
    tl.atomic_add(total, tl.sum(tile), mask=tl.program_id(0) != 1)
    tl.atomic_add(rows + r, tl.sum(tile, 1))


@triton.jit
def spin_lock(x, lock, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * BLOCK + i)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + i, tl.load(out + i) + v)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def old_vectors(x, cells, old, n, BLOCK: tl.constexpr, SEM: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(old + i, tl.atomic_add(cells + i, tl.load(x + i, mask=i < n), mask=i < n, sem=SEM), mask=i < n)
