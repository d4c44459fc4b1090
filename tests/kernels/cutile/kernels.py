"""cuTile kernels that between them use every family of its API."""

import math
from typing import Annotated

import cuda.tile as ct
from cuda.tile import RoundingMode

Size = ct.Constant[int]
FixedColumns = Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(1,))]
ZERO = ct.PaddingMode.ZERO
LOG2_E = 1 / math.log(2)


@ct.kernel(num_ctas=ct.ByTarget(sm_100=2), num_worker_warps=ct.ByTarget(sm_100=4, default=8))
def saxpy(x, y, out, alpha, negate, TILE: Size):
    block = ct.bid(0)
    total = alpha * ct.load(x, index=(block,), shape=(TILE,)) + ct.load(y, block, TILE, latency=3)
    ct.store(out, index=(block,), tile=-total if negate else total)


@ct.kernel
def orders(x, swapped, rotated, TILE: Size):
    i, j = ct.bid(0), ct.bid(1)
    ct.store(swapped, (0, j, i), ct.load(x, (0, j, i), (4, TILE, TILE), order=(0, 2, 1)))
    ct.store(rotated, (0, i, j), ct.load(x, (0, i, j), (4, TILE, TILE)), order="F")


@ct.kernel
def paddings(x, out, signs):
    modes = (ZERO, ct.PaddingMode.NEG_INF, ct.PaddingMode.POS_INF, ct.PaddingMode.NAN)
    for row, mode in ct.static_iter(enumerate(modes)):
        tile = ct.load(x, 1, 16, padding_mode=mode)
        clipped = ct.minimum(ct.maximum(tile, -50.0), 50.0)
        ct.store(out, (row, 0), ct.where(ct.isnan(tile), 99.0, clipped)[None, :])
    ct.store(signs, 0, ct.bitcast(ct.load(x, 1, 16, padding_mode=ct.PaddingMode.NEG_ZERO), ct.int32) >> 31)


@ct.kernel
def gathers(table, rows, out, reversed_out, TILE: Size):
    places = ct.arange(TILE, dtype=ct.int32, start=ct.bid(0) * TILE)
    columns = ct.arange(16, dtype=ct.int32)[None, :]
    chosen = ct.gather(rows, places)
    values = ct.gather(table, (chosen[:, None], columns), mask=columns != 3, padding_value=-1)
    ct.scatter(out, (places[:, None], columns), values)
    ct.scatter(reversed_out, rows.shape[0] - 1 - places, chosen, mask=chosen % 2 == 0)


@ct.kernel
def segments(x, bounds, out):
    start = ct.load(bounds, ct.bid(0), ())
    part = x.slice(0, start // 2, start // 2 + 9 + ct.bid(0))
    total = ct.zeros((8,), ct.int32)
    for i in range(ct.num_tiles(part, 0, (4, 8))):
        total += ct.sum(ct.load(part, (i, 0), (4, 8), padding_mode=ZERO), 0)
    ct.store(out, (ct.bid(0), 0), ct.expand_dims(total + part.shape[0] + x.strides[0], 0))


@ct.kernel
def windows(x, sums, overlaid):
    source = x.tiled_view(8, padding_mode=ZERO, traversal_steps=3)
    for i in range(ct.bid(0), source.num_tiles(0), ct.num_blocks(0)):
        window = source.load(i)
        sums.tiled_view(()).store(i, ct.sum(window))
        overlaid.tiled_view(source.tile_shape, traversal_steps=3).atomic_store_add(i, window)


@ct.kernel
def raw_memory(x, out, total):
    offsets = ct.arange(64, dtype=ct.int64)
    values = x.get_raw_memory().load_offset(offsets * x.strides[0] + 1, mask=offsets < x.shape[0], padding_value=7)
    out.get_raw_memory().store_offset(63 - offsets, values)
    total.get_raw_memory().atomic_add_offset(offsets % 2, values, mask=offsets > 3)


@ct.kernel
def advanced_indexing(table, rows, out, spread):
    chosen = ct.load(rows, 0, 8)
    tile = ct.load_advanced_indexing(table, (chosen, ct.Slice(5, 16)), padding_mode=ZERO)
    ct.store(out, (0, 0), tile)
    ct.store_advanced_indexing(spread, (ct.Slice(2, 8), ct.arange(16, dtype=ct.int32, step=2)), tile)


@ct.kernel
def atomics(x, bins, counts, cells, low, high, every, some, parity):
    values = ct.load(x, ct.bid(0), 64)
    ct.atomic_add(counts, ct.load(bins, ct.bid(0), 64), 1, memory_order=ct.MemoryOrder.RELAXED)
    ct.atomic_add(cells, (values & 1, values >> 4 & 3), values.astype(ct.float32))
    lanes = ct.arange(64, dtype=ct.int32)
    ct.atomic_min(low, lanes, values)
    ct.atomic_max(high, lanes, values, memory_scope=ct.MemoryScope.SYS)
    ct.atomic_and(every, lanes, values)
    ct.atomic_or(some, lanes, values)
    ct.atomic_xor(parity, lanes, values)


@ct.kernel
def swaps(expected, cells, old, others, taken):
    lanes = ct.arange(64, dtype=ct.int32)
    ct.store(old, 0, ct.atomic_cas(cells, lanes, ct.load(expected, 0, 64), lanes + 10))
    ct.store(taken, 0, ct.atomic_xchg(others, lanes, lanes * 3))


@ct.kernel
def spin_lock(x, lock, out):
    while ct.atomic_cas(lock, 0, 0, 1, memory_order=ct.MemoryOrder.ACQUIRE) == 1:
        pass
    scope = ct.MemoryScope.DEVICE
    total = ct.load(out, 0, 32, memory_order=ct.MemoryOrder.ACQUIRE, memory_scope=scope) + ct.load(x, ct.bid(0), 32)
    ct.store(out, 0, total, memory_order=ct.MemoryOrder.RELEASE, memory_scope=scope)
    ct.atomic_xchg(lock, 0, 0, memory_order=ct.MemoryOrder.RELEASE)


def store_rows(out, *rows):
    for i, row in ct.static_iter(enumerate(rows)):
        ct.store(out, (i, 0), ct.reshape(row, (1, -1)).astype(out.dtype))


@ct.kernel
def division(x, y, out, real):
    a, b = ct.load(x, 0, 128), ct.load(y, 0, 128)
    b = ct.where(b == 0, 5, b)
    quotient, rest = ct.divmod(a, b)
    store_rows(out, quotient, rest, ct.cdiv(a, b), a // 8, a % 8, a // 7, a % -7, ct.cdiv(a, 7), -7 // 2 + a * 0)
    halves = a.astype(ct.float32) / 2
    store_rows(real, a / b, halves // 4, halves % 3, ct.mod(halves, -3), ct.floor(halves), ct.ceil(halves))


@ct.kernel
def promotion(small, wide, half, out):
    a, b, h = ct.load(small, 0, 32), ct.load(wide, 0, 32), ct.load(half, 0, 32)
    integers = ((a + 1).dtype, (a + b).dtype, (a + ct.int16(1)).dtype)
    floats = ((b * h).dtype, (a * 0.5).dtype, (h / 3).dtype)
    ct.static_assert(integers == (ct.int8, ct.int64, ct.int16) and floats == (ct.float16, ct.float32, ct.float16))
    large = 1 << 62
    wrapped = ct.wrapping_add(a, 100)
    store_rows(
        out, wrapped, a + ct.int16(100), b + (large >> 22), h + a, a * 0.5, (a > 0) + 1, ct.abs(a), ct.negative(b)
    )


@ct.kernel
def bits(x, out, flags):
    a = ct.load(x, 0, 64)
    unsigned = ct.bitcast(a, ct.uint32)
    shifted = ct.bitwise_lshift(a, 3) ^ ct.bitwise_rshift(a, 2)
    store_rows(out, shifted, unsigned >> 28, ct.bitwise_not(a), ct.bitwise_or(a, 5) & ct.bitwise_xor(a, 9))
    store_rows(flags, ct.less(a, 0) | ct.equal(a, 3), ~ct.greater_equal(a, 9), ct.not_equal(a, 1) & ct.less_equal(a, 4))


@ct.kernel
def functions(x, out):
    a = ct.load(x, 0, 64)
    store_rows(
        out,
        *(ct.exp(a), ct.exp2(a), ct.log(a), ct.log2(a), ct.sqrt(a), ct.rsqrt(a), ct.sin(a), ct.cos(a), ct.tan(a)),
        *(ct.sinh(a), ct.cosh(a), ct.tanh(a), ct.atan2(a, a - 2), a**2, ct.pow(a, 1.5), 2**a, a * ct.sqrt(2.0)),
    )


@ct.kernel
def softmax(x, out, TILE: Size):
    row = ct.load(x, (ct.bid(0), 0), (1, TILE), padding_mode=ct.PaddingMode.NEG_INF).astype(ct.float32)
    weights = ct.exp2((row - ct.max(row, 1, keepdims=True)) * LOG2_E, flush_to_zero=True)
    shares = ct.truediv(weights, ct.sum(weights, axis=-1, keepdims=True), rounding_mode=RoundingMode.APPROX)
    ct.store(out, (ct.bid(0), 0), shares.astype(out.dtype))


@ct.kernel
def reductions(x, out, whole):
    tile = ct.load(x, (0, 0, 0), (4, 16, 8))
    flat = ct.permute(tile, (1, 0, 2)).reshape((16, 32))
    store_rows(
        out,
        *(ct.sum(tile, (0, 2)), ct.max(flat, 1), ct.min(flat, -1), ct.sum(flat > 0, 1)),
        *(ct.prod(ct.where(flat > 2, -1, 1), 1), ct.argmax(flat, 1), ct.argmin(flat, 1)),
    )
    ct.store(whole, 0, ct.sum(tile) + ct.argmax(tile))


@ct.kernel
def not_a_number(x, out):
    tile = ct.load(x, (0, 0), (8, 16), padding_mode=ct.PaddingMode.NAN)
    store_rows(
        out,
        *(ct.max(tile, 1), ct.isnan(ct.min(tile, 1, propagate_nan=True))),
        *(ct.argmax(tile, 1), ct.argmin(tile, 1, propagate_nan=True)),
    )


@ct.kernel
def scans(x, out):
    tile = ct.load(x, (0, 0), (4, 16))

    def then(scale, shift, next_scale, next_shift):
        return scale * next_scale, shift * next_scale + next_shift

    signs = ct.where(tile > 0, -1, 1)
    _, recurrence = ct.scan((signs, tile), 1, then, (1, 0))
    parity = ct.reduce(tile, 0, lambda a, b: a ^ b, 0, keepdims=True)
    store_rows(
        out, ct.cumsum(tile, 1), ct.cumsum(tile, reverse=True), ct.cumprod(signs, -1), recurrence, tile * 0 + parity
    )


@ct.kernel
def shapes(x, out, part):
    tile = ct.load(x, (0, 0), (8, 16))
    left, right = ct.extract(tile, (0, 0), (8, 8)), tile.extract((0, 1), (8, 8))
    corner = ct.extract(tile, (part, part - 1), (2, 4))
    pattern = ct.astile(((1, 2), (part, 4)), dtype=ct.int32)
    store_rows(
        out,
        *(ct.cat((right, left), 1), ct.cat((left, right), 0), ct.transpose(tile), ct.insert(tile, (1, part), corner)),
        *(
            ct.broadcast_to(pattern[..., None], (2, 2, 32)),
            ct.ones((8, 16), ct.int32) + tile.extract((5, 7), ()).item(),
        ),
    )


@ct.kernel
def conversions(x, rounded, packed, unpacked):
    tile = ct.load(x, 0, 32)
    real = tile.astype(ct.float32)
    narrow = ct.astype(real // 32, ct.float8_e4m3fn).astype(ct.float32)
    store_rows(rounded, real.astype(ct.tfloat32).astype(ct.float32), narrow, (real / 8).astype(ct.int16))
    raw = ct.pack_to_bytes(tile)
    ct.store(packed, 0, raw)
    ct.store(unpacked, 0, ct.unpack_from_bytes(raw, ct.int16))


def swizzle(rows, columns, group):
    first = ct.bid(0) // (group * columns) * group
    size = min(rows - first, group)
    return first + ct.bid(0) % size, ct.bid(0) % (group * columns) // size


@ct.kernel
def matmul(a, b, out, TM: Size, TN: Size, TK: Size, TF32: ct.Constant[bool]):
    i, j = swizzle(ct.cdiv(a.shape[0], TM), ct.cdiv(b.shape[1], TN), 2)
    dtype = ct.tfloat32 if TF32 else a.dtype
    total = ct.full((TM, TN), 0, dtype=ct.int32 if a.dtype == ct.int8 else ct.float32)
    for k in range(ct.num_tiles(a, axis=1, shape=(TM, TK))):
        left = ct.load(a, (i, k), (TM, TK), padding_mode=ZERO).astype(dtype)
        total = ct.mma(left, ct.load(b, (k, j), (TK, TN), padding_mode=ZERO).astype(dtype), total)
    ct.store(out, (i, j), total.astype(out.dtype))


@ct.kernel
def products(a, b, v, batched, projected):
    left, right, vector = ct.load(a, (0, 0, 0), (2, 4, 8)), ct.load(b, (0, 0), (8, 8)), ct.load(v, 0, 8)
    ct.store(batched, (0, 0, 0), left @ right)
    store_rows(projected, ct.matmul(right, vector), vector @ right)


@ct.kernel
def scaled_product(a, a_scale, b, b_scale, out):
    left_scale = ct.bitcast(ct.load(a_scale, (0, 0), (32, 2)), ct.float8_e8m0fnu)
    right_scale = ct.bitcast(ct.load(b_scale, (0, 0), (2, 16)), ct.float8_e8m0fnu)
    left, right = ct.load(a, (0, 0), (32, 64)), ct.load(b, (0, 0), (64, 16))
    ct.store(out, (0, 0), ct.mma_scaled(left, left_scale, right, right_scale, ct.ones((32, 16), ct.float32)))


@ct.kernel
def attention(q, k, v, out, D: Size, TILE: Size):
    head, block = ct.bid(1), ct.bid(0)
    queries = ct.load(q, (head, block, 0), (1, TILE, D)).reshape((TILE, D))
    rows = block * TILE + ct.arange(TILE, dtype=ct.int32)[:, None]
    highest = ct.full((TILE, 1), -math.inf, ct.float32)
    norm = ct.zeros((TILE, 1), ct.float32)
    total = ct.zeros((TILE, D), ct.float32)
    for j in range(block + 1):
        keys = ct.load(k, (head, 0, j), (1, D, TILE), order=(0, 2, 1)).reshape((D, TILE))
        scores = ct.mma(queries, keys, ct.zeros((TILE, TILE), ct.float32)) * D**-0.5
        if j == block:
            scores = ct.where(rows >= j * TILE + ct.arange(TILE, dtype=ct.int32), scores, -math.inf)
        new_highest = max(highest, ct.max(scores, -1, keepdims=True))
        weights, decay = ct.exp(scores - new_highest), ct.exp(highest - new_highest)
        norm = norm * decay + ct.sum(weights, -1, keepdims=True)
        values = ct.load(v, (head, j, 0), (1, TILE, D)).reshape((TILE, D))
        total = ct.mma(weights.astype(v.dtype), values, total * decay)
        highest = new_highest
    ct.store(out, (head, block, 0), (total / norm)[None].astype(out.dtype))


def sign_of(number):
    if number < 0:
        return -1
    return 1 if number > 0 else 0


@ct.kernel
def early_exits(x, out):
    row = ct.bid(0)
    total, count = 0, 0
    for i in range(x.shape[1]):
        number = ct.load(x, (row, i), ())
        if number % 3 == 0 or 4 < number < 8:
            continue
        total += sign_of(number) * i
    while count < x.shape[1] and not ct.load(x, (row, count), ()) == 9:
        if ct.load(x, (row, count), ()) < -8:
            break
        count += 1
    ct.scatter(out, (row, 0), total)
    ct.scatter(out, (row, 1), count)


@ct.kernel
def search(x, out):
    for row in range(ct.bid(0), x.shape[0], ct.num_blocks(0)):
        found = -1
        for i in range(x.shape[1]):
            number = ct.gather(x, (row, i))
            if number == -9:
                return
            if number > 6:
                found = i
                break
        ct.scatter(out, row, found)


@ct.kernel
def array_list(xs, out):
    total = ct.zeros(32, ct.int32)
    for i in range(len(xs)):
        total += ct.load(xs[i], 0, 32, padding_mode=ZERO) * (i + 1)
    ct.store(out, 0, total)


def powers_below(limit):
    return [1 << i for i in range(limit.bit_length()) if 1 << i < limit]


@ct.kernel
def compile_time(x: FixedColumns, out: ct.IndexedWithInt64, offset: ct.ScalarInt64, step, DEPTH: Size):
    ct.grid_dependency_control_wait()
    ct.static_assert(out.shape[0].dtype == ct.int64, f"not widened for {DEPTH}")
    first = ct.assume_divisible_by(step, 4)
    tile = ct.load(x, (ct.bid(0), 0), (1, ct.ensure_constant(x.shape[1])))
    scaled = tuple(tile * power for power in ct.static_iter(powers_below(DEPTH)))
    total = ct.static_eval(sum(powers_below(DEPTH)))

    def shifted(value, by=total):
        return value + by + first + offset

    ct.store(out, (ct.bid(0), 0), shifted(scaled[0] + scaled[-1]))
    ct.grid_dependency_control_launch_dependents()


@ct.kernel
def debugging(x, out):
    tile = ct.load(x, 0, 16)
    ct.assert_(tile < 100, "too large")
    if ct.max(tile) > 50:
        ct.printf("largest %d\n", ct.max(tile))
        print(f"half {tile / 2:.1f}", ct.bid(0))
    ct.store(out, 0, tile + 1)
