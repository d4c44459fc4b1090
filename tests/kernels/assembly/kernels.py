import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def packed_bytes(a, b, widened, larger, swapped, N: tl.constexpr):
    """Four bytes share a register, and a run gives several registers of each result."""
    i = tl.arange(0, N)
    x, y = tl.load(a + i), tl.load(b + i)
    wide, best = tl.inline_asm_elementwise(
        """{
        .reg .b8 byte<4>;
        mov.b32 {byte0, byte1, byte2, byte3}, $8;
        cvt.u32.u8 $0, byte0; cvt.u32.u8 $1, byte1; cvt.u32.u8 $2, byte2; cvt.u32.u8 $3, byte3;
        }
        cvt.rn.f32.s32 $4, $0; cvt.rn.f32.s32 $5, $1; cvt.rn.f32.s32 $6, $2; cvt.rn.f32.s32 $7, $3;
        max.f32 $4, $4, $9; max.f32 $5, $5, $10; max.f32 $6, $6, $11; max.f32 $7, $7, $12;""",
        "=r,=r,=r,=r,=r,=r,=r,=r,r,r,r,r,r",
        [x, y],
        (tl.int32, tl.float32),
        is_pure=True,
        pack=4,
    )
    tl.store(widened + i, wide)
    tl.store(larger + i, best)
    text: tl.constexpr = "{ .reg .b32 l, r; shl.b32 l, $1, 4; shr.u32 r, $1, 4; lop3.b32 $0, 0xF0F0F0F0, l, r, 0xCA; }"
    tl.store(swapped + i, tl.inline_asm_elementwise(text, "=r,r", [x], tl.uint8, True, 4))


@triton.jit
def integer_instructions(a, b, out, N: tl.constexpr):
    i = tl.arange(0, N)
    x, y = tl.load(a + i), tl.load(b + i)
    TEXTS: tl.constexpr = (
        "mul.hi.s32 $0, $1, $2;",
        "mad.lo.u32 $0, $1, $2, -7;",
        "bfe.s32 $0, $1, 5, 9;",
        "bfi.b32 $0, $1, $2, 28, 8;",
        "prmt.b32 $0, $1, $2, 0xB740;",
        "shf.l.wrap.b32 $0, $1, $2, 37;",
        "popc.b32 $0, $1; // $2 is not used",
        "dp4a.s32.u32 $0, $1, $2, 1;",
        "{ .reg .pred p; setp.lo.u32 p, $1, $2; selp.b32 $0, 1, -1, p; }",
        "{ .reg .s16 t; cvt.sat.s16.s32 t, $1; cvt.s32.s16 $0, t; }",
    )
    for k in tl.static_range(len(TEXTS)):
        tl.store(out + k * N + i, tl.inline_asm_elementwise(TEXTS[k], "=r,r,r", [x, y], tl.int32, True, 1))
    tl.store(out + 10 * N + i, tl.inline_asm_elementwise("sub.s32 $0, $0, $2;", "=r,0,r", [x, 3], tl.int32, False, 1))
    product = tl.inline_asm_elementwise("mul.wide.u32 $0, $1, $2;", "=l, r, r", [x, y], tl.uint64, True, 1)
    tl.store(out + 11 * N + i, (product >> 24).to(tl.int32))


@triton.jit
def float_instructions(x, h, softplus, tanh, squares, rounded, R: tl.constexpr, C: tl.constexpr):
    i = tl.arange(0, R)[:, None] * C + tl.arange(0, C)
    v = tl.load(x + i)
    text: tl.constexpr = """{
        .reg .pred large; .reg .f32 t;
        setp.gt.f32 large, ${1}, 15.;
        mul.f32 t, ${1}, 0f3FB8AA3B;
        ex2.approx.ftz.f32 t, t;
        add.f32 t, t, 1.0;
        lg2.approx.ftz.f32 t, t;
        @large mov.f32 ${0}, ${1};
        @!large mul.f32 ${0}, t, 0.6931471805599453;
    }"""
    tl.store(softplus + i, tl.inline_asm_elementwise(text, "=f,f", [v], tl.float32, True, 1))
    tl.store(tanh + i, tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=r,r", [v], tl.float32, True, 1))
    w = tl.load(h + i)
    tl.store(squares + i, tl.inline_asm_elementwise("fma.rn.f16x2 $0, $1, $1, $1;", "=r,r", [w], tl.float16, True, 2))
    tl.store(rounded + i, tl.inline_asm_elementwise("cvt.rmi.s32.f32 $0, $1;", "=r,r", [v], tl.int32, True, 1))


@triton.jit
def narrowing(x, halves, truncated, tf32, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(x + i)
    pair = tl.inline_asm_elementwise("cvt.rn.f16x2.f32 $0, $2, $1;", "=r,r,r", [v], tl.int16, True, 2)
    tl.store(halves + i, pair)
    tl.store(truncated + i, tl.inline_asm_elementwise("cvt.rz.bf16.f32 $0, $1;", "=h,r", [v], tl.uint16, True, 1))
    tl.store(tf32 + i, tl.inline_asm_elementwise("cvt.rna.tf32.f32 $0, $1;", "=r,r", [v], tl.uint32, True, 1))


@triton.jit
def directed_rounding(a, b, n, bits, whole, N: tl.constexpr):
    i = tl.arange(0, N)
    x, y, k = tl.load(a + i), tl.load(b + i), tl.load(n + i)
    results = (
        libdevice.add_rz(x, y),
        libdevice.mul_ru(x, y),
        libdevice.sub_rd(x, y),
        libdevice.div_rd(x, y),
        libdevice.sqrt_ru(tl.abs(x)),
        libdevice.int2float_rz(k),
        tl.inline_asm_elementwise("mul.rm.f32 $0, $1, $2;", "=f,f,f", [x, y], tl.float32, True, 1),
    )
    for row in tl.static_range(len(results)):
        tl.store(bits + row * N + i, results[row].to(tl.int32, bitcast=True))
    tl.store(whole + i, libdevice.float2ll_rd(x))
    tl.store(whole + N + i, libdevice.float2uint_ru(x))
    tl.store(whole + 2 * N + i, libdevice.mul24(k, k))


@tl.core.extern
def count_bits(x, _semantic=None):
    """In the way that libraries reach libdevice."""
    symbols = {(tl.int32,): ("__nv_popc", tl.int32), (tl.core.dtype("int64"),): ("__nv_popcll", tl.int32)}
    return tl.core.extern_elementwise("", "", [x], symbols, is_pure=True, _semantic=_semantic)


@triton.jit
def sign_and_gap(x, y):
    if x < y:
        return -1, y - x
    elif x == y:
        return 0, x * 0
    return 1, x - y


@triton.jit
def doubled_pair(first, second):
    return 2 * first, 2 * second


@triton.jit
def scalar_functions(a, b, out, N: tl.constexpr):
    i = tl.arange(0, N)
    x, y = tl.load(a + i), tl.load(b + i)
    sign, gap = tl.map_elementwise(sign_and_gap, x, y)
    tl.store(out + i, sign)
    tl.store(out + N + i, gap)
    tl.store(out + 2 * N + i, tl.map_elementwise(doubled_pair, x, pack=2)[0])
    tl.store(out + 3 * N + i, count_bits(x) + count_bits(y.to(tl.int64)))


@triton.jit
def checked(x, out, n, N: tl.constexpr):
    """Every assertion holds, and nothing is printed."""
    i = tl.arange(0, N)
    v = tl.load(x + i, mask=i < n, other=-1)
    tl.device_assert(v >= 0, "negative", mask=i < n)
    assert n <= N, "too long"
    if n < 0:
        tl.device_print("v", v, n)
    tl.store(out + i, v + tl.extra.cuda.num_threads() + tl.extra.cuda.num_warps())


@triton.jit
def dependent_launch(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.extra.cuda.gdc_wait()
    v = tl.load(x + i)
    tl.extra.cuda.gdc_launch_dependents()
    tl.store(out + i, v + 1)
