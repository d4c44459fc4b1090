"""Installs tiny wheels with the real pip, from a folder or from a server that the test starts."""

import fcntl
import functools
import http.server
import json
import os
import signal
import threading
import time
import zipfile
from pathlib import Path

import pytest
from bare_machine import LIBRARY, listed, metadata, strip, tool, triton_files, write_files
from build_folder import FAKE_CUPTI
from conftest import ROOT
from fake_gpu import FakeGpu
from on_terminal import on_terminal


@pytest.fixture
def wheels(tilescope):
    folder = strip(tilescope) / "wheels"
    folder.mkdir()
    tilescope.environment["PIP_FIND_LINKS"] = folder.as_uri()
    return folder


@pytest.fixture
def store(wheels):
    return wheels.parent / "tilescope/data/toolchains"


def add_wheel(folder, name, version, files, *lines, python="py3"):
    stem = f"{name.replace('-', '_')}-{version}"
    description = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {python}-none-any\n"
    files = files | metadata(name, version, *lines)
    files |= {f"{stem}.dist-info/WHEEL": description, f"{stem}.dist-info/RECORD": ""}
    with zipfile.ZipFile(folder / f"{stem}-{python}-none-any.whl", "w") as wheel:
        for path, text in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)


def test_installs_mends_and_removes_a_triton(tilescope, wheels, store):
    add_wheel(wheels, "filelock", "1.0", {"filelock.py": ""})
    add_wheel(wheels, "setuptools", "1.0", {"setuptools.py": ""})
    for version in ("2.3.1", "3.1.0", "3.1.2", "3.10.0", "3.11.0rc1"):
        add_wheel(
            wheels, "triton", version, triton_files(code="import filelock, setuptools"), "Requires-Dist: filelock"
        )
    add_wheel(wheels, "triton", "3.1.3", triton_files(), python="cp399")
    tilescope.environment["PIP_REQUIRE_VIRTUALENV"] = "1"

    assert tilescope("toolchains", "install", "triton@3.1").stdout == "triton@3.1.2 is installed\n"
    assert os.listdir(store) == ["triton-3.1.2"]
    available = [(name, entry["path"]) for name, entry in listed(tilescope, "available", "triton").items()]
    assert available == [("triton@3.10.0", ""), ("triton@3.1.2", f"{store}/triton-3.1.2/triton"), ("triton@3.1.0", "")]

    (store / "triton-3.1.2/triton/__init__.py").unlink()
    assert "install triton@3.1.2" in listed(tilescope)["triton@3.1.2"]["problem"]
    assert listed(tilescope, "install", "triton@3.1.2")["triton@3.1.2"]["problem"] is None

    # Another user reads this store, needs no index for what it holds, and may not delete from it.
    other = {"TILESCOPE_HOME": str(wheels / "other"), "TILESCOPE_TOOLCHAIN_PATH": str(store), "PIP_FIND_LINKS": ""}
    own, tilescope.environment = tilescope.environment, tilescope.environment | other
    assert listed(tilescope, "install", "triton@3.1.2")["triton@3.1.2"]["origin"] == "shared"
    tilescope("toolchains", "remove", "triton@3.1.2", status=2)
    tilescope.environment = own
    assert listed(tilescope, "remove", "triton@3.1") == {}
    assert os.listdir(store) == []


def test_a_python_that_has_a_wheel_is_chosen(tilescope, wheels, store):
    places = ("/usr/bin", "/usr/local/bin", *map(str, Path.home().glob(".pyenv/versions/*/bin")))
    others = [python for place in places for python in Path(place).glob("python3.1[0-9]") if python.name != LIBRARY]
    if not others:
        pytest.skip("needs a second version of Python")
    python, minor = others[0], others[0].suffix[1:]
    (wheels.parent / "bin" / python.name).symlink_to(python)
    add_wheel(wheels, "triton", "3.4.0", triton_files())
    files = triton_files(code=f"import sys; assert sys.version_info.minor == {minor}")
    add_wheel(wheels, "triton", "3.5.0", files, f"Requires-Python: ==3.{minor}.*", python=f"cp3{minor}")
    assert tilescope("toolchains", "install", "triton").stdout == "triton@3.5.0 is installed\n"
    assert json.loads((store / "triton-3.5.0/tilescope.json").read_text())["python"] == str(python.resolve())


def test_two_processes_install_a_ptxas_and_its_nvdisasm(tilescope, wheels, store):
    add_wheel(wheels, "nvidia-cuda-nvcc-cu12", "12.4.131", {"nvidia/cuda_nvcc/bin/ptxas": tool("12.4.131")})
    for version in ("12.3.1", "13.2.5", "13.3.1"):
        add_wheel(wheels, "nvidia-cuda-nvdisasm", version, {"nvidia/cu13/bin/nvdisasm": tool(version)})
    for process in [tilescope.start("toolchains", "install", "ptxas@12.4") for _ in range(2)]:
        assert process.communicate() == ("ptxas@12.4.131 is installed\n", "")
    assert os.listdir(store) == ["ptxas-12.4.131"]
    assert "V13.2.5" in (store / "ptxas-12.4.131/nvidia/cu13/bin/nvdisasm").read_text()


@pytest.mark.parametrize("command", ["compile", "scan", "tune"])
def test_a_terminal_is_offered_what_is_missing(tilescope, wheels, store, command):
    add_wheel(wheels, "nvidia-cuda-nvcc-cu12", "12.4.131", {"nvidia/cuda_nvcc/bin/ptxas": tool("12.4.131")})
    words = [command, "scale.py", "--toolchain", "embedded+ptxas@12.4"]
    question = "Download ptxas@12.4 from PyPI, under NVIDIA's licence? [y/N]"

    def answering(answer):
        return on_terminal([tilescope.program, *words], answer, cwd=tilescope.folder, env=tilescope.environment)

    assert "Download" not in tilescope(*words, status=3).stderr
    status, shown = answering("\n")
    assert (status, question in shown, store.exists()) == (3, True, False)

    # The stand-in cannot assemble, but the command gets past the lack of it.
    shown = answering("y\n")[1]
    assert shown.count(question) == 1
    assert "ptxas@12.4.131 is installed" in shown and "missing-toolchain" not in shown


@pytest.fixture
def gpu_without_instruments(tilescope):
    """The fake driver, for CUDA 12.8, and a toolkit of only the compiler's tools. Gives the folder of wheels."""
    home = strip(tilescope)
    (home / "wheels").mkdir()
    (home / "cuda").mkdir()
    (home / "cuda/bin").symlink_to(ROOT / ".deps/toolchains/triton-3.6.0/triton/backends/nvidia/bin")
    tilescope.environment["CUDA_HOME"] = tilescope.environment.pop("TILESCOPE_CUDA_PATH")
    tilescope.environment["PIP_FIND_LINKS"] = (home / "wheels").as_uri()
    FakeGpu(tilescope)
    del tilescope.environment["FAKE_CUDA_MOOD"]
    return home / "wheels"


def require_missing(tilescope, name):
    if next(check["ok"] for check in tilescope.report("doctor")["checks"] if check["name"] == name):
        pytest.skip(f"this system has a {name} that cannot be hidden")


def test_a_profile_offers_the_cupti_of_the_drivers_release(tilescope, gpu_without_instruments):
    require_missing(tilescope, "cupti")
    for version in ("12.8.90", "12.9.79"):
        files = {"nvidia/cuda_cupti/lib/libcupti.so.12": FAKE_CUPTI.read_bytes()}
        add_wheel(gpu_without_instruments, "nvidia-cuda-cupti-cu12", version, files)
    (note,) = (
        found for found in tilescope.report("profile", "triton.toml")["diagnostics"] if found["code"] == "no-cupti"
    )
    assert note["message"].endswith("`tilescope toolchains install cupti@12.8`")

    command = [tilescope.program, "profile", "triton.toml", "-o", "profile.json"]
    status, shown = on_terminal(command, "y\n", cwd=tilescope.folder, env=tilescope.environment)
    assert (status, shown.count("Download cupti@12.8 from PyPI, under NVIDIA's licence?")) == (0, 1)
    assert json.loads((tilescope.folder / "profile.json").read_text())["counters"]
    assert tilescope.error("compile", "scale.py", "--toolchain", "cupti", status=2)["code"] == "usage"
    assert "cupti@12.8.90" in listed(tilescope)
    assert "cupti@12.8.90" not in listed(tilescope, "remove", "cupti")


def test_only_a_whole_wheel_of_the_sanitizer_is_fetched_or_used(tilescope, gpu_without_instruments):
    require_missing(tilescope, "compute-sanitizer")
    program = {"nvidia/cu13/bin/compute-sanitizer": "#!/bin/sh\necho Version 2026.1.0\n"}
    scattered = program | {"nvidia/cu13/lib/libTreeLauncherPlaceholder.so": ""}
    add_wheel(gpu_without_instruments, "nvidia-cuda-sanitizer-api", "13.0.85", scattered)
    add_wheel(gpu_without_instruments, "nvidia-cuda-sanitizer-api", "13.4.92", program)
    assert list(listed(tilescope, "available", "sanitizer")) == ["sanitizer@13.4.92"]
    tilescope.environment["CUDA_PATH"] = str(write_files(tilescope.folder / "site", scattered) / "nvidia/cu13")
    message = tilescope.error("run", "triton.toml", "--sanitize", status=3)["message"]
    assert "does not run" in message and message.endswith("`tilescope toolchains install sanitizer`")

    tilescope("toolchains", "install", "sanitizer")
    (check,) = (check for check in tilescope.report("doctor")["checks"] if check["name"] == "compute-sanitizer")
    assert "sanitizer-13.4.92/nvidia" in check["detail"]


def test_a_download_that_fails_is_not_offered_again(tilescope, wheels):
    command = [tilescope.program, "compile", "scale.py", "--toolchain", "triton@3.4"]
    status, shown = on_terminal(command, "y\ny\n", cwd=tilescope.folder, env=tilescope.environment)
    assert (status, shown.count("Download triton@3.4 from PyPI?"), "missing-toolchain" in shown) == (3, 1, True)


def test_what_cannot_be_installed_leaves_nothing(tilescope, wheels, store):
    add_wheel(wheels, "triton", "3.4.0", triton_files(code="import absent"))
    error = tilescope.error("toolchains", "install", "triton", status=3)
    assert (error["code"], "No module named 'absent'" in error["message"]) == ("install-failed", True)
    error = tilescope.error("toolchains", "install", "triton@3.5", status=2)
    assert (error["code"], "choose from 3.4.0" in error["message"]) == ("unknown-version", True)
    for spec in ("embedded", "triton@mine", "triton+ptxas", "triton@--pre"):
        assert tilescope.error("toolchains", "install", spec, status=2)["code"] == "usage"
    assert os.listdir(store) == []
    tilescope.environment["TILESCOPE_TOOLCHAIN_HOME"] = str(tilescope.folder / "scale.py/store")
    assert tilescope.error("toolchains", "install", "triton", status=3)["code"] == "toolchain-store"


@pytest.fixture
def cut_download(tilescope, wheels):
    """Serves half of a wheel, sets `reached`, and hangs up once `release` is set."""
    add_wheel(wheels, "triton", "3.4.0", triton_files() | {"triton/ballast": "x" * 4_000_000})
    reached, release = threading.Event(), threading.Event()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            output.write(source.read(2_000_000))
            if self.path.endswith(".whl"):
                reached.set()
                release.wait(60)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=wheels)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        tilescope.environment.update(PIP_FIND_LINKS=f"http://127.0.0.1:{server.server_port}/", PIP_RESUME_RETRIES="0")
        yield reached, release
        release.set()
        server.shutdown()


def wait_until_empty(folder):
    for _ in range(600):
        if not os.listdir(folder):
            return
        time.sleep(0.05)
    pytest.fail(f"{folder} still holds {os.listdir(folder)}")


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_leaves_nothing(tilescope, store, cut_download, interruption):
    with tilescope.start("toolchains", "install", "triton@3.4.0") as process:
        assert cut_download[0].wait(60)
        assert listed(tilescope) == {}
        assert os.listdir(store), "listing swept away an installation that was under way"
        process.send_signal(interruption)
    wait_until_empty(store)


def test_a_download_shows_progress_and_its_failure(tilescope, store, cut_download):
    change = {"action": "install", "subject": "triton@3.4.0"}
    with tilescope.start("worker") as worker:
        print(json.dumps({"job": "toolchains", "generation": 1, "change": change}), file=worker.stdin, flush=True)
        messages = map(json.loads, worker.stdout)
        progress = next(m for m in messages if (m.get("fraction") or 0) > 0.4)
        assert (progress["phase"], progress["fraction"] < 0.6) == ("downloading triton (4.0 MB)", True)
        cut_download[1].set()
        report = next(m for m in messages if m["message"] == "report")["report"]
    assert (report["exit_status"], report["diagnostics"][0]["code"]) == (3, "install-failed")
    assert os.listdir(store) == []


def test_the_debris_of_a_power_cut_is_swept(tilescope, store):
    write_files(store, {".partial-dead/lock": "", ".partial-dead/part/big": "", ".partial-live/lock": ""})
    with open(store / ".partial-live/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        tilescope("toolchains")
    assert os.listdir(store) == [".partial-live"]
