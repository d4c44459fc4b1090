import triton
import triton.language as tl


@triton.jit
def random_numbers(integers, uniform, normal, seed, wide_seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b, c, d = tl.randint4x(wide_seed, i, n_rounds=7)
    tl.store(integers + 3 * i, tl.randint(seed, i))
    tl.store(integers + 3 * i + 1, a ^ (b * 3) ^ (c * 5) ^ (d * 7))
    tl.store(integers + 3 * i + 2, tl.randint(seed, (i.to(tl.int64) << 30) + 1))
    a, b, c, d = tl.rand4x(wide_seed, i)
    tl.store(uniform + 2 * i, tl.rand(seed, i))
    tl.store(uniform + 2 * i + 1, a + 2 * b + 3 * c + 4 * d)
    a, b, c, d = tl.randn4x(wide_seed, i)
    tl.store(normal + 2 * i, tl.randn(seed, i))
    tl.store(normal + 2 * i + 1, a + 2 * b + 3 * c + 4 * d)
