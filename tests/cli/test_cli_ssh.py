"""Runners through a real sshd, whose logins see none of our files and have no compiler."""

import json
import os
import pty
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from build_folder import FAKE_DRIVER
from conftest import ROOT, Project
from servers import ssh_host, wait_for
from test_cli_gpu_checks import FakeGpu

AWKWARD = "it's $(touch hacked) `x` ; é"

# It says that it has begun, and never ends.
STUCK_REFERENCE = """\
import os, pathlib, time
def expected():
    pathlib.Path("pid").write_text(str(os.getppid()))
    pathlib.Path("pid").rename("begun")
    time.sleep(1000)
"""


@pytest.fixture(scope="module")
def bare_host(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ssh"))
    with ssh_host([tmp_path_factory.getbasetemp(), Path(project.program).parent, ROOT]) as host:
        assert host.run(f"test -e {project.folder} -o -e {project.program} -o -e {ROOT}/dev").returncode == 1
        yield host


@pytest.fixture(scope="module")
def host(bare_host, tmp_path_factory):
    report = Project(tmp_path_factory.mktemp("copy")).report("doctor", "--copy", "--runner", bare_host.runner)
    assert str(bare_host.home) in report["diagnostics"][-1]["message"]
    return bare_host


def add_reference(project, reference):
    project.edit("scale.toml", "[args]", f"[reference]\n{reference}\n[args]")


def received(host):
    return {path: path.stat().st_ino for path in host.home.glob(".cache/tilescope/received/contents/*")}


def test_a_missing_or_other_tilescope_is_named_and_a_copy_offered(tilescope, bare_host):
    home = bare_host.folder / "other"
    words = ("run", "scale.toml", "--device", "cpu", "--runner", f"{bare_host.runner} env HOME={home}")
    error = tilescope.error(*words, status=3)
    assert error["code"] == "runner-missing"
    assert "no Tilescope" in error["message"] and "doctor --copy" in error["message"]

    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/tilescope").write_text("#!/bin/sh\necho tilescope 0.0.1\n")
    (home / ".local/bin/tilescope").chmod(0o755)
    for answer, status in ((b"\n", 3), (b"y\n", 0)):
        ours, terminal = pty.openpty()
        os.write(ours, answer)
        tilescope.environment["TERM"] = "dumb"
        with tilescope.start(*words, stdin=terminal, stderr=terminal) as process:
            assert process.wait() == status
        assert b"finds tilescope 0.0.1" in os.read(ours, 4096)
        assert (home / ".local/share/tilescope/copies").exists() == (status == 0)
        os.close(ours)
        os.close(terminal)


def test_the_copy_brings_its_libraries(host):
    loaded = host.run("ldd .local/share/tilescope/copies/*/bin/tilescope").stdout.splitlines()
    assert "/copies/" in next(line for line in loaded if "libfmt" in line)


def test_tensors_are_made_there_from_the_seed(tilescope, host):
    before = received(host)
    words = ("run", "scale.toml", "--device", "cpu", "--seed", "7", "--set", "n=400000", "--save")
    assert tilescope.report(*words, "far", "--runner", host.runner)["verdict"] == "pass"
    tilescope(*words, "near")
    for name in ("in/x_ptr.npy", "out/out_ptr.npy"):
        assert (tilescope.folder / "far" / name).read_bytes() == (tilescope.folder / "near" / name).read_bytes()
    assert received(host) == before


def test_files_are_sent_once_whatever_their_names(tmp_path, host):
    (tmp_path / AWKWARD / "helpers").mkdir(parents=True)
    project = Project(tmp_path / AWKWARD)
    np.save(project.folder / "x $HOME.npy", np.arange(600_000, dtype="float32"))
    project.edit("scale.toml", 'x_ptr = { dtype = "f32",', 'x_ptr = { file = "x $HOME.npy", dtype = "f32",')
    project.edit("scale.toml", "n = 1000", "n = 600000")
    project.write("reference.py", "from helpers.maths import K\ndef expected(x_ptr): return {'out_ptr': K * x_ptr}")
    project.write("helpers/maths.py", "K = 2")
    project.write("secret.py", "")
    add_reference(project, 'python = "reference.py:expected"')
    words = ("run", "scale.toml", "--device", "cpu", "--runner", host.runner)

    before = received(host)
    report = project.report(*words)
    assert (report["verdict"], report["reference"]["kind"]) == ("pass", "python")
    first = received(host)
    assert len(first) == len(before) + 3
    assert project.report(*words)["verdict"] == "pass"
    assert received(host) == first

    project.write("helpers/maths.py", "K = 3")
    assert project.report(*words, status=1)["verdict"] == "fail"
    assert len(received(host).items() - first.items()) == 1

    project.write("reference.py", "def expected():\n    return 1 / 0")
    report = project.report(*words, status=2)
    assert (report["diagnostics"][-1]["file"], report["diagnostics"][-1]["line"]) == (
        f"{project.folder}/reference.py",
        2,
    )
    assert str(host.home) not in json.dumps(report)
    assert not [*host.folder.rglob("hacked"), *tmp_path.rglob("hacked")]


def test_gpu_jobs_need_no_compiler_there(tilescope, host):
    FakeGpu(tilescope)
    del tilescope.environment["TILESCOPE_CUDA_DRIVER"]
    for library in ("libfake_cuda.so", "libfake_cupti.so"):
        shutil.copy(FAKE_DRIVER.with_name(library), host.home)
    settings = f"TILESCOPE_CUDA_DRIVER={host.home}/libfake_cuda.so TILESCOPE_CUPTI={host.home}/libfake_cupti.so"
    option = f"--runner={host.runner} env FAKE_CUDA_MOOD=cuda13 TILESCOPE_CUDA_PATH=/nowhere {settings}"
    checks = {check["name"]: check["ok"] for check in tilescope.report("doctor", option)["checks"]}
    assert (checks["gpu"], checks["ptxas"], checks["nvdisasm"]) == (True, False, False)

    report = tilescope.report("profile", "triton.toml", option, "-o", "first.json")
    assert report["time_us"] > 0 and report["counters"] and report["sampling"]["instructions"]
    assert tilescope.report("profile", "triton.toml", option, "--baseline", "first.json")["against_baseline"]

    report = tilescope.report("diff", "triton.toml", "cuda.toml", "--run", option)
    assert [side["verdict"] for side in report["variants"]] == ["pass", "pass"]
    assert report["run"]["sides"][1]["time"]

    tilescope.edit("triton.toml", 'python = "reference.py:twice"', 'toolchain = "embedded+ptxas@12"')
    report = tilescope.report("run", "triton.toml", option)
    assert (report["verdict"], report["reference"]["kind"]) == ("pass", "toolchain")


def test_a_scan_there_finds_what_one_here_does(tilescope, host):
    (tilescope.folder / "library/ops").mkdir(parents=True)
    header, helper, kernel = (tilescope.folder / "scale.py").read_text().split("\n\n\n")
    tilescope.write("library/__init__.py", "")
    tilescope.write("library/shared.py", f"{header}\n{helper}\n")
    tilescope.write("library/ops/__init__.py", "")
    tilescope.write("library/ops/good.py", f"{header}\nfrom library.shared import double\n{kernel}")
    tilescope.write("library/ops/bad.py", f"{header}\nfrom ..shared import double\n{kernel.replace('(x)', '(y)')}")
    words = ("scan", "library/ops", "--stop-at", "ptx")
    report = tilescope.report(*words, "--runner", host.runner, status=1)
    assert [kernel["ok"] for kernel in report["kernels"]] == [False, True]
    assert report == tilescope.report(*words, status=1)


@pytest.mark.parametrize(
    ("cut", "text"), [(signal.SIGKILL, "before the job was done"), (signal.SIGSTOP, "not answered")]
)
def test_a_connection_that_drops_half_way(tilescope, host, cut, text):
    tilescope.write("reference.py", STUCK_REFERENCE)
    add_reference(tilescope, 'python = "reference.py:expected"')
    tilescope.environment["TILESCOPE_RUNNER_PATIENCE"] = "5" if cut == signal.SIGSTOP else ""
    (host.home / "begun").unlink(missing_ok=True)
    with tilescope.start("run", "scale.toml", "--device", "cpu", "--json", "--runner", host.runner) as process:
        wait_for((host.home / "begun").exists)
        session = host.session()
        os.kill(session, cut)
        report = json.loads(process.communicate()[0])
    if cut == signal.SIGSTOP:
        os.kill(session, signal.SIGCONT)
    assert process.returncode == 3
    assert "verdict" not in report
    assert (report["diagnostics"][-1]["code"], report["stages"][0]["name"]) == ("runner", "tile")
    assert text in report["diagnostics"][-1]["message"]
    wait_for(lambda: not is_running((host.home / "begun").read_text()))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


def test_a_refused_login_is_quoted(tilescope, bare_host):
    refused = bare_host.runner.replace(" far", " -o PubkeyAuthentication=no far")
    assert "Permission denied" in tilescope.error("run", "scale.toml", "--runner", refused, status=3)["message"]
