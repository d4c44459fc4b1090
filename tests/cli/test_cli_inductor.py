"""Holds the embedded compiler's version of Inductor's helpers to NumPy, through a wrapper as Inductor writes one."""

import numpy as np

ROWS, COLUMNS = 6, 40
FLOATS = ["top", "low", "product", "mean", "spread", "peak", "total", "picked"]
INTEGERS = ["top_at", "low_at", "some", "quotient", "remainder"]
OUTPUTS = FLOATS + INTEGERS
SIGNATURE = {"x_ptr": "*fp32"} | dict.fromkeys(FLOATS, "*fp32") | dict.fromkeys(INTEGERS, "*i32")

WRAPPER = f"""\
triton_red_fused_0 = async_compile.triton('triton_', '''
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics

@triton_heuristics.reduction(
    size_hints={{'x': 8, 'r0_': 64}},
    triton_meta={{'signature': {SIGNATURE | {"xnumel": "i32", "r0_numel": "i32"}}, 'constants': {{}}}},
)
@triton.jit
def triton_(x_ptr, {", ".join(OUTPUTS)}, xnumel, r0_numel, XBLOCK: tl.constexpr, R0_BLOCK: tl.constexpr):
    row = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    zero = tl.zeros([XBLOCK, R0_BLOCK], tl.float32)
    average, m2, count, high, below = zero, zero, zero, zero - float("inf"), zero
    for start in range(0, r0_numel, R0_BLOCK):
        part = tl.load(x_ptr + row[:, None] * r0_numel + start + tl.arange(0, R0_BLOCK)[None, :])
        average, m2, count = triton_helpers.welford_reduce(part, average, m2, count, start == 0)
        high, below = triton_helpers.online_softmax_combine(high, below, part, False)
    row_mean, row_m2, _ = triton_helpers.welford(average, m2, count, 1)
    row_high, row_below = triton_helpers.online_softmax_reduce(high, below, 1, False)
    tl.store(mean + row, row_mean)
    tl.store(spread + row, row_m2)
    tl.store(peak + row, row_high)
    tl.store(total + row, row_below)

    at = tl.broadcast_to(tl.arange(0, 8)[None, :], [XBLOCK, 8])
    x = tl.load(x_ptr + row[:, None] * r0_numel + at)
    tl.store(top + row, triton_helpers.max2(x, 1))
    tl.store(low + row, triton_helpers.min2(x, 1))
    tl.store(product + row, triton_helpers.prod(x, 1))
    tl.store(picked + row, triton_helpers.select_one(x, at == 3, 1))
    tl.store(top_at + row, triton_helpers.max_with_index(x, at, 1)[1])
    tl.store(low_at + row, triton_helpers.min_with_index(x, at, 1)[1])
    tl.store(some + row, triton_helpers.any(x > 2, 1))
    divisor = tl.where(row % 2 == 0, 2, -2)
    tl.store(quotient + row, triton_helpers.div_floor_integer(row * 3 // 2 - 5, divisor))
    tl.store(remainder + row, triton_helpers.remainder_integer(row * 3 // 2 - 5, divisor))
''', device_str='cuda')

def call(args):
    arg0_1, = args
    assert_size_stride(arg0_1, ({ROWS}, {COLUMNS}), ({COLUMNS}, 1))
    {"; ".join(f"{name} = empty_strided_cuda(({ROWS}, ), (1, ), None)" for name in OUTPUTS)}
    triton_red_fused_0.run(arg0_1, {", ".join(OUTPUTS)}, {ROWS}, {COLUMNS}, stream=get_raw_stream(0))
"""


def test_helpers_agree_with_numpy(tilescope):
    x = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).astype(np.float32)
    x[1, [2, 5]] = 3
    x[2, [1, 6]] = -3
    x[3, [4, 7]] = np.nan
    np.save(tilescope.folder / "x.npy", x)
    tilescope.write("output_code.py", WRAPPER)
    given = f'x_ptr={{ dtype = "f32", shape = [{ROWS}, {COLUMNS}], file = "x.npy" }}'
    tilescope("run", "output_code.py", "--set", given, "--set", "R0_BLOCK=8", "--set", "XBLOCK=2", "--save", "saved")

    head, rows = x[:, :8], np.arange(ROWS)
    dividend, divisor = rows * 3 // 2 - 5, np.where(rows % 2 == 0, 2, -2)
    expected = {
        "top": head.max(1),
        "low": head.min(1),
        "product": head.prod(1),
        "picked": head[:, 3],
        "top_at": head.argmax(1),
        "low_at": head.argmin(1),
        "some": (head > 2).any(1),
        "mean": x.mean(1),
        "spread": x.var(1) * COLUMNS,
        "peak": x.max(1),
        "total": np.exp(x - x.max(1, keepdims=True)).sum(1),
        "quotient": dividend // divisor,
        "remainder": dividend % divisor,
    }
    for name in OUTPUTS:
        found = np.load(tilescope.folder / f"saved/out/{name}.npy")
        np.testing.assert_allclose(found, expected[name], rtol=1e-5, atol=1e-6, err_msg=name)


def test_setting_one_field_keeps_the_rest_of_what_the_wrapper_says(tilescope):
    tilescope.write("output_code.py", WRAPPER)
    report = tilescope.report("compile", "output_code.py", "--emit", "tile", "--set", "x_ptr.init=ones")
    x = report["launch"]["args"][0]
    assert (x["dtype"], x["shape"], "x_ptr" in report["guessed"]) == ("f32", [ROWS, COLUMNS], False)
