"""The benchmark kernels, taken to SASS: the instructions that make them fast are there, on every target."""

from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "resources/examples/bench"
TARGETS = ["sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"]


def instructions(tilescope, launch, *options):
    report = tilescope.report("compile", str(BENCH / f"{launch}.toml"), *options)
    sass = next(stage["lines"] for stage in report["stages"] if stage["name"] == "sass")
    lines = [line for line in sass if "address" in line]
    assert all(line["line"] and line["ptx_line"] for line in lines)
    return lines


def source_lines_of(lines, opcode):
    return {line["line"] for line in lines if opcode in line["text"]}


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "sm_90"])
def test_matmul_feeds_tensor_cores_through_a_pipeline(tilescope, target):
    lines = instructions(tilescope, "matmul", "--arch", target, "--set", "BN=64", "--set", "BK=32")
    assert source_lines_of(lines, "HMMA") == {27}
    assert source_lines_of(lines, "LDGSTS") == {25, 26}
    assert source_lines_of(lines, "LDSM") >= {25, 26}
    assert source_lines_of(lines, "STG.E.128") == {30}


@pytest.mark.parametrize(
    ("warps", "product", "copy"), [(8, "HGMMA", "UTMALDG"), (4, "HGMMA", "LDGSTS"), (2, "HMMA", "LDGSTS")]
)
def test_hoppers_matmul_takes_what_its_warps_suit(tilescope, warps, product, copy):
    sets = ("--set", "BN=64", "--set", "BK=32", "--set", f"num_warps={warps}")
    lines = instructions(tilescope, "matmul", "--arch", "sm_90", *sets)
    assert source_lines_of(lines, product) == {27}
    assert source_lines_of(lines, copy) == {25, 26}
    assert (source_lines_of(lines, "LDSM") >= {25, 26}) == (product == "HMMA")
    assert source_lines_of(lines, "STG.E.128") == {30}


@pytest.mark.parametrize("launch", ["add", "softmax", "rms_norm", "transpose", "running_sum", "quantize_rows"])
def test_memory_bound_kernels_load_16_bytes_at_a_time(tilescope, launch):
    loads = [line["text"] for line in instructions(tilescope, launch) if "LDG" in line["text"]]
    assert loads
    assert all(".128" in text for text in loads)


@pytest.mark.parametrize("target", ["sm_80", "sm_89", "sm_100", "sm_120"])
@pytest.mark.parametrize("launch", ["quantize_rows", "matmul_block_scaled"])
def test_fp8_assembles_with_and_without_hardware_for_it(tilescope, launch, target):
    report = tilescope.report("compile", str(BENCH / f"{launch}.toml"), "--arch", target, "--emit", "cubin")
    assert report["resources"]["registers"] > 0


def test_maxnreg_caps_the_registers(tilescope):
    report = tilescope.report("compile", str(BENCH / "attention.toml"), "--set", "maxnreg=64", "--emit", "cubin")
    assert report["resources"]["registers"] <= 64
    assert report["resources"]["spill_bytes"] > 0


def test_fp_fusion_can_be_turned_off(tilescope):
    tilescope.edit("scale.py", "x * 2", "x * x + 3")
    assert "FFMA" in tilescope("compile", "scale.toml", "--emit", "sass").stdout
    assert "FFMA" not in tilescope("compile", "scale.toml", "--emit", "sass", "--set", "enable_fp_fusion=False").stdout
