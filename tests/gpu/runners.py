"""Checks runners on the first GPU, through a local command, in about a minute.

The command itself is shown no GPU, so whatever is timed was run behind the runner. Exit status: 0 if all pass, 1 if any
fails, 3 without a GPU.
"""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from program import NoReport, errors_of, require_gpu, tilescope

KERNEL = """\
import triton
import triton.language as tl


@triton.jit
def twice(x, out, n, FAR: tl.constexpr, ENDLESS: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    if ENDLESS:
        while tl.load(x, volatile=True) >= 0:
            tl.store(out, 0.0)
    tl.store(out + i + FAR, 2 * tl.load(x + i, mask=i < n), mask=i < n)
"""

LAUNCH = """\
format = 1
source = "twice.py"
grid = ["cdiv(n, 128)"]

[args]
x = { dtype = "f32", shape = ["n"], init = "rand" }
out = { dtype = "f32", shape = ["n"] }
n = 65536
FAR = 0
ENDLESS = false

[reference]
python = "reference.py:twice"
"""

Report = dict[str, Any]


def codes(report: Report) -> set[str]:
    return {found["code"] for found in report["diagnostics"]}


def checks(here: Report) -> list[tuple[str, list[str], Callable[[Report], object]]]:
    def same_as_here(report: Report) -> bool:
        return all(report[key] == here[key] for key in ("verdict", "arch", "toolchain", "device_name", "outputs"))

    def all_timed(report: Report) -> bool:
        return report["exit_status"] == 0 and all(side["time"] for side in report["run"]["sides"][1:])

    matrix = ["diff", "--run", "--vary", "num_warps=1,2,4"]
    return [
        ("run", ["run"], lambda report: same_as_here(report) and report["time_us"] > 0),
        ("run by Triton", ["run", "--toolchain", "triton"], lambda report: report["verdict"] == "pass"),
        ("profile", ["profile"], lambda report: report["exit_status"] == 0 and report["time_us"] > 0),
        ("diff", matrix, all_timed),
        ("diff on all GPUs", [*matrix, "--device", "all"], all_timed),
        ("a fault", ["run", "--set", "FAR=1 << 40"], lambda report: "gpu-fault" in codes(report)),
        ("no end", ["run", "--set", "ENDLESS=True", "--timeout", "2"], lambda report: "timeout" in codes(report)),
        ("run after those", ["run"], same_as_here),
    ]


def main(folder: Path) -> int:
    require_gpu()
    (folder / "twice.py").write_text(KERNEL)
    (folder / "reference.py").write_text("def twice(x): return {'out': 2 * x}")
    launch = folder / "twice.toml"
    launch.write_text(LAUNCH)
    here = tilescope("run", launch)
    if here["exit_status"] != 0:
        print("the run without a runner failed:", *errors_of(here))
        return 1
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    shown = "--unset=CUDA_VISIBLE_DEVICES" if visible is None else f"CUDA_VISIBLE_DEVICES={visible}"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    failures = 0
    for name, words, holds in checks(here):
        report: Report = {"diagnostics": []}
        try:
            report = tilescope(words[0], launch, *words[1:], "--runner", shlex.join(["env", shown]), seconds=60)
            problem = "" if holds(report) else "not as expected"
        except (KeyError, TypeError, NoReport) as error:
            problem = repr(error)
        failures += bool(problem)
        print(f"FAIL {name}: {problem} {errors_of(report)}" if problem else f"ok   {name}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
