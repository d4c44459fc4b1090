import json

import numpy as np


def use_reference(tilescope, body):
    tilescope.write("reference.py", f"def expected(x_ptr):\n    {body}\n")
    tilescope.edit("scale.toml", "[args]", '[reference]\npython = "reference.py:expected"\n\n[args]')


def test_without_a_gpu_the_cpu_runs_it(tilescope):
    tilescope.keep_only_tools()
    report = tilescope.report("run", "scale.py")
    assert (report["verdict"], report["device"], report["reference"]) == ("pass", "cpu", {"kind": "interpreter"})
    assert report["coverage"] == {"programs": 4, "checked": 4}
    assert "time_us" not in report
    text = tilescope("run", "scale.py").stdout
    assert "cpu" in text
    assert text.splitlines()[-1].startswith("pass: ")


def test_a_wrong_result_exits_with_1(tilescope):
    use_reference(tilescope, "return {'out_ptr': 3 * x_ptr}")
    report = tilescope.report("run", "scale.py", status=1)
    assert report["verdict"] == "fail"
    assert [(found["code"], found["line"]) for found in report["diagnostics"]] == [("mismatch", 14)]
    assert "fail (mismatch): " in tilescope("run", "scale.py", status=1).stdout


def test_a_reference_that_prints_does_not_spoil_the_report(tilescope):
    use_reference(tilescope, "print('{\"message\": 1}'); return {'out_ptr': 2 * x_ptr}")
    assert tilescope.report("run", "scale.py")["verdict"] == "pass"


def test_a_pass_through_fp8_warns_that_it_proves_little(tilescope):
    tilescope.edit("scale.py", "x * 2", "x.to(tl.float8e5).to(tl.float32) * 2")
    use_reference(tilescope, "return {'out_ptr': 2 * x_ptr}")
    (warning,) = tilescope.report("run", "scale.py")["diagnostics"]
    assert (warning["severity"], warning["code"], warning["line"]) == ("warning", "reduced-precision", 7)


def test_an_autotuned_value_does_not_make_the_whole_launch_a_guess(tilescope):
    tuning = "@triton.autotune([triton.Config({'BLOCK': 64})], key=[])\n"
    tilescope.edit("scale.py", "@triton.jit\ndef scale", tuning + "@triton.jit\ndef scale")
    tilescope.edit("scale.toml", "BLOCK = 256", "")
    assert tilescope.report("run", "scale.py")["summary"].endswith("; what the launch leaves out was guessed")


def test_save_and_seed(tilescope):
    for seed in "12":
        tilescope("run", "scale.py", "--seed", seed, "--save", seed)
    x = np.load(tilescope.folder / "1/in/x_ptr.npy")
    assert np.array_equal(np.load(tilescope.folder / "1/out/out_ptr.npy"), 2 * x)
    assert not np.array_equal(np.load(tilescope.folder / "2/in/x_ptr.npy"), x)


def test_a_saved_run_finds_its_fault_at_the_same_line(tilescope):
    tilescope.edit("scale.py", "offsets, mask=offsets < n)", "offsets)")
    first = tilescope.report("run", "scale.py", status=1)
    tilescope.write("saved.json", json.dumps(first))
    again = tilescope.error("run", "saved.json", status=1)
    assert (again["code"], again["file"], again["line"]) == ("out-of-bounds", str(tilescope.folder / "scale.py"), 13)


def test_with_no_arguments_and_no_display_the_example_is_validated(tilescope):
    text = tilescope().stdout
    assert "registers" in text
    assert "pass: " in text


def test_doctor_names_what_is_missing_and_the_cure(tilescope):
    tilescope.keep_only_tools("ptxas")
    report = tilescope.report("doctor")
    checks = {check["name"]: check for check in report["checks"]}
    assert [checks[name]["ok"] for name in ("gpu", "ptxas", "nvdisasm", "python")] == [False, True, False, True]
    assert all(check["ok"] or check["cure"] for check in report["checks"])
    assert [report["toolchains"][0][key] for key in ("id", "path")] == ["embedded", tilescope.program]
    assert checks["nvdisasm"]["cure"] in tilescope("doctor").stdout
