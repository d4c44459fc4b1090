"""How a command's cost grows when one thing in its job is ten times the usual size. Exits with 1 past twenty times."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(os.environ.get("TILESCOPE") or Path(__file__).resolve().parents[2] / "build/bin/tilescope").resolve()
GROWTH = 10
MOST_COST_GROWTH = 20
READINGS = 3

KERNEL = """\
import triton
import triton.language as tl

TURNS = tl.constexpr({turns})
{module}

@triton.jit
def grow(x_ptr, out_ptr, n, loops, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    for i in tl.static_range(TURNS):
        x = x * 0.5 + i
    for _ in range(loops):
        x = x * 0.5 + 1
    tl.store(out_ptr + offsets, {value}, mask=offsets < n)
"""
LAUNCH = """\
kernel = "grow"
grid = ["cdiv(n, BLOCK)"]

[args]
x_ptr = {{ dtype = "f32", shape = ["n"] }}
out_ptr = {{ dtype = "f32", shape = ["n"] }}
n = {n}
loops = {loops}
BLOCK = {block}
"""
USUAL = {"turns": 1, "module": "", "value": "x", "n": 1024, "loops": 1, "block": 128}
COMPILE = ("compile", "--emit", "ptx", "--arch", "sm_90", "--no-cache")
RUN = ("run", "--device", "cpu", "--full")


class Axis(NamedTuple):
    name: str
    usual: int
    command: tuple[str, ...]
    fields: Callable[[int], dict[str, object]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def functions(lines: int) -> str:
    return "".join(f"def f{i}(a):\n    b = a + {i}\n    return [b, str(b)]\n\n" for i in range(lines // 4))


AXES = [
    Axis("lines in the file", 5000, COMPILE, lambda size: {"module": functions(size)}),
    Axis("depth of an expression", 50, COMPILE, lambda size: {"value": "x" + " + x" * size}),
    Axis("unrolled turns", 1000, COMPILE, lambda size: {"turns": size}),
    # Tiles are powers of two, so this one grows eight times.
    Axis("elements in a tile", 16384, COMPILE, lambda size: {"block": 1 << (size.bit_length() - 1)}),
    Axis("turns of a module-level loop", 10_000, COMPILE, lambda size: {"turns": f"max(i % 2 for i in range({size}))"}),
    Axis("elements in a tensor", 2_000_000, RUN, lambda size: {"n": size, "block": 1024}),
    Axis("turns of a kernel's loop", 20_000, RUN, lambda size: {"loops": size}),
]


def measure(axis: Axis, size: int, folder: Path) -> Cost:
    """The processor time of the command and its worker, and the peak memory of the larger."""
    fields = USUAL | axis.fields(size)
    (folder / "grow.py").write_text(KERNEL.format(**fields))
    (folder / "grow.toml").write_text(LAUNCH.format(**fields))
    words = [PROGRAM, axis.command[0], folder / "grow.toml", *axis.command[1:]]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{axis.name}: the command failed at {size}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| what grows | from | command | seconds | at ten times | peak MB | at ten times |\n" + "| --- " * 7 + "|")
    steep = []
    with tempfile.TemporaryDirectory() as folder:
        for axis in AXES:
            usual, grown = (
                min(measure(axis, size, Path(folder)) for _ in range(READINGS))
                for size in (axis.usual, GROWTH * axis.usual)
            )
            costs = f"{usual.seconds:.2f} | {grown.seconds:.2f} | {usual.megabytes:.0f} | {grown.megabytes:.0f}"
            print(f"| {axis.name} | {axis.usual:,} | `{axis.command[0]}` | {costs} |", flush=True)
            if any(after > MOST_COST_GROWTH * before for before, after in zip(usual, grown, strict=True)):
                steep.append(axis.name)
    for name in steep:
        print(f"{name}: the cost grows over {MOST_COST_GROWTH} times", file=sys.stderr)
    return 1 if steep else 0


if __name__ == "__main__":
    sys.exit(main())
