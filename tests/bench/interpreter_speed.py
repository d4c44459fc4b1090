"""Times the interpreter, checks on, against TRITON_INTERPRET=1 on the benchmark launches, and prints a Markdown table.

Both get the same inputs and grid. Only the execution of the launch is timed, and the best of a few runs counts.
Exit status: 1 if either cannot run a launch, or if Tilescope's result does not pass.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from saved_run import SavedRun, step_at

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
from launch_variants import FEWER_PROGRAMS, as_options
from program import BENCH_LAUNCHES, NoReport, errors_of, tilescope

PEER_SCRIPT = Path(__file__).with_name("triton_interpreter.py")


class NotMeasured(Exception):
    pass


@dataclass
class Times:
    theirs: float
    ours: float
    command: float
    their_answer: str
    versions: str

    @property
    def ratio(self):
        return self.theirs / self.ours


def run_tilescope(launch, *options):
    settings = as_options(FEWER_PROGRAMS[launch.stem])
    report = tilescope("run", launch, "--device", "cpu", "--full", *settings, *options)
    if report.get("verdict") != "pass":
        raise NotMeasured("; ".join([f"Tilescope's verdict is {report.get('verdict')}", *errors_of(report)]))
    return report


def time_tilescope(launch):
    """The seconds of the interpretation, and of the whole command."""
    start = time.perf_counter()
    timings = run_tilescope(launch)["timings_ms"]
    if "interpret" not in timings:
        sys.exit("this build of Tilescope does not report `interpret` in `timings_ms`")
    return timings["interpret"] / 1e3, time.perf_counter() - start


def run_triton(saved, python, repeats):
    parameters = {entry["name"] for entry in saved.launch["args"]}
    (saved.folder / "triton").mkdir()
    request = {
        **{key: saved.launch[key] for key in ("source", "kernel", "grid")},
        "tensors": saved.dtypes,
        "scalars": {name: value for name, value in saved.scalars.items() if name in parameters},
        "inputs": str(saved.folder / "in"),
        "outputs": str(saved.folder / "triton"),
        "repeats": repeats,
    }
    try:
        result = subprocess.run([python, PEER_SCRIPT], input=json.dumps(request), capture_output=True, text=True)
    except OSError as error:
        sys.exit(f"cannot start --peer-python: {error}")
    if result.returncode != 0:
        raise NotMeasured(f"Triton's interpreter failed: {' '.join(result.stderr.strip().splitlines()[-2:])}")
    return json.loads(result.stdout.splitlines()[-1])


def judge_triton(saved):
    """Lenient: an element may be off by one step of its dtype, which allows truncation, and 1% of the typical value."""
    wrong = total = 0
    for name, expected in saved.expected().items():
        allowed = step_at(expected, saved.dtypes[name]) + 0.01 * np.sqrt(np.mean(expected**2))
        wrong += np.count_nonzero(~(np.abs(saved.tensor("triton", name) - expected) <= allowed))
        total += expected.size
    return f"wrong in {wrong / total:.1%} of the elements" if wrong else "right"


def measure(launch, options):
    with tempfile.TemporaryDirectory() as folder:
        saved = SavedRun(run_tilescope(launch, "--save", folder), folder)
        ours, command = map(min, zip(*(time_tilescope(launch) for _ in range(options.repeats)), strict=True))
        answer = run_triton(saved, options.peer_python, options.repeats)
        return Times(answer["seconds"], ours, command, judge_triton(saved), answer["versions"])


def print_mean(what, measured):
    if measured:
        print(f"Geometric mean over {what} ({len(measured)}): {statistics.geometric_mean(measured):.1f}x")


def main():
    launches = {launch.stem: launch for launch in BENCH_LAUNCHES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", help=f"some of: {', '.join(launches)}")
    parser.add_argument("--peer-python", default=sys.executable, metavar="PATH", help="one with Triton and PyTorch")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side")
    parser.add_argument("--one-core", action="store_true", help="pin both sides to one core")
    options = parser.parse_args()
    if unknown := set(options.launches) - set(launches):
        parser.error(f"no such launch: {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.one_core:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        os.environ["OMP_NUM_THREADS"] = "1"

    print("| launch | size | Triton, ms | Tilescope, ms | ratio | whole command, ms | Triton's answer |")
    print("| --- " * 7 + "|", flush=True)
    measured, problems = [], []
    for name in options.launches or launches:
        size = ", ".join(f"{axis}={extent}" for axis, extent in FEWER_PROGRAMS[name].items())
        try:
            times = measure(launches[name], options)
        except NotMeasured as error:
            problems.append(f"{name} is left out of the means: {error}")
            continue
        measured.append(times)
        print(
            f"| {name} | {size} | {times.theirs * 1e3:.0f} | {times.ours * 1e3:.1f} | {times.ratio:.1f} "
            f"| {times.command * 1e3:.0f} | {times.their_answer} |",
            flush=True,
        )
    if measured:
        print(f"\n{measured[0].versions}; cores: {len(os.sched_getaffinity(0))}; best of {options.repeats}.")
    print_mean("all launches", [times.ratio for times in measured])
    print_mean("those that Triton got right", [times.ratio for times in measured if times.their_answer == "right"])
    return "\n".join(problems) or 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
