"""Captures Liger's and FLA's own operators with their tensors, and holds the embedded compiler to Triton's outputs
and to its kernels' times.

Needs PyTorch and Triton, and liger-kernel, fla-core, einops and packaging on PYTHONPATH. It ends by its deadline,
whatever fails. Exit status: 0 if enough launches agree, none differs, and they are fast enough; else 1.
"""

import argparse
import collections
import contextlib
import os
import re
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from captured_timing import TritonBuilds, builds_of, describe_times, race, save_build, table
from program import PROGRAM, NoReport, errors_of, tilescope

ENOUGH = 60
# Shares of the time. Checks start beside the capture, and Triton's builds after it.
CAPTURE_SHARE = 0.5
TIMING_SHARE = 0.12
SECONDS_TO_FINISH = 3
SECONDS_FOR_A_CHECK = 40
MOST_KEPT_BYTES = 15 << 20
MOST_CAPTURED_MIB = 32 << 10
RESTARTS = 3
# By what a launch file's first comment has.
LIBRARIES = {"/liger_kernel/": "liger", "/fla/": "fla", "torch.compile": "inductor"}
COUNTED = ("liger", "fla")
# `flagged` has equal outputs, but another check failed. `unproved` has no reference, or changed no tensor.
OUTCOMES = ("agrees", "flagged", "differs", "not built", "unproved", "not run")


def drive(operators, folder, sizes, jobs):
    """Under capture: keeps the processes going that run the operators."""

    def keep_going(index):
        groups = ["inductor"] * (index == 0) + (["liger", "fla"] if index % 3 == 0 else ["fla", "liger"])
        for _ in range(RESTARTS):
            if subprocess.run([sys.executable, operators, folder, sizes, *groups]).returncode == 0:
                return

    with ThreadPoolExecutor(int(jobs)) as pool:
        list(pool.map(keep_going, range(int(jobs))))


def start_capture(options, work):
    (work / "operators").mkdir()
    words = ["capture", "--tensors", "--per-kernel", "2", "--max-size", MOST_CAPTURED_MIB, "-o", work / "captured"]
    words += ["--", sys.executable, __file__, "drive", options.operators, work / "operators", options.sizes]
    words += [max(options.jobs * 7 // 8, 1)]
    quick = {"FLA_CACHE_RESULTS": "0", "TORCHINDUCTOR_COMPILE_THREADS": "2", "OMP_NUM_THREADS": "1"}
    with (work / "capture.log").open("w") as log:
        return subprocess.Popen(
            [PROGRAM, *map(str, words)], env=os.environ | quick, stdout=log, stderr=log, start_new_session=True
        )


def stop(capture):
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(capture.pid, signal.SIGTERM)
        capture.wait(2)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(capture.pid, signal.SIGKILL)


def judge(launch, report):
    codes = {found["code"] for found in report["diagnostics"] if found["severity"] == "error"}
    detail = "; ".join(errors_of(report)[:2])
    if "verdict" not in report:
        return "not built", detail
    if codes & {"mismatch", "non-finite", "gpu-fault", "unwritten"}:
        return "differs", detail
    if "changed no tensor" in launch.read_text() or report["verdict"] == "unchecked":
        return "unproved", "the launch changed no tensor, or nothing was compared"
    return ("flagged" if codes else "agrees"), detail


def check(launch, deadline):
    seconds = min(deadline - time.monotonic(), SECONDS_FOR_A_CHECK)
    if seconds < 1:
        return "not run", "no time was left"
    try:
        report = tilescope("run", launch, "--toolchain", "embedded", "--device", "cuda", seconds=seconds)
        save_build(report, builds_of(launch)[0])
        return judge(launch, report)
    except (NoReport, KeyError, OSError) as error:
        return "not run", str(error)


def capture_and_check(options, work, start):
    """Gives each launch file's outcome, with its detail, and why Triton did not build some."""
    deadline = start + (1 - TIMING_SHARE) * options.seconds - SECONDS_TO_FINISH
    capture = start_capture(options, work)
    slots = threading.Semaphore(max(options.jobs // 4, 1))
    checks = {}

    def check_in_turn(launch):
        with slots:
            return check(launch, deadline)

    with ThreadPoolExecutor(options.jobs) as pool:

        def submit_new():
            # A kernel's first launch goes before any second one.
            for launch in sorted(work.glob("captured/*.toml"), key=lambda path: int(path.stem.rpartition("_")[2])):
                with contextlib.suppress(OSError):
                    if launch not in checks and "[reference.files]" in launch.read_text():
                        checks[launch] = pool.submit(check_in_turn, launch)

        try:
            while capture.poll() is None and time.monotonic() < start + CAPTURE_SHARE * options.seconds:
                time.sleep(0.5)
                submit_new()
        finally:
            stop(capture)
            slots.release(options.jobs)
        print(f"captured for {time.monotonic() - start:.0f} s", flush=True)
        submit_new()
        counted = [launch for launch in checks if library_of(launch) in COUNTED]
        builds = TritonBuilds(counted, options.triton, max(options.jobs * 3 // 4, 1), deadline)
    print(f"checked after {time.monotonic() - start:.0f} s", flush=True)
    builds.wait()
    print(f"built with Triton after {time.monotonic() - start:.0f} s", flush=True)
    unproved = ("unproved", "it has no reference")
    launches = sorted(work.glob("captured/*.toml"))
    return {path: checks[path].result() if path in checks else unproved for path in launches}, builds.problems


def time_agreeing(results, unbuilt, deadline):
    """Their times, the worst first, and why some have none."""
    agreeing = agreeing_launches(results)
    timed, problems = race({launch: library_of(launch) for launch in agreeing if launch not in unbuilt}, deadline)
    return timed, problems | {launch: unbuilt[launch] for launch in agreeing if launch in unbuilt}


def library_of(launch):
    origin = launch.read_text().partition("format = ")[0]
    return next((name for sign, name in LIBRARIES.items() if sign in origin), "other")


def agreeing_launches(results):
    return [path for path, (outcome, _) in results.items() if outcome == "agrees" and library_of(path) in COUNTED]


def describe(results, untimed, work):
    """The lines to print, the most important last, and whether all is well."""
    lines = [line for line in (work / "capture.log").read_text(errors="replace").splitlines() if "not saved" in line]
    outcomes = {path.name: path.read_text() for path in sorted(work.glob("operators/*"))}
    failed = {name: text.strip().splitlines() or ["did not finish"] for name, text in outcomes.items() if text != "ok"}
    lines += [f"operator {name}: {text[-1]}" for name, text in failed.items()]
    if not results:
        lines += (work / "capture.log").read_text(errors="replace").splitlines()[-20:]
    alike = collections.defaultdict(list)
    for launch, problem in untimed.items():
        alike["not timed", problem].append(launch.stem)
    for launch, (outcome, detail) in results.items():
        if outcome != "agrees":
            alike[outcome, detail].append(launch.stem)
    order = [*OUTCOMES, "not timed"]
    for (outcome, detail), names in sorted(alike.items(), key=lambda entry: -order.index(entry[0][0])):
        lines.append(f"{outcome}: {names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {detail}")
    lines = [line[:230] for line in lines]

    counts = collections.Counter((library_of(launch), outcome) for launch, (outcome, _) in results.items())
    lines += ["", " " * 9 + "".join(f"{outcome:>10}" for outcome in OUTCOMES)]
    for library in sorted({library for library, _ in counts}):
        lines.append(f"{library:9}" + "".join(f"{counts[library, outcome]:10}" for outcome in OUTCOMES))
    agreeing = agreeing_launches(results)
    kernels = {(library_of(path), re.sub(r"_\d+$", "", path.stem)) for path in agreeing}
    lines.append(f"{len(outcomes) - len(failed)} of the {len(outcomes)} operators that were started ran to their end")
    lines.append(f"{len(agreeing)} distinct launches of {len(kernels)} kernels agree with Triton; {ENOUGH} are wanted")
    lines.append(f"{len(agreeing) - len(untimed)} of them were timed")
    has_enough = len(agreeing) - len(untimed) >= ENOUGH
    return lines, has_enough and all(outcome != "differs" for outcome, _ in results.values())


def keep(results, work, archive):
    """The times, every launch file and log, then the reports and tensors of what did not agree, the smallest first."""
    files = [
        work / "times.md",
        work / "capture.log",
        *work.glob("operators/*"),
        *work.glob("captured/*.toml"),
        *work.glob("captured/*.py"),
    ]
    studied = {launch: outcome for launch, (outcome, _) in results.items() if outcome != "agrees"}
    files += [launch.with_suffix(".json") for launch in studied if launch.with_suffix(".json").exists()]
    room = MOST_KEPT_BYTES - sum(path.stat().st_size for path in files)
    tensors = {launch: list(launch.parent.glob(f"{launch.stem}.*.safetensors")) for launch in studied}
    sizes = {launch: sum(path.stat().st_size for path in paths) for launch, paths in tensors.items()}
    for launch in sorted(studied, key=lambda launch: (studied[launch] != "differs", sizes[launch])):
        if sizes[launch] <= room:
            room -= sizes[launch]
            files += tensors[launch]
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for path in files:
            tar.add(path, path.relative_to(work))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=os.environ.get("OUT"), help="where to leave what is worth studying")
    parser.add_argument("--seconds", type=float, default=170)
    parser.add_argument(
        "--sizes", choices=("large", "small"), default="large", help="small ones are ragged, and too short to time well"
    )
    parser.add_argument("--triton", default="triton", metavar="ID", help="the toolchain that the capture runs with")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--operators", default=Path(__file__).with_name("captured_operators.py"))
    options = parser.parse_args()
    # The interpreter only measures rounding here, and has all the cores to share with the other checks.
    os.environ.setdefault("TILESCOPE_SAMPLE_SECONDS", "2")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        work, start = Path(folder), time.monotonic()
        results, unbuilt = capture_and_check(options, work, start)
        timed, untimed = time_agreeing(results, unbuilt, start + options.seconds - SECONDS_TO_FINISH)
        print(f"timed after {time.monotonic() - start:.0f} s", flush=True)
        lines, is_well = describe(results, untimed, work)
        times, is_fast = describe_times(timed)
        lines += times
        print("\n".join(lines[-60:]), flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            (options.out / "captured.txt").write_text("\n".join(lines) + "\n")
            (work / "times.md").write_text("\n".join(table(timed)) + "\n")
            keep(results, work, options.out / "captured.tar.gz")
    return 0 if is_well and is_fast else 1


if __name__ == "__main__":
    sys.exit(drive(*sys.argv[2:]) if sys.argv[1:2] == ["drive"] else main())
