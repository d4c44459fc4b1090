"""Inductor's kernels under an installed Triton."""

import textwrap

import pytest
from conftest import ROOT
from report_parts import codes, stage_lines
from triton_builder import IMPORTS, NEW, OLD, STORE, both, parameters, text

WRAPPER = """
    import torch
    from torch._inductor.async_compile import AsyncCompile
    async_compile = AsyncCompile()

    triton_per_fused_amax_0 = async_compile.triton('triton_', '''
    import triton
    import triton.language as tl
    from triton.compiler.compiler import AttrsDescriptor
    from torch._inductor.runtime import triton_helpers, triton_heuristics
    from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
    from torch._inductor.runtime.hints import DeviceProperties
    triton_helpers.set_driver_to_gpu()

    @triton_heuristics.persistent_reduction(
        size_hints=[4, 64],
        filename=__file__,
        triton_meta={'signature': {0: '*fp32', 1: '*fp32', 2: 'i64', 3: 'i32', 4: 'i32'},
                     'device': DeviceProperties(type='cuda'), 'constants': {}, 'configs': [CONFIG]},
        inductor_meta={'kernel_name': 'triton_per_fused_amax_0'}
    )
    @triton.jit
    def triton_(in_ptr0, out_ptr0, ks0, xnumel, rnumel, XBLOCK : tl.constexpr):
        tmp0 = tl.load(in_ptr0 + ks0 * tl.program_id(0) + tl.arange(0, 64))
        tl.device_assert(tmp0 != 0, "zero")
        tmp1 = triton_helpers.max2(libdevice.tanh(tl_math.abs(tmp0)), 0)
        tl.store(out_ptr0 + tl.program_id(0), tmp1)
    ''', device_str='cuda')
    async_compile.wait(globals())
    """
WRAPPER_ARGS = """
    in_ptr0 = { dtype = "f32", shape = [4, 64] }
    out_ptr0 = { dtype = "f32", shape = [4] }
    ks0 = 64
    xnumel = 4
    rnumel = 64
    XBLOCK = 1
    """


def write_wrapper(build, config="{(0,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}"):
    build.kernel(WRAPPER.replace("CONFIG", config), WRAPPER_ARGS, "triton_per_fused_amax_0")


@pytest.mark.parametrize(
    ("toolchain", "config"),
    [
        (OLD, "{(0,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}"),
        (NEW, "AttrsDescriptor(divisible_by_16=(0, 4), equal_to_1=())"),
        (NEW, "AttrsDescriptor.from_dict({'arg_properties': {'tt.divisibility': (0, 4), 'tt.equal_to': ()}})"),
    ],
)
def test_an_inductor_kernel_is_built_as_its_meta_says(build, toolchain, config):
    write_wrapper(build, config)
    report = build(toolchain)
    assert parameters(report) == [
        ("in_ptr0", "f32", None, 16),
        ("out_ptr0", "f32", None, 1),
        ("ks0", "i64", 64, 1),
        ("xnumel", "i32", 4, 1),
        ("rnumel", "i32", 64, 16),
    ]
    line_of = {
        word: [line["line"] for line in stage_lines(report, "ttir") if word in line["text"]]
        for word in ("tt.assert", 'tt.reduce"')
    }
    assert line_of == {
        "tt.assert": [build.place("tl.device_assert")["line"]],
        'tt.reduce"': [build.place("tmp1 =")["line"]],
    }
    assert codes(report).count("stand-in") == 1


def test_a_launch_that_breaks_inductors_promise_is_warned_of(build):
    write_wrapper(build)
    warning = next(each for each in build(OLD, sets=["rnumel=63"])["diagnostics"] if each["severity"] == "warning")
    assert "'rnumel' is a multiple of 16" in warning["message"]


HELPED = """
    @triton.jit
    def kernel(x_ptr, out, whole):
        at = tl.arange(0, 16)
        x = tl.load(x_ptr + at)
        holed = tl.where((at == 5) | (at == 9), float("nan"), x)
        tl.store(out, helpers.max2(x, 0) - helpers.min2(x, 0))
        tl.store(out + 1, helpers.prod(x, 0))
        mean, squares, count = helpers.welford_reduce(x, x, x, x, True)
        mean, squares, count = helpers.welford_reduce(x * 3, mean, squares, count, tl.program_id(0) != 0)
        mean, squares, count = helpers.welford(mean, squares, count, 0)
        tl.store(out + 2, squares / count + mean)
        peaks, totals = helpers.online_softmax_combine(x, tl.full([16], 1, tl.float32), x * 3, True)
        peak, total = helpers.online_softmax_reduce(peaks, totals, 0, False)
        tl.store(out + 3, peak + tl.log(total))
        tl.store(whole + at, helpers.div_floor_integer(at - 8, -3) * 10 + helpers.remainder_integer(at - 8, -3))
        _, greatest = helpers.max_with_index(x, at, 0)
        _, first_nan = helpers.min_with_index(holed, at, 0)
        top = helpers.max2(holed, 0)
        drawn = helpers.randint64(1, at, at.to(tl.int64), at.to(tl.int64) + 1)
        tl.store(whole + 16, greatest)
        tl.store(whole + 17, helpers.device_assert_then(first_nan >= 0, "an index", first_nan))
        tl.store(whole + 18, (top != top) & helpers.any(at == 3, 0))
        tl.store(whole + 19, helpers.maximum(0, tl.sum(drawn)))
    """
HELPED_ARGS = """
    x_ptr = { dtype = "f32", shape = [16] }
    out = { dtype = "f32", shape = [4] }
    whole = { dtype = "i32", shape = [20] }
    [reference]
    python = "reference.py:expected"
    """
HELPED_REFERENCE = """
    import numpy as np
    def expected(x_ptr):
        x, both, at = x_ptr, np.concatenate([x_ptr, 3 * x_ptr]), np.arange(16) - 8
        out = [x.max() - x.min(), x.prod(), both.var() + both.mean(), np.log(np.exp(both).sum())]
        return {"out": np.array(out), "whole": np.array([*(at // -3 * 10 + at % -3), x.argmax(), 5, 1, 120])}
    """


def test_the_stand_ins_for_inductors_helpers_are_right_and_compile(build, tilescope):
    build.write("reference.py", HELPED_REFERENCE)
    build.write("helpers.py", (ROOT / "resources/python/tilescope_triton/inductor_helpers.py").read_text())
    build.kernel("import helpers" + textwrap.dedent(HELPED), HELPED_ARGS)
    assert tilescope.report("run", str(build.folder / "k.toml"))["verdict"] == "pass"
    build.kernel("from torch._inductor.runtime import triton_helpers as helpers" + textwrap.dedent(HELPED), HELPED_ARGS)
    assert all("stand-in" in codes(build(toolchain)) for toolchain in (OLD, NEW))


@both
def test_an_installed_pytorch_is_used_only_where_it_is_needed(build, toolchain):
    build.write("site-packages/torch/__init__.py", "open(__file__ + '.ran', 'w')\ndef seven():\n    return 7.0\n")
    build.write(
        "site-packages/torch/_inductor/runtime/compat.py",
        IMPORTS + "from triton.language import math\nlibdevice = tl.extra.libdevice",
    )
    build.write(
        "site-packages/torch/_inductor/runtime/triton_helpers.py",
        "import torch\nfrom .compat import *\n@triton.jit\ndef max2(x, axis):\n    return tl.max(x, axis) * 9.0\n",
    )
    path = f"import sys\nsys.path.append({str(build.folder / 'site-packages')!r})\n"
    write_wrapper(build)
    build.write("k.py", build.texts["k.py"].replace("'''\n", "'''\n" + path))
    report = build(toolchain)
    assert "9.000000e+00" in text(report)
    assert "stand-in" not in codes(report)
    assert not (build.folder / "site-packages/torch/__init__.py.ran").exists()

    build.kernel(path + "import torch\nVALUE = tl.constexpr(torch.seven())" + STORE)
    assert "7.000000e+00" in text(build(toolchain))
