"""cuTile, through a real installation with its tileiras."""

from pathlib import Path

from report_parts import stage_lines

EXAMPLES = Path(__file__).resolve().parents[2] / "resources/examples/cutile"
CUTILE = ("--toolchain", "cutile@1.9.0")

SOURCE = """\
import torch
import cuda.tile as ct

DEVICE = torch.zeros(1, device="cuda")


@ct.kernel
def gather(parts, out, which, negate, BLOCK: ct.Constant[int]):
    tile = ct.load(parts[which], (0,), (BLOCK,))
    if negate:
        tile = -tile
    ct.store(out, (0,), tile.astype(torch.float16))
"""

LAUNCH = """\
format = 1
source = "gather.py"
grid = [1]

[args]
parts = [{ dtype = "f32", shape = [32] }, { dtype = "f32", shape = [48] }]
out = { dtype = "f16", shape = [20], strides = [3], offset = 1 }
which = 1
negate = true
BLOCK = 16
"""


def lines_of(report, name, word):
    return {line["line"] for line in stage_lines(report, name) if word in line["text"]}


def values(abi):
    return [(each["name"], each.get("bits", each.get("divisor"))) for each in abi]


def test_the_example_has_linked_stages_and_the_launchers_abi(tilescope):
    report = tilescope.report("compile", str(EXAMPLES / "matmul.toml"), *CUTILE)
    assert [each["name"] for each in report["stages"]] == ["tileir", "ptx", "sass"]
    assert report["diagnostics"] == []
    for name, word in [("tileir", "mmaf"), ("ptx", "wgmma.mma_async")]:
        assert lines_of(report, name, word) == {25}
    assert 25 in lines_of(report, "sass", "HGMMA")
    assert lines_of(report, "ptx", "cp.async.bulk.tensor.2d.shared") == {15}
    for name in ("tileir", "ptx"):
        assert {line["callers"][0]["line"] for line in stage_lines(report, name) if line["line"] == 15} == {23, 24}
    first = [("a", 16), ("a.shape.0", 512), ("a.shape.1", 320), ("a.stride.0", 320), ("a.stride.1", 1)]
    assert (values(report["abi"])[:5], len(report["abi"])) == (first, 15)
    binary = report["binary"]
    assert (binary["block"], binary["cluster"], binary["dynamic_shared_bytes"]) == ([1, 1, 1], [1, 1, 1], 0)
    assert f".reqntid {binary['threads']}" in [line["text"] for line in stage_lines(report, "ptx")]


def test_another_ptxas_makes_an_ordinary_kernel(tilescope):
    words = ("--toolchain", "cutile@1.9.0+ptxas@13.0.88", "--set", "num_ctas=2", "-o", "k.cubin")
    report = tilescope.report("compile", str(EXAMPLES / "axpy.toml"), *words)
    assert b"V13.0.88" in (tilescope.folder / "k.cubin").read_bytes()
    assert [each["code"] for each in report["diagnostics"]] == ["ptx-version"]
    assert (report["binary"].get("block"), report["binary"]["cluster"]) == (None, [2, 1, 1])
    assert lines_of(report, "ptx", "st.global") == {11}


def test_a_torch_script_with_a_list_and_an_unaligned_view(tilescope):
    tilescope.write("gather.py", SOURCE)
    tilescope.write("gather.toml", LAUNCH)
    report = tilescope.report("compile", "gather.toml", "--emit", "ptx", *CUTILE)
    parts, *others = report["abi"]
    assert [value for _, value in values(parts["table"])] == [16, 32, 1, 16, 48, 1]
    assert values(others) == [
        ("parts.length", 2),
        ("out", 1),
        ("out.shape.0", 20),
        ("out.stride.0", 3),
        ("which", 1),
        ("negate", 1),
    ]

    tilescope.edit("gather.py", "torch.float16", "torch.float32")
    error = tilescope.error("compile", "gather.toml", *CUTILE, status=2)
    assert (Path(error["file"]).name, error["line"], error["column"]) == ("gather.py", 12, 5)
