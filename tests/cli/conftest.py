"""Drives the built program as a user would, in an empty folder, with no GPU and no display.

It sees the toolchains of packaging/toolchains-test.txt, which `./dev test` installs.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from build_folder import PROGRAM
from triton_builder import Builder

ROOT = Path(__file__).resolve().parents[2]

# The developer's own settings, which would change what the program finds or where it writes.
HIDDEN = {
    *("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"),
    *("TILESCOPE_TOOLCHAIN_HOME", "TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"),
}

SOURCE = """\
import triton
import triton.language as tl


@triton.jit
def double(x):
    return x * 2


@triton.jit
def scale(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(out_ptr + offsets, double(x), mask=offsets < n)
"""

LAUNCH = """\
format = 1
source = "scale.py"
grid = ["cdiv(n, BLOCK)"]

[args]
x_ptr = { dtype = "f32", shape = ["n"] }
out_ptr = { dtype = "f32", shape = ["n"] }
n = 1000
BLOCK = 256
"""


class Project:
    """A folder with scale.py and its launch file, scale.toml."""

    def __init__(self, folder):
        self.folder = folder
        self.program = str(PROGRAM)
        self.environment = {name: value for name, value in os.environ.items() if name not in HIDDEN}
        self.environment["TILESCOPE_TOOLCHAIN_PATH"] = str(ROOT / ".deps/toolchains")
        self.environment.update(CUDA_VISIBLE_DEVICES="", TILESCOPE_HOME=str(folder / "home"))
        self.write("scale.py", SOURCE)
        self.write("scale.toml", LAUNCH)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def start(self, *words, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([self.program, *words], cwd=self.folder, env=self.environment, text=True, **streams)

    def __call__(self, *words, status=0):
        result = subprocess.run(
            [self.program, *words], cwd=self.folder, env=self.environment, text=True, capture_output=True, timeout=300
        )
        assert result.returncode == status, result.stderr
        return result

    def report(self, *words, status=0):
        report = json.loads(self(*words, "--json", status=status).stdout)
        assert report["exit_status"] == status
        return report

    def error(self, *words, status):
        return next(d for d in self.report(*words, status=status)["diagnostics"] if d["severity"] == "error")

    def keep_only_tools(self, *names):
        found = {check["name"]: check["detail"] for check in self.report("doctor")["checks"]}
        folder = self.folder / "toolkit/bin"
        folder.mkdir(parents=True)
        for name in names:
            (folder / name).symlink_to(found[name].split(", ", 1)[1])
        self.environment["TILESCOPE_CUDA_PATH"] = str(folder.parent)


@pytest.fixture
def tilescope(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def build_worker(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("worker"))
    project.environment.update(VIRTUAL_ENV="", CONDA_PREFIX="")  # They may have PyTorch.
    with project.start("worker", stderr=None) as process:
        yield process


@pytest.fixture
def build(build_worker, tmp_path):
    return Builder(build_worker, tmp_path / "a folder, café")
