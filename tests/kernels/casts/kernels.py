"""Every dtype, loaded, converted and stored."""

import triton
import triton.language as tl


@triton.jit
def convert(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n).to(out.dtype.element_ty), mask=i < n)


@triton.jit
def to_floats(x, f16, bf16, f32, f64, n, BLOCK: tl.constexpr):
    convert(x, f16, n, BLOCK)
    convert(x, bf16, n, BLOCK)
    convert(x, f32, n, BLOCK)
    convert(x, f64, n, BLOCK)


@triton.jit
def to_integers(x, i8, i16, i32, i64, u8, u16, u32, u64, flag, n, BLOCK: tl.constexpr):
    outputs = (i8, i16, i32, i64, u8, u16, u32, u64, flag)
    for k in tl.static_range(9):
        convert(x, outputs[k], n, BLOCK)


@triton.jit
def to_fp8(x, e4m3, e5m2, BLOCK: tl.constexpr):
    """Stores the bits, so that no tolerance can hide a wrong rounding."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    tl.store(e4m3 + i, v.to(tl.float8e4nv).to(tl.uint8, bitcast=True))
    tl.store(e5m2 + i, v.to(tl.float8e5).to(tl.uint8, bitcast=True))


@triton.jit
def from_fp8(f16, bf16, f32, DTYPE: tl.constexpr, FINITE: tl.constexpr):
    """Widens every finite value: the first FINITE bit patterns of each sign."""
    i = tl.arange(0, 256)
    v = tl.where(i % 128 < FINITE, i, 0).to(tl.uint8).to(DTYPE, bitcast=True)
    tl.store(f16 + i, v.to(tl.float16))
    tl.store(bf16 + i, v.to(tl.bfloat16))
    tl.store(f32 + i, v.to(tl.float32))


@triton.jit
def round_to_half(x, f16, bf16, f16_cut, bf16_cut, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + i)
    tl.store(f16 + i, v.to(tl.float16).to(tl.uint16, bitcast=True))
    tl.store(bf16 + i, v.to(tl.bfloat16).to(tl.uint16, bitcast=True))
    tl.store(f16_cut + i, v.to(tl.float16, fp_downcast_rounding="rtz").to(tl.uint16, bitcast=True))
    tl.store(bf16_cut + i, v.to(tl.bfloat16, fp_downcast_rounding="rtz").to(tl.uint16, bitcast=True))


@triton.jit
def reinterpret(x, halves, negated, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    bits = tl.load(x + i).to(tl.uint32, bitcast=True)
    tl.store(negated + i, (bits ^ 0x80000000).to(tl.float32, bitcast=True))
    j = tl.arange(0, 2 * BLOCK)
    tl.store(halves + j, tl.load(x.to(tl.pointer_type(tl.int16)) + j))


@triton.jit
def widen_bytes(x, out, BLOCK: tl.constexpr):
    """Bytes, and wider integers that do or just do not fit in one, must come back exactly from both half types."""
    i = tl.arange(0, BLOCK)
    sources = (tl.load(x + i), (i * 7).to(x.dtype.element_ty), (i & 15) - 8, i * 7 & 255, (i & 255) - 129)
    for k in tl.static_range(5):
        tl.store(out + 2 * k * BLOCK + i, sources[k].to(tl.float16).to(tl.int32))
        tl.store(out + (2 * k + 1) * BLOCK + i, sources[k].to(tl.bfloat16).to(tl.int32))


@triton.jit
def outgrow_bytes(out, n, BLOCK: tl.constexpr):
    """Integers that fit in a byte only in a loop's first turn."""
    i = tl.arange(0, BLOCK)
    rising, falling = i & 7, (i & 7) - 4
    for turn in range(n):
        tl.store(out + turn * BLOCK + i, rising.to(tl.float16).to(tl.int32))
        tl.store(out + (n + turn) * BLOCK + i, ((i & 7) + turn * 50).to(tl.float16).to(tl.int32))
        rising += 100
    row = 2 * n
    while row < 3 * n:
        tl.store(out + row * BLOCK + i, falling.to(tl.bfloat16).to(tl.int32))
        falling -= 32
        row += 1


@triton.jit
def shift_by_turn(out, n, BLOCK: tl.constexpr):
    """Nine bits, which fit in a byte in every turn but the first."""
    i = tl.arange(0, BLOCK)
    for turn in range(n):
        tl.store(out + turn * BLOCK + i, ((i & 511) >> turn).to(tl.float16).to(tl.int32))


@triton.jit
def negative_to_unsigned(x, u8, u16, u32, u64, n, BLOCK: tl.constexpr):
    convert(x, u8, n, BLOCK)
    convert(x, u16, n, BLOCK)
    convert(x, u32, n, BLOCK)
    convert(x, u64, n, BLOCK)
