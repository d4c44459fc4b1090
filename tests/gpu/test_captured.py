"""captured.py from end to end, with a real Triton, the stand-in tensors of the capture tests, and the fake driver."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

from captured_timing import Timed, describe_times
from program import ROOT
from test_gpu import TWICE, fake_gpu  # noqa: F401

OPERATORS = """
import gpu
import numpy as np
import torch


def twice_on_the_host(_grid, x, out, n):
    out.array[:n] = 2 * x.array[:n]


gpu.MODELS["twice"] = twice_on_the_host
whole = torch.tensor(np.arange(420, dtype=np.float32))
twice[(2,)](whole[4:204], whole[212:412], 200)
"""


def test_a_captured_launch_is_checked_then_timed_on_both_sides(fake_gpu, tmp_path):  # noqa: F811
    operators = tmp_path / "fla/operators.py"
    operators.parent.mkdir()
    operators.write_text(TWICE + OPERATORS)
    environment = {
        "PYTHONPATH": f"{ROOT}/tests/cli/capture:{ROOT}/.deps/toolchains/triton-3.6.0",
        "TRITON_CACHE_DIR": str(tmp_path / "cache"),
    }
    command = [sys.executable, Path(__file__).with_name("captured.py"), "--operators", operators, "--out", tmp_path]
    command += ["--jobs=1", "--seconds=1000", "--triton=triton@3.6.0"]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, ""), "one launch is not enough"
    assert "| fla | 1.000 (1) | 1.000 (1) |" in result.stdout
    assert "bit for bit in 1 of 1 timed launches" in result.stdout
    with tarfile.open(tmp_path / "captured.tar.gz") as archive:
        assert b"| twice_1 | fla | 500.0 | 500.0 | 1.00 |" in archive.extractfile("times.md").read()


def test_the_bar_is_on_the_geometric_mean_of_all_launches(monkeypatch):
    monkeypatch.setattr(Timed, "cells", lambda _: [])
    short, long = Timed(Path(), "liger", 6, 6, True), Timed(Path(), "fla", 144, 100, True)
    lines, is_fast = describe_times([long, short])
    assert "| all | 1.200 (2) | 1.440 (1) |" in lines
    assert not is_fast
    assert describe_times([long, short, short, short])[1]
    assert not describe_times([])[1]
