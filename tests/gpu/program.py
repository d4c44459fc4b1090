"""Drives the `tilescope` that $TILESCOPE names, else the one that this checkout built. Needs only Python itself."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BENCH_LAUNCHES = sorted((ROOT / "resources/examples/bench").glob("*.toml"))
GALLERY = ROOT / "resources/examples/gallery"
GALLERY_LAUNCHES = sorted(path for path in GALLERY.glob("*/*.toml") if path.parent.name != "broken")
PROGRAM = os.environ.get("TILESCOPE") or ROOT / "build/bin/tilescope"
PATIENCE_SECONDS = 600


class NoReport(Exception):
    """The program could not be started, hung, or printed no report."""


def tilescope(*arguments, seconds=PATIENCE_SECONDS):
    """The JSON report of a command, whether it succeeded or not."""
    command = [PROGRAM, *map(str, arguments), "--json"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except OSError as error:
        raise NoReport(f"{error}; run ./dev build, or set TILESCOPE to the program of a package") from error
    except subprocess.TimeoutExpired as error:
        raise NoReport(f"no answer within {seconds} s") from error
    try:
        report = json.loads(result.stdout)
    except ValueError as error:
        raise NoReport(f"exit status {result.returncode} and no JSON: {result.stderr.strip()[-1000:]}") from error
    if report["exit_status"] != result.returncode:
        raise NoReport(f"exit status {result.returncode}, but the report says {report['exit_status']}")
    return report


def find_gpu():
    """What `doctor` says of the first usable GPU, or None."""
    return next(
        (check["detail"] for check in tilescope("doctor")["checks"] if check["name"] == "gpu" and check["ok"]), None
    )


def require_gpu():
    """Without one, ends the script with status 3."""
    if not (gpu := find_gpu()):
        print("skipped: there is no GPU; see `tilescope doctor`")
        sys.exit(3)
    return gpu


def describe(diagnostic):
    place = f"{Path(diagnostic['file']).name}:{diagnostic['line']}: " if diagnostic["line"] else ""
    return f"{place}{diagnostic['message']} [{diagnostic['code']}]"


def errors_of(report):
    return [describe(found) for found in report["diagnostics"] if found["severity"] == "error"]
