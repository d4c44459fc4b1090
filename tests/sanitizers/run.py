"""Builds with a sanitizer and runs the tests. It fails if a test does, or if any process at all wrote a report."""

import argparse
import fcntl
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
JOBS = os.environ.get("TILESCOPE_JOBS") or str(len(os.sched_getaffinity(0)))
PYTEST_FOUND_NOTHING = 5
STACK_BYTES = 64 << 20


@dataclass
class Suite:
    preset: str
    targets: list[str]
    programs: str  # A pattern for ctest.
    files: list[str]  # For pytest.


THREADED_PROGRAMS = ["core_test", "interpreter_test", "toolchain_test", "profiler_test", "run_test", "gui_test"]
THREADED_COMMANDS = ["worker", "latency", "races", "diff", "scan", "tune", "profile", "runners", "slurm"]
SUITES = {
    "address": Suite("asan", ["all"], ".", ["tests"]),
    "thread": Suite(
        "tsan",
        ["bin/tilescope", "fake_cuda", "fake_cupti", *THREADED_PROGRAMS],
        "^(" + "|".join(THREADED_PROGRAMS) + ")",
        [f"tests/cli/test_cli_{name}.py" for name in THREADED_COMMANDS],
    ),
}


def sanitizer_options(reports: Path) -> dict[str, str]:
    # Reports go to files, since a test may swallow a child's stderr or expect it to crash.
    common = f"log_path={reports}/report:log_exe_name=1:print_cmdline=1:handle_abort=1:handle_sigill=1:abort_on_error=1"
    if symbolizer := shutil.which("llvm-symbolizer-22"):
        common += f":external_symbolizer_path={symbolizer}"
    return {
        # LLVM's headers poison its arenas in our code, and its libraries, not being instrumented, never undo that.
        "ASAN_OPTIONS": f"{common}:allow_user_poisoning=0",
        "LSAN_OPTIONS": f"suppressions={HERE}/leak_suppressions.txt:print_suppressions=0",
        "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
        "TSAN_OPTIONS": f"{common}:suppressions={HERE}/thread_suppressions.txt:atexit_sleep_ms=0",
    }


def build(suite: Suite, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build.ninja").exists():
            subprocess.run(["cmake", "--preset", suite.preset, "--log-level=WARNING"], cwd=ROOT, check=True)
        subprocess.run(["ninja", "-C", folder, "-j", JOBS, *suite.targets], check=True)


def tests_pass(suite: Suite, folder: Path, pattern: str, environment: dict[str, str]) -> bool:
    def run(*command: str) -> int:
        return subprocess.run(command, cwd=ROOT, env=environment).returncode

    ctest = ["ctest", "--test-dir", str(folder)]
    listing = subprocess.run([*ctest, "-N", "-R", suite.programs], capture_output=True, text=True, check=True).stdout
    programs = [name for name in re.findall(r"Test +#\d+: (\S+)", listing) if pattern in name]
    ctest += ["-j", JOBS, "--timeout", "3600", "--output-on-failure", "-R", f"^({'|'.join(programs)})$"]
    programs_pass = not programs or run(*ctest) == 0
    status = run(sys.executable, "-m", "pytest", "-n", JOBS, "--dist", "loadfile", "-k", pattern, *suite.files)
    return programs_pass and (status == 0 or (status == PYTEST_FOUND_NOTHING and bool(programs)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sanitizer", choices=SUITES, help="address includes undefined behaviour and leaks")
    parser.add_argument("pattern", nargs="?", default="", help="only the C++ programs and Python tests that match")
    arguments = parser.parse_args()
    suite = SUITES[arguments.sanitizer]
    folder = ROOT / "build" / suite.preset
    try:
        build(suite, folder)
    except subprocess.CalledProcessError:
        sys.exit("the build failed; see above")

    # Instrumented frames are several times larger, and the limits on nesting are set for plain ones.
    most = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES if most < 0 else min(STACK_BYTES, most), most))
    # Outside the checkout, which some tests hide from their children.
    with tempfile.TemporaryDirectory(prefix="sanitizer-") as scratch:
        environment = os.environ | sanitizer_options(Path(scratch))
        environment |= {"TILESCOPE": f"{folder}/bin/tilescope", "TILESCOPE_TOOLCHAIN_PATH": f"{ROOT}/.deps/toolchains"}
        passed = tests_pass(suite, folder, arguments.pattern, environment)
        reports = sorted(Path(scratch).iterdir())
        for report in reports:
            print(f"\n{report.name}:\n{report.read_text(errors='replace')}")
    print(f"{arguments.sanitizer}: the tests {'passed' if passed else 'FAILED'}; reports: {len(reports)}")
    return 0 if passed and not reports else 1


if __name__ == "__main__":
    sys.exit(main())
