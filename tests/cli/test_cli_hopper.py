"""What only the real assembler can say of the code for Hopper."""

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
