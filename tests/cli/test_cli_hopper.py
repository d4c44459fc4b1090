"""What only the real assembler can say of the code for Hopper."""

import re
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "resources/examples/bench"


@pytest.mark.parametrize(
    "name", ["matmul", "matmul_descriptors", "matmul_block_scaled", "attention", "attention_causal"]
)
def test_ptxas_neither_serialises_nor_mends_the_dots(tilescope, name):
    report = tilescope.report("compile", BENCH / f"{name}.toml", "--arch", "sm_90")
    assert [found["message"] for found in report["diagnostics"] if found["code"] == "ptxas"] == []
    assert report["resources"]["spill_bytes"] == 0
    [sass] = [stage for stage in report["stages"] if stage["name"] == "sass"]
    assert any("GMMA" in line["text"] for line in sass["lines"])


def test_clusters_are_said_to_be_unsupported(tilescope):
    report = tilescope.report("compile", BENCH / "matmul.toml", "--arch", "sm_90", "--set", "num_ctas=2")
    assert [(found["severity"], found["code"]) for found in report["diagnostics"]] == [("warning", "unsupported")]
    assert report["binary"]["cluster"] == [1, 1, 1]


@pytest.mark.parametrize("name", ["attention_causal", "matmul_descriptors"])
def test_each_product_in_the_sass_is_linked_to_its_own_wgmma(tilescope, name):
    stages = {stage["name"]: stage["lines"] for stage in tilescope.report("compile", BENCH / f"{name}.toml")["stages"]}
    statements = [(at, line["line"]) for at, line in enumerate(stages["ptx"], 1) if "wgmma.mma_async" in line["text"]]
    assert statements
    assert sorted((line["ptx_line"], line["line"]) for line in stages["sass"] if "GMMA." in line["text"]) == statements


RESIDENT = """import triton
import triton.language as tl


@triton.jit
def chain(q, k, v, out, n, scale):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    query = {query}
    total = tl.zeros((64, 64), tl.float32)
    for i in range(n):
        scores = tl.dot(query, tl.load(k + i * 4096 + tile))
        {between}
        total = tl.dot(scores.to(tl.float16), tl.load(v + i * 4096 + tile), total)
    tl.store(out + tile, total)
"""
RESIDENT_LAUNCH = """format = 1
source = "chain.py"
grid = [1]

[args]
q = { dtype = "f16", shape = [4096] }
k = { dtype = "f16", shape = [20480] }
v = { dtype = "f16", shape = [20480] }
out = { dtype = "f32", shape = [4096] }
n = 5
scale = 0.3
"""


def operand_writes(sass, source_line):
    """The register and line of each write, in its loop, to the `a` of the dot at that line: before it, and after."""
    texts = [line["text"].strip() for line in sass]
    dots = [at for at, line in enumerate(sass) if "GMMA." in line["text"] and line["line"] == source_line]
    operands = {int(re.search(r"GMMA\S+ R\d+, R(\d+)", texts[at])[1]) + i for at in dots for i in range(4)}
    assert len(operands) == 16
    branches = [(at, re.search(r"BRA.*`\((.*)\)", text)) for at, text in enumerate(texts)]
    jumps = [(texts.index(target[1] + ":"), at) for at, target in branches if target]
    start, end = next((start, end) for start, end in jumps if start < dots[0] < end)

    def writes(first, last):
        found = [(re.match(r"(?:@\S+ )?\S+ R(\d+)\b", texts[at]), sass[at]) for at in range(first, last)]
        return [(int(write[1]), line["line"]) for write, line in found if write and int(write[1]) in operands]

    return writes(start, dots[-1]), writes(dots[-1], end)


@pytest.mark.parametrize("query", ["tl.load(q + tile)", "(tl.load(q + tile) * scale).to(tl.float16)"])
@pytest.mark.parametrize(
    "between",
    [
        "scores = tl.div_rn(scores, scale)",
        "for j in range(i):\n            scores = scores * scale + 1",
        "scores = tl.sin(scores)",
    ],
)
def test_an_operand_that_stays_in_registers_survives_its_loop(tilescope, query, between):
    tilescope.write("chain.py", RESIDENT.format(query=query, between=between))
    tilescope.write("chain.toml", RESIDENT_LAUNCH)
    report = tilescope.report("compile", "chain.toml", "--arch", "sm_90")
    assert operand_writes(report["stages"][-1]["lines"], 11) == ([], [])


@pytest.mark.parametrize(
    "masked",
    [
        "masked = tl.where(column < 64, query, total.to(tl.float16))",
        "masked = tl.where(column < 32, query, total.to(tl.float16))",
        "masked = query; query = tl.where(column < 32, query, total.to(tl.float16))",
    ],
)
def test_an_operand_that_a_mask_leaves_unchanged_survives_its_loop(tilescope, masked):
    query = "tl.dot(tl.load(q + tile), tl.load(k + tile)).to(tl.float16); column = tl.arange(0, 64)[None, :]"
    source = RESIDENT.format(query=query, between="scores = tl.div_rn(scores, scale)")
    tilescope.write("chain.py", source.replace("scores = tl.dot(query", f"{masked}; scores = tl.dot(masked"))
    tilescope.write("chain.toml", RESIDENT_LAUNCH)
    before, after = operand_writes(
        tilescope.report("compile", "chain.toml", "--arch", "sm_90")["stages"][-1]["lines"], 11
    )
    assert {register for register, line in after if line == 13} <= {register for register, _ in before}


def test_the_query_survives_a_wait_for_the_tma_between_two_dots(tilescope):
    launch = BENCH.parent / "gallery/cutile/attention.toml"
    source = launch.with_suffix(".py").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "ct.mma(query" in text)
    report = tilescope.report("compile", launch, "--arch", "sm_90")
    assert operand_writes(report["stages"][-1]["lines"], line) == ([], [])
