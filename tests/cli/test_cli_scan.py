"""`tilescope scan`, and opening a file as it is: configurations, saved guesses, and errors elsewhere in it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from build_folder import EXPECT_CRASH
from conftest import ROOT
from report_parts import codes

HEAD = "import torch\nimport triton\nimport triton.language as tl\n"

COPY = """
@triton.jit
def {name}(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, {value}, i < n)
"""

FLAGGED = """
@triton.jit
def flagged(x, FAST: tl.constexpr, HAS_BIAS: tl.constexpr):
    if FAST:
        tl.store(x, missing)
    if HAS_BIAS:
        tl.store(x, 1.0)
"""

TUNED = """
def configs():
    sizes = [64, 256] if "NVIDIA H" in torch.cuda.get_device_name(0) else [32]
    return [triton.Config({"BLOCK": size}, num_warps=warps) for size in sizes for warps in (2, 8)]

@triton.autotune(configs=configs(), key=["n"])"""

TILE = ("--stop-at", "tile")


def copy(name, value="tl.load(x + i, i < n)"):
    return COPY.format(name=name, value=value)


def indented(text):
    return text.replace("\n", "\n    ") + "\n"


def outcomes(report):
    return {(Path(kernel["file"]).name, kernel["kernel"]): kernel["ok"] for kernel in report["kernels"]}


@pytest.fixture
def library(tilescope):
    for folder in ["lib/sub", "lib/.hidden"]:
        (tilescope.folder / folder).mkdir(parents=True)
    tilescope.write("lib/__init__.py", "")
    tilescope.write("lib/.hidden/a.py", HEAD + copy("hidden"))
    tilescope.write("lib/helpers.py", HEAD + "@triton.jit\ndef put(x):\n    tl.store(x, 1.0)\n")
    user = "from lib.helpers import put\n@triton.jit\ndef user(x):\n    put(x)\n"
    makers = "".join(f"def make{n}():" + indented(copy("made", value)) for n, value in [(1, "1.0"), (2, "missing")])
    tilescope.write("lib/a.py", HEAD + user + makers + FLAGGED)
    tilescope.write("lib/sub/b.py", HEAD + copy("first", "missing") + copy("second", "i[3]") + copy("third"))
    return tilescope


def test_scan_finds_every_entry_kernel_and_ranks_the_causes(library):
    report = library.report("scan", "lib", *TILE, status=1)
    assert outcomes(report) == {
        **{("a.py", "user"): True, ("a.py", "made"): True, ("a.py", "made@16"): False, ("a.py", "flagged"): True},
        **{("b.py", "first"): False, ("b.py", "second"): False, ("b.py", "third"): True},
    }
    assert [(cause["code"], cause["kernels"]) for cause in report["causes"]] == [("undefined-name", 2), ("type", 1)]
    assert report["kernels"][4]["diagnostics"][0]["line"] == 8
    text = library("scan", "lib", *TILE, status=1).stdout
    assert "4 of 7 kernels compile" in text
    assert "guessed" in text
    assert text.splitlines()[-2].split()[:2] == ["2", "undefined-name"]


def test_scan_goes_as_far_as_the_cubin(tilescope):
    report = tilescope.report("scan", ".")
    assert outcomes(report) == {("scale.py", "scale"): True}
    assert report["toolchain"].startswith("embedded+ptxas@")
    assert report["kernels"][0]["guessed"] == []


def test_scan_tries_flags_off_and_on(tilescope):
    tilescope.write("f.py", HEAD + FLAGGED)
    (kernel,) = tilescope.report("scan", "f.py", "--flags", *TILE, status=1)["kernels"]
    assert [(build["flags"], build["sets"], build["ok"]) for build in kernel["builds"]] == [
        ("guessed", [], True),
        ("off", ["FAST=False", "HAS_BIAS=False"], True),
        ("on", ["FAST=True", "HAS_BIAS=True"], False),
    ]
    assert codes(kernel, "error") == ["undefined-name"]


def test_the_measure_agrees_with_ast_and_asks_triton(library):
    library.write("lib/sub/b.py", HEAD + copy("third"))
    library.edit("lib/a.py", "y + i, missing", "y + i, 2.0")
    library.write("lib/sub/c.py", HEAD + copy("refused", "missing"))
    script = [sys.executable, ROOT / "tests/bench/scan_libraries.py", library.folder / "lib", *TILE]
    result = subprocess.run(script, env=library.environment, text=True, capture_output=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "not counted: lib/sub/c.py refused" in result.stdout
    assert result.stdout.splitlines()[-1] == "| lib | 6 | 6 | 5 | 4 | 1 | 0 | 5 of 5, 100.0% |"


@pytest.mark.parametrize("fate", ["crash", "hang"])
def test_a_crash_or_a_hang_costs_one_kernel(tilescope, fate):
    # The first kernel's worker waits in this ptxas; the others get the real one.
    real = next(c["detail"] for c in tilescope.report("doctor")["checks"] if c["name"] == "ptxas").split(", ", 1)[1]
    mark = tilescope.folder / "worker"
    (tilescope.folder / "toolkit/bin").mkdir(parents=True)
    wait = f"echo $PPID > '{mark}.new'; mv '{mark}.new' '{mark}'; exec sleep 100"
    script = f'for word; do [ -f "$word" ] && grep -qs doomed "$word" && {{ {wait}; }}; done\nexec "{real}" "$@"'
    tilescope.write("toolkit/bin/ptxas", f"#!/bin/sh\n{script}\n")
    (tilescope.folder / "toolkit/bin/ptxas").chmod(0o755)
    tilescope.environment["TILESCOPE_CUDA_PATH"] = str(tilescope.folder / "toolkit")
    tilescope.write("k.py", HEAD + copy("doomed") + copy("second") + copy("third"))
    tilescope.environment |= EXPECT_CRASH
    process = tilescope.start("scan", "k.py", "--json", "--timeout", "5" if fate == "hang" else "100")
    if fate == "crash":
        while not mark.exists() and process.poll() is None:
            time.sleep(0.02)
        os.kill(int(mark.read_text()), signal.SIGSEGV)
    report = json.loads(process.communicate(timeout=120)[0])
    assert process.returncode == 1
    assert list(outcomes(report).values()) == [False, True, True]
    assert codes(report["kernels"][0], "error") == ["internal" if fate == "crash" else "limit"]


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        (["nowhere"], 2, "file"),
        (["scale.toml"], 2, "usage"),
        (["empty.py"], 2, "no-kernel"),
        ([".", "--stop-at", "ttir"], 2, "usage"),
        ([".", "--toolchain", "nvrtc"], 2, "usage"),
        ([".", "--toolchain", "triton@0.1"], 3, "missing-toolchain"),
    ],
)
def test_what_would_stop_every_kernel_stops_the_scan(tilescope, words, status, code):
    tilescope.write("empty.py", "")
    assert tilescope.error("scan", *words, status=status)["code"] == code


def test_each_configuration_is_offered_and_chosen_in_one_step(tilescope):
    tilescope.write("t.py", HEAD + TUNED + copy("tuned"))

    def chosen(*words):
        report = tilescope.report("compile", "t.py", "--emit", "tile", *words)
        text = "\n".join(line["text"] for line in report["stages"][0]["lines"])
        block = next(size for size in (32, 64, 256, 512) if f"[{size}]" in text or f"<{size}" in text)
        return block, report["launch"]["options"]["num_warps"], "BLOCK" in report["guessed"]

    assert "first of 4" in tilescope("compile", "t.py", "--emit", "tile").stderr
    assert chosen() == (64, 2, True)
    assert chosen("--config", "4") == (256, 8, False)
    assert chosen("--config", "4", "--set", "BLOCK=512") == (512, 8, False)
    assert chosen("--arch", "sm_80", "--config", "2") == (32, 8, False)
    assert "3  BLOCK=256 num_stages=3 num_warps=2" in tilescope("compile", "t.py", "--config", "list").stderr
    assert tilescope.report("compile", "t.py")["configurations"][2] == ["BLOCK=256", "num_stages=3", "num_warps=2"]
    assert tilescope.error("compile", "t.py", "--config", "5", status=2)["code"] == "usage"
    assert tilescope.error("compile", "scale.py", "--config", "1", status=2)["code"] == "usage"


def test_a_saved_guess_gives_the_same_build(tilescope):
    kernel = copy("tuned", "tl.load(x + i, i < n) * GAIN * (2 if MODE == 'double' else scale)")
    tilescope.write("t.py", HEAD + "GAIN = torch.rand(1)\n" + TUNED + kernel.replace("n, B", "n, scale, MODE, B"))
    error = tilescope.error("compile", "t.py", status=2)
    assert error["code"] == "unknown-value"
    assert "--set GAIN=" in error["message"]
    assert "tilescope capture" in error["message"]

    guessed = tilescope.report("compile", "t.py", "--emit", "ptx", "--set", "GAIN=0.5", "--save-launch")
    text = (tilescope.folder / "t.toml").read_text()
    assert "BLOCK = 64  # guessed" in text
    saved = tilescope.report("compile", "t.py", "--emit", "ptx")
    assert (sorted(saved["guessed"]), saved["stages"]) == (sorted(guessed["guessed"]), guessed["stages"])
    assert saved["launch"]["grid"] == guessed["launch"]["grid"]

    assert tilescope.error("compile", "t.py", "--emit", "tile", "--save-launch", status=2)["code"] == "file"
    assert (tilescope.folder / "t.toml").read_text() == text
    tilescope("compile", "t.py", "--emit", "tile", "--save-launch", "elsewhere/u.toml")
    assert tilescope.report("compile", "elsewhere/u.toml", "--emit", "ptx")["stages"] == guessed["stages"]

    assert "BLOCK" not in tilescope.report("compile", "t.py", "--emit", "tile", "--set", "BLOCK=32")["guessed"]
    tilescope.write("t.toml", text.replace("  # guessed", ""))
    assert tilescope.report("compile", "t.py", "--emit", "tile")["guessed"] == []


def test_a_launch_file_that_contradicts_a_heuristic_is_warned_of(tilescope):
    rule = '@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})\n@triton.jit\ndef scale'
    tilescope.edit("scale.py", "@triton.jit\ndef scale", rule)

    def warnings(*words):
        report = tilescope.report("compile", "scale.toml", "--emit", "tile", *words)
        return [(each["code"], each["line"]) for each in report["diagnostics"]]

    assert warnings() == [("heuristic-differs", 9)]
    assert warnings("--set", "n=200") == warnings("--set", "BLOCK=64") == []


def test_a_kernel_whose_name_is_reused_by_its_launcher_is_still_found(tilescope):
    tilescope.write("t.py", HEAD + copy("move") + "held = [move]\ndef move(x):\n    held[0][(1,)](x)\n")
    assert tilescope.report("compile", "t.py", "--emit", "tile")["launch"]["kernel"] == "move"


@pytest.mark.parametrize(
    "broken",
    [
        "def host(x:\n    pass\n",
        "def host(x):\n    y = (1,\n    return y\n",
        "def host(x):\n",
        "@torch.compile(\ndef host(x):\n    pass\n",
        "class Layer:\n    def forward(self):\n        return 'open\n",
        "if __name__ == '__main__':\n    print 'SIZE'\n    k[(1,)](SIZE, TABLE\n",
        "OTHER = = SIZE\n",
        copy("other", "1 +* 2"),
    ],
)
def test_a_syntax_error_elsewhere_does_not_hide_the_kernel(tilescope, broken):
    tilescope.write("k.py", HEAD + "SIZE = 3\nTABLE = [4]\n" + broken + copy("k", "SIZE + TABLE[0]"))
    report = tilescope.report("compile", "k.py", "--kernel", "k", "--emit", "tile")
    assert codes(report, "warning") == ["syntax"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SIZE = 4 +\n", ""),
        ("SIZE 4\n", ""),
        ("if True:\n    SIZE, X = 4 4\n", ""),
        ("from sizes import (\n    SIZE\n", ""),
        ("TABLE.insert(0, 5\n", ""),
        ("def grow():\n    global SIZE\n    SIZE = = 5\ngrow()\n", ""),
        ("", "    tl.store(y, 1\n" + copy("later")),
        ("", "tl.store(y, 1)\n    tl.store(y, 2)\n"),
    ],
)
def test_a_syntax_error_that_may_change_the_kernel_fails_it(tilescope, before, after):
    tilescope.write("k.py", HEAD + "SIZE = 3\nTABLE = [4]\n" + before + copy("k", "SIZE + TABLE[0]") + after)
    assert tilescope.error("compile", "k.py", "--emit", "tile", status=2)["code"] == "syntax"


def test_endless_module_code_fails_only_the_kernels_that_need_it(tilescope):
    tilescope.write("other.py", "from k import CYCLE\n")
    code = "from other import CYCLE\ndef deep():\n    return deep()\nDEEP = deep()\nN = 0\nwhile True:\n    N += 1\n"
    kernels = copy("cycle", "CYCLE") + copy("recursion", "DEEP") + copy("loop", "N") + copy("fine")
    tilescope.write("k.py", HEAD + code + kernels)
    report = tilescope.report("scan", "k.py", *TILE, status=1)
    assert [codes(kernel, "error") for kernel in report["kernels"]] == [["import"], ["limit"], ["limit"], []]
    assert "1500" in report["kernels"][1]["diagnostics"][0]["message"]
    assert "1000000 steps" in report["kernels"][2]["diagnostics"][0]["message"]
