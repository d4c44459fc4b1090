"""Loads and stores: ragged, unaligned, strided, indirect, in place, and by blocks."""

import triton
import triton.language as tl


@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def shifted(x, out, n, shift, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    j = i + shift
    before = tl.load(x + j - 1, mask=(j >= 1) & (j <= n), other=-1, cache_modifier=".cg")
    here = tl.load(x + j, mask=(j >= 0) & (j < n), other=i, eviction_policy="evict_last")
    tl.store(out + i, before + 2 * here, mask=i < n, cache_modifier=".cs")


@triton.jit
def index_patterns(x, out, BLOCK: tl.constexpr):
    """Offsets that look contiguous or constant, but are so only in part."""
    i = tl.arange(0, BLOCK)
    patterns = (BLOCK - 1 - i, i // 2, i % 12, (i + 2) % 16, i ^ 1, i // 6 * 8 + i % 6, (i - 6) // 4 + 2, i | 2)
    for row in tl.static_range(8):
        tl.store(out + row * BLOCK + i, tl.load(x + patterns[row]))


@triton.jit
def mask_patterns(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    masks = (i < n, i <= n, i > n, i >= n, i == n, i != n, i + 1 < n, n - i > 0, i % 3 == 0)
    for row in tl.static_range(9):
        tl.store(out + row * BLOCK + i, tl.load(x + i, mask=masks[row], other=7))


@triton.jit
def copy_matrix(x, out, rows, cols, x_row, x_col, out_row, out_col, BR: tl.constexpr, BC: tl.constexpr):
    r = tl.program_id(0) * BR + tl.arange(0, BR)[:, None]
    c = tl.program_id(1) * BC + tl.arange(0, BC)[None, :]
    inside = (r < rows) & (c < cols)
    tl.store(out + r * out_row + c * out_col, tl.load(x + r * x_row + c * x_col, mask=inside), mask=inside)


@triton.jit
def gather_rows(table, index, out, n, cols, BR: tl.constexpr, BC: tl.constexpr):
    r = tl.program_id(0) * BR + tl.arange(0, BR)
    c = tl.arange(0, BC)[None, :]
    chosen = tl.load(index + r, mask=r < n, other=-1)[:, None]
    rows = tl.load(table + chosen * cols + c, mask=(chosen >= 0) & (c < cols))
    tl.store(out + r[:, None] * cols + c, rows, mask=(r[:, None] < n) & (c < cols))


@triton.jit
def choose_pointers(x, y, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i * 5 % BLOCK, tl.load(tl.where(i % 3 == 0, x + i, y + i)))


@triton.jit
def update_in_place(x, BLOCK: tl.constexpr):
    """With a tile smaller than the block, every thread must load before any stores."""
    at = x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for _ in range(3):
        tl.store(at, tl.load(at) * 3 + 1)


@triton.jit
def update_through_view(x, alias, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    before = tl.load(x + i)
    tl.store(alias + i, before + 1)
    tl.store(out + i, tl.load(x + i) * before)


@triton.jit
def update_by_distance(x, anchor, out, n, BLOCK: tl.constexpr):
    """Each turn writes what the next one reads, through a pointer that starts in another tensor."""
    i = tl.arange(0, BLOCK)
    also_x = anchor + (x.to(tl.int64) - anchor.to(tl.int64)) // 4
    for turn in range(n):
        row = tl.load(x + turn * BLOCK + i)
        tl.store(also_x + (turn + 2) * BLOCK - 1 - i, row + 1)
        tl.store(out + turn * BLOCK + i, row)


@triton.jit
def store_then_load(x, scratch, out, N: tl.constexpr):
    r, c = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    tl.store(scratch + r * N + c, tl.load(x + r * N + c) * 2)
    tl.debug_barrier()
    tl.store(out + r * N + c, tl.load(scratch + c * N + (N - 1 - r)))


@triton.jit
def block_pointers(x, out, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    """Transposes a band of rows, a block at a time."""
    top = tl.program_id(0) * BR
    source = tl.make_block_ptr(x, (cols, rows), (1, cols), (0, top), (BC, BR), (0, 1))
    target = tl.make_block_ptr(out, (cols, rows), (rows, 1), (0, top), (BC, BR), (1, 0))
    for _ in range(0, cols, BC):
        tl.store(target, tl.load(source, boundary_check=(0, 1)), boundary_check=(0, 1))
        source = tl.advance(source, (BC, 0))
        target = target.advance((BC, 0))


@triton.jit
def block_padding(x, zeros, nans, rows, cols, N: tl.constexpr):
    window = tl.make_block_ptr(x, (rows, cols), (cols, 1), (-2, -3), (N, N), (1, 0))
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(zeros + at, tl.load(window, boundary_check=(0, 1), padding_option="zero"))
    tl.store(nans + at, tl.load(window, boundary_check=(0, 1), padding_option="nan"))


@triton.jit
def host_descriptors(source, target, BR: tl.constexpr, BC: tl.constexpr):
    corner = [tl.program_id(0) * BR, tl.program_id(1) * BC]
    target.store(corner, source.load(corner) + 1)


@triton.jit
def descriptors(x, out, planes, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    source = tl.make_tensor_descriptor(x, [planes, rows, cols], [rows * cols, cols, 1], [1, BR, BC])
    target = tl.make_tensor_descriptor(out, [planes, rows, cols], [rows * cols, cols, 1], [1, BR, BC])
    corner = [tl.program_id(2), tl.program_id(0) * BR, tl.program_id(1) * BC]
    target.store(corner, source.load(corner) + 1)


@triton.jit
def cast_indices(x, out, start, BLOCK: tl.constexpr):
    """Casts hide that an index is negative, or that it counts up."""
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + 32 + (i.to(tl.uint64) - 32).to(tl.int64) % 8))
    rows = tl.multiple_of((start + 9 + tl.arange(0, 16)).to(tl.int16), 16)
    c = tl.arange(0, BLOCK // 16)[None, :]
    tl.store(out + BLOCK + tl.arange(0, 16)[:, None] * (BLOCK // 16) + c, tl.load(x + rows[:, None] + c))


@triton.jit
def clear_then_write(index, counts, marks, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    chosen = tl.load(index + i)
    tl.store(counts + i, 0)
    tl.atomic_add(counts + chosen, 1)
    tl.store(marks + i, 0)
    tl.store(marks + chosen, 1)


@triton.jit
def repeated_addresses(x, counts, n, BLOCK: tl.constexpr):
    """Several threads have each address, though both accesses use one tile of pointers."""
    i = tl.arange(0, BLOCK)
    clamped = x + tl.minimum(i, n - 1)
    tl.store(clamped, tl.load(clamped) + 1)
    wrapped = counts + i % n
    tl.store(wrapped, 0)
    tl.atomic_add(wrapped, 1)


@triton.jit
def sliding_update(x, out, n, BLOCK: tl.constexpr):
    """A turn overwrites what other threads read in the turn before."""
    i = tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.int32)
    for turn in range(n):
        at = x + turn * 32 + i
        tl.store(at, i + turn)
        total += tl.load(at)
    tl.store(out + i, total)


@triton.jit
def negative_divisor(x, out, divisor, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + 16 + (i + 64 // divisor * 16) % 16))
