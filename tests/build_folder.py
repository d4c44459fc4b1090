"""The build that pytest tries: the one whose program $TILESCOPE names, else the default one."""

import os
from pathlib import Path

PROGRAM = Path(os.environ.get("TILESCOPE") or Path(__file__).resolve().parents[1] / "build/bin/tilescope").resolve()
BUILD = PROGRAM.parents[1]
FAKE_DRIVER = BUILD / "tests/profiler/fake_driver/libfake_cuda.so"
FAKE_CUPTI = FAKE_DRIVER.with_name("libfake_cupti.so")
