"""The build that pytest tries: the one whose program $TILESCOPE names, else the default one."""

import os
from pathlib import Path

PROGRAM = Path(os.environ.get("TILESCOPE") or Path(__file__).resolve().parents[1] / "build/bin/tilescope").resolve()
BUILD = PROGRAM.parents[1]
FAKE_DRIVER = BUILD / "tests/profiler/fake_driver/libfake_cuda.so"
FAKE_CUPTI = FAKE_DRIVER.with_name("libfake_cupti.so")

# Set by sanitizers/run.py. A test that gives the program an environment of its own must pass these on.
SANITIZER_OPTIONS = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
# For a test that sends the program a fatal signal. Every other fault is still reported.
EXPECT_CRASH = {name: f"{value}:handle_abort=0:handle_segv=0" for name, value in SANITIZER_OPTIONS.items()}
