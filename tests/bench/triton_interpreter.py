"""Runs one launch under TRITON_INTERPRET=1 for interpreter_speed.py, in a Python that has Triton and PyTorch.

Reads a request as JSON from stdin, saves each tensor as the launch left it, and prints the best time as JSON.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import torch
import triton

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f8e4m3": torch.float8_e4m3fn}


def read_tensors(request):
    folder = Path(request["inputs"])
    return {
        name: torch.from_numpy(np.load(folder / f"{name}.npy")).to(DTYPES[dtype])
        for name, dtype in request["tensors"].items()
    }


def main():
    request = json.load(sys.stdin)
    kernel = runpy.run_path(request["source"])[request["kernel"]]
    seconds = []
    for _ in range(request["repeats"]):
        tensors = read_tensors(request)
        start = time.perf_counter()
        kernel[tuple(request["grid"])](**tensors, **request["scalars"])
        seconds.append(time.perf_counter() - start)
    for name, tensor in tensors.items():
        np.save(Path(request["outputs"], name), tensor.float().numpy())
    print(json.dumps({"seconds": min(seconds), "versions": f"Triton {triton.__version__}, NumPy {np.__version__}"}))


if __name__ == "__main__":
    main()
