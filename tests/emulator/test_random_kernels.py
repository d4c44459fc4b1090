"""Generated code against the interpreter, on kernels that nobody chose. RANDOM_KERNELS=1000 tries more seeds."""

import os
import subprocess
from pathlib import Path

import pytest
from build_folder import BUILD
from random_dots import DotGenerator
from random_kernel import Generator

ROOT = Path(__file__).resolve().parents[2]
EMULATE = BUILD / "tests/bin/emulate"
TARGETS = ["sm_90", "sm_80", "sm_120"]
SEEDS = int(os.environ.get("RANDOM_KERNELS", "48"))


def emulate(launch, arch):
    command = [str(EMULATE), str(launch), "--arch", arch]
    result = subprocess.run(command, text=True, capture_output=True, timeout=300)
    if "[shared-memory]" in result.stdout:
        pytest.skip("the generator chose tiles that do not fit the target")
    assert result.returncode == 0, f"{result.stdout}{result.stderr}to repeat: {' '.join(command)}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_kernel_agrees_with_the_interpreter(seed, tmp_path):
    emulate(Generator(seed).write(tmp_path), TARGETS[seed % len(TARGETS)])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_loop_of_dots_agrees_with_the_interpreter(seed, tmp_path):
    emulate(DotGenerator(seed).write(tmp_path), "sm_100" if seed % 8 == 7 else "sm_90")
