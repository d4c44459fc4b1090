"""Times Triton's own compiles in a warm process, with no GPU or PyTorch. It shares no code with the project.

usage: triton_compiler.py NVDISASM...
Answers each JSON line on stdin, which has a source `text`, a report's `launch` and an `sm`, with one of times in ms.
Of the given disassemblers it uses the quickest.
"""

import importlib.util
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import MockTensor

DTYPES = {"f8e4m3": "fp8e4nv", "f8e5m2": "fp8e5", "f16": "fp16", "f32": "fp32", "f64": "fp64", "bool": "int1"}


class Driver:
    """All that a launch asks of the GPU before it compiles."""

    sm = 0

    def get_current_device(self):
        return 0

    def get_current_stream(self, _):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.sm, 32)


def argument(entry):
    if entry["kind"] != "tensor":
        return entry["value"]
    name = entry["dtype"]
    return MockTensor(
        triton.language.dtype(DTYPES.get(name, {"i": "int", "u": "uint"}.get(name[0], name[0]) + name[1:]))
    )


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def disassembly_ms(program, cubin):
    start = time.perf_counter()
    subprocess.run([program, "-c", "-gp", cubin], check=True, capture_output=True)
    return 1e3 * (time.perf_counter() - start)


def compile_ms(path, request):
    """The cubin, and the time of each stage as Triton itself reports it."""
    launch, heard = request["launch"], []
    Driver.sm = request["sm"]
    triton.knobs.compilation.listener = lambda *, times, cache_hit, **_: heard.append((times, cache_hit))
    kernel = getattr(load(path, request["text"]), launch["kernel"])
    options = {name: launch["options"][name] for name in ("num_warps", "num_stages")}
    compiled = kernel.warmup(**{entry["name"]: argument(entry) for entry in launch["args"]}, **options, grid=(1,))
    ((times, cache_hit),) = heard
    assert not cache_hit
    stages = {"front end": times.ir_initialization, **dict(times.lowering_stages)}
    return compiled.asm["cubin"], {stage: microseconds / 1e3 for stage, microseconds in stages.items()}


def serve(folder, disassemblers):
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    triton.knobs.compilation.always_compile = True
    triton.knobs.compilation.store_binary_only = True
    triton.runtime.driver.set_active(Driver())
    for serial, line in zip(itertools.count(), sys.stdin):
        request = json.loads(line)
        cubin, stages = compile_ms(folder / f"edit{serial}.py", request)
        answer = {"ptxas": stages.pop("cubin"), "to_ptx": sum(stages.values())}
        if request["disassemble"]:
            (folder / "kernel.cubin").write_bytes(cubin)
            times = {program: disassembly_ms(program, folder / "kernel.cubin") for program in disassemblers}
            disassemblers = [min(times, key=times.get)]
            answer["nvdisasm"] = min(times.values())
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        serve(Path(scratch), sys.argv[1:])
