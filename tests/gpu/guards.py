"""Checks guard zones, repeated launches, --sanitize and PyTorch references on the first GPU, several cases at a time.

Needs Triton, NVRTC, compute-sanitizer and PyTorch. A case that fails prints all its diagnostics and the sanitizer's
own output. Exit status: 0 if all pass, 1 if any fails, 3 without a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from program import PROGRAM, describe, require_gpu

FOLDER = Path(__file__).resolve().parent / "launches/guards"
PATIENCE_SECONDS = 100
TILES = ["embedded", "triton"]
ALL = [*TILES, "nvrtc"]
SUM = {
    "n": 1 << 18,
    "x": 'dtype = "f32", shape = ["n"], init = "rand"',
    "out": 'dtype = "f32", shape = [1], init = "zeros"',
    "reference": "total",
}
BF16 = {"x": 'dtype = "bf16", shape = ["n"]', "out": 'dtype = "bf16", shape = ["n"]'}


@dataclass(frozen=True)
class Case:
    kernel: str
    toolchain: str
    errors: dict = field(default_factory=dict)  # For each code that must be an error, words of its message.
    label: str = ""
    sanitize: bool = False
    bare: bool = False  # Run from a report without tile IR, so that the interpreter cannot find the fault first.
    allowed: tuple = ()  # The codes that a correct kernel may raise.
    varies: bool = False
    n: int = 1000
    grid: str = "cdiv(n, 256)"
    x: str = 'dtype = "f32", shape = ["n"]'
    out: str = 'dtype = "f32", shape = ["n"]'
    more_args: str = ""
    reference: str = "twice"
    torch: bool = False

    @property
    def name(self):
        return "/".join(filter(None, [self.toolchain, self.kernel, self.label, self.sanitize and "sanitize"]))

    @property
    def source(self):
        return FOLDER / ("kernels.cu" if self.toolchain == "nvrtc" else "kernels.py")

    def launch_text(self):
        lines = ["format = 1", f'source = "{self.source}"', f'kernel = "{self.kernel}"', f'grid = ["{self.grid}"]']
        lines += ["block = [256]"] * (self.toolchain == "nvrtc")
        lines += ["[args]", f"x = {{ {self.x} }}", f"out = {{ {self.out} }}", f"n = {self.n}", self.more_args]
        if self.reference:
            lines += ["[reference]", f'python = "{FOLDER}/references.py:{self.reference}"']
        return "\n".join(lines + ['arrays = "torch"'] * self.torch) + "\n"

    def marked_line(self):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(f" {self.kernel}"))


def stray_cases(toolchain):
    for kernel, guard_words, sanitizer_words in [
        ("write_past_end", "3 elements past the end of 'out'", "past the end of 'out'"),
        ("write_before_start", "2 elements before the start of 'out'", "before the start of 'out'"),
        ("read_past_end", "read past the end of 'x'", "1 element past the end of 'x'"),
    ]:
        yield Case(kernel, toolchain, {"out-of-bounds": guard_words}, bare=True)
        yield Case(kernel, toolchain, {"out-of-bounds": sanitizer_words}, bare=True, sanitize=True)


def padded_rows(toolchain, width, errors):
    x = f'dtype = "f32", shape = ["n", {width}]'
    launch = {"n": 64, "grid": "cdiv(n, 16)", "x": x, "out": x + ", strides = [32, 1]", "more_args": f"W = {width}"}
    return Case("padded_rows", toolchain, errors, str(width), **launch)


def all_cases():
    for toolchain in ALL:
        yield Case("twice", toolchain)
        yield Case("twice", toolchain, sanitize=True)
        yield from stray_cases(toolchain)
        yield Case(
            "twice", toolchain, {"out-of-bounds": "in a gap"}, "gaps", bare=True, out=Case.out + ", strides = [2]"
        )
        yield Case("change_input", toolchain, {"mismatch": "changed 'x'"}, x=Case.x + ', role = "in"')
        yield Case("lose_updates", toolchain, {"nondeterministic": "'out'"}, bare=True, **SUM)
        yield Case("atomic_sum", toolchain, varies=toolchain == "nvrtc", **SUM)
    for toolchain in TILES:
        yield Case("write_past_end", toolchain, {"out-of-bounds": "'out'"}, "interpreted")
        yield padded_rows(toolchain, 28, {})
    yield padded_rows("embedded", 30, {})
    yield padded_rows("triton", 30, {"out-of-bounds": "in a gap"})  # Hopper's TMA writes whole groups of 16 bytes.
    yield Case("atomic_sum", "nvrtc", sanitize=True, **SUM)
    yield Case("twice", "embedded", label="256MiB", n=1 << 25)
    counter = 'counter = { dtype = "i32", shape = [1], init = "zeros" }'
    yield Case("take_tickets", "nvrtc", allowed=("nondeterministic",), n=1 << 18, more_args=counter, reference="")
    yield Case("write_far_away", "nvrtc", {"gpu-fault": "--sanitize"})
    yield Case("write_far_away", "nvrtc", {"out-of-bounds": "far from every tensor"}, sanitize=True)
    yield Case("misaligned", "nvrtc", {"misaligned": "in out[0]"}, sanitize=True)
    yield Case("shared_race", "nvrtc")
    yield Case("shared_race", "nvrtc", {"race": "by thread"}, sanitize=True)
    yield Case("wrong_mask", "nvrtc", {"sanitizer": "illegal instruction by thread"}, sanitize=True)
    with_torch = Case("twice", "embedded", label="torch_grad", reference="twice_with_grad", torch=True)
    yield with_torch
    yield replace(with_torch, label="torch_cuda_bf16", reference="twice_on_cuda", **BF16)


def command(folder, *words):
    environment = os.environ | {"TILESCOPE_SANITIZER_LOG": str(folder / "sanitizer.log")}
    arguments = [PROGRAM, *map(str, words), "--json"]
    result = subprocess.run(arguments, capture_output=True, text=True, env=environment, timeout=PATIENCE_SECONDS)
    return json.loads(result.stdout)


def compile_case(case, folder):
    (folder / "launch.toml").write_text(case.launch_text())
    return command(folder, "compile", folder / "launch.toml", "--toolchain", case.toolchain)


def run_case(case, folder):
    options = ["--device", "cuda", "--timeout", "30", *["--sanitize"] * case.sanitize]
    if not case.bare:
        (folder / "launch.toml").write_text(case.launch_text())
        return command(folder, "run", folder / "launch.toml", "--toolchain", case.toolchain, *options)
    build = compile_case(case, folder)
    if build["exit_status"] != 0:
        return build
    build.pop("model", None)
    build["stages"] = [stage for stage in build["stages"] if stage["name"] == "ptx"]
    (folder / "bare.json").write_text(json.dumps(build))
    return command(folder, "run", folder / "bare.json", *options)


def complaints(case, report):
    diagnostics = report["diagnostics"]
    if report["exit_status"] != (1 if case.errors else 0):
        yield f"exit status {report['exit_status']}"
    for code, words in case.errors.items():
        found = [one for one in diagnostics if (one["code"], one["severity"]) == (code, "error")]
        found = [one for one in found if words in one["message"]]
        if case.sanitize:
            found = [
                one for one in found if "compute-sanitizer" in one["message"] and one["line"] == case.marked_line()
            ]
        if not found:
            yield f"no {code} that says `{words}`" + (f" at line {case.marked_line()}" if case.sanitize else "")
    if "out-of-bounds" in case.errors and any(one["code"] == "nondeterministic" for one in diagnostics):
        yield "it is called nondeterministic"
    if case.sanitize and not report.get("sanitized"):
        yield "it was not sanitized"
    if case.errors:
        return
    if any(one["severity"] != "note" or one["code"] == "nondeterministic" and not case.allowed for one in diagnostics):
        yield "a correct kernel raised something"
    if report.get("verdict") != ("pass" if case.reference else "unchecked") or report.get("repeats", 0) < 3:
        yield f"verdict {report.get('verdict')} after {report.get('repeats')} launches"
    if case.varies and not report.get("varying"):
        yield "nothing varied"


def attempt(case, only_compile):
    """Whether it passed, and what to print."""
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            report = (compile_case if only_compile else run_case)(case, folder)
            wrong = (
                ["it did not compile"] * (report["exit_status"] != 0) if only_compile else [*complaints(case, report)]
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            report, wrong = {"diagnostics": []}, [f"no report: {error}"]
        log = folder / "sanitizer.log"
        raw = log.read_text().splitlines() if log.exists() else []
    facts = f"{time.monotonic() - start:.1f} s, {report.get('repeats', 0)} launches"
    lines = [f"{'FAIL' if wrong else 'pass'}  {case.name}  {facts}  {'; '.join(wrong)}".rstrip()]
    if wrong:
        lines += [f"    {one['severity']}: {describe(one)}" for one in report["diagnostics"]]
        lines += [f"    | {line}" for line in shortened(raw)]
    return not wrong, "\n".join(lines)


def shortened(log):
    """The first and last lines of each run of the sanitizer, which may repeat one error a thousand times."""
    starts = [number for number, line in enumerate(log) if line.startswith("$ ")]
    for start, end in zip(starts, [*starts[1:], len(log)], strict=False):
        yield from log[start:end] if end - start <= 16 else [*log[start : start + 12], "...", *log[end - 3 : end]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names contain one of these")
    parser.add_argument("-j", "--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 12), help="cases at a time")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the failures and the total")
    parser.add_argument("--compile", action="store_true", help="only compile the kernels, which needs no GPU")
    options = parser.parse_args()
    cases = [case for case in all_cases() if not options.words or any(word in case.name for word in options.words)]
    if options.compile:
        cases = list({(case.toolchain, case.kernel): case for case in cases}.values())
    else:
        require_gpu()

    failures = 0
    cases.sort(key=lambda case: not (case.sanitize or case.torch))  # The slow ones first.
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        for passed, text in pool.map(lambda case: attempt(case, options.compile), cases):
            failures += not passed
            if not (passed and options.quiet):
                print(text, flush=True)
    print(f"{len(cases) - failures} passed and {failures} failed")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
