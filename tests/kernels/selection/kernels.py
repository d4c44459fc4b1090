import triton
import triton.language as tl


@triton.jit
def offsets(A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, A * B * C).reshape(A, B, C)


@triton.jit
def gather(x, index, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, TAKEN: tl.constexpr, AXIS: tl.constexpr):
    at = offsets(TAKEN if AXIS == 0 else A, TAKEN if AXIS == 1 else B, TAKEN if AXIS == 2 else C)
    tl.store(out + at, tl.gather(tl.load(x + offsets(A, B, C)), tl.load(index + at), AXIS))


@triton.jit
def follow(successor, out, steps, N: tl.constexpr):
    """Each turn of the loop reuses the same shared memory."""
    i = tl.arange(0, N)
    at = tl.load(successor + i)
    for _ in range(steps):
        at = at.gather(at, 0)
    tl.store(out + i, at)


@triton.jit
def histogram(x, out, n, N: tl.constexpr, BINS: tl.constexpr):
    counts = tl.zeros([BINS], tl.int32)
    for first in range(0, n, N):
        i = first + tl.arange(0, N)
        counts += tl.histogram(tl.load(x + i, mask=i < n), BINS, mask=i < n)
    tl.store(out + tl.arange(0, BINS), counts)


@triton.jit
def top_k(x, out, merged, R: tl.constexpr, C: tl.constexpr, K: tl.constexpr):
    rows = tl.arange(0, R)[:, None]
    tile = tl.load(x + rows * C + tl.arange(0, C))
    tl.store(out + rows * K + tl.arange(0, K), tl.topk(tile, K))
    peak = tl.join(tl.sort(tile), tl.sort(-tile, descending=True)).permute(0, 2, 1).reshape(R, 2 * C)
    tl.store(merged + rows * 2 * C + tl.arange(0, 2 * C), tl.bitonic_merge(peak, descending=True))


@triton.jit
def move_rows(x, sources, out, rows, cols, R: tl.constexpr, C: tl.constexpr):
    """Rows outside the matrix read as zero and are not written."""
    source = tl.make_tensor_descriptor(x, [rows, cols], [cols, 1], [1, C])
    target = tl.make_tensor_descriptor(out, [rows, cols], [cols, 1], [1, C])
    i = tl.arange(0, R)
    column = tl.program_id(0) * C
    target.scatter(source.gather(tl.load(sources + i), column), R - 1 - i, column)


@triton.jit
def newer_names(x, flag, out, copy, R: tl.constexpr, C: tl.constexpr):
    """These need Triton 3.9."""
    rows = tl.arange(0, R)[:, None]
    tl.atomic_poll(flag + tl.arange(0, R), 1)
    tile = tl.atomic_load(x + rows * C + tl.arange(0, C))
    both = tl.squeeze(tl.cat(tl.unsqueeze(tile, 0), -tile[None, :, :], dim=2), 0)
    tl.store(out + rows * 2 * C + tl.arange(0, 2 * C), both)
    tl.atomic_store(copy + rows * C + tl.arange(0, C), tile, sem="relaxed")
