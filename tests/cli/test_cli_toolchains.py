"""Finding, adding and removing toolchains, and what doctor says of them."""

import json
import shutil
from pathlib import Path

import pytest
from bare_machine import environment, listed, metadata, strip, tool, triton_environment, triton_files, write_files
from build_folder import FAKE_DRIVER


@pytest.fixture
def home(tilescope):
    return strip(tilescope)


def test_finds_environments_and_the_tools_inside_them(tilescope, home):
    active = triton_environment(home / "active", "3.10.0")
    nightly = triton_environment(home / "envs/nightly", "3.0.0+dedb7bd", "12.1.105", name="pytorch-triton")
    torch = {"torch/bin/ptxas": tool("13.0.48"), "nvidia/cuda_nvrtc/lib/libnvrtc.so.12": tool("12.6.77")}
    write_files(next(nightly.glob("lib/*/site-packages")), torch | metadata("torch", "2.9.0"))
    cutile = {"cuda/tile/__init__.py": "", "cuda/tile/_cext.so": ""} | metadata("cuda-tile", "1.4.0")
    tiles = environment(home / "envs/tiles", cutile)
    write_files(home, {".conda/environments.txt": f"{nightly}\n/gone\n{tiles}\n", "cuda/bin/ptxas": tool("12.9.41")})
    write_files(home, {"chosen/ptxas": tool("12.2.140"), "cuda/lib64/libnvrtc.so.12.9.41": ""})
    triton_environment(tilescope.folder / ".venv", "3.4.0.dev20250101")
    tilescope.environment.update(VIRTUAL_ENV=str(active), TRITON_PTXAS_PATH=str(home / "chosen/ptxas"))

    assert [(name, entry["origin"]) for name, entry in listed(tilescope).items()] == [
        ("triton@3.10.0", "VIRTUAL_ENV"),
        ("triton@3.4.0.dev20250101", "project"),
        ("triton@3.0.0+dedb7bd", "conda"),
        ("cutile@1.4.0", "conda"),
        ("nvrtc@12.9.41", "TILESCOPE_CUDA_PATH"),
        ("nvrtc@12.6.77", "conda"),
        ("ptxas@13.0.48", "PyTorch 2.9.0"),
        ("ptxas@12.9.41", "TILESCOPE_CUDA_PATH"),
        ("ptxas@12.4.99", "triton@3.10.0"),
        ("ptxas@12.2.140", "TRITON_PTXAS_PATH"),
        ("ptxas@12.1.105", "triton@3.0.0+dedb7bd"),
    ]


@pytest.mark.parametrize("style", ["path", "finder"])
def test_finds_an_editable_install(tilescope, home, style):
    checkout = write_files(home / "checkout/python", triton_files())
    hook = {
        "path": {"__editable__.triton-3.5.0.pth": f"{checkout}\n"},
        "finder": {"__editable___triton_finder.py": f"MAPPING: dict[str, str] = {{'triton': '{checkout}/triton'}}\n"},
    }
    active = environment(home / "active", hook[style] | metadata("triton", "3.5.0+git12ab"))
    tilescope.environment["VIRTUAL_ENV"] = str(active)
    entry = listed(tilescope)["triton@3.5.0+git12ab"]
    assert (entry["path"], entry["problem"]) == (f"{checkout}/triton", None)


def test_nothing_in_a_project_is_run_unasked(tilescope, home):
    silent = {"triton/backends/nvidia/bin/ptxas-blackwell": '#!/bin/sh\n: > "$0.ran"\n'}
    project = environment(tilescope.folder / ".venv", triton_files() | silent | metadata("triton", "3.6.0"))
    (project / "bin/python").unlink()
    write_files(project, {"bin/python": tool("0")})
    del tilescope.environment["TILESCOPE_CUDA_PATH"]
    assert {"triton@3.6.0", "ptxas@12.4.99", "ptxas@unknown"} <= listed(tilescope).keys()
    tilescope("doctor")
    with tilescope.start("compile", "scale.py", "--emit", "sass") as process:
        process.communicate()
    assert not list(project.rglob("*.ran"))


def test_an_environment_is_found_from_the_opened_file(tilescope, home):
    triton_environment(home / "project/.venv", "3.4.0")
    write_files(home, {"project/kernels/scale.py": (tilescope.folder / "scale.py").read_text()})
    for file, is_known in [(home / "project/kernels/scale.py", True), ("scale.py", False)]:
        error = tilescope.error("compile", str(file), "--toolchain", "triton@3.5", status=3)
        assert ("triton@3.4.0" in error["message"]) == is_known


def test_a_projects_nvrtc_is_no_default(tilescope, home):
    environment(tilescope.folder / ".venv", {"nvidia/cu13/lib/libnvrtc.so.13": tool("13.0.88")})
    tilescope.write("empty.cu", "__global__ void empty() {}")
    error = tilescope.error("compile", "empty.cu", status=3)
    assert (error["code"], "nvrtc@13.0.88" in error["message"]) == ("missing-toolchain", True)


def test_broken_environments_and_twins_are_listed_beside_the_rest(tilescope, home):
    prefixes = [triton_environment(home / name, "3.4.0") for name in ("no python", "a/twin", "b/twin", "c/twin")]
    prefixes += [triton_environment(home / "old", "2.3.1"), triton_environment(home / "unbuilt", "3.2.0")]
    (prefixes[0] / "bin/python").unlink()
    next(prefixes[-1].rglob("libtriton.so")).unlink()
    write_files(home, {".conda/environments.txt": "\n".join(map(str, prefixes))})
    entries = listed(tilescope)
    twins = [entries[name] for name in ("triton@3.4.0", "triton@3.4.0:twin", "triton@3.4.0:twin-2")]
    assert [(Path(entry["path"]).parents[3], entry["problem"]) for entry in twins] == [(p, None) for p in prefixes[1:4]]
    assert "is gone" in entries["triton@3.4.0:no-python"]["problem"]
    assert "3.0 and newer" in entries["triton@2.3.1"]["problem"]
    assert entries["triton@3.2.0"]["problem"] in tilescope("toolchains").stdout
    error = tilescope.error("compile", "scale.py", "--toolchain", "triton@3.2", status=3)
    assert (error["code"], "compiled library" in error["message"]) == ("broken-toolchain", True)


def test_an_unknown_id_lists_the_known_ones(tilescope, home):
    tilescope.environment["VIRTUAL_ENV"] = str(triton_environment(home / "active", "3.10.0"))
    error = tilescope.error("compile", "scale.py", "--toolchain", "triton@3.1", status=3)
    assert "`tilescope toolchains install triton@3.1`" in error["message"]
    assert "embedded, triton@3.10.0, ptxas@12.4.99" in error["message"]
    error = tilescope.error("compile", "scale.py", "--toolchain", "tritn", status=2)
    assert "did you mean 'triton'" in error["message"]
    assert "triton@3.10.0" in error["message"]


def test_adds_each_kind_of_path_and_forgets_it_again(tilescope, home):
    first = triton_environment(home / "first", "3.3.1")
    second = triton_environment(home / "second", "3.3.1")
    write_files(home / "checkout/python", triton_files(code="__version__ = '3.7.0'\n"))
    write_files(home, {"kit/bin/ptxas": tool("12.6.85"), "kit/lib64/libnvrtc.so.12.6.85": ""})
    write_files(home, {"kit/bin/nvcc": tool("12.6.1")})
    write_files(home, {"loose/assembler": tool("12.0.76"), "loose/libnvrtc.so.11.2": tool("11.8.89")})
    for path in (
        first / "bin/python",
        first,
        home / "kit/bin/nvcc",
        home / "loose/assembler",
        home / "loose/libnvrtc.so.11.2",
    ):
        tilescope("toolchains", "add", path)
    tilescope("toolchains", "add", second, "--name", "other")
    assert "added triton@mine" in tilescope("toolchains", "add", home / "checkout", "--name", "mine").stdout
    assert {name: entry["version"] for name, entry in listed(tilescope).items() if entry["removable"]} == {
        "triton@mine": "3.7.0",
        "triton@3.3.1": "3.3.1",
        "triton@other": "3.3.1",
        "nvrtc@12.6.85": "12.6.85",
        "nvrtc@11.8.89": "11.8.89",
        "ptxas@12.6.85": "12.6.85",
        "ptxas@12.0.76": "12.0.76",
    }

    assert "matches" in tilescope.error("toolchains", "remove", "nvrtc", status=2)["message"]
    assert "not Tilescope's" in tilescope.error("toolchains", "remove", "ptxas@12.4.99", status=2)["message"]
    assert "triton@mine" not in listed(tilescope, "remove", "triton@mine")
    assert (home / "checkout/python/triton/__init__.py").exists()
    shutil.rmtree(second)
    assert "is gone" in listed(tilescope)["triton@other"]["problem"]
    assert "triton@other" not in listed(tilescope, "remove", "triton@other")


def test_a_refused_add_changes_nothing(tilescope, home):
    write_files(home, {"a/ptxas": tool("12.0.76"), "b/ptxas": tool("12.0.76"), "c/ptxas": "#!/bin/sh\nexit 1\n"})
    before = listed(tilescope, "add", home / "a/ptxas", "--name", "mine")
    for words, complaint in [
        (["nowhere"], "does not exist"),
        ([home / "bin"], "there is no Triton"),
        ([home / "c/ptxas"], "does not answer --version"),
        ([home / "b/ptxas", "--name", "mine"], "already a ptxas@mine"),
        ([home / "b/ptxas", "--name", "12.1"], "cannot be a name"),
        ([home / "b/ptxas", "--name", "a+b"], "cannot be a name"),
    ]:
        assert complaint in tilescope.error("toolchains", "add", *words, status=2)["message"]
    assert listed(tilescope) == before


@pytest.mark.parametrize("text", ["{", '{"format": 2, "added": []}'])
def test_an_unreadable_list_is_reported_and_kept(tilescope, home, text):
    write_files(home, {"tilescope/config/toolchains.json": text, "cuda/bin/ptxas": tool("12.0.76")})
    result = tilescope("toolchains")
    assert "ptxas@12.0.76" in result.stdout
    assert "toolchains.json" in result.stderr
    assert tilescope.error("toolchains", "add", home / "cuda", status=2)["code"] == "config"
    assert (home / "tilescope/config/toolchains.json").read_text() == text


def test_a_warm_worker_sees_what_others_add_at_once(tilescope, home):
    def ids(worker):
        print(json.dumps({"job": "toolchains", "generation": 1}), file=worker.stdin, flush=True)
        answer = next(m for m in map(json.loads, worker.stdout) if m["message"] == "report")
        return {entry["id"] for entry in answer["report"]["toolchains"]} - {"embedded"}

    write_files(home, {f"{minor}/ptxas": tool(f"12.{minor}.0") for minor in range(6)})
    with tilescope.start("worker") as worker:
        assert ids(worker) == set()
        for process in [tilescope.start("toolchains", "add", home / f"{minor}/ptxas") for minor in range(6)]:
            process.communicate()
        assert ids(worker) == {f"ptxas@12.{minor}.0" for minor in range(6)}
        tilescope("toolchains", "remove", "ptxas@12.3")
        write_files(home, {"4/ptxas": tool("12.4.131")})
        assert ids(worker) == {"ptxas@12.0.0", "ptxas@12.1.0", "ptxas@12.2.0", "ptxas@12.4.131", "ptxas@12.5.0"}


def findings(tilescope):
    """With a driver for CUDA 12.8 and an sm_90."""
    tilescope.environment["TILESCOPE_CUDA_DRIVER"] = str(FAKE_DRIVER)
    return {check["name"]: check for check in tilescope.report("doctor")["checks"]}


def test_doctor_judges_real_toolchains_by_the_driver(tilescope):
    checks = findings(tilescope)
    assert checks["ptxas"]["detail"].startswith("12.")
    for name in ("triton@3.1.0", "triton@3.6.0", "nvrtc@12.9.86", "ptxas@12.1.105"):
        assert checks[name]["ok"], checks[name]
    assert "ptxas 12.8.93" in checks["triton@3.6.0"]["detail"]
    assert "`+ptxas@12.9.86`, which is installed" in checks["ptxas@13.0.88"]["cure"]
    assert "install nvrtc@12.9" in checks["nvrtc@13.0.88"]["cure"]
    assert "580" in checks["cutile@1.9.0"]["cure"]

    tilescope.environment["TRITON_PTXAS_PATH"] = listed(tilescope)["ptxas@13.0.88"]["path"]
    check = findings(tilescope)["triton@3.6.0"]
    assert "cannot load cubins of ptxas 13.0.88" in check["detail"]
    assert "unset TRITON_PTXAS_PATH" in check["cure"]

    tilescope.environment["TILESCOPE_CUDA_DRIVER"] = "absent.so"
    checks = {check["name"]: check for check in tilescope.report("doctor")["checks"]}
    assert checks["triton@3.6.0"]["ok"]
    assert "knows CUDA only up to 12" in checks["triton@3.1.0"]["detail"]


def test_doctor_names_what_to_install(tilescope, home):
    write_files(home, {"cuda/bin/ptxas": tool("13.0.88")})
    tilescope.environment["VIRTUAL_ENV"] = str(triton_environment(home / "active", "3.0.0", ptxas="11.8.89"))
    checks = findings(tilescope)
    assert "install ptxas@12.9" in checks["ptxas"]["cure"]
    assert "does not know sm_90a" in checks["triton@3.0.0"]["detail"]
    assert "install ptxas@12.0" in checks["triton@3.0.0"]["cure"]
    tilescope.environment["TRITON_PTXAS_PATH"] = str(home / "gone")
    assert "silently" in findings(tilescope)["triton@3.0.0"]["detail"]
