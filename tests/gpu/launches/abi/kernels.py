"""Kernels whose parameters a launcher can get wrong."""

import triton
import triton.language as tl


@triton.jit
def integer_widths(out, byte: tl.int8, wide, flag, word, unsigned_wide: tl.uint64):
    tl.store(out, byte)
    tl.store(out + 1, wide)
    tl.store(out + 2, tl.where(flag, 5, 6))
    tl.store(out + 3, word)
    tl.store(out + 4, unsigned_wide >> 8)


@triton.jit
def float_widths(out, half: tl.float16, double: tl.float64, brain: tl.bfloat16, single):
    tl.store(out, half)
    tl.store(out + 1, double)
    tl.store(out + 2, brain.to(tl.float32))
    tl.store(out + 3, single)


@triton.jit
def specialised(x, step, bias, out, BLOCK: tl.constexpr, rows, n):
    """`step` and `rows` are 1 and `bias` is None, so the binary has none of them."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i * step, mask=i < n) * rows
    if bias is not None:
        value += tl.load(bias)
    tl.store(out + i, value + n, mask=i < n)


@triton.jit
def tuples(inputs, out, sizes, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    inside = i < sizes[0]
    tl.store(out + i, tl.load(inputs[0] + i * sizes[1], inside) - sizes[2] * tl.load(inputs[1] + i, inside), inside)


@triton.jit
def place(out, BLOCK: tl.constexpr):
    """Each program writes where it is, so a grid that is multiplied wrongly shows."""
    program = tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + tl.num_programs(1) * tl.program_id(2))
    i = program * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, i + 1)
