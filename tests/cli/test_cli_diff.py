import base64
import json
import os
import pty

import pytest
from build_folder import EXPECT_CRASH, FAKE_DRIVER


def labels(report):
    return [variant["label"] for variant in report["variants"]]


def states(report):
    return [(check["limit"], check["state"]) for check in report["limits"]]


def test_a_changed_line_is_summarised_listed_and_saved(tilescope):
    tilescope.write("new one.py", (tilescope.folder / "scale.py").read_text().replace("x * 2", "x * 3"))
    tilescope.write("new one.toml", (tilescope.folder / "scale.toml").read_text().replace("scale.py", "new one.py"))
    shown = tilescope("diff", "scale.toml", "new one.toml", "-o", "saved.json").stdout
    assert shown.index("registers") < shown.index("return x * 3") < shown.index("@@")
    assert "\033" not in shown
    added = [line for line in shown.splitlines() if " + " in line and "FMUL" in line]
    assert added
    assert all(", 3" in line for line in added)

    # No tool is left, and no source.
    tilescope.keep_only_tools()
    (tilescope.folder / "new one.py").unlink()
    assert tilescope("diff", "saved.json").stdout == shown
    assert "@@" not in tilescope("diff", "saved.json", "--summary").stdout
    assert "mul.f32" in tilescope("diff", "saved.json", "--emit", "ptx", "-U", "0").stdout
    assert "ttir" in tilescope.error("diff", "saved.json", "--emit", "ttir", status=2)["message"]
    gate = tilescope.report("diff", "saved.json", "--fail-on", "spills,code", status=1)
    assert states(gate) == [("spills", "kept"), ("code", "crossed")]
    assert [change["stage"] for change in gate["changes"]] == ["tile", "layout", "llvm", "ptx", "sass"]
    assert all(0 < change["changed_lines"] < change["total_lines"] / 4 for change in gate["changes"])

    terminal, other_end = pty.openpty()
    tilescope.environment["TERM"] = "xterm"
    tilescope.environment.pop("NO_COLOR", None)
    with tilescope.start("diff", "saved.json", stdout=other_end):
        os.close(other_end)
        painted = b""
        while b"\033[1;7;32m" not in painted:
            painted += os.read(terminal, 65536)
    os.close(terminal)


def test_a_gate_crosses_only_on_a_worsening(tilescope):
    tilescope("compile", "scale.toml", "--arch", "sm_80", "--set", "BLOCK=1024", "-o", "base.json")
    gate = ("diff", "base.json", "scale.toml", "--fail-on")
    worse = tilescope.report(*gate, "registers,registers=500%", "--set", "BLOCK=8192", status=1)
    assert states(worse) == [("registers", "crossed"), ("registers=500%", "kept")]
    assert worse["diagnostics"][-1]["code"] == "limit-crossed"
    assert [variant["arch"] for variant in worse["variants"]] == ["sm_80", "sm_80"]
    unmeasured = tilescope.report(*gate, "registers,time=5%", "--set", "BLOCK=128", status=3)
    assert states(unmeasured) == [("registers", "kept"), ("time=5%", "unmeasured")]
    assert unmeasured["diagnostics"][-1]["code"] == "limit-unmeasured"


def test_a_matrix_groups_equal_code_and_outlives_a_failed_side(tilescope):
    words = ("diff", "scale.toml", "--vary", "BLOCK=256,max(256, 128),3,512", "--fail-on", "spills")
    result = tilescope(*words, "-o", "matrix.json", status=2)
    assert "BLOCK=3: " in result.stderr
    rows = {
        line.split("  ")[1]: line.split("  ")[2:] for line in result.stdout.splitlines() if line.startswith("  BLOCK")
    }
    assert [next(cell for cell in row if cell).strip() for row in rows.values()] == ["A", "A", "-", "B"]
    report = json.loads((tilescope.folder / "matrix.json").read_text())
    assert labels(report) == ["BLOCK=256", "BLOCK=max(256, 128)", "BLOCK=3", "BLOCK=512"]
    assert [state for _, state in states(report)] == ["kept", "unmeasured", "kept"]


def test_the_same_instructions_are_not_the_same_code_if_their_surroundings_differ(tilescope):
    ptx = """.version 8.0
.target sm_90
.address_size 64
.global .u32 a = 1;
.global .u32 b = 2;
.global .u64 chosen = a;
.entry k() .maxntid 128
{ .reg .u64 at; .reg .u32 x; ld.global.u64 at, [chosen]; ld.global.u32 x, [at]; st.global.u32 [at+4], x; ret; }
.entry other() { ret; }
"""
    edits = {
        "the same code": ("chosen", "picked"),
        "constant data": ("b = 2", "b = 3"),
        "addresses of variables or functions": ("chosen = a", "chosen = b"),
        "launch bounds": ("128", "256"),
        "the cluster": ("128", "128 .explicitcluster .reqnctapercluster 2"),
    }
    for i, (old, new) in enumerate([("", ""), *edits.values()]):
        tilescope.write(f"{i}.ptx", ptx.replace(old, new))
    files = [f"{i}.ptx" for i in range(len(edits) + 1)]
    shown = tilescope("diff", *files, "--fail-on", "code", "-o", "saved.json", status=1)
    assert "identical, but a difference in constant data" in shown.stdout
    assert "no-launch" not in shown.stderr
    assert "warning: the limits were held against k alone" in shown.stderr
    checks = json.loads((tilescope.folder / "saved.json").read_text())["limits"]
    assert [check["state"] for check in checks] == ["kept"] + ["crossed"] * 4
    assert all(check["detail"].endswith(what) for check, what in zip(checks, edits, strict=True))


def test_files_pair_with_as_many_toolchains_and_other_lists_multiply(tilescope):
    # The sides need not build for their labels to show.
    paired = tilescope.report("diff", "a.py", "b.py", "--arch", "sm_80", "--arch", "sm_90", status=2)
    assert labels(paired) == ["a.py sm_80", "b.py sm_90"]
    multiplied = tilescope.report("diff", "a.json", "a.py", "--arch", "80,90", "--vary", "S=[1,2],'x,y'", status=2)
    assert labels(multiplied) == ["a.json"] + [f"a.py {arch} S={s}" for arch in (80, 90) for s in ("[1,2]", "'x,y'")]


def test_a_crash_stays_with_its_side(tilescope):
    tilescope.keep_only_tools("nvdisasm", "ptxas")
    ptxas = tilescope.folder / "toolkit/bin/ptxas"
    real = ptxas.resolve()
    ptxas.unlink()
    ptxas.write_text(f'#!/bin/sh\ncase "$*" in *sm_80*) kill -ABRT $PPID;; esac\nexec "{real}" "$@"\n')
    ptxas.chmod(0o755)
    tilescope.environment |= EXPECT_CRASH
    report = tilescope.report("diff", "scale.toml", "--arch", "sm_80,sm_89,sm_90", status=4)
    assert [variant["exit_status"] for variant in report["variants"]] == [4, 0, 0]
    assert report["diagnostics"][0]["message"].startswith("sm_80: ")
    assert report["changes"][-1]["stage"] == "sass"


def test_sides_run_in_turns_and_a_fault_stays_with_its_side(tilescope):
    """The stand-in driver's kernels are host functions, chosen by name; "slow" takes a tenth longer."""
    tilescope.edit("scale.toml", "BLOCK = 256", "BLOCK = 128")
    report = tilescope.report("compile", "scale.toml", "--arch", "sm_90")
    report["binary"]["cubin"] = base64.b64encode(b"\x7fELF".ljust(64, b"\0") + b"sm_90a\0\x08\x08\x04").decode()
    names = ["twice", "crash", "slow", "nearly", "thrice"]
    for name in names:
        report["binary"]["entry"] = name
        tilescope.write(f"{name}.json", json.dumps(report))
    tilescope.environment.update(TILESCOPE_CUDA_DRIVER=str(FAKE_DRIVER), FAKE_CUDA_MOOD="cuda13")
    limits = ["time=5%", "results", "results=exact"]
    files = [f"{name}.json" for name in names]
    shown = tilescope("diff", *files, "--fail-on", ",".join(limits), "-o", "ran.json", status=1).stdout
    assert "10.0% slower" in shown
    ran = tilescope.report("diff", "ran.json", status=1)
    assert [variant["verdict"] for variant in ran["variants"]] == ["pass", "fail", "pass", "pass", "fail"]
    assert [state for _, state in states(ran)] == [
        *("unmeasured", "crossed", "crossed"),
        *("crossed", "kept", "kept"),
        *("kept", "kept", "crossed"),
        *("kept", "crossed", "crossed"),
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "two or more sides"),
        (["--vary", "BLOCK=64"], "two or more values"),
        (["--vary", "BLOCK=64,128", "--fail-on", "regsters"], "did you mean 'registers'"),
        (["--vary", "BLOCK=64,128", "--fail-on", "time=5"], "time=5%"),
        (["--vary", "BLOCK=64,128", "--emit", "cubin"], "no listing 'cubin'"),
        (["--vary", "BLOCK=64,128", "-o", "scale.toml"], "overwrite"),
    ],
)
def test_bad_usage(tilescope, words, expected):
    assert expected in tilescope.error("diff", "scale.toml", *words, status=2)["message"]


def test_passes_are_listed_and_shown_as_diffs(tilescope):
    tilescope("compile", "scale.toml", "--passes", "-o", "passes.json")
    names = [entry["name"] for entry in json.loads((tilescope.folder / "passes.json").read_text())["passes"]]
    listed = tilescope("compile", "passes.json", "--passes").stdout
    assert all(name in listed for name in names)
    assert "@@" not in listed
    one = tilescope("compile", "passes.json", "--pass", "1").stdout
    assert f"\n1 {names[1]} " in one
    assert 0 < one.count("@@") < tilescope("compile", "passes.json", "--pass", "all").stdout.count("@@")
    assert "no pass 'nothing'" in tilescope("compile", "passes.json", "--pass", "nothing", status=2).stderr
