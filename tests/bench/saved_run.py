"""What `tilescope run --save` leaves behind: the launch's values, its tensors, and what its reference makes of them."""

import inspect
import runpy
from pathlib import Path

import numpy as np

# By dtype: the bits after the point, the exponent of the smallest normal number, and the largest number.
FORMATS = {
    "f32": (23, -126, float(np.finfo(np.float32).max)),
    "f16": (10, -14, 65504.0),
    "bf16": (7, -126, 255 * 2.0**120),
    "f8e4m3": (3, -6, 448.0),
}


def step_at(values, dtype):
    """The distance between neighbouring numbers of the dtype, at each value."""
    if dtype not in FORMATS:
        return np.ones_like(values, float)
    bits, lowest, _ = FORMATS[dtype]
    return np.ldexp(1.0, np.frexp(np.fmax(np.abs(values), 2.0**lowest))[1] - 1 - bits)


def rounded(values, dtype):
    """To the nearest number of the dtype, ties to even, as float64. Nothing overflows."""
    step = step_at(values, dtype)
    return np.rint(values / step) * step


class SavedRun:
    def __init__(self, report, folder):
        self.launch, self.folder = report["launch"], Path(folder)
        named = self.launch["lets"] + self.launch["args"]
        self.dtypes = {entry["name"]: entry["dtype"] for entry in named if entry["kind"] == "tensor"}
        self.scalars = {entry["name"]: entry["value"] for entry in named if entry["kind"] in ("bool", "int", "float")}

    def tensor(self, side, name):
        return np.load(self.folder / side / f"{name}.npy")

    def argument(self, name):
        if name in self.scalars:
            return self.scalars[name]
        tensor = self.tensor("in", name)
        return tensor.astype(np.float64) if self.dtypes[name] in FORMATS else tensor

    def expected(self):
        """The Python reference's outputs, unrounded."""
        reference = self.launch["reference"]
        function = runpy.run_path(reference["python_file"])[reference["python_function"]]
        return function(**{name: self.argument(name) for name in inspect.signature(function).parameters})
