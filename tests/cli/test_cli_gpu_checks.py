"""Guard zones, repeated launches and --sanitize, on the fake driver and with a mock compute-sanitizer."""

import json
import sys

import pytest
from build_folder import FAKE_DRIVER

TRITON = """\
import triton
import triton.language as tl


@triton.jit
def twice(x, out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(x + i, mask=i < n)
    tl.store(out + i, 2 * values, mask=i < n)
"""

CUDA = """\
extern "C" __global__ void twice(const float* x, float* out, int n) {
  __shared__ float tile[128];
  int i = blockIdx.x * 128 + threadIdx.x;
  tile[threadIdx.x ^ 1] = x[i ^ 1];
  __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x];
}
"""

LAUNCH = """\
format = 1
source = "twice.py"
grid = [2]
[args]
x = { dtype = "f32", shape = [200], init = "rand" }
out = { dtype = "f32", shape = [200] }
n = 200
[reference]
python = "reference.py:twice"
"""

# It runs the program, then prints what script.json has for the tool. {0} and {1} are addresses near the tensors.
MOCK_SANITIZER = """\
import json, pathlib, subprocess, sys, time
if sys.argv[1:] == ["--version"]:
    sys.exit(print("NVIDIA (R) Compute Sanitizer\\nVersion 2025.3.1.0 (build 36400806) (public-release)"))
script = json.loads(pathlib.Path(__file__).with_name("script.json").read_text())
tool = "hazards" if "hazard" in sys.argv else sys.argv[sys.argv.index("--tool") + 1]
if script.get("run", True):
    subprocess.run(sys.argv[-3:], check=True)
if script.get("hang") == tool:
    time.sleep(1000)
addresses = json.loads(pathlib.Path(sys.argv[-1], "outcome.json").read_text()).get("addresses", [0, 0])
text = script.get(tool, "ERROR SUMMARY: 0 errors").format(hex(addresses[0] + 808), hex(addresses[1] - 4))
for line in ["COMPUTE-SANITIZER", *text.splitlines()]:
    print("=========", line)
"""

BAD_READ = """\
Invalid __global__ read of size 4 bytes
    at twice+0x90 in twice.cu:4
    by thread (74,0,0) in block (1,0,0)
    Access to {0} is out of bounds
    and is 9 bytes after the nearest allocation at 0x7f0000000000 of size 800 bytes

"""

TOOLCHAINS = ["embedded", "triton@3.6", "nvrtc"]


class FakeGpu:
    """Whatever it is given, the kernel named `twice` does what tests/profiler/fake_driver has it do."""

    def __init__(self, project):
        self.project = project
        project.environment["TILESCOPE_CUDA_DRIVER"] = str(FAKE_DRIVER)
        project.environment["FAKE_CUDA_MOOD"] = "cuda13"
        project.write("twice.py", TRITON)
        project.write("twice.cu", CUDA)
        project.write("reference.py", "def twice(x): return {'out': 2 * x}")
        project.write("triton.toml", LAUNCH)
        project.write("cuda.toml", LAUNCH.replace('twice.py"', 'twice.cu"\nblock = [128]'))

    def run(self, behaviour, *words, toolchain="embedded", status):
        self.project.environment["FAKE_CUDA_TWICE"] = behaviour
        launch = "cuda.toml" if toolchain == "nvrtc" else "triton.toml"
        return self.project.report("run", launch, "--toolchain", toolchain, *words, status=status)

    def install_sanitizer(self, **script):
        programs = self.project.folder / "mock/bin"
        programs.mkdir(parents=True, exist_ok=True)
        (programs / "script.json").write_text(json.dumps(script))
        (programs / "compute-sanitizer").write_text(f"#!{sys.executable}\n{MOCK_SANITIZER}")
        (programs / "compute-sanitizer").chmod(0o755)
        self.project.environment["CUDA_HOME"] = str(programs.parent)

    def sanitize(self, *words, toolchain="nvrtc", status, **script):
        self.install_sanitizer(**script)
        return self.run("twice", "--sanitize", *words, toolchain=toolchain, status=status)


@pytest.fixture
def gpu(tilescope):
    return FakeGpu(tilescope)


def codes(report):
    return [found["code"] for found in report["diagnostics"]]


def only(report, code):
    (found,) = [found for found in report["diagnostics"] if found["code"] == code]
    return found


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
@pytest.mark.parametrize(
    ("behaviour", "code", "words"),
    [
        ("overrun", "out-of-bounds", "1 element past the end of 'out' and the last 3 elements past"),
        ("overread", "out-of-bounds", "read past the end of 'x': out[199] is"),
        ("rarely_wrong", "nondeterministic", "1 of the 200 elements of 'out'"),
    ],
)
def test_every_toolchain_is_guarded_and_repeated(gpu, toolchain, behaviour, code, words):
    report = gpu.run(behaviour, "--full", toolchain=toolchain, status=1)
    found = only(report, code)
    assert words in found["message"]
    assert (found["severity"], found["line"]) == ("error", 7 if toolchain == "nvrtc" else 9)
    assert ("nondeterministic" in codes(report)) == (code == "nondeterministic")


@pytest.mark.parametrize(
    ("behaviour", "code", "words"),
    [
        ("underrun", "out-of-bounds", "2 elements before the start of 'out'"),
        ("rarely_overrun", "out-of-bounds", "1 element past the end of 'out'"),
        ("underread_max", "out-of-bounds", "read before the start of 'x'"),
        ("every_third_wrong", "nondeterministic", "out[7]"),
        ("rarely_unwritten", "nondeterministic", "nan)"),
        ("varying", "nondeterministic", "no atomics or volatile loads"),
    ],
)
def test_what_the_first_launch_hides_fails(gpu, behaviour, code, words):
    report = gpu.run(behaviour, "--full", status=1)
    assert codes(report) == [code]
    assert words in only(report, code)["message"]


def test_an_input_that_a_later_launch_changes_fails(gpu):
    report = gpu.run("rarely_clobber", "--full", status=1)
    assert "x" in report["varying"]


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_a_correct_kernel_raises_nothing(gpu, toolchain):
    report = gpu.run("overread_unused", toolchain=toolchain, status=0)
    assert (report["verdict"], codes(report)) == ("pass", [])
    assert report["repeats"] >= 3
    assert not report.get("varying") and not report.get("sanitized")


def test_a_write_between_strided_elements_is_found(gpu):
    gpu.project.edit("cuda.toml", "shape = [200] }", "shape = [200], strides = [2] }")
    report = gpu.run("twice", toolchain="nvrtc", status=1)
    assert "in a gap of 'out', 1 element past out[0]" in only(report, "out-of-bounds")["message"]


def test_without_tile_ir_rounding_warns_unless_there_are_atomics(gpu):
    report = gpu.run("varying", toolchain="nvrtc", status=0)
    assert only(report, "nondeterministic")["severity"] == "warning"
    gpu.project.edit("twice.cu", "out[i] = 2 * tile[threadIdx.x]", "atomicAdd(out + i, 2 * tile[threadIdx.x])")
    report = gpu.run("varying", toolchain="nvrtc", status=0)
    assert (codes(report), report["varying"]) == ([], ["out"])
    assert codes(gpu.run("rarely_wrong", "--full", toolchain="nvrtc", status=1)) == ["nondeterministic"]
    gpu.project.edit("cuda.toml", LAUNCH[LAUNCH.index("[reference]") :], "")
    assert (
        only(gpu.run("rarely_wrong", "--full", toolchain="nvrtc", status=0), "nondeterministic")["severity"] == "note"
    )


def test_float_atomics_excuse_only_rounding(gpu):
    gpu.project.edit("twice.py", "tl.store", "tl.atomic_add")
    gpu.project.edit("triton.toml", "shape = [200] }", 'shape = [200], init = "zeros" }')
    report = gpu.run("varying", status=0)
    assert (codes(report), report["varying"]) == ([], ["out"])
    assert codes(gpu.run("rarely_wrong", "--full", status=1)) == ["nondeterministic"]


def test_without_tile_ir_a_changed_input_never_passes(gpu):
    assert 'role = "in"' in only(gpu.run("clobber", toolchain="nvrtc", status=2), "reference")["message"]
    gpu.project.edit("cuda.toml", 'init = "rand"', 'role = "in"')
    assert "changed 'x'" in only(gpu.run("clobber", toolchain="nvrtc", status=1), "mismatch")["message"]


def test_a_launch_too_large_for_the_gpu_is_refused(gpu):
    gpu.project.edit("triton.toml", 'init = "rand"', 'strides = ["1 << 27"]')
    assert "of GPU memory ('x' spans 99.5 GiB)" in only(gpu.run("twice", status=2), "limit")["message"]


def test_a_clean_launch_is_sanitized_by_every_tool(gpu):
    gpu.project.environment["TILESCOPE_SANITIZER_LOG"] = str(log := gpu.project.folder / "log")
    report = gpu.sanitize(status=0, racecheck="RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)")
    assert (report["verdict"], report["sanitized"], codes(report)) == ("pass", True, [])
    assert all(f"--tool {tool}" in log.read_text() for tool in ("memcheck", "synccheck", "racecheck"))


def test_memcheck_names_line_thread_and_tensor_once(gpu):
    older_write = (
        "Invalid __global__ write of size 4 bytes\n    at 0x160 in /a b/twice.cu:6:twice(float const *, float *, int)\n"
        "    by thread (0,0,0) in block (0,0,0)\n    Address {1} is out of bounds\n"
    )
    report = gpu.sanitize(status=1, memcheck=BAD_READ * 2 + older_write + "ERROR SUMMARY: 3 errors")
    read, write = report["diagnostics"]
    assert [(found["code"], found["line"]) for found in (read, write)] == [("out-of-bounds", 4), ("out-of-bounds", 6)]
    assert "by thread (74,0,0) of block (1,0,0), 3 elements past the end of 'x'" in read["message"]
    assert "1 element before the start of 'out'" in write["message"]


def test_an_offset_alone_leads_to_the_line(gpu):
    stages = gpu.project.report("compile", "triton.toml")["stages"]
    load = next(line for stage in stages if stage["name"] == "sass" for line in stage["lines"] if "LDG" in line["text"])
    log = BAD_READ.replace("0x90 in twice.cu:4", hex(load["address"])).replace("out of bounds", "misaligned")
    found = only(gpu.sanitize(toolchain="embedded", status=1, memcheck=log), "misaligned")
    assert (found["file"].endswith("twice.py"), found["line"]) == (True, 8)


def test_races_and_barriers_are_placed(gpu):
    report = gpu.sanitize(
        status=1,
        synccheck="Barrier error detected. Divergent thread(s) in block.\n    at __syncthreads()+0x30 in a.h:9\n"
        "    by thread (32,0,0) in block (0,0,0)\n        Device Frame: twice+0x30 in twice.cu:5\n"
        "ERROR SUMMARY: 1 error",
        racecheck="Error: Race reported between Write access at twice+0xa0 in twice.cu:4\n"
        "    and Read access at twice+0xf0 in twice.cu:6 [508 hazards]\nRACECHECK SUMMARY: 1 hazard displayed",
        hazards="Error: Potential RAW hazard detected at __shared__ 0x8c in block (1,0,0) :\n"
        "    Write Thread (35,0,0) at twice+0xa0 in twice.cu:4\n    Read Thread (2,0,0) at twice+0xf0 in twice.cu:6",
    )
    assert (only(report, "barrier")["line"], only(report, "race")["line"]) == (5, 4)
    words = "by thread (35,0,0) of block (1,0,0) races with a read by thread (2,0,0) at twice.cu:6"
    assert words in only(report, "race")["message"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ({"memcheck": "Error: Device not supported. Please refer to...\nERROR SUMMARY: 1 error"}, "not supported"),
        ({"memcheck": "Internal Sanitizer Error: didn't track the launch\nERROR SUMMARY: 0 errors"}, "didn't track"),
        ({"memcheck": "ERROR SUMMARY: 2 errors"}, "cannot read"),
        ({"memcheck": ""}, "exited with status 0"),
        ({"run": False}, "did not check the launch"),
    ],
)
def test_a_sanitizer_that_did_not_check_is_no_pass(gpu, script, words):
    report = gpu.sanitize(status=3, **script)
    assert words in only(report, "not-sanitized")["message"]
    assert report.get("verdict") != "pass"


def test_a_slow_racecheck_is_stopped_and_named(gpu):
    report = gpu.sanitize("--timeout", "0.5", status=0, hang="racecheck")
    assert "racecheck did not finish within 5 s" in only(report, "not-sanitized")["message"]
    assert not report.get("sanitized")


def test_a_crash_offers_the_sanitizer_which_then_places_it(gpu):
    gpu.install_sanitizer(memcheck=BAD_READ + "Error: process didn't terminate successfully\nERROR SUMMARY: 1 error")
    assert "--sanitize" in only(gpu.run("crash", toolchain="nvrtc", status=1), "gpu-fault")["message"]
    assert codes(gpu.run("crash", "--sanitize", toolchain="nvrtc", status=1)) == ["gpu-fault", "out-of-bounds"]


def test_the_sanitizer_must_be_installed_and_needs_a_gpu(gpu):
    gpu.install_sanitizer()
    checks = {check["name"]: check for check in gpu.project.report("doctor")["checks"]}
    assert checks["compute-sanitizer"]["detail"].startswith("2025.3.1, ")
    assert codes(gpu.run("twice", "--sanitize", "--device", "cpu", status=2)) == ["usage"]
    gpu.project.keep_only_tools("ptxas")
    assert "install the CUDA toolkit" in only(gpu.run("twice", "--sanitize", status=3), "missing-tool")["message"]
    assert "--sanitize" not in only(gpu.run("crash", status=1), "gpu-fault")["message"]
