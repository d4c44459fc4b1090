"""Builds small kernels with an installed Triton through one warm worker, as the window does, and reads the reports."""

import json
import textwrap
from pathlib import Path

import pytest
from report_parts import stage_text

OLD, NEW = "triton@3.1.0", "triton@3.6.0"
both = pytest.mark.parametrize("toolchain", [OLD, NEW])
BENCH = Path(__file__).resolve().parents[2] / "resources/examples/bench"
IMPORTS = "import triton\nimport triton.language as tl\n"
STORE = """
@triton.jit
def kernel(out):
    tl.store(out, VALUE)
"""
OUT = 'out = { dtype = "f32", shape = [4] }\n'


class Builder:
    def __init__(self, worker, folder):
        self.worker = worker
        self.folder = folder
        self.texts = {}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.texts[name] = textwrap.dedent(text)
        path.write_text(self.texts[name])

    def kernel(self, source, args=OUT, name="kernel"):
        self.write("k.py", IMPORTS + textwrap.dedent(source))
        self.write("k.toml", f'format = 1\nkernel = "{name}"\ngrid = [1]\n[args]\n{textwrap.dedent(args)}')

    def place(self, text, name="k.py"):
        before = self.texts[name][: self.texts[name].index(text)]
        return {
            "file": str(self.folder / name),
            "line": before.count("\n") + 1,
            "column": len(before.split("\n")[-1]) + 1,
        }

    def __call__(self, toolchain=NEW, file="k.toml", status=0, **fields):
        request = {"job": "compile", "generation": 1, "file": str(self.folder / file), "toolchain": toolchain}
        self.worker.stdin.write(json.dumps(request | {"last_stage": "ptx"} | fields) + "\n")
        self.worker.stdin.flush()
        while (message := json.loads(self.worker.stdout.readline()))["message"] != "report":
            pass
        assert message["report"]["exit_status"] == status, message["report"]["diagnostics"]
        return message["report"]

    def error(self, toolchain=NEW, status=2, **fields):
        return next(
            each for each in self(toolchain, status=status, **fields)["diagnostics"] if each["severity"] == "error"
        )


def text(report, stage="ttir"):
    return stage_text(report, stage)


def place(diagnostic):
    return {key: diagnostic[key] for key in ("file", "line", "column")}


def parameters(report):
    return [
        (each["name"], each["dtype"], each.get("bits"), each["divisor"])
        for each in report["abi"]
        if "scratch" not in each
    ]
