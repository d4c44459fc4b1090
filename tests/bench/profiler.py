"""Holds `tilescope profile` against Triton's own timing and Nsight Compute, and times it. Prints Markdown tables.

PEER is a command that launches launch files with Triton and prints a JSON line {"launch", "time_us"} for each; with
--once it only launches them. Exit status: 1 if a figure misses its bound, 3 without a GPU.
"""

import argparse
import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
from compilers import Worker
from program import BENCH_LAUNCHES, PROGRAM, NoReport, errors_of, require_gpu, tilescope

PEAK = ".avg.pct_of_peak_sustained_elapsed"
PERCENTAGES = {
    "SM": "sm__throughput" + PEAK,
    "tensor": "sm__pipe_tensor_cycles_active" + PEAK,
    "DRAM": "dram__throughput" + PEAK,
    "L2": "lts__throughput" + PEAK,
    "L1": "l1tex__throughput" + PEAK,
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
}
COUNTS = {"DRAM bytes": ["dram__bytes_read.sum", "dram__bytes_write.sum"], "instructions": ["smsp__inst_executed.sum"]}
EDITS = 5
STEPS = ["time", "samples", "counters"]


class Table:
    misses = 0

    def __init__(self, title, *head):
        print(f"\n## {title}\n")
        self.row(*head)
        self.row(*["---"] * len(head))

    @staticmethod
    def row(*cells):
        print("| " + " | ".join(cells) + " |", flush=True)

    @classmethod
    def judged(cls, text, holds):
        cls.misses += not holds
        return text if holds else f"**{text}**"


def is_full(report):
    return bool(report["sampling"] and report["counters"])


def ncu(options, launches, kernels, *flags):
    command = ["ncu", "--clock-control", "none", "-k", f"regex:^({'|'.join(kernels)})$", *flags]
    start = time.monotonic()
    result = subprocess.run([*command, *options.peer, "--once", *launches], capture_output=True, text=True)
    if result.returncode != 0 or "==ERROR==" in result.stdout:
        sys.exit(f"ncu failed: {result.stdout[-1000:]}{result.stderr[-1000:]}")
    return result.stdout, time.monotonic() - start


def triton_builds(options, folder):
    def build(launch):
        report = tilescope("compile", launch, "--toolchain", options.triton)
        if report["exit_status"] != 0:
            sys.exit(f"{launch}: {errors_of(report)}")
        (folder / f"{launch.stem}.json").write_text(json.dumps(report))
        return folder / f"{launch.stem}.json"

    with ThreadPoolExecutor() as pool:
        return list(pool.map(build, options.launches))


def compare_times(options, builds):
    lines = subprocess.run([*options.peer, *options.launches], capture_output=True, text=True, check=True).stdout
    theirs = {row["launch"]: row["time_us"] for row in map(json.loads, lines.splitlines())}
    table = Table("Times of Triton's cubins", "launch", "Triton, µs", "Tilescope, three times", "difference", "range")
    with Worker() as worker:
        for build in builds:
            times = []
            for _ in range(3):
                time.sleep(options.rest)
                times.append(worker.profile(build, profile={"skip": ["samples", "counters", "peaks"]})[0]["time_us"])
            least, middle, most = sorted(times)
            off, spread = middle / theirs[build.stem] - 1, (most - least) / middle
            table.row(
                build.stem,
                f"{theirs[build.stem]:.1f}",
                ", ".join(f"{each:.1f}" for each in times),
                table.judged(f"{off:+.1%}", abs(off) <= 0.03),
                table.judged(f"{spread:.1%}", spread <= 0.01),
            )


def totals(readings, names):
    return [sum(reading[name] for name in names) for reading in readings]


def compare_counters(options, builds):
    """What L2 keeps differs from launch to launch, so each side's figure is the median of several readings."""
    readings = range(options.readings)
    with Worker() as worker:
        reports = [[worker.profile(build)[0] for _ in readings] for build in builds]
    metrics = [*PERCENTAGES.values(), *sum(COUNTS.values(), [])]
    flags = ["--csv", "--page", "raw", "--print-units", "base", "--metrics", ",".join(metrics)]
    launches = [launch for launch in options.launches for _ in readings]
    text, _ = ncu(options, launches, [each[0]["kernel"] for each in reports], *flags)
    _units, *rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    rows = [{name: float(row[name].replace(",", "")) for name in metrics} for row in rows]
    head = ["launch", *COUNTS, *PERCENTAGES, "range of ncu's DRAM bytes"]
    table = Table("Counters of Triton's cubins, less ncu's (percentages in points)", *head)
    batches = [rows[first : first + len(readings)] for first in range(0, len(rows), len(readings))]
    for build, profiles, theirs in zip(builds, reports, batches, strict=True):
        if partial := [report for report in profiles if not is_full(report)]:
            sys.exit(f"{build.stem}: {partial[0]['missing']}")
        ours, cells = [report["counters"] for report in profiles], []
        for names in COUNTS.values():
            off = median(totals(ours, names)) / median(totals(theirs, names)) - 1
            cells.append(table.judged(f"{off:+.1%}", abs(off) <= 0.03))
        for name in PERCENTAGES.values():
            off = median(totals(ours, [name])) - median(totals(theirs, [name]))
            cells.append(table.judged(f"{off:+.1f}", abs(off) <= 3))
        moved = totals(theirs, COUNTS["DRAM bytes"])
        table.row(build.stem, *cells, f"{(max(moved) - min(moved)) / median(moved):.1%}" if len(moved) > 1 else "")


def time_edits(options, _builds):
    head = ["launch", "seconds, slowest", "median", "with samples and counters", "build, ms", *STEPS]
    table = Table(f"{EDITS} edits in a row, in a warm worker, built by {options.toolchain}", *head)
    with Worker() as worker:
        for launch in options.launches:
            first, _ = worker.profile(launch, toolchain=options.toolchain)
            source, runs = first["sources"][0], []
            for edit in range(1, EDITS + 1):
                unsaved = {source["file"]: "# edited\n" * edit + source["text"]}
                runs.append(worker.profile(launch, toolchain=options.toolchain, unsaved=unsaved, no_cache=True))
            runs.sort(key=lambda run: run[1])
            full, spent = sum(is_full(report) for report, _ in runs), runs[-1][0]["timings_ms"]
            build = sum(ms for step, ms in spent.items() if step not in [*STEPS, "sass", "inputs", "peaks"])
            table.row(
                launch.stem,
                table.judged(f"{runs[-1][1]:.2f}", runs[-1][1] <= 1.5),
                f"{runs[EDITS // 2][1]:.2f}",
                table.judged(str(full), full == EDITS),
                *(f"{ms:.0f}" for ms in [build, *(spent.get(step, float("nan")) for step in STEPS)]),
            )


def time_cold_starts(options, _builds):
    head = ["launch", "ncu --set full, s", "Tilescope, s", "share"]
    table = Table(f"From a cold start with empty caches, built by {options.toolchain}", *head)
    for launch in options.launches:
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"XDG_CACHE_HOME": folder, "CUDA_CACHE_PATH": folder}
            command = [PROGRAM, "profile", launch, "--toolchain", options.toolchain, "--json"]
            start = time.monotonic()
            output = subprocess.run(command, capture_output=True, env=environment).stdout
            ours, report = time.monotonic() - start, json.loads(output)
        _, theirs = ncu(options, [launch], [report["kernel"]], "--set", "full")
        share = table.judged(f"{ours / theirs:.2f}", ours <= theirs / 3 and is_full(report))
        table.row(launch.stem, f"{theirs:.1f}", f"{ours:.1f}", share)


PARTS = {"times": compare_times, "counters": compare_counters, "edits": time_edits, "cold": time_cold_starts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=lambda text: Path(text).resolve(), default=BENCH_LAUNCHES)
    parser.add_argument("--peer", type=shlex.split, required=True, help="in quotes")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--triton", default="triton", metavar="ID", help="the peer's Triton")
    parser.add_argument("--toolchain", default="embedded", metavar="ID", help="for the edits and the cold starts")
    parser.add_argument("--readings", type=int, default=3, help="of each launch's counters, on each side")
    parser.add_argument("--rest", type=float, default=0.5, help="seconds for the GPU to cool before each timing")
    options = parser.parse_args()
    gpu = require_gpu()
    print(gpu)
    with tempfile.TemporaryDirectory() as folder:
        builds = triton_builds(options, Path(folder)) if {"times", "counters"} & set(options.parts) else []
        for part in options.parts:
            PARTS[part](options, builds)
    return 1 if Table.misses else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
