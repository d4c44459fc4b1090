"""The installed Triton front end, with the real packages: its stages, and the launch that it builds for."""

import textwrap

import pytest
from report_parts import stage_lines
from triton_builder import BENCH, IMPORTS, NEW, OLD, OUT, STORE, both, parameters, text

INSTRUCTIONS = {
    "add": "ld.global.v4",
    "softmax": "ld.global.v4",
    "quantize_rows": "e4m3",
    "matmul_block_scaled": "wgmma.mma_async",
    "running_sum": "shfl.sync",
    "matmul_descriptors": "cp.async.bulk.tensor",
}
TOO_NEW = {"attention", "attention_causal", "matmul_descriptors"}


@pytest.mark.parametrize(("toolchain", "ptxas"), [(OLD, "12.4.99"), (f"{NEW}+ptxas@13.0.88", "13.0.88")])
@pytest.mark.parametrize("name", sorted(path.stem for path in BENCH.glob("*.toml")))
def test_a_benchmark_kernel_compiles(build, toolchain, ptxas, name):
    if toolchain == OLD and name in TOO_NEW:
        assert build.error(OLD, file=BENCH / f"{name}.toml")["code"] == "unsupported"
        return
    report = build(toolchain, BENCH / f"{name}.toml", last_stage="cubin")
    assert [stage["name"] for stage in report["stages"]] == ["ttir", "ttgir", "llvm", "ptx"]
    assert (report["versions"]["ptxas"], report["resources"]["registers"] > 0) == (ptxas, True)
    assert INSTRUCTIONS.get(name, "st.global") in text(report, "ptx")
    assert "loc(" not in text(report, "ttgir").replace("alloc(", "")
    if name == "matmul_descriptors":
        assert [(each["name"], each["scratch"]["bytes_per_block"]) for each in report["abi"][-2:]] == [
            ("global_scratch", 3 * 128),
            ("profile_scratch", 0),
        ]


@both
def test_every_stage_links_to_the_line_and_its_caller(build, toolchain):
    build.write("maths.py", IMPORTS + "@triton.jit\ndef triple(x):\n    return x * 3.0\n")
    build.kernel("""
        import maths
        @triton.jit
        def kernel(out):
            tl.store(out, maths.triple(tl.load(out)))
        """)
    report = build(toolchain, last_stage="")
    product, call = build.place("x * 3", "maths.py"), build.place("maths.triple")
    for stage, word in [("ttir", "mulf"), ("ttgir", "mulf"), ("llvm", "fmul"), ("ptx", "mul.f32"), ("sass", "FMUL")]:
        line = next(line for line in stage_lines(report, stage) if word in line["text"])
        assert (line["file"], line["line"]) == (product["file"], product["line"]), stage
        if toolchain == NEW or stage not in ("ptx", "sass"):  # An older LLVM leaves them out of the PTX.
            assert [caller["line"] for caller in line["callers"]] == [call["line"]], stage
    assert product["file"] in [source["file"] for source in report["sources"]]
    assert not list(build.folder.rglob("__pycache__"))


@both
def test_arguments_are_specialised_as_in_a_real_launch(build, toolchain):
    source = """
        @triton.jit(do_not_specialize=["kept"])
        def kernel(out, shifted, one, round, kept, wide, flag, number, half, small, absent, SIZE: tl.constexpr):
            tl.store(out, tl.load(shifted) + one + round + kept + wide + flag + number + half + small + SIZE)
        """
    args = """
        shifted = { dtype = "f32", shape = [4], offset = 1 }
        one = 1
        round = 32
        kept = 1
        wide = -5000000001
        flag = true
        number = 1.5
        half = { dtype = "f16", value = 1.5 }
        small = { dtype = "i8", value = 1 }
        absent = "None"
        SIZE = 16
        """
    build.kernel(source, OUT + textwrap.dedent(args))
    report = build(toolchain)
    assert parameters(report) == [
        ("out", "f32", None, 16),
        ("shifted", "f32", None, 1),
        ("round", "i32", 32, 16),
        ("kept", "i32", 1, 1),
        ("wide", "i64", 2**64 - 5000000001, 1),
        ("flag", "bool", 1, 1),
        ("number", "f32", 0x3FC00000, 1),
        ("half", "f16", 0x3E00, 1),
        ("small", "i8", 1, 1),
    ]
    assert len(report["abi"]) == {OLD: 9, NEW: 11}[toolchain]


def test_tuples_are_flattened(build):
    source = "@triton.jit\ndef kernel(xs):\n    tl.store(xs[0], xs[1] + xs[2][0] + xs[2][1])\n"
    build.kernel(source, 'xs = [{ dtype = "f32", shape = [4] }, 1, [48, { dtype = "i64", value = 7 }]]')
    report = build()
    assert parameters(report) == [("xs.0", "f32", None, 16), ("xs.2.0", "i32", 48, 16), ("xs.2.1", "i64", 7, 1)]
    assert report["abi"][0]["tensor"] == "xs.0"
    assert "takes no tuples" in build.error(OLD)["message"]


def test_a_host_descriptor_is_a_tensor_map_where_the_target_has_them(build):
    source = "@triton.jit\ndef kernel(tiles):\n    tiles.store([0, 0], tiles.load([0, 0]) * 2)\n"
    build.kernel(
        source, 'tiles = { descriptor = "x", block = [16, 128] }\n[let]\nx = { dtype = "bf16", shape = [40, 256] }'
    )
    hopper = build(arch="sm_90")
    # A box is no wider than its swizzle, and 9 is CU_TENSOR_MAP_DATA_TYPE_BFLOAT16.
    assert hopper["abi"][0]["tensor_map"] == {
        "box": [16, 64],
        "swizzle_bytes": 128,
        "data_type": 9,
        "fill_with_nan": False,
    }
    assert hopper["abi"][0]["tensor"] == "x"
    extents = [("i32", 40), ("i32", 256), ("i64", 256), ("i64", 1)]
    assert [each[1:3] for each in parameters(hopper)[1:]] == extents
    parts = [("bf16", None), ("i64", 40), ("i64", 256), ("i64", 256), ("i64", 1), ("bool", 0)]
    assert [each[1:3] for each in parameters(build(arch="sm_80"))] == parts + extents
    assert "takes no tensor descriptors" in build.error(OLD)["message"]


@both
def test_options_shape_the_binary(build, toolchain):
    build.kernel("@triton.jit\ndef kernel(out):\n    tl.store(out + tl.arange(0, 1024), 1.0)\n")
    report = build(toolchain, last_stage="cubin", sets=["num_warps=2", "num_ctas=2", "maxnreg=40"])
    assert (report["binary"]["threads"], report["binary"]["cluster"]) == (64, [2, 1, 1])
    assert ".maxnreg 40" in text(report, "ptx")


def test_an_option_is_used_or_refused(build):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE, OUT + "[options]\nlaunch_cooperative_grid = true\n")
    assert build(last_stage="cubin")["binary"]["cooperative"]
    error = build.error(OLD)
    assert "no option 'launch_cooperative_grid'" in error["message"]
    assert error["line"] == build.place("launch_cooperative_grid", "k.toml")["line"]
    assert "ignores" in build.error(sets=["max_num_imprecise_acc_default=7"])["message"]
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE, OUT + "[options]\nnum_wraps = 8\n")
    assert "did you mean 'num_warps'" in build.error()["message"]


def test_fusion_follows_tritons_default_unless_it_is_asked_for(build):
    source = """
        import os
        os.environ["TRITON_DEFAULT_FP_FUSION"] = "0"
        @triton.jit
        def kernel(out, x):
            tl.store(out, x * x + 2)
        """
    build.kernel(source, OUT + "x = 0.5")
    assert "fma." not in text(build(), "ptx")
    assert "fma." in text(build(sets=["enable_fp_fusion=True"]), "ptx")


def test_too_much_shared_memory_is_an_error(build):
    source = "@triton.jit\ndef kernel(tiles):\n    tiles.store([0, 0], tiles.load([0, 256]))\n"
    build.kernel(
        source, 'tiles = { descriptor = "x", block = [256, 256] }\n[let]\nx = { dtype = "f32", shape = [512, 512] }'
    )
    assert build.error(arch="sm_90")["code"] == "shared-memory"


def test_warp_specialisation_adds_threads(build):
    source = """
        @triton.jit
        def kernel(a, c, n):
            total = tl.zeros((128, 64), tl.float32)
            for k in tl.range(0, n, 64, warp_specialize=True):
                total = tl.dot(a.load([0, k]), c.load([k, 0]), total)
            a.store([0, 0], total.to(tl.float16))
        """
    args = 'a = { descriptor = "x", block = [128, 64] }\nc = { descriptor = "x", block = [64, 64] }\nn = 256\n'
    build.kernel(source, args + '[let]\nx = { dtype = "f16", shape = [256, 256] }\n[options]\nnum_warps = 4')
    assert build(arch="sm_100", last_stage="cubin")["binary"]["threads"] == 256


@both
def test_passes_are_those_that_changed_the_code(build, toolchain):
    build.kernel("@triton.jit\ndef kernel(out):\n    at = out + tl.arange(0, 512)\n    tl.store(at, tl.load(at) * 2)\n")
    report = build(toolchain, passes=True)
    names = [each["name"] for each in report["passes"]]
    listings = [[line["text"] for line in each["listing"]["lines"]] for each in report["passes"]]
    assert names[0] == "input"
    assert all(before != after for before, after in zip(listings, listings[1:], strict=False))
    coalesced = names.index("tritongpu-coalesce")
    assert ["sizePerThread = [4]" in "".join(listings[at]) for at in (coalesced - 1, coalesced)] == [False, True]
    combined = report["passes"][names.index("InstCombinePass")]["listing"]
    assert combined["name"] == "llvm"
    assert {line["line"] for line in combined["lines"] if "fmul" in line["text"]} == {build.place("tl.store")["line"]}
    assert "\n".join(listings[-1]) == text(report, "llvm") == text(build(toolchain), "llvm")
