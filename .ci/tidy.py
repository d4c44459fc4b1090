"""Runs clang-tidy on every C++ file of the build whose folder is given.

A clean result is remembered under a hash of all that decides it: the tool, its configuration, the compile command
and the contents of every file that the preprocessor reads. A file with the same hash is not checked again.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"


def output_of(command: list[str], folder: Path | str = ROOT) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@functools.cache
def tool_version() -> str:
    return output_of([TIDY, "--version"])


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else "absent"


def files_read(entry: dict[str, str]) -> list[Path]:
    command = shlex.split(entry["command"])
    output = command.index("-o")
    del command[output : output + 2]
    command.remove("-c")
    rule = output_of([*command, "-M"], entry["directory"])
    return [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]


def fingerprint(entry: dict[str, str]) -> str:
    sources = files_read(entry)
    # A header is named by the configuration of its own folder, so every folder's counts.
    configurations = {up / ".clang-tidy" for path in sources if path.is_relative_to(ROOT) for up in path.parents}
    parts = [f"{path} {content_hash(path)}" for path in [*sources, *sorted(configurations)]]
    return hashlib.sha256("\n".join([tool_version(), entry["command"], *parts]).encode()).hexdigest()


def check(entry: dict[str, str], build: Path) -> bool:
    name = Path(entry["file"]).resolve().relative_to(ROOT)
    stamp = build / "tidy" / f"{name}.clean"
    current = fingerprint(entry)
    if stamp.exists() and stamp.read_text() == current:
        return True
    print(f"lint: clang-tidy {name}", file=sys.stderr, flush=True)
    result = subprocess.run([TIDY, "-p", build, "--quiet", entry["file"]], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(current)
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    written = [entry for entry in entries if not Path(entry["file"]).resolve().is_relative_to(build)]
    jobs = int(os.environ.get("TILESCOPE_JOBS") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        failures = list(pool.map(lambda entry: check(entry, build), written)).count(False)
    if failures:
        print(f"lint: clang-tidy failed on {failures} of {len(written)} files", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
