import shlex
from pathlib import Path

import pytest
from build_folder import FAKE_DRIVER

ROOT = Path(__file__).resolve().parents[2]
UNOPTIMISED = 'set -- "$@" -O0'


@pytest.fixture(autouse=True)
def no_index(tilescope):
    tilescope.environment["PIP_NO_INDEX"] = "1"


def outcomes(report):
    return {trial["toolchain"]: trial["outcome"] for trial in report["bisection"]["trials"]}


def make_assemblers(tilescope, scripts):
    """Leaves no toolchain but releases 13.0.N of ptxas: the real one, after a line of shell each, or None."""
    tilescope.keep_only_tools("nvdisasm", "ptxas")
    real = (tilescope.folder / "toolkit/bin/ptxas").resolve()
    (tilescope.folder / "toolkit/bin/ptxas").unlink()
    tilescope.environment["TILESCOPE_TOOLCHAIN_PATH"] = str(tilescope.folder / "none")
    for patch, script in enumerate(scripts, 1):
        if script is None:
            continue
        ptxas = tilescope.folder / f"toolkit{patch}/bin/ptxas"
        ptxas.parent.mkdir(parents=True)
        version = f"Cuda compilation tools, release 13.0, V13.0.{patch}"
        ptxas.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo "{version}"\n{script}\nexec "{real}" "$@"\n')
        ptxas.chmod(0o755)
        tilescope.environment["TILESCOPE_CUDA_PATH"] += f":{ptxas.parents[1]}"


def test_finds_the_step_in_either_direction_round_a_broken_version(tilescope):
    make_assemblers(tilescope, ["", "", "exit 1", UNOPTIMISED, UNOPTIMISED])
    words = ("bisect", "scale.toml", "--set", "BLOCK=2048 // 2", "--on", "registers")
    shown = tilescope(*words, "--good", "embedded+ptxas@13.0.1", "--bad", "embedded+ptxas@13.0.5")
    assert "after embedded+ptxas@13.0.2 and by embedded+ptxas@13.0.4" in shown.stdout
    assert "embedded+ptxas@13.0.3 had to be skipped" in shown.stdout
    assert "[index-unreachable]" in shown.stderr
    command = shlex.split(shown.stdout.splitlines()[-1])
    assert "@@" in tilescope(*command[1:]).stdout

    tilescope(*words, "--good", "ptxas@13.0.5", "--bad", "ptxas@13.0.1", "-o", "found.json")
    found = tilescope.report("bisect", "found.json")["bisection"]
    assert (found["last_good"], found["undecided"]) == ("ptxas@13.0.4", ["ptxas@13.0.3"])
    assert (found["first_bad"], found["culprit"]) == ("ptxas@13.0.2", "assembler")
    assert "registers" in tilescope("diff", "found.json").stdout

    broken = tilescope.report(*words, "--good", "ptxas@13.0.1", "--bad", "ptxas@13.0.3", status=3)
    assert not broken["bisection"]["first_bad"]


def test_swaps_the_ptxas_of_two_real_tritons(tilescope):
    store = tilescope.folder / "store"
    store.mkdir()
    for name in ("triton-3.1.0", "triton-3.6.0"):
        (store / name).symlink_to(Path(tilescope.environment["TILESCOPE_TOOLCHAIN_PATH"]) / name)
    tilescope.environment["TILESCOPE_TOOLCHAIN_PATH"] = str(store)
    launch = ROOT / "resources/examples/bench/rms_norm.toml"
    report = tilescope.report("bisect", launch, "--good", "triton@3.1", "--bad", "triton@3.6", "--on", "registers")
    assert outcomes(report) == {"triton@3.1.0": "good", "triton@3.6.0": "bad"}
    swaps = report["bisection"]["swaps"]
    assert [swap["toolchain"] for swap in swaps] == ["triton@3.6.0+ptxas@12.4.99", "triton@3.1.0+ptxas@12.8.93"]
    assert [swap["outcome"] for swap in swaps] == ["bad", "good"]
    assert report["bisection"]["culprit"] == "front-end"
    assert [variant["resources"]["registers"] for variant in report["variants"]] == [32, 39]
    assert [change["stage"] for change in report["changes"]] == ["ttir", "ttgir", "llvm", "ptx", "sass"]


def test_time_and_results_are_measured_on_a_gpu(tilescope):
    words = ("bisect", "scale.toml", "--good", "ptxas@13.0.1", "--bad", "ptxas@13.0.2", "--on", "time")
    assert tilescope.error(*words, status=3)["code"] == "no-gpu"
    make_assemblers(tilescope, ["", "", None, UNOPTIMISED])
    # The stand-in driver gives every real cubin the same time.
    tilescope.environment.update(TILESCOPE_CUDA_DRIVER=str(FAKE_DRIVER), FAKE_CUDA_MOOD="cuda13")
    report = tilescope.report(*words, status=2)
    assert report["diagnostics"][-1]["code"] == "no-change"
    assert report["run"]["sides"][1]["time"]["verdict"] == "no difference"

    # It rounds one element of an unoptimised "twice" the other way. The index has a release that cannot be installed.
    tilescope.edit("scale.py", "def scale", "def twice")
    tilescope.edit("scale.toml", "BLOCK = 256", "BLOCK = 128")
    tilescope.write("nvidia_cuda_nvcc-13.0.3-py3-none-any.whl", "cut short")
    tilescope.environment["PIP_FIND_LINKS"] = tilescope.folder.as_uri()
    ends = ("--good", "ptxas@13.0.1", "--bad", "ptxas@13.0.4")
    report = tilescope.report("bisect", "scale.toml", "--kernel", "twice", *ends, "--on", "results")
    assert [outcomes(report)[f"ptxas@13.0.{patch}"] for patch in range(1, 5)] == ["good", "good", "skipped", "bad"]
    assert report["bisection"]["trials"][-1]["detail"].startswith("cannot be installed")
    assert (report["bisection"]["undecided"], report["bisection"]["culprit"]) == (["ptxas@13.0.3"], "assembler")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--good", "triton@3.1"], "needs --good ID, --bad ID and --on"),
        (["--good", "embedded", "--bad", "triton@3.6", "--on", "code"], "no versions lead"),
        (["--good", "triton@3.6", "--bad", "triton@3.6.0", "--on", "code"], "both triton@3.6.0"),
        (["--good", "triton@3.1", "--bad", "triton@3.6", "--on", "spill"], "did you mean 'spills'"),
    ],
)
def test_bad_usage(tilescope, words, expected):
    assert expected in tilescope.error("bisect", "scale.toml", *words, status=2)["message"]
