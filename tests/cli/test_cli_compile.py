import base64
import json
import os

import pytest


def test_summary_goes_to_stdout_without_colour(tilescope):
    result = tilescope("compile", "scale.py")
    assert "scale in scale.py, for sm_90a" in result.stdout
    assert "registers, no spills" in result.stdout
    assert "\033" not in result.stdout
    assert result.stderr == ""


def test_report_links_every_stage_to_the_source(tilescope):
    report = tilescope.report("compile", "scale.toml", "--arch", "sm_80")
    assert (report["format"], report["kernel"], report["arch"], report["guessed"]) == (1, "scale", "sm_80", [])
    assert report["toolchain"] == "embedded+ptxas@" + report["versions"]["ptxas"]
    assert report["resources"]["registers"] > 0
    assert {"tile", "ptx", "cubin", "sass"} <= report["timings_ms"].keys()
    stages = {stage["name"]: stage["lines"] for stage in report["stages"]}
    assert list(stages) == ["tile", "layout", "llvm", "ptx", "sass"]
    for lines in stages.values():
        assert {7, 13, 14} <= {line["line"] for line in lines if line["file"] == str(tilescope.folder / "scale.py")}
    instructions = [line for line in stages["sass"] if "address" in line]
    assert all(line["line"] and line["ptx_line"] for line in instructions)
    load = next(line for line in instructions if "LDG" in line["text"])
    assert load["line"] == 13
    assert "ld.global" in stages["ptx"][load["ptx_line"] - 1]["text"]
    assert next(line for line in instructions if line["line"] == 7)["callers"][0]["line"] == 14


@pytest.mark.parametrize(
    ("stage", "text"), [("tile", "kernel scale("), ("layout", "kernel scale("), ("llvm", "define "), ("ptx", ".entry")]
)
def test_early_stages_need_no_cuda_tool(tilescope, stage, text):
    tilescope.keep_only_tools()
    assert text in tilescope("compile", "scale.py", "--emit", stage).stdout


def test_output_files(tilescope):
    tilescope("compile", "scale.py", "--emit", "cubin", "-o", "built")
    assert (tilescope.folder / "built").read_bytes().startswith(b"\x7fELF")
    tilescope("compile", "scale.py", "-o", "scale.sass")
    assert "/*0010*/" in (tilescope.folder / "scale.sass").read_text()
    assert "overwrite" in tilescope.error("compile", "scale.toml", "--emit=ptx", "-oscale.py", status=2)["message"]
    assert tilescope.error("compile", "scale.py", "-o", "scale.py/x.ptx", status=2)["code"] == "file"


def test_set_changes_the_build(tilescope):
    report = tilescope.report("compile", "--set", "BLOCK=64", "--set", "num_warps=2", "scale.py", "--emit", "cubin")
    assert report["launch"]["grid"] == [16, 1, 1]
    assert report["binary"]["threads"] == 64


def test_guesses_are_listed(tilescope):
    (tilescope.folder / "scale.toml").unlink()
    assert {"x_ptr", "n", "BLOCK"} <= set(tilescope.report("compile", "scale.py", "--emit", "tile")["guessed"])
    assert "guessed" in tilescope("compile", "scale.py").stdout
    assert "BLOCK" in tilescope("compile", "scale.py", "--emit", "ptx").stderr


def test_a_saved_report_reopens_without_its_source_or_tools(tilescope):
    saved = tilescope.report("compile", "scale.py")
    tilescope.write("saved.json", json.dumps(saved))
    tilescope.keep_only_tools()
    (tilescope.folder / "scale.py").unlink()
    assert tilescope.report("compile", "saved.json") == saved
    tilescope("compile", "saved.json", "-o", "again.cubin")
    assert (tilescope.folder / "again.cubin").read_bytes() == base64.b64decode(saved["binary"]["cubin"])
    assert tilescope.report("run", "saved.json")["verdict"] == "pass"
    assert "--set" in tilescope.error("run", "saved.json", "--set", "n=1", status=2)["message"]


@pytest.mark.parametrize("name", [b"caf\xc3\xa9 & co", b"caf\xe9"])
def test_any_folder_name_works(tilescope, name):
    folder = tilescope.folder / os.fsdecode(name)
    folder.mkdir()
    (tilescope.folder / "scale.py").rename(folder / "scale.py")
    assert tilescope.report("compile", str(folder / "scale.py"), "--emit", "cubin")["resources"]["registers"] > 0
