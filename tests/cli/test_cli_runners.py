"""Runners that are local commands: what may go wrong with any runner, and work that is spread over several."""

import json
import os
import shlex

import pytest
from build_folder import FAKE_DRIVER
from fake_gpu import FakeGpu
from report_parts import codes
from test_cli_bisect import make_assemblers, outcomes
from test_cli_worker import messages_until_report, send

SPEAKS = (
    'echo tilescope-link found; echo tilescope-link ready; until [ "${word#*job}" != "$word" ]; do read -r word; done'
)


def runner(tilescope, script, name="runner.sh"):
    """A runner that does as `script` says, and need not start the worker at all."""
    tilescope.write(name, script)
    return f"--runner=sh {name}"


def gpu(mood="cuda13", *settings):
    """A runner to a GPU that the command itself does not have."""
    return shlex.join(["env", f"TILESCOPE_CUDA_DRIVER={FAKE_DRIVER}", f"FAKE_CUDA_MOOD={mood}", *settings])


@pytest.fixture
def twice(tilescope):
    FakeGpu(tilescope)
    del tilescope.environment["TILESCOPE_CUDA_DRIVER"]
    return tilescope


def test_a_runner_may_print_a_banner(tilescope):
    option = runner(tilescope, """printf 'Welcome\\n{"message": "of the day"}\\nto the cluster'; exec "$@" """)
    assert tilescope.report("run", "scale.py", option)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("script", "status", "code", "text"),
    [
        ("echo no such host >&2; exit 255", 3, "runner", "no such host"),
        ('exec "$@" < /dev/null', 3, "runner", "passes stdin"),
        ("exec yes", 3, "runner", "printed something else"),
        ('"$@" | sed -u "s/^/0: /"', 3, "runner", "--label"),
        ("echo tilescope-link found; echo tilescope-link found; exec cat", 3, "runner", "several tasks"),
        ("echo tilescope-link missing tilescope 0.0.9; exec cat", 3, "no-tilescope", "0.0.9"),
        (f"{SPEAKS}; exit 255", 3, "runner", "before the job was done"),
        (f"{SPEAKS}; echo tilescope-link ended 137; exec cat", 3, "runner", "memory limit"),
        (
            f"{SPEAKS}; echo tilescope-link ended 134; exec cat",
            4,
            "internal",
            "signal 6",
        ),
    ],
)
def test_a_failing_runner_still_gives_a_report(tilescope, script, status, code, text):
    error = tilescope.error("run", "scale.py", "--device", "cpu", runner(tilescope, script), status=status)
    assert error["code"] == code
    assert text in error["message"]


def test_a_connection_that_falls_silent_is_not_taken_for_an_endless_kernel(tilescope):
    tilescope.environment["TILESCOPE_RUNNER_PATIENCE"] = "1"
    script = SPEAKS + """; echo '{"message":"progress","kernel_deadline_seconds":0.01}'; exec sleep 1000"""
    error = tilescope.error("run", "scale.py", "--device", "cpu", runner(tilescope, script), status=3)
    assert "has not answered" in error["message"]


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["doctor", "--runner", "no-such-runner host"], 3, "not in PATH"),
        (["doctor", "--runner", "ssh 'host"], 2, "quote"),
        (["doctor", "--copy"], 2, "needs a --runner"),
        (["run", "scale.py", "--runner", "env", "--runner", "nice"], 2, "one device"),
        (["run", "scale.py", "--runner", "sbatch --array=0-1"], 2, "one device"),
        (["run", "scale.py", "--runner", "env", "--device", "cuda"], 3, "behind the runner `env`"),
        (["scan", ".", "--runner", "ssh login sbatch --array=0-1"], 2, "login node"),
    ],
)
def test_refusals(tilescope, words, status, text):
    assert text in tilescope.error(*words, status=status)["message"]


def test_the_program_itself_is_preferred_to_its_copy(tilescope):
    copy = tilescope.folder / "home/data/copies" / tilescope("build-name").stdout.strip() / "bin/tilescope"
    copy.parent.mkdir(parents=True)
    copy.write_text(f'#!/bin/sh\ntouch used_the_copy; exec {shlex.quote(tilescope.program)} "$@"\n')
    copy.chmod(0o755)
    tilescope("run", "scale.py", "--runner", "env")
    assert not (tilescope.folder / "used_the_copy").exists()


def test_a_gpu_that_nothing_builds_for_is_named_and_the_default_target_is_used(twice):
    report = twice.report("compile", "triton.toml", "--runner", gpu("pascal"))
    (note,) = (found for found in report["diagnostics"] if found["code"] == "unsupported-gpu")
    assert "sm_60" in note["message"]
    assert report["arch"] == "sm_90a"


def test_a_build_follows_the_gpu_and_the_driver_behind_the_runner(twice):
    report = twice.report("compile", "triton.toml", "--runner", gpu("ampere"))
    assert (report["arch"], report["versions"]["ptxas"][:3]) == ("sm_80", "12.")
    report = twice.report("diff", "triton.toml", "--vary", "n=100,200", "--runner", gpu("ampere"))
    assert {(side["arch"], side["versions"]["ptxas"][:3]) for side in report["variants"]} == {("sm_80", "12.")}
    report = twice.report("run", "triton.toml", "--runner", gpu())
    assert (report["verdict"], report["arch"], report["versions"]["ptxas"][:3]) == ("pass", "sm_90a", "13.")
    assert report["time_us"] > 0
    assert report["binary"]["cubin"]


def test_wrong_results_fail_as_they_do_here(twice):
    report = twice.report("run", "triton.toml", "--runner", gpu("cuda13", "FAKE_CUDA_TWICE=thrice"), status=1)
    assert (report["verdict"], codes(report, "error")) == ("fail", ["mismatch"])


def test_the_source_of_an_installed_toolchain_runs_on_the_far_cpu(twice):
    report = twice.report("run", "triton.toml", "--toolchain", "triton@3.6", "--device", "cpu", "--runner", "env")
    assert report["verdict"] == "unchecked"


@pytest.mark.parametrize(("behaviour", "code", "limit"), [("crash", "gpu-fault", 0), ("endless", "timeout", 0.5)])
def test_one_connection_outlasts_its_workers(twice, behaviour, code, limit):
    twice.write("count.sh", 'echo >> connections; exec "$@"')
    device = "cuda@sh count.sh " + gpu("cuda13", f"FAKE_CUDA_TWICE={behaviour}")
    request = {"job": "run", "file": str(twice.folder / "triton.toml"), "device": device, "timeout_seconds": limit}
    with twice.start("worker") as worker:
        for _ in range(2):
            send(worker, json.dumps(request) + "\n")
            report = messages_until_report(worker)[-1]["report"]
            assert (report["verdict"], codes(report, "error")) == ("fail", [code])
            assert all(os.path.isfile(found["file"]) for found in report["diagnostics"] if found["file"])
    assert (twice.folder / "connections").read_text() == "\n"


def test_the_elements_of_a_far_run_can_be_asked_about(twice):
    device = "cuda@" + gpu("cuda13", "FAKE_CUDA_TWICE=thrice")
    with twice.start("worker") as worker:
        send(worker, json.dumps({"job": "run", "file": str(twice.folder / "triton.toml"), "device": device}) + "\n")
        assert messages_until_report(worker)[-1]["report"]["verdict"] == "fail"
        send(worker, json.dumps({"job": "inspect", "inspect": {"what": "element", "tensor": "out", "element": [5]}}))
        send(worker, "\n")
        answer = messages_until_report(worker)[-1]["report"]
    element = answer["inspection"]["element"]
    assert element["value"] == pytest.approx(1.5 * element["expected"])


MATRIX = ("diff", "triton.toml", "--run", "--vary", "num_stages=1,2,3,4")


def compared_sides(report):
    return [bool(side["outputs"] and side["time"]) for side in report["run"]["sides"][1:]]


def test_a_matrix_is_shared_among_the_gpus_of_this_machine(twice):
    twice.environment.update(TILESCOPE_CUDA_DRIVER=str(FAKE_DRIVER), FAKE_CUDA_MOOD="pair")
    for devices in ("all", "cuda:1,cuda:0"):
        report = twice.report(*MATRIX, "--device", devices)
        assert compared_sides(report) == [True] * 3
        assert {side["verdict"] for side in report["variants"]} == {"pass"}


def test_a_matrix_goes_on_without_a_lost_runner_and_never_mixes_gpu_models(twice):
    # The first runner is held in its reference until the second has been turned away.
    twice.write("reference.py", "import os, time\n" + WAITS_FOR_OTHER)
    older = runner(twice, f'{gpu("ampere")} "$@"; touch turned_away')
    report = twice.report(*MATRIX, "--runner", "false", "--runner", gpu(), older)
    assert codes(report, "warning") == ["runner", "other-gpu"]
    assert compared_sides(report) == [True] * 3
    assert {side["device_name"] for side in report["variants"]} == {"Fake GPU"}


WAITS_FOR_OTHER = """\
def twice(x):
    while not os.path.exists("turned_away"):
        time.sleep(0.05)
    return {"out": 2 * x}
"""

# It ends the worker that called it, as a scheduler would, once it has been called `calls` times.
ENDS_THE_WORKER = """\
import os, signal
def twice(x):
    with open("calls", "a") as calls:
        calls.write("x")
    if os.path.getsize("calls") > {calls}:
        os.kill(os.getppid(), signal.SIGTERM)
    return {{"out": 2 * x}}
"""


def test_a_diff_that_loses_its_only_runner_keeps_its_builds(twice):
    twice.write("reference.py", ENDS_THE_WORKER.format(calls=0))
    report = twice.report(*MATRIX, "--runner", gpu(), status=3)
    assert codes(report, "error")[0] == "runner"
    assert "not-compared" in codes(report, "error")
    assert all(side["resources"] and "verdict" not in side for side in report["variants"])
    assert report["changes"]


def test_a_bisection_runs_there_and_keeps_its_trials_when_cut_off(twice):
    twice.environment["PIP_NO_INDEX"] = "1"
    make_assemblers(twice, ["", "", 'set -- "$@" -O0', 'set -- "$@" -O0'])
    words = ("bisect", "triton.toml", "--good", "ptxas@13.0.1", "--bad", "ptxas@13.0.4", "--on", "results")
    assert twice.report(*words, "--runner", gpu())["bisection"]["first_bad"] == "ptxas@13.0.3"

    twice.write("reference.py", ENDS_THE_WORKER.format(calls=2))
    report = twice.report(*words, "--runner", gpu(), status=3)
    assert codes(report, "error") == ["runner"]
    assert len(outcomes(report)) == 3
    assert not report["bisection"]["first_bad"]


def test_a_scan_goes_on_without_a_lost_runner(tilescope):
    tilescope.write("other.py", (tilescope.folder / "scale.py").read_text())
    lost = runner(tilescope, "touch tried; exit 255", "lost.sh")
    late = runner(tilescope, 'until [ -e tried ]; do sleep 0.05; done; exec "$@"', "late.sh")
    never = runner(tilescope, "exec sleep 1000", "queued.sh")
    report = tilescope.report("scan", ".", lost, late, never)
    assert [kernel["ok"] for kernel in report["kernels"]] == [True, True]
    assert (codes(report, "warning"), report["unscanned"]) == (["runner"], [])
