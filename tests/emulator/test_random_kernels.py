"""Generated code against the interpreter, on kernels that nobody chose. RANDOM_KERNELS=1000 tries more seeds."""

import os
import subprocess
from pathlib import Path

import pytest
from random_kernel import Generator

ROOT = Path(__file__).resolve().parents[2]
EMULATE = Path(os.environ.get("TILESCOPE", ROOT / "build/bin/tilescope")).resolve().parents[1] / "tests/bin/emulate"
TARGETS = ["sm_90", "sm_80", "sm_120"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_KERNELS", "48"))))
def test_random_kernel_agrees_with_the_interpreter(seed, tmp_path):
    command = [str(EMULATE), str(Generator(seed).write(tmp_path)), "--arch", TARGETS[seed % len(TARGETS)]]
    result = subprocess.run(command, text=True, capture_output=True, timeout=300)
    assert result.returncode == 0, f"{result.stdout}{result.stderr}to repeat: {' '.join(command)}"
