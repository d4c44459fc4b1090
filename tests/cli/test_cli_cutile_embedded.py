"""cuTile through the embedded compiler. What its kernels compute is checked in tests/kernels/cutile."""

from pathlib import Path

import pytest
from report_parts import stage_text

EXAMPLES = Path(__file__).resolve().parents[2] / "resources/examples/cutile"

HEAD = """\
import cuda.tile as ct

@ct.kernel
def k(x, half, ints, n):
    a = ct.load(x, 0, 16)
    i = ct.load(ints, 0, 16)
"""
FIRST_LINE = 7

LAUNCH = """\
format = 1
grid = [1]

[args]
x = { dtype = "f32", shape = [32] }
half = { dtype = "f16", shape = [16] }
ints = { dtype = "i32", shape = [16] }
n = 2
"""


def write(tilescope, body):
    tilescope.write("k.py", HEAD + "".join(f"    {line}\n" for line in body.split("\n")))
    tilescope.write("k.toml", LAUNCH)


@pytest.mark.parametrize(
    ("body", "line", "code", "words"),
    [
        ("ct.store(half, 0, a)", 0, "type", "float32, which cuTile does not convert to float16"),
        ("i + ct.uint32(1)", 0, "type", "no common dtype for int32 and uint32"),
        ("a.astype(ct.float16) + a.astype(ct.bfloat16)", 0, "type", "no common dtype"),
        ("a.astype(ct.tfloat32) * 2", 0, "type", "no arithmetic on tfloat32"),
        ("(a > 0) + (a > 1)", 0, "type", "no arithmetic on bool_"),
        ("i.astype(ct.int8) + 300", 0, "type", "out of range for int8"),
        ("ct.load(x, 0, n)", 0, "argument", "ct.Constant"),
        ("ct.load(x, 0, 12)", 0, "shape", "not a power of two"),
        ("ct.load(x, (0, 0), 16)", 0, "argument", "one for each axis"),
        ("ct.extract(a, 4, 4)", 0, "argument", "from 0 to 3"),
        ("ct.atomic_max(x, i, a)", 0, "type", "does not work on float32"),
        ("ct.laod(x, 0, 16)", 0, "undefined-name", "load"),
        ("a.astype(ct.float4_e2m1fn)", 0, "unsupported", "--toolchain cutile"),
        ("ct.static_assert(a.ndim == 2, f'rank {a.ndim}')", 0, "static-assert", "rank 1"),
        ("raise ct.static_exception(ValueError('no'))", 0, "static-assert", "ValueError: no"),
        ("total = 0\nfor j in range(n):\n    total += a", 2, "type", "int32 before the loop"),
        ("if n > 1:\n    max = a\nelse:\n    max = i\nmax + 1", 4, "undefined-name", "one type on both sides"),
        ("for j in ct.static_iter((1, 2)):\n    break", 1, "control-flow", "static_iter"),
        ("for j in range(9, 0, -1):\n    pass", 0, "control-flow", "must be positive"),
        ("def again():\n    again()\nagain()", 1, "limit", "nest"),
    ],
)
def test_a_mistake_is_placed(tilescope, body, line, code, words):
    write(tilescope, body)
    error = tilescope.error("compile", "k.toml", "--emit", "tile", status=2)
    assert (error["line"], error["code"]) == (FIRST_LINE + line, code)
    assert words in error["message"]


@pytest.mark.parametrize("access", ["a = ct.load(x, n, 16)", "ct.store(x, -1, a)", "ct.load(x.slice(0, 0, 9), 1, 16)"])
def test_a_tile_wholly_outside_its_array_is_out_of_bounds(tilescope, access):
    write(tilescope, f"{access}\nct.store(half, 0, a.astype(ct.float16))")
    report = tilescope.report("run", "k.toml", "--device", "cpu", status=1)
    found = [each for each in report["diagnostics"] if each["code"] == "out-of-bounds"]
    assert [(each["line"], "wholly outside" in each["message"]) for each in found] == [(FIRST_LINE, True)]


def test_a_reference_that_fails_does_not_hide_it(tilescope):
    write(tilescope, "ct.store(x, n, a)")
    tilescope.write("k.toml", LAUNCH + '[reference]\npython = "reference.py:k"\n')
    tilescope.write("reference.py", "def k(x, n):\n    return {'x': x[16 * n]}\n")
    report = tilescope.report("run", "k.toml", "--device", "cpu", status=1)
    found = [(each["code"], each["severity"]) for each in report["diagnostics"]]
    assert found == [("out-of-bounds", "error"), ("reference", "warning")]


def test_a_guessed_launch_passes_the_shapes_that_it_shows(tilescope):
    tilescope.write("k.py", HEAD + "    ct.store(half, ct.bid(0), ct.load(x, ct.bid(0), 16).astype(half.dtype))\n")
    report = tilescope.report("compile", "k.py", "--emit", "tile")
    shapes = {each["name"]: each.get("shape") for each in report["launch"]["args"]}
    assert shapes["x"] == [each["bits"] for each in report["abi"] if each["name"] == "x.shape.0"]


@pytest.mark.parametrize(
    ("arch", "product", "copy"),
    [("sm_80", "mma.sync", "cp.async.cg"), ("sm_90", "wgmma.mma_async", "cp.async.bulk.tensor")],
)
def test_aligned_arrays_get_wide_copies_and_tensor_cores(tilescope, arch, product, copy):
    report = tilescope.report("compile", str(EXAMPLES / "matmul.toml"), "--arch", arch, "--emit", "ptx")
    assert report["toolchain"] == "embedded"
    for instruction in (product, copy, "st.global.v4"):
        assert instruction in stage_text(report, "ptx")


@pytest.mark.parametrize(("size", "sets", "warps"), [(64, [], 4), (16384, [], 16), (64, ["num_worker_warps=8"], 8)])
def test_warps_follow_the_tiles(tilescope, size, sets, warps):
    write(tilescope, f"ct.store(x, 0, ct.zeros({size}, ct.float32))")
    report = tilescope.report("compile", "k.toml", "--emit", "tile", *(f"--set={each}" for each in sets))
    assert report["launch"]["options"]["num_warps"] == warps


def annotate(tilescope, parameters, body):
    tilescope.write(
        "aliases.py",
        "from typing import Annotated\nimport cuda.tile as ct\n"
        "Size = ct.Constant[int]\n"
        "Wide = Annotated[int, ct.ScalarAnnotation(dtype=ct.int64)]\n"
        "Fixed = Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(0,))]\n"
        "WARPS = ct.ByTarget(sm_90=8, default=4)\n",
    )
    head = "import cuda.tile as ct\nimport aliases\n@ct.kernel(num_worker_warps=aliases.WARPS)\n"
    tilescope.write("k.py", f"{head}def k({parameters}):\n    {body}\n")
    tilescope.write("k.toml", LAUNCH)


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("x, half, ints, n: aliases.Size", "ct.load(x, 0, n)"),
        ("x, half, ints, n: 'aliases.Size'", "ct.load(x, 0, n)"),
        ("x, half, ints, n: aliases.Wide", "ct.static_assert(n.dtype == ct.int64)"),
        ("x: aliases.Fixed, half, ints, n", "ct.load(x, 0, x.shape[0] // 2)"),
        ("x: aliases.Fixed, half, ints, n", "tuple(j for j in ct.static_iter(range(x.shape[0] // 16)))"),
        ("x: aliases.Fixed, half, ints, n", "ct.static_assert(x.shape[0] and x.shape[0] % 16 == 0)"),
        ("x: aliases.Fixed, half, ints, n", "(x.shape[0] == 32).astype(ct.float32)"),
        ("x, half, ints, n", "wide = ct.static_eval(ct.int64(4) * 1); ct.static_assert((n * wide).dtype == ct.int64)"),
        ("x, half, ints, n: aliases.Size", "ct.static_assert((n and 7) == 7)"),
        ("x, half, ints, n: aliases.Size", "either = n and 7; ct.static_assert(either is True)"),
    ],
)
def test_annotations_mean_what_they_evaluate_to(tilescope, parameters, body):
    annotate(tilescope, parameters, body)
    report = tilescope.report("compile", "k.toml", "--emit", "tile", "--arch", "sm_90")
    assert (report["diagnostics"], report["launch"]["options"]["num_warps"]) == ([], 8)


def test_an_annotation_from_elsewhere_is_warned_of(tilescope):
    annotate(tilescope, "x, half, ints, n: vendor.Index", "pass")
    tilescope.edit("k.py", "import aliases", "import aliases, vendor")
    report = tilescope.report("compile", "k.toml", "--emit", "tile")
    assert [(each["code"], each["severity"]) for each in report["diagnostics"]] == [("annotation", "warning")]


@pytest.mark.parametrize(("flag", "rank"), [("True", 2), ("False", 1)])
def test_a_guessed_array_has_the_rank_that_the_flags_choose(tilescope, flag, rank):
    body = "ct.load(x, (0, 0), (4, 4)) if TILED else ct.load(x, (0,), (4,))"
    tilescope.write("k.py", f"import cuda.tile as ct\n@ct.kernel\ndef k(x, TILED: ct.Constant[bool]):\n    {body}\n")
    report = tilescope.report("compile", "k.py", "--emit", "tile", "--set", f"TILED={flag}")
    assert len(report["launch"]["args"][0]["shape"]) == rank
