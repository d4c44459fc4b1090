"""Ops that move elements between threads without computing."""

import triton
import triton.language as tl


@triton.jit
def offsets_2d(R: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]


@triton.jit
def offsets_3d(A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    return offsets_2d(A, B)[:, :, None] * C + tl.arange(0, C)[None, None, :]


@triton.jit
def transpose(x, out, R: tl.constexpr, C: tl.constexpr):
    tl.store(out + offsets_2d(C, R), tl.trans(tl.load(x + offsets_2d(R, C))))


@triton.jit
def symmetrize(x, out, N: tl.constexpr):
    tile = tl.load(x + offsets_2d(N, N))
    tl.store(out + offsets_2d(N, N), tl.where(tile.T > 0, tile + tile.T, tile))


@triton.jit
def permute(x, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    tile = tl.load(x + offsets_3d(A, B, C))
    orders = (tile.permute(0, 2, 1), tile.permute(1, 0, 2), tile.permute(1, 2, 0), tile.permute(2, 0, 1))
    for row in tl.static_range(4):
        tl.store(out + row * A * B * C + tl.arange(0, A * B * C), tl.reshape(orders[row], (A * B * C,)))


@triton.jit
def reshape(x, y, out, R: tl.constexpr, C: tl.constexpr):
    across = tl.load(x + tl.arange(0, R)[:, None] + tl.arange(0, C)[None, :] * R)
    flat = tl.load(y + tl.arange(0, R * C))
    tl.store(out + offsets_2d(C, R), across.reshape(C, R) - flat.reshape(C, R))


@triton.jit
def outer(u, v, w, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    a, b, c = tl.load(u + tl.arange(0, A)), tl.load(v + tl.arange(0, B)), tl.load(w + tl.arange(0, C))
    tl.store(out + offsets_3d(A, B, C), a[:, None, None] * b[None, :, None] + c[None, None, :])


@triton.jit
def outer_with_itself(x, out, N: tl.constexpr):
    v = tl.load(x + tl.arange(0, N))
    tl.store(out + offsets_2d(N, N), v[:, None] - 2 * v[None, :])


@triton.jit
def join(x, y, out, R: tl.constexpr, C: tl.constexpr):
    a, b = tl.load(x + offsets_2d(R, C)), tl.load(y + offsets_2d(R, C))
    tl.store(out + offsets_2d(R, 4 * C), tl.interleave(tl.interleave(a, b), tl.join(-b, -a).reshape(R, 2 * C)))


@triton.jit
def split(x, even, odd, R: tl.constexpr, C: tl.constexpr):
    a, b = tl.split(tl.load(x + offsets_2d(R, 2 * C)).reshape(R, C, 2))
    tl.store(even + offsets_2d(R, C), a)
    tl.store(odd + offsets_2d(R, C), b)


@triton.jit
def swap_halves(x, out, N: tl.constexpr):
    """The axis that is split starts out across warps."""
    low, high = tl.split(tl.load(x + tl.arange(0, 2 * N)).reshape(2, N).T)
    tl.store(out + tl.arange(0, 2 * N), tl.join(high, low).T.reshape(2 * N))


@triton.jit
def order_pairs(v, N: tl.constexpr, RUN: tl.constexpr, DISTANCE: tl.constexpr):
    pairs = v.reshape(N // (2 * DISTANCE), 2, DISTANCE)
    low = tl.broadcast_to(tl.min(pairs, 1, keep_dims=True), pairs.shape).reshape(N)
    high = tl.broadcast_to(tl.max(pairs, 1, keep_dims=True), pairs.shape).reshape(N)
    i = tl.arange(0, N)
    return tl.where((i & RUN == 0) == (i & DISTANCE == 0), low, high)


@triton.jit
def bitonic_sort(x, out, BITS: tl.constexpr):
    """Exchanges along each bit of the index in turn, wherever the layout has put it."""
    i = tl.arange(0, 1 << BITS)
    v = tl.load(x + i)
    for stage in tl.static_range(1, BITS + 1):
        for step in tl.static_range(1, stage + 1):
            v = order_pairs(v, 1 << BITS, 1 << stage, 1 << (stage - step))
    tl.store(out + i, v)


@triton.jit
def sort(x, ascending, descending, R: tl.constexpr, C: tl.constexpr):
    tile = tl.load(x + offsets_2d(R, C))
    tl.store(ascending + offsets_2d(R, C), tl.sort(tile))
    tl.store(descending + offsets_2d(R, C), tl.sort(tile, descending=True))
