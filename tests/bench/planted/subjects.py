"""The launches that mistakes are planted in: long reductions, few programs, and ragged edges where they fit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomllib
from launch_variants import launch_text
from program import BENCH_LAUNCHES

HERE = Path(__file__).resolve().parent


@dataclass
class Subject:
    name: str
    dtype: str  # Of its data.
    reduced: str  # For nvFuser's rule: the product of the reductions that follow each other. A scan counts as a sum.
    folder: Path
    document: dict

    @property
    def source(self):
        return (self.folder / self.document["source"]).read_text()

    def write(self, folder, source, expected=None):
        """Given what the reference returns, the launch reads that from files, which saves starting Python."""
        reference = {"python": str(self.folder / self.document["reference"]["python"])}
        if expected:
            reference = {"files": {name: f"{name}.npy" for name in expected}}
            for name, values in expected.items():
                np.save(folder / name, values)
        (folder / self.document["source"]).write_text(source)
        (folder / "launch.toml").write_text(launch_text(self.document | {"reference": reference}))
        return folder / "launch.toml"


def bench(name, dtype, reduced, **sizes):
    path = next(path for path in BENCH_LAUNCHES if path.stem == name)
    document = tomllib.loads(path.read_text())
    for size, value in sizes.items():
        document["args" if size in document["args"] else "let"][size] = value
    return Subject(name, dtype, reduced, path.parent, document)


def own(kernel, dtype, reduced, grid, let=None, **args):
    """A list among `args` is the shape of a tensor of that dtype."""
    document = {
        "format": 1,
        "source": "cutile_kernels.py" if kernel.startswith("tile_") else "kernels.py",
        "kernel": kernel,
        "grid": grid,
        "let": let or {},
        "args": {name: tensor(dtype, value) if isinstance(value, list) else value for name, value in args.items()},
        "reference": {"python": f"references.py:{kernel}"},
    }
    return Subject(f"{kernel}_{dtype}", dtype, reduced, HERE, document)


def tensor(dtype, shape, **fields):
    return {"dtype": dtype, "shape": shape, **fields}


def by_rows(kernel, dtype, reduced, rows, **args):
    return own(kernel, dtype, reduced, ["rows"], {"rows": rows}, **args)


def elementwise(kernel, dtype, *tensors):
    return own(kernel, dtype, "1", ["cdiv(n, BLOCK)"], **{name: ["n"] for name in tensors}, n=10000, BLOCK=1024)


MATRIX, ROW, COLUMN = ["rows", "cols"], ["cols"], ["rows"]
NORM = {"x": MATRIX, "gain": ROW, "out": MATRIX, "eps": 1e-5}
LOSS = {"logits": MATRIX, "labels": tensor("i64", COLUMN, init="randint(0, cols)"), "out": tensor("f32", COLUMN)}
ANGLES = tensor("f32", ["rows", "half"], init="rand(-1, 1)")
ROTARY = {"x": ["rows", "2 * half"], "cos": ANGLES, "sin": ANGLES, "out": ["rows", "2 * half"]}
QUANTIZED = {"x": MATRIX, "out": tensor("i8", MATRIX), "scales": tensor("f32", COLUMN)}
SPLIT = {"a": ["TILE", "K"], "b": ["TILE", "K"], "c": tensor("f32", ["TILE", "TILE"], init="zeros")}
LINEAR = {"a": [100, "K"], "b": ["K", 72], "bias": [72], "c": [100, 72]}

SUBJECTS = [
    bench("add", "f32", "1", n=10000),
    bench("softmax", "f16", "cols * cols", rows=8, cols=4000),
    bench("rms_norm", "bf16", "cols", rows=8, cols=8000),
    bench("transpose", "f32", "1", rows=150, cols=200),
    bench("running_sum", "f32", "cols", rows=8, cols=2000),
    bench("quantize_rows", "bf16", "cols", rows=8, cols=4000),
    bench("matmul", "f16", "K", M=130, N=260, K=1000),
    bench("matmul_descriptors", "bf16", "K", M=136, N=264, K=1000, programs=3),
    bench("matmul_block_scaled", "f8e4m3", "K", M=128, N=256, K=1024),
    bench("attention", "f16", "D * length**3", heads=2, length=512),
    bench("attention_causal", "f16", "D * length**3", heads=2, length=384),
    *(by_rows("layer_norm", t, "cols * cols", 8, **NORM, bias=ROW, cols=3000, BLOCK=4096) for t in ("f32", "bf16")),
    by_rows("cross_entropy", "bf16", "cols * cols", 8, **LOSS, cols=32000, BLOCK=4096),
    by_rows("rotary", "bf16", "1", 32, **ROTARY, half=48, BLOCK=64),
    *(elementwise("gelu", t, "x", "out") for t in ("f32", "f16")),
    elementwise("swiglu", "bf16", "gate", "up", "out"),
    *(by_rows("mean", t, "cols", 64, x=MATRIX, out=COLUMN, cols=5000, BLOCK=1024) for t in ("f32", "f16", "bf16")),
    # Two atomic additions to zero give the same bits in either order.
    own("split_k", "f16", "K", [2], **SPLIT, K=4000, TILE=32, BK=64),
    by_rows("quantize_int8", "f32", "cols", 8, **QUANTIZED, cols=4000, BLOCK=4096),
    by_rows("tile_rms_norm", "f16", "cols", 8, **NORM, cols=5000, BLOCK=1024),
    own("tile_linear", "bf16", "K", [2, 2], **LINEAR, K=1000, alpha=0.125, TILE=64),
]
