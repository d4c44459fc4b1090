"""Gives a project the fake driver, a kernel that it knows, and a mock compute-sanitizer."""

import json
import sys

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
