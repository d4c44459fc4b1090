"""Runs the kernel corpus, the benchmarks, the gallery and some misbehaving kernels on the first GPU, several at a time.

Prints a line for each case. Exit status: 0 if all pass, 1 if any fails, 3 without a GPU.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from program import BENCH_LAUNCHES, GALLERY, GALLERY_LAUNCHES, ROOT, NoReport, errors_of, require_gpu, tilescope

HERE = Path(__file__).resolve().parent
CORPUS = ROOT / "tests/kernels"
HEALTHY = HERE / "launches/healthy.toml"
# Other cases share the GPU, so a launch may wait long for its turn.
ON_GPU = ["--device", "cuda", "--timeout", "120"]
# A benchmark launch and its reference take several GiB of memory and several cores.
BENCH_JOBS = 4


class Failed(Exception):
    pass


def expect(holds, report, message):
    if not holds:
        raise Failed("; ".join([message, *errors_of(report)]))


def passes(launch):
    report = tilescope("run", launch, *ON_GPU)
    verdict = report.get("verdict")
    expect(verdict == "pass" and report["exit_status"] == 0, report, f"verdict {verdict}")
    expect(report["device"].startswith("cuda"), report, f"ran on {report['device']}")
    expect(report["coverage"]["checked"] == report["coverage"]["programs"], report, "only a sample was checked")
    expect(report.get("time_us", 0) > 0, report, "it was not timed")
    return f"{max(output['tolerance_used'] for output in report['outputs']):.0%} of the tolerance"


def is_stopped(launch, code, *options):
    """The run fails with `code` at a line of the kernel, and the GPU works afterwards."""
    report = tilescope("run", launch, "--device", "cuda", *options)
    expect(report["exit_status"] == 1 and report.get("verdict") == "fail", report, "the run did not fail its check")
    expect(any(found["code"] == code and found["line"] for found in report["diagnostics"]), report, f"no placed {code}")
    passes(HEALTHY)
    return code


def saved_report_runs():
    with tempfile.TemporaryDirectory() as folder:
        compiled = tilescope("compile", HEALTHY)
        expect(compiled["exit_status"] == 0, compiled, "it did not compile")
        saved = Path(folder, "report.json")
        saved.write_text(json.dumps(compiled))
        report = tilescope("run", saved, *ON_GPU)
    expect(report.get("verdict") == "pass", report, f"verdict {report.get('verdict')}")
    expect(report["binary"] == compiled["binary"], report, "another binary was run")
    return "same binary"


def launch_cases(launches, folder, prefix):
    return {f"{prefix}{path.relative_to(folder).with_suffix('')}": partial(passes, path) for path in launches}


# Each maps a name to a function that returns a remark or raises Failed.
CORPUS_CASES = launch_cases(sorted(CORPUS.rglob("*.toml")), CORPUS, "corpus/")
BENCH_CASES = launch_cases(BENCH_LAUNCHES, BENCH_LAUNCHES[0].parent, "bench/")
GALLERY_CASES = launch_cases(GALLERY_LAUNCHES, GALLERY, "gallery/")
WORKER_CASES = {
    "worker/saved_report": saved_report_runs,
    "worker/fault": partial(is_stopped, HERE / "launches/faulting.toml", "gpu-fault"),
    "worker/endless": partial(is_stopped, HERE / "launches/endless.toml", "timeout", "--timeout", "2"),
}
CASES = CORPUS_CASES | BENCH_CASES | GALLERY_CASES | WORKER_CASES


def attempt(name, case):
    start = time.monotonic()
    try:
        passed, remark = True, case()
    except (Failed, NoReport) as error:
        passed, remark = False, " ".join(str(error).split())
    return passed, f"{'pass' if passed else 'FAIL'}  {name}  {time.monotonic() - start:.1f} s  {remark}"


def run_cases(cases, jobs):
    """Yields (passed, line) as each case ends."""
    with ThreadPoolExecutor(jobs) as small, ThreadPoolExecutor(min(jobs, BENCH_JOBS)) as large:
        started = [
            (large if name in BENCH_CASES else small).submit(attempt, name, case)
            for name, case in cases.items()
            if name not in WORKER_CASES
        ]
        yield from (future.result() for future in as_completed(started))
    # An endless kernel would hold up the others.
    yield from (attempt(name, case) for name, case in cases.items() if name in WORKER_CASES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="run only the cases whose names contain one of these; or a launch file"
    )
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the failures and the total")
    options = parser.parse_args()
    cases = {} if options.words else CASES
    for word in options.words:
        if word.endswith(".toml"):
            cases[word] = partial(passes, word)
        elif matches := {name: case for name, case in CASES.items() if word in name}:
            cases |= matches
        else:
            parser.error(f"no case has '{word}' in its name")
    gpu = require_gpu()

    failures = 0
    for passed, line in run_cases(cases, max(options.jobs, 1)):
        failures += not passed
        if not (passed and options.quiet):
            print(line, flush=True)
    print(f"{len(cases) - failures} passed and {failures} failed on {gpu}")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
