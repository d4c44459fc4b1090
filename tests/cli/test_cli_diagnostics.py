"""The diagnostics that no feature's own tests bring about. `.ci/tree.py` sees to it that each code has a test."""

import os
import resource
import shutil

from conftest import ROOT
from fake_gpu import FakeGpu
from test_cli_bisect import UNOPTIMISED, make_assemblers

TILE = ("compile", "--emit", "tile")


def message(report, code):
    found = [each for part in (report, *report.get("variants", [])) for each in part["diagnostics"]]
    assert code in [each["code"] for each in found], found
    return next(each["message"] for each in found if each["code"] == code)


def add_reference(tilescope):
    tilescope.write("reference.py", "def scale(x_ptr): return {'out_ptr': 2 * x_ptr}")
    tilescope.edit("scale.toml", "[args]", '[reference]\npython = "reference.py:scale"\n[args]')


def test_the_first_of_several_kernels_is_chosen(tilescope):
    source = (tilescope.folder / "scale.py").read_text()
    tilescope.write("two.py", source + "\n\n@triton.jit\ndef clear(x_ptr):\n    tl.store(x_ptr, 0)\n")
    report = tilescope.report(*TILE, "two.py")
    assert message(report, "kernel-chosen") == "using the first kernel, scale; --kernel picks another: clear"
    report = tilescope.report(*TILE, "two.py", "--kernel", "clear", "--save-launch")
    assert "kernel-chosen" not in [each["code"] for each in report["diagnostics"]]
    assert message(report, "launch-saved") == "wrote the launch to two.toml"


def test_a_lone_zero_checks_no_boundary(tilescope):
    block = "tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (BLOCK,), (0,))"
    tilescope.edit("scale.py", "x_ptr + offsets, mask=offsets < n", f"{block}, boundary_check=0")
    assert "write (0,)" in message(tilescope.report(*TILE, "scale.toml"), "no-effect")


def test_a_kernel_that_only_triton_builds_is_not_interpreted(tilescope):
    tilescope.edit("scale.py", "x * 2", "x.to(tl.float8e4b15).to(tl.float32)")
    report = tilescope.report("compile", "scale.toml", "--toolchain", "triton@3.6", "--emit", "ttir")
    assert "cannot be interpreted" in message(report, "not-interpreted")


def test_a_saved_run_is_compared_without_a_disassembler(tilescope):
    FakeGpu(tilescope)
    tilescope.write("run.json", tilescope("run", "triton.toml", "--json").stdout)
    tilescope.keep_only_tools("ptxas")
    assert "nvdisasm" in message(tilescope.report("diff", "run.json", "run.json"), "no-sass")


def test_a_saved_report_finds_a_file_that_moved_with_it_and_misses_one_that_is_gone(tilescope):
    add_reference(tilescope)
    (tilescope.folder / "moved").mkdir()
    tilescope("compile", "scale.toml", "-o", "moved/build.json")
    shutil.move(tilescope.folder / "reference.py", tilescope.folder / "moved")
    assert "moved/reference.py is used" in message(tilescope.report("run", "moved/build.json"), "moved-file")
    (tilescope.folder / "moved/reference.py").unlink()
    report = tilescope.report("export", "moved/build.json", "--as", "repro", "-o", "again.py")
    assert "reference.py is missing" in message(report, "left-out")


def test_a_saved_profile_is_not_measured_again(tilescope):
    report = tilescope.report("profile", ROOT / "tests/recorded/uncoalesced.json", "--metrics", "sm__cycles_active")
    assert "as it was saved" in message(report, "not-measured")


def test_a_scan_leaves_out_the_other_language(tilescope):
    kernel = "import cuda.tile as ct\n\n\n@ct.kernel\ndef clear(x):\n    ct.store(x, (0,), ct.zeros((4,), x.dtype))\n"
    tilescope.write("clear.py", kernel)
    report = tilescope.report("scan", "scale.py", "clear.py", "--toolchain", "triton@3.6")
    assert "leaving out 1 of" in message(report, "kernels-skipped")


def test_a_bisection_tells_of_a_second_step(tilescope):
    make_assemblers(tilescope, ["", UNOPTIMISED, 'set -- "$@" --device-debug'])
    tilescope.environment["PIP_NO_INDEX"] = "1"
    ends = ("--good", "ptxas@13.0.1", "--bad", "ptxas@13.0.3")
    report = tilescope.report("bisect", "scale.toml", *ends, "--on", "code")
    assert "--good ptxas@13.0.2" in message(report, "later-change")


def test_an_older_ptxas_is_chosen_for_an_older_driver(tilescope):
    FakeGpu(tilescope)
    del tilescope.environment["FAKE_CUDA_MOOD"]
    assert "would not load" in message(tilescope.report("run", "triton.toml"), "assembler-chosen")


def test_a_full_gpu(tilescope):
    FakeGpu(tilescope)
    tilescope.environment["FAKE_CUDA_MOOD"] = "no-memory"
    assert "GPU memory" in message(tilescope.report("run", "triton.toml"), "not-timed")
    tilescope.edit("triton.toml", "shape = [200] }", "shape = [14000000] }")
    assert "--set" in message(tilescope.report("run", "triton.toml", status=3), "out-of-memory")


def test_there_is_no_display(tilescope):
    assert "[no-display]" in tilescope("scale.py", status=3).stderr


def test_a_program_without_its_resources(tilescope):
    (tilescope.folder / "bin").mkdir()
    alone = tilescope.folder / "bin/tilescope"
    try:
        os.link(tilescope.program, alone)
    except OSError:
        shutil.copy(tilescope.program, alone)
    tilescope.program = str(alone)
    assert "[installation]" in tilescope(status=3).stderr


def test_a_python_that_does_not_start(tilescope):
    add_reference(tilescope)
    tilescope.write("python", "#!/absent\n")
    (tilescope.folder / "python").chmod(0o755)
    report = tilescope.report("run", "scale.toml", "--python", "./python", status=3)
    assert "python" in message(report, "cannot-start")


def test_there_is_no_folder_for_temporary_files(tilescope):
    add_reference(tilescope)
    tilescope.environment["TMPDIR"] = str(tilescope.folder / "absent")
    assert "set TMPDIR" in message(tilescope.report("run", "scale.toml", status=3), "temporary-directory")


def test_there_is_no_room_for_the_inputs_of_a_reference(tilescope):
    add_reference(tilescope)
    limit = (resource.RLIMIT_FSIZE, (1000, 1000))
    with tilescope.start("run", "scale.toml", preexec_fn=lambda: resource.setrlimit(*limit)) as process:
        assert "[temporary-directory]" in process.communicate()[1]
    assert process.returncode == 3
