"""As much of PyTorch as has a true answer without it: dtypes, their limits, and the target's kind of GPU.

Anything else raises at once, so no made-up value exists that could find its way into a kernel.
"""

from __future__ import annotations

import importlib
import struct
import sys
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

from tilescope_helper.failures import UnknownValueError

# name: bits, mantissa bits, the exponent of the least normal number, the largest number.
FLOATS = {
    "float8_e4m3fn": (8, 3, -6, 448.0),
    "float8_e4m3fnuz": (8, 3, -7, 240.0),
    "float8_e5m2": (8, 2, -14, 57344.0),
    "float8_e5m2fnuz": (8, 2, -15, 57344.0),
    "float16": (16, 10, -14, 65504.0),
    "bfloat16": (16, 7, -126, (2 - 2.0**-7) * 2.0**127),
    "float32": (32, 23, -126, struct.unpack("<f", b"\xff\xff\x7f\x7f")[0]),
    "float64": (64, 52, -1022, sys.float_info.max),
}
INTEGERS = {f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32, 64)}
ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
}


class NeedsTorchError(UnknownValueError):
    """The real PyTorch might do."""


class DType:
    def __init__(self, name: str, bits: int) -> None:
        self.name = name
        self.itemsize = bits // 8
        self.is_floating_point = name in FLOATS
        self.is_complex = False
        self.is_signed = not name.startswith(("u", "bool"))

    def __repr__(self) -> str:
        return f"torch.{self.name}"


class Tensor:
    """For annotations and isinstance."""

    def __init__(self, *_arguments: Any) -> None:
        raise NeedsTorchError("torch.Tensor needs PyTorch")


class StandIn(ModuleType):
    """A module, or any other object, of which only some attributes are known."""

    def __init__(self, name: str, real: Callable[[], Any] | None, /, **known: Any) -> None:
        super().__init__(name)
        vars(self).update(known, _real=real)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if self._real:
            return getattr(self._real(), name)
        raise NeedsTorchError(f"{self.__name__}.{name} needs PyTorch or a GPU")


def finfo(dtype: DType | None = None) -> StandIn:
    name = dtype.name if dtype else "float32"
    if name not in FLOATS:
        raise TypeError(f"torch.finfo takes a floating dtype, not {dtype}")
    bits, mantissa, exponent, largest = FLOATS[name]
    limits = {"max": largest, "min": -largest, "tiny": 2.0**exponent, "smallest_normal": 2.0**exponent}
    return StandIn("torch.finfo()", None, bits=bits, eps=2.0**-mantissa, dtype=name, **limits)


def iinfo(dtype: DType) -> SimpleNamespace:
    if dtype.name not in INTEGERS:
        raise TypeError(f"torch.iinfo takes an integer dtype, not {dtype}")
    bits = INTEGERS[dtype.name]
    least = -(1 << (bits - 1)) if dtype.is_signed else 0
    return SimpleNamespace(bits=bits, min=least, max=least + (1 << bits) - 1, dtype=dtype.name)


def make_torch(sm: int, use_real: bool) -> StandIn:
    """With `use_real`, only what concerns the GPU is answered here, since the target need not be this machine's."""

    def real(name: str) -> Callable[[], Any] | None:
        return (lambda: importlib.import_module(name)) if use_real else None

    major, minor = divmod(sm, 10)
    properties = StandIn("torch.cuda.get_device_properties()", None, major=major, minor=minor, warp_size=32)
    cuda = StandIn(
        "torch.cuda",
        real("torch.cuda"),
        is_available=lambda: True,
        current_device=lambda: 0,
        get_device_capability=lambda device=None: (major, minor),
        get_device_properties=lambda device=None: properties,
        is_bf16_supported=lambda including_emulation=True: including_emulation or sm >= 80,
    )
    torch = StandIn(
        "torch", real("torch"), cuda=cuda, version=StandIn("torch.version", real("torch.version"), hip=None)
    )
    if not use_real:
        widths = {"bool": 8, **INTEGERS, **{name: facts[0] for name, facts in FLOATS.items()}}
        dtypes = {name: DType(name, bits) for name, bits in widths.items()}
        dtypes.update({alias: dtypes[name] for alias, name in ALIASES.items()})
        vars(torch).update(dtypes, dtype=DType, Tensor=Tensor, finfo=finfo, iinfo=iinfo)
    return torch
