"""`tilescope tune`, on the CPU and on the fake driver, whose kernel `tunable` is told its time and its mistake."""

import json
import os
import shutil
import signal
import time

import pytest
from build_folder import FAKE_DRIVER
from conftest import ROOT

RIGHT, WRONG, UNWRITTEN, CRASH, HANG, OVERRUN, CLOBBER, RARELY_WRONG, CRASHES_ONCE = range(9)

SOURCE = """\
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["n", "us", "kind"])
def tunable(x, out, n, us, kind, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)
"""

CUDA = """\
extern "C" __global__ void tunable(const float* x, float* out, int n, int us, int kind) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * x[i];
}
"""

LAUNCH = """\
format = 1
source = "tunable.py"
grid = ["cdiv(n, BLOCK)"]

[let]
choice = [5000, 0]  # its time, and its mistake

[args]
x = { dtype = "f32", shape = ["n"], init = "rand" }
out = { dtype = "f32", shape = ["n"] }
n = 200
us = "choice[0]"
kind = "choice[1]"
BLOCK = 128

[reference]
python = "reference.py:twice"
"""

REFERENCE = """\
def twice(x):
    with open(__file__ + ".calls", "a") as calls:
        calls.write(".")
    return {"out": 2 * x}
"""

UNPADDED = """\
import cuda.tile as ct


@ct.kernel
def total(x_ptr, out_ptr, n, BLOCK: ct.Constant[int]):
    ct.store(out_ptr, (ct.bid(0),), ct.sum(ct.load(x_ptr, (ct.bid(0),), (BLOCK,)), keepdims=True))
"""

AUTOTUNE = """\
@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=1), triton.Config({"BLOCK": 512}, num_warps=8)], key=["n"])
@triton.jit
def scale"""


def with_tunable_gpu(tilescope):
    tilescope.environment["TILESCOPE_CUDA_DRIVER"] = str(FAKE_DRIVER)
    tilescope.environment["FAKE_CUDA_MOOD"] = "cuda13"
    tilescope.write("tunable.py", SOURCE)
    tilescope.write("tunable.toml", LAUNCH)
    tilescope.write("reference.py", REFERENCE)
    return tilescope


@pytest.fixture
def gpu(tilescope):
    return with_tunable_gpu(tilescope)


def choices(*pairs):
    return "--vary=choice=" + ",".join(f"[{us}, {kind}]" for us, kind in pairs)


def rankings(project, *words, file="tunable.toml", status=0):
    return project.report("tune", file, *words, status=status)["tuning"]["rankings"]


def column(ranking, key):
    return [candidate[key] for candidate in ranking["candidates"]]


def wait_for_trial(gpu, search):
    while not [path for path in gpu.folder.glob("home/cache/trials/*/*") if "." not in path.name]:
        assert search.poll() is None
        time.sleep(0.05)


def test_the_fastest_right_candidate_wins(gpu):
    mistakes = [(100, kind) for kind in (WRONG, UNWRITTEN, OVERRUN, CLOBBER, RARELY_WRONG)]
    [ranking] = rankings(gpu, choices((2000, RIGHT), *mistakes, (2100, RIGHT), (9000, RIGHT)))
    assert column(ranking, "outcome") == ["pass", "pass", *["wrong"] * 5, "pass", "pass"]
    assert ranking["best"] == 1
    assert column(ranking, "finalist") == [True, True, *[False] * 5, True, False]
    assert ranking["candidates"][1]["time_us"] == pytest.approx(2000)
    assert ranking["candidates"][8]["timed_launches"] == 3
    for candidate, words in zip(
        ranking["candidates"][2:], ["reference has", "never written", "no tensor owns", "'x'"], strict=False
    ):
        assert words in candidate["detail"]
        assert candidate["time_us"] is None
    assert (gpu.folder / "reference.py.calls").read_text() == "."


def test_a_crash_and_a_hang_cost_only_their_candidates(gpu):
    words = [choices((100, CRASH), (100, HANG), (3000, RIGHT)), "--timeout=3"]
    [ranking] = rankings(gpu, *words)
    assert column(ranking, "outcome") == ["pass", "crashed", "hung", "pass"]
    assert ranking["best"] == 3
    [again] = rankings(gpu, *words)
    assert column(again, "outcome") == column(ranking, "outcome")
    assert all(column(again, "resumed"))


def test_a_hang_is_tried_again_with_more_patience(gpu):
    rankings(gpu, choices((100, HANG)), "--timeout=2")
    assert column(rankings(gpu, choices((100, HANG)), "--timeout=2.5")[0], "resumed") == [True, False]


def test_a_failure_in_the_finals_is_remembered(gpu):
    assert column(rankings(gpu, choices((300, RARELY_WRONG)))[0], "outcome") == ["pass", "wrong"]
    [wider] = rankings(gpu, choices((300, RARELY_WRONG), (100, RIGHT)))
    assert column(wider, "outcome") == ["pass", "wrong", "pass"]


def test_a_crash_in_the_finals_that_does_not_recur_is_told(gpu):
    report = gpu.report("tune", "tunable.toml", choices((100, CRASHES_ONCE)), "--set=choice=[105, 0]")
    assert [(found["severity"], found["code"]) for found in report["diagnostics"]] == [("warning", "gpu-fault")]


def test_what_a_device_lacks_is_not_held_against_the_candidates(gpu):
    words = [choices(*((us, RIGHT) for us in range(900, 200, -100))), "--runner=env FAKE_CUDA_MOOD=no-memory"]
    [alone] = rankings(gpu, *words, status=3)
    assert set(column(alone, "outcome")) == {"untried"}
    [helped] = rankings(gpu, *words, "--runner=env")
    assert (set(column(helped, "outcome")), helped["best"]) == ({"pass"}, 7)


def test_nor_is_a_reference_that_fails_after_a_crash(gpu):
    gpu.edit("reference.py", 'calls.write(".")', 'assert calls.tell() == 0\n        calls.write(".")')
    report = gpu.report("tune", "tunable.toml", choices((100, CRASH), (300, RIGHT)), status=2)
    assert [found["code"] for found in report["diagnostics"]] == ["reference", "resume"]
    assert "failed" not in column(report["tuning"]["rankings"][0], "outcome")


def test_a_search_that_was_killed_goes_on(gpu):
    with gpu.start("tune", "tunable.toml", choices((100, HANG)), "--timeout=0") as search:
        wait_for_trial(gpu, search)
        search.kill()
    [ranking] = rankings(gpu, choices((3000, RIGHT)))
    assert column(ranking, "resumed") == [True, False]
    assert not any(column(rankings(gpu, choices((3000, RIGHT)), "--restart")[0], "resumed"))


def test_results_are_not_reused_under_another_reference(gpu):
    assert rankings(gpu, choices((100, WRONG)))[0]["best"] == 0
    gpu.edit("tunable.py", "2 * tl.load", "3 * tl.load")
    gpu.edit("reference.py", "2 * x", "3.0 * x")
    assert column(rankings(gpu, choices((100, WRONG)))[0], "outcome") == ["wrong", "pass"]
    gpu.edit("reference.py", "3.0 * x", "4 * x")
    assert column(rankings(gpu, choices((100, WRONG)), status=1)[0], "outcome") == ["wrong", "wrong"]


def test_nor_under_another_module_of_the_reference(gpu):
    gpu.write("reference.py", "from factor import FACTOR\ndef twice(x): return {'out': FACTOR * x}")
    gpu.write("factor.py", "FACTOR = 40")
    rankings(gpu, choices((100, RIGHT)), status=1)
    gpu.write("factor.py", "FACTOR = 2")
    assert rankings(gpu, choices((100, RIGHT)))[0]["best"] == 1


def test_with_no_reference_the_launch_as_written_is_one(gpu):
    gpu.edit("tunable.toml", '[reference]\npython = "reference.py:twice"\n', "")
    [ranking] = rankings(gpu, choices((100, WRONG), (300, RIGHT)))
    assert column(ranking, "outcome") == ["pass", "wrong", "pass"]
    assert "launch as written" in ranking["reference"]
    error = gpu.error("tune", "tunable.toml", choices((300, RIGHT)), f"--set=choice=[9, {WRONG}]", status=1)
    assert "which fails" in error["message"]


def test_a_partial_output_is_no_excuse_to_write_less(gpu):
    gpu.edit("tunable.toml", 'shape = ["n"] }', "shape = [256], partial = true }")
    gpu.edit("tunable.toml", 'shape = ["n"], init', "shape = [256], init")
    [ranking] = rankings(gpu, "--vary=n=100,200", "--vary=us=10")
    assert (column(ranking, "outcome"), ranking["best"]) == (["pass", "wrong", "pass"], 2)


def test_cuda_is_tuned_too(gpu):
    gpu.write("tunable.cu", CUDA)
    gpu.edit("tunable.toml", 'tunable.py"', 'tunable.cu"\nblock = ["BLOCK"]')
    gpu.edit("tunable.toml", "BLOCK = 128\n", "")
    gpu.edit("tunable.toml", "[let]\n", "[let]\nBLOCK = 128\n")
    [ranking] = rankings(gpu, choices((100, WRONG), (300, RIGHT)))
    assert (column(ranking, "outcome"), ranking["best"]) == (["pass", "wrong", "pass"], 2)
    assert column(ranking, "triton_config") == [None] * 3


def test_the_best_is_written_and_printed(gpu):
    launch = LAUNCH + '\n[tune]\nchoice = [[100, 1], [400, 0]]\nBLOCK = ["32 * 2"]\nnum_warps = [2]\n'
    gpu.write("tunable.toml", launch)
    printed = gpu("tune", "tunable.toml", "--write").stdout
    assert 'triton.Config({"BLOCK": 64}, num_warps=2, num_stages=3),  # A Config cannot hold choice.' in printed
    assert "12.50x as fast" in printed
    expected = launch.replace("[5000, 0]", "[400, 0]").replace("BLOCK = 128", 'BLOCK = "32 * 2"')
    assert (gpu.folder / "tunable.toml").read_text().replace("\n[options]\nnum_warps = 2\n", "") == expected
    assert gpu.report("compile", "tunable.toml")["launch"]["options"]["num_warps"] == 2


@pytest.mark.parametrize(("tried", "written"), [(100, "100"), (9000, '"choice[0]"')])
def test_what_set_holds_fixed_is_written_with_the_best(gpu, tried, written):
    words = [f"--vary=us={tried}", "--set=BLOCK=64", "--set=num_warps=2", "--set=n=100", "--write"]
    result = gpu("tune", "tunable.toml", *words)
    assert '"BLOCK": 64}, num_warps=2' in result.stdout
    assert "only with n=100, which was not written" in result.stderr
    expected = LAUNCH.replace('"choice[0]"', written).replace("BLOCK = 128", "BLOCK = 64")
    assert (gpu.folder / "tunable.toml").read_text().replace("\n[options]\nnum_warps = 2\n", "") == expected


def test_a_value_that_follows_the_size_hides_no_candidate(gpu):
    gpu.edit("tunable.toml", '"choice[0]"', '"n"')
    [ranking] = rankings(gpu, "--vary=us=200,500", "--size=n=1000")
    assert ranking["candidates"][ranking["best"]]["sets"] == ["us=200"]


def test_each_size_and_each_model_of_gpu_has_a_ranking(gpu):
    gpu.environment["FAKE_CUDA_GPUS"] = "A,B,A"
    found = rankings(gpu, "--vary=us=10 * n,2000", "--size=n=100", "--size=n=300", "--device=all")
    assert [(each["device_name"], each["size"], each["best"]) for each in found] == [
        (name, [size], best) for name in "AB" for size, best in (("n=100", 1), ("n=300", 2))
    ]
    error = gpu.error("tune", "tunable.toml", "--vary=us=9", "--device=all", "--write", status=2)
    assert "nothing was written" in error["message"]
    assert (gpu.folder / "tunable.toml").read_text() == LAUNCH


def test_runners_share_a_search_and_one_may_fail(gpu):
    runners = ["--runner=env FAKE_CUDA_GPUS=A", "--runner=env FAKE_CUDA_GPUS=B", f"--runner={shutil.which('false')}"]
    report = gpu.report("tune", "tunable.toml", choices((100, WRONG), (300, RIGHT)), *runners)
    assert [(each["device_name"], each["best"]) for each in report["tuning"]["rankings"]] == [("A", 2), ("B", 2)]
    assert [(found["severity"], found["code"]) for found in report["diagnostics"]] == [("warning", "runner")]
    assert gpu.error("tune", "tunable.toml", choices((300, RIGHT)), runners[-1], status=3)["code"] == "runner"


def test_a_runner_that_is_cut_off_loses_no_finished_trial(gpu):
    runner = "--runner=sh -c 'echo $$ > runner.pid; exec \"$@\"' sh"
    with gpu.start("tune", "tunable.toml", choices((100, HANG)), "--timeout=0", "--json", runner) as search:
        wait_for_trial(gpu, search)
        os.kill(int((gpu.folder / "runner.pid").read_text()), signal.SIGKILL)
        report = json.loads(search.communicate()[0])
    assert (report["exit_status"], [found["code"] for found in report["diagnostics"]]) == (3, ["runner", "resume"])
    assert column(report["tuning"]["rankings"][0], "outcome") == ["pass", "untried"]


def test_another_toolchain_may_be_the_reference(gpu):
    gpu.edit("tunable.toml", 'python = "reference.py:twice"', 'toolchain = "triton"')
    [ranking] = rankings(gpu, choices((100, WRONG), (300, RIGHT)))
    assert column(ranking, "outcome") == ["pass", "wrong", "pass"]


def test_toolchains_are_ranked_together(gpu):
    [ranking] = rankings(gpu, "--toolchain=embedded,triton", choices((300, RIGHT)))
    assert column(ranking, "toolchain") == ["embedded", "triton"] * 2
    assert column(ranking, "outcome") == ["pass"] * 4
    assert ranking["best"] in (2, 3)


def test_the_cpu_checks_and_times_nothing(tilescope):
    tilescope.edit("scale.toml", '["cdiv(n, BLOCK)"]', "[4]")
    [ranking] = rankings(tilescope, "--vary=BLOCK=128,512,100", file="scale.toml")
    assert column(ranking, "outcome") == ["pass", "wrong", "pass", "failed"]
    assert (ranking["best"], ranking["device_name"], column(ranking, "time_us")) == (None, None, [None] * 4)
    assert ranking["candidates"][0]["resources"]["registers"] > 0
    assert "nothing was timed" in tilescope("tune", "scale.toml", "--vary=BLOCK=512").stdout
    assert tilescope.error("tune", "scale.toml", "--vary=BLOCK=512", "--write", status=3)["code"] == "no-gpu"


def test_the_cpu_passes_no_code_that_it_did_not_run(tilescope):
    [ranking] = rankings(tilescope, "--vary=BLOCK=512", "--toolchain=embedded,triton", file="scale.toml")
    assert column(ranking, "outcome") == ["pass", "unchecked"] * 2


def test_a_tile_that_sums_undefined_padding_is_wrong(tilescope):
    tilescope.write("scale.py", UNPADDED)
    tilescope.edit("scale.toml", 'out_ptr = { dtype = "f32", shape = ["n"]', 'out_ptr = { dtype = "f32", shape = [1]')
    [ranking] = rankings(tilescope, "--set=n=256", "--vary=BLOCK=512", "--toolchain=embedded", file="scale.toml")
    assert column(ranking, "outcome") == ["pass", "wrong"]
    assert "reach 1 element of 'out_ptr'" in ranking["candidates"][1]["detail"]


def test_a_kernel_with_no_launch_is_not_run(gpu):
    gpu.write("alone.cu", CUDA)
    [ranking] = rankings(gpu, "--vary=maxnreg=32", file="alone.cu", status=1)
    assert column(ranking, "detail") == ["running it needs a launch file"] * 2


def test_spaces_come_from_the_source_or_are_chosen(tilescope):
    tuning = tilescope.report("tune", "scale.toml", "--set=num_warps=4")["tuning"]
    assert tuning["space"] == "auto"
    assert sorted(column(tuning["rankings"][0], "sets")) == sorted(
        [f"BLOCK={2**i}", "num_warps=4"] for i in range(6, 11)
    )
    tilescope.edit("scale.py", "@triton.jit\ndef scale", AUTOTUNE)
    (tilescope.folder / "scale.toml").unlink()
    tuning = tilescope.report("tune", "scale.py")["tuning"]
    assert tuning["space"] == "autotune"
    assert column(tuning["rankings"][0], "outcome") == ["pass"] * 2
    assert column(tuning["rankings"][0], "triton_config") == [
        'triton.Config({"BLOCK": 64}, num_warps=1, num_stages=3),',
        'triton.Config({"BLOCK": 512}, num_warps=8, num_stages=3),',
    ]
    [varied] = rankings(tilescope, "--vary=num_warps=2", file="scale.py")
    assert varied["candidates"][1]["triton_config"] == 'triton.Config({"BLOCK": 64}, num_warps=2, num_stages=3),'


def test_what_cannot_fit_is_never_run(tilescope):
    small = ["--set=M=64", "--set=N=64", "--set=K=64", "--set=BM=32", "--set=BN=32", "--set=BK=32", "--arch=sm_86"]
    matmul = str(ROOT / "resources/examples/bench/matmul.toml")
    [ranking] = rankings(tilescope, *small, "--vary=BM=32,4096", "--vary=num_stages=3,64", file=matmul)
    assert column(ranking, "outcome") == ["pass", *["too-large"] * 3]
    assert "shared memory" in ranking["candidates"][1]["detail"]
    assert "512 registers" in ranking["candidates"][2]["detail"]


def test_other_tensors_are_not_ranked(gpu):
    [ranking] = rankings(gpu, "--vary=n=100", "--vary=us=10")
    assert (column(ranking, "outcome"), ranking["best"]) == (["pass", "unchecked"], 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--vary=BLOCKS=1,2"], "did you mean 'BLOCK'"),
        (["--vary=BLOCK"], "as in BLOCK=64,128"),
        (["--vary=BLOCK=256"], "nothing to try"),
        (["--vary=BLOCK=64", "--vary=BLOCK=32"], "varied twice"),
        (["--config=1", "--write"], "values of --config"),
        (["--size=7"], "as in M=512"),
        (["--size=nn=7"], "no name 'nn'"),
        (["--space=file"], "no [tune]"),
        (["--space=autotune"], "no configurations"),
        (["--space=big"], "no space 'big'"),
        (["--size=n=1", "--size=n=2", "--write"], "at most one --size"),
        ([f"--vary={name}={','.join(map(str, range(101)))}" for name in ("BLOCK", "num_stages")], "more than 10000"),
    ],
)
def test_bad_usage(tilescope, words, message):
    result = tilescope("tune", "scale.toml", *words, "--json", status=2)
    assert message in json.loads(result.stdout)["diagnostics"][-1]["message"]
