"""Runs correct launches over many seeds and scales of input, and prints whatever is not a silent pass.

Each launch needs a Python reference. Exit status: 0 if all is quiet, 1 after any alarm, 3 without a GPU.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from launch_variants import FEWER_PROGRAMS, INPUT_SCALES, as_options, launch_text, scaled_inits
from program import BENCH_LAUNCHES, NoReport, describe, errors_of, require_gpu, tilescope

# From these on, a value no longer rounds to the dtype's largest number.
OVERFLOWS_AT = {"f8e4m3": 464.0, "f8e5m2": 61440.0, "f16": 65520.0, "bf16": 3.39e38, "f32": 3.4e38}

RUINED_SHARE = 0.25

# Stands in for a launch's reference, and notes the largest magnitude that it expects of each output.
WATCHED_REFERENCE = """\
import functools, json, os, runpy, sys

sys.path.insert(0, os.path.dirname({python_file!r}))
function = runpy.run_path({python_file!r})[{python_function!r}]


@functools.wraps(function)
def watched(*arguments, **named):
    outputs = function(*arguments, **named)
    with open(os.path.join(os.path.dirname(__file__), "peaks.json"), "w") as file:
        json.dump(dict((name, max(float(x.max()), -float(x.min()))) for name, x in outputs.items()), file)
    return outputs
"""


@dataclass
class Outcome:
    seed: int
    scale: float
    seconds: float = 0
    out_of_range: str = ""
    ruined: str = ""
    alarms: list = field(default_factory=list)
    tolerance_used: dict = field(default_factory=dict)  # By toolchain.


class Launch:
    def __init__(self, path, options):
        self.path, self.name = path.resolve(), path.stem
        self.settings = as_options(FEWER_PROGRAMS.get(self.name, {}) if options.shrink else {})
        report = tilescope("compile", path, "--emit", "tile", *self.settings)
        if report["exit_status"] != 0:
            sys.exit(f"{path}: {'; '.join(errors_of(report))}")
        self.evaluated = report["launch"]
        if self.evaluated["reference"]["kind"] != "python":
            sys.exit(f"{path}: it needs a Python reference")
        self.inits = {scale: scaled_inits(self.evaluated, scale) for scale in options.scales}
        self.device = options.device
        both = self.device != "cpu" and self.evaluated["language"] == "triton"
        self.toolchains = ["embedded", options.triton] if both else ["embedded"]
        self.outcomes = []

    def write(self, folder, scale):
        document = tomllib.loads(self.path.read_text())
        document["source"] = self.evaluated["source"]
        document["reference"]["python"] = "watched.py:watched"
        for section in ("let", "args"):
            for name, entry in document.get(section, {}).items():
                if isinstance(entry, dict) and "file" in entry:
                    entry["file"] = str(self.path.parent / entry["file"])
                elif isinstance(entry, dict) and name in self.inits[scale]:
                    entry["init"] = self.inits[scale][name]
        (folder / "watched.py").write_text(WATCHED_REFERENCE.format(**self.evaluated["reference"]))
        (folder / self.path.name).write_text(launch_text(document))
        return folder / self.path.name

    def overflow(self, peaks):
        """Says which output's dtype cannot hold what the reference expected, if any."""
        for entry in self.evaluated["lets"] + self.evaluated["args"]:
            if (peak := peaks.get(entry["name"], 0)) >= OVERFLOWS_AT.get(entry.get("dtype"), float("inf")):
                return f"'{entry['name']}' would reach {peak:.3g}, which {entry['dtype']} cannot hold"
        return ""

    def run(self, file, seed):
        """The report of each toolchain, and the alarms of their comparison."""
        # Other runs share the GPU, so a launch may wait long for its turn.
        shared = [file, "--device", self.device, "--seed", seed, "--timeout", 120, *self.settings]
        if len(self.toolchains) == 1:
            return [tilescope("run", *shared)], []
        # `diff --run` validates each side as `run` does, and computes the reference only once.
        report = tilescope("diff", *shared, "--run", *(f"--toolchain={name}" for name in self.toolchains))
        sides = (report.get("run") or {}).get("sides", [])
        alarms = ["the two builds' outputs differ" for side in sides if side.get("outputs_verdict") == "different"]
        if not sides:
            alarms += errors_of(report) or ["nothing was run"]
        return report.get("variants") or [], alarms

    def attempt(self, seed, scale):
        outcome, start = Outcome(seed, scale), time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            try:
                reports, outcome.alarms = self.run(self.write(Path(folder), scale), seed)
            except NoReport as error:
                reports, outcome.alarms = [], [str(error)]
            saved = Path(folder, "peaks.json")
            peaks = json.loads(saved.read_text()) if saved.exists() else {}
        outcome.out_of_range = self.overflow(peaks)
        for toolchain, report in zip(self.toolchains, reports, strict=False):
            outcome.alarms += [f"{toolchain}: {alarm}" for alarm in alarms_of(report)]
            used = [float(output["tolerance_used"] or 0) for output in report.get("outputs", [])]
            outcome.tolerance_used[toolchain] = max(used, default=0)
        outcome.ruined = ruin(reports, peaks) if outcome.alarms else ""
        outcome.seconds = time.monotonic() - start
        return outcome

    def visit(self, seed, scale, deadline):
        if time.monotonic() > deadline or any(seen.scale == scale and seen.out_of_range for seen in self.outcomes):
            return
        outcome = self.attempt(seed, scale)
        self.outcomes.append(outcome)
        place = f"{self.name}, scale {scale:g}, seed {seed}"
        if outcome.out_of_range:
            lines = [f"skip   {place}, and this scale from now on: {outcome.out_of_range}\n"]
        elif outcome.ruined:
            lines = [f"TRUE   {place}: {outcome.ruined}: {alarm}\n" for alarm in outcome.alarms]
        else:
            lines = [f"ALARM  {place}: {alarm}\n" for alarm in outcome.alarms]
        print("".join(lines), end="", flush=True)

    def judged(self):
        return [outcome for outcome in self.outcomes if not (outcome.out_of_range or outcome.ruined)]

    def row(self, scales):
        judged, seconds = self.judged(), [outcome.seconds for outcome in self.outcomes] or [0]
        skipped = {outcome.scale for outcome in self.outcomes if outcome.out_of_range}
        ruined = Counter(outcome.scale for outcome in self.outcomes if outcome.ruined and not outcome.out_of_range)
        seeds = [
            f"{sum(outcome.scale == scale for outcome in judged)}{' (out of range)' * (scale in skipped)}"
            + f" ({ruined[scale]} truly wrong)" * (scale in ruined)
            for scale in scales
        ]
        used = [(share, name, outcome) for outcome in judged for name, share in outcome.tolerance_used.items()]
        worst = "-"
        if used:
            share, name, outcome = max(used, key=lambda entry: entry[0])
            worst = f"{share:.3f} ({name}, scale {outcome.scale:g}, seed {outcome.seed})"
        alarms = sum(bool(outcome.alarms) for outcome in judged)
        timing = f"{sum(seconds) / len(seconds):.1f}, at most {max(seconds):.1f}"
        return [self.name, ", ".join(self.toolchains), *seeds, str(alarms), worst, timing]


def ruin(reports, peaks):
    """Says how far off the results are, if under every toolchain that is beyond what any tolerance would allow."""
    shares = [
        max((float(out["max_abs_error"]) / peaks[out["name"]] for out in outputs if peaks.get(out["name"])), default=0)
        for outputs in (report.get("outputs", []) for report in reports)
    ]
    return f"off by {min(shares):.0%} of the largest value" if min(shares, default=0) > RUINED_SHARE else ""


def alarms_of(report):
    """What ptxas says of a build is passed on to the user, and is no finding of a run."""
    found = [one for one in report["diagnostics"] if one["severity"] != "note" and one["code"] != "ptxas"]
    alarms = [f"{one['severity']}: {describe(one)}" for one in found]
    if report.get("verdict") != "pass":
        alarms.append(f"verdict {report.get('verdict')}: {report.get('summary')}")
    return alarms


def seed_range(text):
    first, last = map(int, text.split(":"))
    return range(first, last)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=Path, default=BENCH_LAUNCHES, help="by default the benchmarks")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or cpu, which tries only the interpreter")
    parser.add_argument("--triton", default="triton", metavar="ID", help="the toolchain to run beside `embedded`")
    parser.add_argument("--seeds", type=seed_range, default="0:10", metavar="A:B", help="from A up to, but not, B")
    parser.add_argument("--scales", type=float, nargs="+", default=INPUT_SCALES, help="of the floating inputs")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no run after this long")
    parser.add_argument("--shrink", action="store_true", help="give the benchmark launches fewer programs")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    return parser.parse_args()


def print_table(launches, scales):
    seeds = [f"seeds at {scale:g}" for scale in scales]
    head = ["launch", "toolchains", *seeds, "with alarms", "most tolerance used", "seconds each"]
    for cells in [head, ["---"] * len(head), *(launch.row(scales) for launch in launches)]:
        print("| " + " | ".join(cells) + " |")


def main():
    options, start = parse_options(), time.monotonic()
    device = "the interpreter" if options.device == "cpu" else require_gpu()
    jobs = max(options.jobs, 1)
    os.environ.setdefault("OMP_NUM_THREADS", str(max(len(os.sched_getaffinity(0)) // jobs, 1)))
    launches = [Launch(path, options) for path in options.launches]

    # Seed by seed, so that a sweep which is cut short has still seen every launch at every scale.
    with ThreadPoolExecutor(jobs) as pool:
        visits = {
            seed: [
                pool.submit(launch.visit, seed, scale, start + options.seconds)
                for scale in options.scales
                for launch in launches
            ]
            for seed in options.seeds
        }
        for seed, started in visits.items():
            for visit in started:
                visit.result()
            if count := sum(outcome.seed == seed for launch in launches for outcome in launch.outcomes):
                print(
                    f"seed {seed}: {count} launches and scales tried, at {time.monotonic() - start:.0f} s", flush=True
                )

    print_table(launches, options.scales)
    judged = [outcome for launch in launches for outcome in launch.judged()]
    runs, alarms = sum(len(seen.tolerance_used) for seen in judged), sum(len(seen.alarms) for seen in judged)
    print(f"{alarms} alarms in {runs} runs on {device}, in {time.monotonic() - start:.0f} s")
    return 1 if alarms or not runs else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
