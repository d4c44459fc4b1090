"""The cases of cases.py and toolchains.py for pytest, and what the fake driver can show of them."""

import json
import shutil

import pytest
from build_folder import FAKE_DRIVER
from cases import CASES, HERE
from program import ROOT, errors_of, find_gpu, tilescope
from toolchain_checks import agree, check, passes
from toolchain_set import prepare

TWICE = """\
import triton
import triton.language as tl


@triton.jit
def twice(x, out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)
"""

TWICE_LAUNCH = """\
format = 1
source = "twice.py"
grid = [2]

[args]
x = { dtype = "f32", shape = [200] }
out = { dtype = "f32", shape = [200] }
n = 200

[reference]
toolchain = "embedded"
"""


@pytest.fixture(scope="module")
def has_gpu():
    return find_gpu() is not None


@pytest.mark.parametrize("name", CASES)
def test_on_gpu(name, has_gpu):
    if not has_gpu:
        pytest.skip("there is no GPU")
    CASES[name]()


@pytest.mark.parametrize(
    ("name", "codes"), [("healthy", []), ("faulting", ["out-of-bounds"]), ("endless", ["endless-loop"])]
)
def test_worker_launches_behave_the_same_on_the_cpu(name, codes):
    report = tilescope("run", HERE / f"launches/{name}.toml", "--device", "cpu")
    assert [found["code"] for found in report["diagnostics"] if found["severity"] == "error"] == codes
    assert report["verdict"] == ("fail" if codes else "pass")


def test_installed_toolchains_on_gpu(has_gpu, tmp_path):
    if not has_gpu:
        pytest.skip("there is no GPU")
    assert prepare(tmp_path, None, tilescope("doctor")["devices"][0]["arch"], jobs=4) == 0
    assert check(tmp_path, jobs=4, seconds=1200) == 0


@pytest.fixture
def fake_gpu(monkeypatch, tmp_path):
    """It launches real cubins, of which only a kernel named `twice` does anything."""
    monkeypatch.setenv("TILESCOPE_CUDA_DRIVER", str(FAKE_DRIVER))
    monkeypatch.setenv("FAKE_CUDA_MOOD", "cuda13")
    monkeypatch.setenv("TILESCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TILESCOPE_TOOLCHAIN_PATH", str(ROOT / ".deps/toolchains"))


def test_tritons_parameters_fit_its_cubins(fake_gpu, tmp_path, capsys):
    prepare(
        tmp_path,
        ["triton@3.6.0"],
        "sm_90",
        only=["abi/tuples", "abi/spec", "abi/cluster", "memory/host", "memory/desc"],
    )
    for entry in json.loads((tmp_path / "index.json").read_text()):
        assert "file" in entry, entry
        report = tilescope("run", tmp_path / entry["file"])
        assert report.get("time_us"), errors_of(report)
        assert {found["code"] for found in report["diagnostics"] if found["severity"] == "error"} == {"unwritten"}
    assert check(tmp_path, only=["refused/other_arch", "refused/missing_parameter"]) == 0
    assert check(tmp_path, only=["abi/tuples"], out=tmp_path / "out") == 1
    assert "FAIL abi/tuples triton@3.6.0: verdict fail" in capsys.readouterr().out
    assert (tmp_path / "out/abi_tuples_triton_3.6.0.json").is_file()


def test_a_saved_report_builds_its_reference_from_the_sources_that_it_holds(fake_gpu, tmp_path):
    folder = tmp_path / "with space"
    folder.mkdir()
    (folder / "twice.py").write_text(TWICE)
    (folder / "twice.toml").write_text(TWICE_LAUNCH)
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(tilescope("compile", folder / "twice.toml", "--toolchain", "triton@3.1.0")))
    shutil.rmtree(folder)
    report = tilescope("run", saved)
    assert (report.get("verdict"), errors_of(report)) == ("pass", [])
    assert report["reference"]["kind"] == "toolchain"
    assert report["toolchain"].startswith("triton@3.1.0+")
    assert passes(saved) == "0% 500us"


def test_a_build_does_not_differ_from_itself(fake_gpu, tmp_path):
    (tmp_path / "twice.py").write_text(TWICE)
    (tmp_path / "twice.toml").write_text(TWICE_LAUNCH.split("[reference]")[0])
    assert agree(tmp_path / "twice.toml", tmp_path / "twice.toml", same=True).endswith("no difference, identical")
