"""`tilescope profile`: with no GPU, on the fake driver and CUPTI, and on profiles that were recorded on an H200."""

import csv
import json
import re

import pytest
from build_folder import FAKE_CUPTI
from conftest import ROOT
from fake_gpu import FakeGpu

RECORDED = ROOT / "tests/recorded"


@pytest.fixture
def gpu(tilescope):
    FakeGpu(tilescope)
    tilescope.environment["TILESCOPE_CUPTI"] = str(FAKE_CUPTI)
    return tilescope


def missing(report):
    return {entry["part"]: entry["why"] for entry in report["missing"]}


def table(project, name):
    with open(project.folder / f"tables/{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_with_no_gpu_the_code_is_analysed_and_the_time_is_missing(tilescope):
    report = tilescope.report("profile", "scale.py", "--arch", "sm_89")
    assert (report["time_us"], report["counters"], report["sampling"]) == (None, {}, None)
    assert "time" in missing(report)
    assert report["analysis"]["occupancy"]["most_warps"] == 48
    assert report["work"] == [{"origin": "source", "unit": "f32", "operations": 1024, "bytes": 8000}]
    assert re.search(r"median time +missing", tilescope("profile", "scale.py").stdout)
    assert tilescope.error("profile", "scale.py", "--device", "cuda", status=3)["code"] == "no-gpu"


def test_a_dot_counts_two_operations_for_each_product(tilescope):
    sizes = ["--set", "M=256", "--set", "N=512", "--set", "K=128"]
    (work,) = tilescope.report("profile", str(ROOT / "resources/examples/bench/matmul.toml"), *sizes)["work"]
    assert (work["unit"], work["operations"]) == ("f16", 2 * 256 * 512 * 128)
    assert work["bytes"] == 2 * (256 * 128 + 128 * 512 + 256 * 512)


def test_what_every_program_reads_counts_once(tilescope):
    tilescope.edit("scale.py", "x_ptr + offsets", "x_ptr + tl.arange(0, BLOCK)")
    (work,) = tilescope.report("profile", "scale.py", "--set", "n=1048576")["work"]
    assert work["bytes"] == 4 * (1048576 + 256)


def test_programs_of_unequal_work_give_a_fair_estimate(tilescope):
    tilescope.edit("scale.py", "    tl.store", "    for _ in range(tl.program_id(0)):\n        x += 1\n    tl.store")
    (work,) = tilescope.report("profile", "scale.py", "--set", "n=256000")["work"]
    assert work["operations"] == pytest.approx(256 * 1000 * 1001 / 2, rel=0.02)


def test_code_for_another_gpu_is_still_analysed(gpu):
    report = gpu.report("profile", "triton.toml", "--arch", "sm_120")
    assert "sm_120" in missing(report)["time"]
    assert report["analysis"]["accesses"]


def test_what_a_baseline_updates_in_place_is_restored(gpu):
    gpu.environment["FAKE_CUDA_TWICE"] = "accumulate"  # It crashes on seeing its own sums.
    gpu.edit("triton.toml", "[200] }", '[200], init = "zeros" }')
    gpu("profile", "triton.toml", "-o", "first.json")
    assert gpu.report("profile", "triton.toml", "--baseline", "first.json")["against_baseline"]


def test_a_saved_comparison_is_not_shown_against_another_baseline(gpu):
    gpu("profile", "triton.toml", "-o", "first.json")
    assert (
        "another n" in gpu("profile", "triton.toml", "--set", "n=8", "--baseline", "first.json", "-o", "a.json").stdout
    )
    text = gpu("profile", "a.json", "--device", "cpu", "--baseline", str(RECORDED / "uncoalesced.json")).stdout
    assert "no difference" not in text
    assert "on another GPU" in text


@pytest.mark.parametrize("launch", ["triton.toml", "cuda.toml"])
def test_a_profile_has_the_time_the_kernels_own_samples_and_what_counters_the_chip_has(gpu, launch):
    report = gpu.report("profile", launch, "--metrics", "sm__cycles_active")
    assert report["time_us"] == pytest.approx(500)
    assert report["sampling"]["reasons"] == ["long_scoreboard"]
    assert report["sampling"]["instructions"] == [{"address": 16, "counts": [30]}, {"address": 32, "counts": [10]}]
    assert report["counters"]["dram__bytes_op_read.sum"] == len("dram__bytes_op_read.sum")
    assert report["counters"]["sm__warps_active.avg.pct_of_peak_sustained_active"] is None
    assert report["asked_metrics"] == ["sm__cycles_active.sum"]
    assert missing(report)["lts__t_sector_hit_rate.pct"] == "FK100 has no such metric"
    assert report["analysis"]["occupancy"]["multiprocessors"] == 132
    assert re.search(r"achieved occupancy +missing", gpu("profile", launch).stdout)


def test_a_warm_worker_keeps_getting_samples_and_restores_what_is_updated_in_place(gpu):
    gpu.environment["FAKE_CUDA_TWICE"] = "accumulate"
    gpu.edit("twice.py", "2 * values", "tl.load(out + i, mask=i < n) + values")
    gpu.edit("triton.toml", "[200] }", '[200], init = "zeros" }')
    with gpu.start("worker") as worker:
        for seed, skip in [(0, []), (0, []), (0, ["samples"]), (1, [])]:
            request = {"job": "profile", "file": str(gpu.folder / "triton.toml"), "seed": seed}
            request["profile"] = {"skip": skip}
            print(json.dumps(request), file=worker.stdin, flush=True)
            report = next(said for said in map(json.loads, worker.stdout) if said["message"] == "report")["report"]
            assert report["exit_status"] == 0, report["diagnostics"]
            assert skip or report["sampling"]["instructions"]
            assert report["counters"]


def test_the_hot_mode_does_not_flush(gpu):
    report = gpu.report("profile", "triton.toml", "--mode", "hot", "--skip", "samples,counters")
    assert (report["timing"]["mode"], report["time_us"]) == ("hot", pytest.approx(100))
    assert missing(report)["samples"] == "left out, as was asked"


@pytest.mark.parametrize(
    ("mood", "cure"),
    [("forbidden", "NVreg_RestrictProfilingToAdminUsers"), ("busy", "DCGM"), ("new", "newer than the driver's 13.0")],
)
def test_without_cupti_the_rest_is_given_with_the_cure(gpu, mood, cure):
    gpu.environment["FAKE_CUPTI_MOOD"] = mood
    report = gpu.report("profile", "triton.toml")
    assert report["time_us"] == pytest.approx(500)
    assert report["analysis"]["accesses"]
    assert cure in missing(report)["samples"]
    assert cure in missing(report)["counters"]


def test_a_missing_cupti_is_named_by_the_doctor_too(gpu):
    gpu.environment["TILESCOPE_CUPTI"] = "/nowhere/libcupti.so"
    assert "CUPTI was not found" in gpu("profile", "triton.toml").stdout
    (check,) = (check for check in gpu.report("doctor")["checks"] if check["name"] == "cupti")
    assert not check["ok"]
    assert "TILESCOPE_CUPTI" in check["cure"]


def test_no_samples_is_an_error_that_loses_nothing(gpu):
    gpu.environment["FAKE_CUPTI_MOOD"] = "silent"
    report = gpu.report("profile", "triton.toml", status=3)
    assert [found["code"] for found in report["diagnostics"] if found["severity"] == "error"] == ["no-samples"]
    assert report["sampling"] is None
    assert report["counters"]


def test_sampling_slows_down_when_the_buffer_overflows(gpu):
    gpu.environment["FAKE_CUPTI_MOOD"] = "overflow"
    assert gpu.report("profile", "triton.toml")["sampling"]["period_cycles"] >= 1 << 14


def test_a_misspelt_metric_gets_the_nearest_name(gpu):
    report = gpu.report("profile", "triton.toml", "--metrics", "sm__cycle_active.avg", status=2)
    assert report["diagnostics"][-1]["code"] == "unknown-metric"
    assert "did you mean 'sm__cycles_active.avg'" in report["diagnostics"][-1]["message"]
    assert report["counters"]


def test_a_crash_is_a_fault_and_replaces_no_saved_profile(gpu):
    gpu.write("kept.json", "before")
    gpu.environment["FAKE_CUDA_TWICE"] = "crash"
    assert gpu.error("profile", "triton.toml", "-o", "kept.json", status=1)["code"] == "gpu-fault"
    assert (gpu.folder / "kept.json").read_text() == "before"


def test_a_baseline_takes_turns_only_on_the_same_tensors(gpu):
    gpu("profile", "triton.toml", "-o", "first.json")
    assert "500 µs to 500 µs: no difference" in gpu("profile", "triton.toml", "--baseline", "first.json").stdout
    gpu.edit("triton.toml", "[200]", "[208]")
    text = gpu("profile", "triton.toml", "--baseline", "first.json").stdout
    assert "timed apart" in text
    assert "not timed in turns" in text


@pytest.mark.parametrize(
    "words", [("--mode", "warm"), ("--skip", "time"), ("--show", "lanes"), ("--skip", "counters", "--metrics", "x")]
)
def test_bad_options_are_refused(tilescope, words):
    assert tilescope.error("profile", "scale.py", *words, status=2)["code"] == "usage"


def test_a_baseline_must_be_a_profile(tilescope):
    tilescope.write("built.json", tilescope("compile", "scale.py", "--json").stdout)
    assert "holds no profile" in tilescope.error("profile", "scale.py", "--baseline", "built.json", status=2)["message"]


def test_a_recorded_profile_reopens_whole_and_annotates_its_source(tilescope):
    path = RECORDED / "softmax_triton.json"
    saved, shown = json.loads(path.read_text()), tilescope.report("profile", str(path))
    for field in ("time_us", "timing", "counters", "sampling", "peaks", "work", "analysis", "advice", "gpu"):
        assert shown[field] == saved[field]
    text = tilescope("profile", str(path)).stdout
    assert re.search(r"[78]\d% of the memory's bandwidth", text)
    assert re.search(r"[45]\d\.\d%  #+ +16 +v = tl.load.*waiting for global memory", text)


def test_tables_are_written_as_numbers_that_add_up(tilescope):
    slow, fixed = RECORDED / "uncoalesced.json", RECORDED / "uncoalesced_fixed.json"
    tilescope("profile", str(fixed), "--baseline", str(slow), "--csv", "tables")
    for name, column in [("lines", "samples"), ("instructions", "samples"), ("stalls", "value")]:
        assert sum(float(row[column]) for row in table(tilescope, name)) == pytest.approx(100, abs=0.5)
    time = table(tilescope, "summary")[0]
    assert float(time["value"]) == json.loads(fixed.read_text())["time_us"]
    assert float(time["change"]) < -80


def test_a_line_of_source_is_no_formula_in_csv(tilescope):
    report = json.loads((RECORDED / "softmax_triton.json").read_text())
    source = report["sources"][0]
    source["text"] = source["text"].replace("v = tl.load(x + at", '=HYPERLINK("a", x + at')
    tilescope.write("edited.json", json.dumps(report))
    tilescope("profile", "edited.json", "--csv", "tables")
    assert table(tilescope, "lines")[0]["source"].startswith('\'=HYPERLINK("a", ')


def test_a_damaged_profile_is_refused(tilescope):
    report = json.loads((RECORDED / "softmax_triton.json").read_text())
    report["sampling"]["instructions"][0]["counts"].pop()
    tilescope.write("damaged.json", json.dumps(report))
    assert "a count for each reason" in tilescope.error("profile", "damaged.json", status=2)["message"]
