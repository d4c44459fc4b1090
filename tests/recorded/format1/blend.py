import triton
import triton.language as tl

SHIFT = tl.constexpr(0.0)


@triton.jit
def blend(x, pair, table, out, n, scale, unused, KIND: tl.constexpr, TYPE: tl.constexpr, NEGATE: tl.constexpr):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    total = tl.load(x + 2 * i, i < n).to(TYPE) * scale + SHIFT
    total += tl.load(pair[0] + i, i < n) + tl.load(pair[1] + i, i < n)
    total += table.load([tl.program_id(0) * 32])
    if KIND == "relu":
        total = tl.maximum(total, 0.0)
    tl.store(out + i, -total if NEGATE else total, i < n)
