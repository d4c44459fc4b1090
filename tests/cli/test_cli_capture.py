"""`tilescope capture`, on real Tritons with the stand-in driver and tensors of capture/, and `run` on what it saves."""

import shutil
import signal
import sys
from pathlib import Path

import pytest
import tomllib
from conftest import ROOT, Project

TOOLCHAINS = ROOT / ".deps/toolchains"
CAPTURE = ("capture", "--", sys.executable)
PARTS = "plain uninitialised views tuned extracted replaced precompiled nested unsaveable graph compiled"


def prepare(project, toolchain, cache):
    shutil.copytree(Path(__file__).parent / "capture", project.folder, dirs_exist_ok=True)
    project.environment.update(PYTHONPATH=str(TOOLCHAINS / toolchain), TRITON_CACHE_DIR=str(cache))
    return project


def launch(project, name):
    return tomllib.loads((project.folder / f"captured/{name}.toml").read_text())


def names(project):
    return sorted(path.stem for path in project.folder.glob("captured/*.toml"))


def run(project, name, *words, status=0):
    return project.report("run", f"captured/{name}.toml", "--device", "cpu", *words, status=status)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("triton")


@pytest.fixture(scope="module")
def saved(tmp_path_factory, cache):
    project = prepare(Project(tmp_path_factory.mktemp("a project")), "triton-3.6.0", cache)
    project.summary = project("capture", "--tensors", "--", sys.executable, "train.py", *PARTS.split()).stderr
    return project


def test_each_distinct_launch_is_saved_once_and_passes_against_its_outputs(saved):
    counts = {"activate_in_place": 2, "add_parts": 1, "affine": 3, "chosen_in_place": 1, "copy_rows": 3}
    counts |= {"look_up": 1, "triton_poi_fused_add_0": 2}
    assert names(saved) == [f"{kernel}_{number + 1}" for kernel, count in counts.items() for number in range(count)]
    assert "saved 13 launches" in saved.summary
    for name in names(saved):
        report = run(saved, name)
        expected = "interpreter" if name == "affine_3" else "files"
        assert (report["verdict"], report["reference"]["kind"], report["guessed"]) == ("pass", expected, []), name


def test_values_keep_their_types_and_only_computed_globals_are_given(saved):
    found = launch(saved, "affine_1")
    assert (found["source"], found["grid"]) == ("../kernels.py", [2])
    assert (found["options"], found["globals"]) == ({"num_warps": 2, "num_stages": 3}, {"GAIN": 3.0})
    values = [value for value in found["args"].values() if not isinstance(value, dict)]
    assert repr(values) == repr(["None", 100, 0.5, True, repr('it\'s "so"'), "tl.float16", 64])
    assert list(found["reference"]["files"]) == ["out_ptr"]


def test_uninitialised_memory_does_not_widen_the_tolerance(saved):
    assert run(saved, "affine_2", "--set", "scale=0.502", status=1)["verdict"] == "fail"


def test_views_keep_their_layout_and_may_reach_their_storage_but_no_further(saved):
    x, out = (launch(saved, "copy_rows_1")["args"][name] for name in ("x_ptr", "out_ptr"))
    assert (x["shape"], x["strides"], x["offset"], out["offset"]) == ([8, 8], [24, 1], 1, 12)
    assert x["view_of"] == out["view_of"]
    assert list(launch(saved, "copy_rows_2")["reference"]["files"]) == ["out_ptr", "out_ptr_storage"]
    assert launch(saved, "copy_rows_3")["args"]["x_ptr"]["strides"] == [1, 8]
    stray = run(saved, "copy_rows_1", "--set", "out_row=20", status=1)
    assert not next(output for output in stray["outputs"] if output["name"] == "x_ptr_storage")["passed"]
    beyond = run(saved, "copy_rows_2", "--set", "x_row=28", status=1)
    assert "out-of-bounds" in [found["code"] for found in beyond["diagnostics"]]


def test_the_chosen_config_is_saved_and_its_trials_do_not_hide_a_missing_store(saved):
    found = launch(saved, "look_up_1")
    assert (found["args"]["BLOCK"], found["options"]["num_warps"], found["grid"]) == (32, 2, [2])
    assert run(saved, "look_up_1", "--set", "n=49", status=1)["verdict"] == "fail"


def test_what_reading_cannot_settle_is_extracted(saved):
    assert launch(saved, "activate_in_place_1")["source"] == "activate_in_place_1.py"
    text = (saved.folder / "captured/activate_in_place_1.py").read_text()
    assert "do_not_specialize=['n']" in text and "getpid" not in text


def test_inductors_kernel_is_copied_with_its_chosen_config(saved):
    found = launch(saved, "triton_poi_fused_add_0_2")
    assert (found["grid"], found["args"]["XBLOCK"], found["options"]) == (
        [4, 1, 1],
        64,
        {"num_warps": 2, "num_stages": 1},
    )
    assert (saved.folder / "captured" / found["source"]).read_text() == (
        saved.folder / "inductor_kernel.py"
    ).read_text()


def test_what_was_not_saved_is_reported(saved):
    assert "not saved: apply: argument 'FUNCTION': a launch file cannot hold a JITFunction" in saved.summary
    assert "note: affine_3.toml: no tensors: a CUDA graph was being captured" in saved.summary


def test_an_old_triton_without_tensors(tilescope, cache):
    prepare(tilescope, "triton-3.1.0", cache)(*CAPTURE, "train.py", "tuned", "precompiled")
    assert names(tilescope) == ["activate_in_place_1", "look_up_1"]
    assert not list(tilescope.folder.glob("captured/*.safetensors"))
    assert "# Integer tensors (index_ptr) are zeros" in (tilescope.folder / "captured/look_up_1.toml").read_text()
    assert [run(tilescope, name)["verdict"] for name in names(tilescope)] == ["pass", "pass"]


def test_processes_share_the_limits_and_no_file_is_overwritten(tilescope, cache):
    prepare(tilescope, "triton-3.6.0", cache)
    (tilescope.folder / "captured").mkdir()
    tilescope.write("captured/affine_1.toml", "mine = 1")
    limits = ("--tensors", "--per-kernel", "4", "--max-size", "0.005", "--kernel", "aff*")
    summary = tilescope("capture", *limits, "--", sys.executable, "train.py", "many", "extracted").stderr
    assert launch(tilescope, "affine_1") == {"mine": 1}
    assert (
        len({launch(tilescope, name)["args"]["n"] for name in names(tilescope)[1:]}) == len(names(tilescope)) - 1 == 4
    )
    assert "affine_2.toml: no tensors: they would exceed --max-size" in summary
    assert "not saved: affine: launches beyond the first 4" in summary


def test_cutile(tilescope, cache):
    prepare(tilescope, "cutile-1.9.0", cache).environment["PYTHONPATH"] += f":{ROOT}/resources/python"
    tilescope(*CAPTURE, "cutile_program.py")
    found = launch(tilescope, "scale_1")
    assert (found["options"], found["globals"], found["args"]["x"]["strides"]) == ({"occupancy": 2}, {"GAIN": 2.0}, [2])
    assert tilescope.report("compile", "captured/scale_1.toml")["guessed"] == []


def test_the_program_keeps_its_streams_status_path_and_sitecustomize(tilescope):
    (tilescope.folder / "site").mkdir()
    tilescope.write("site/sitecustomize.py", "OWN = 'own'")
    tilescope.environment["PYTHONPATH"] = "site"
    script = "import sys, sitecustomize as s; print(input(), s.OWN, sys.argv[1:], 'capture_' in sys.path[1]); exit(42)"
    child = tilescope.start(*CAPTURE, "-c", script, "--json", "--", "-o")
    output, errors = child.communicate("typed\n", timeout=60)
    assert (output, child.returncode) == ("typed own ['--json', '--', '-o'] False\n", 42)
    assert "launched no Triton or cuTile kernel" in errors and not (tilescope.folder / "captured").exists()


@pytest.mark.parametrize(("handler", "status"), [("lambda *_: exit(9)", 9), ("signal.SIG_DFL", -signal.SIGTERM)])
def test_a_signal_reaches_the_program(tilescope, handler, status):
    script = f"import signal, time; signal.signal(signal.SIGTERM, {handler}); print(flush=True); time.sleep(60)"
    child = tilescope.start(*CAPTURE, "-c", script)
    child.stdout.readline()
    child.terminate()
    assert "tilescope: saved no launch" in child.communicate(timeout=60)[1]
    assert child.returncode == status


def test_bad_usage(tilescope):
    assert "after --" in tilescope("capture", "python", "train.py", status=2).stderr
    assert "put python before it" in tilescope("capture", "--", "scale.py", status=2).stderr
    assert "cannot write in scale.py" in tilescope("capture", "-o", "scale.py", "--", "true", status=2).stderr
    assert "no Python that reads PYTHONPATH" in tilescope(*CAPTURE, "-I", "-c", "").stderr
    assert not (tilescope.folder / "captured").exists()
