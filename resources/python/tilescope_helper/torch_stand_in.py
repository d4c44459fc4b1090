"""As much of PyTorch as has a true answer without it: dtypes, their limits, and the target's kind of GPU.

Anything else raises at once, so no made-up value exists that could find its way into a kernel.
"""

from __future__ import annotations

import importlib
import struct
import sys
from collections.abc import Mapping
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
# The best-known GPU of each target, as the embedded compiler names it, and the most shared memory of a block there.
GPUS = {
    80: ("A100", 163),
    86: ("A10", 99),
    89: ("L40S", 99),
    90: ("H100", 227),
    100: ("B200", 227),
    103: ("B300", 227),
    120: ("GeForce RTX 5090", 99),
    121: ("GB10", 99),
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


def stand_in(name: str, use_real: bool, /, later: Mapping[str, Callable[[], Any]] = {}, **known: Any) -> ModuleType:
    """A module, or any other object, of which only some attributes are known. Those of `later` are made on demand."""

    def attribute(attribute: str) -> Any:
        if attribute in later:
            return later[attribute]()
        if attribute.startswith("__") and attribute != "__version__":
            raise AttributeError(attribute)
        if use_real:
            return getattr(importlib.import_module(name), attribute)
        raise NeedsTorchError(f"{name}.{attribute} needs PyTorch or a GPU")

    module = ModuleType(name)
    vars(module).update(known, __getattr__=attribute, __dir__=lambda: [*vars(module), *later], __stands_in__=True)
    return module


def is_stand_in(module: ModuleType) -> bool:
    return "__stands_in__" in vars(module)


def finfo(dtype: DType | None = None) -> ModuleType:
    name = dtype.name if dtype else "float32"
    if name not in FLOATS:
        raise TypeError(f"torch.finfo takes a floating dtype, not {dtype}")
    bits, mantissa, exponent, largest = FLOATS[name]
    limits = {"max": largest, "min": -largest, "tiny": 2.0**exponent, "smallest_normal": 2.0**exponent}
    return stand_in("torch.finfo()", False, bits=bits, eps=2.0**-mantissa, dtype=name, **limits)


def iinfo(dtype: DType) -> SimpleNamespace:
    if dtype.name not in INTEGERS:
        raise TypeError(f"torch.iinfo takes an integer dtype, not {dtype}")
    bits = INTEGERS[dtype.name]
    least = -(1 << (bits - 1)) if dtype.is_signed else 0
    return SimpleNamespace(bits=bits, min=least, max=least + (1 << bits) - 1, dtype=dtype.name)


def make_dtypes() -> dict[str, DType]:
    widths = {"bool": 8, **INTEGERS, **{name: facts[0] for name, facts in FLOATS.items()}}
    dtypes = {name: DType(name, bits) for name, bits in widths.items()}
    return {**dtypes, **{alias: dtypes[name] for alias, name in ALIASES.items()}}


DTYPES = make_dtypes()


def make_torch(sm: int, use_real: bool) -> ModuleType:
    """With `use_real`, only what concerns the GPU is answered here, since the target need not be this machine's."""

    major, minor = divmod(sm, 10)
    properties = stand_in("torch.cuda.get_device_properties()", False, major=major, minor=minor, warp_size=32)
    cuda = stand_in(
        "torch.cuda",
        use_real,
        is_available=lambda: True,
        current_device=lambda: 0,
        get_device_capability=lambda device=None: (major, minor),
        get_device_properties=lambda device=None: properties,
        is_bf16_supported=lambda including_emulation=True: including_emulation or sm >= 80,
    )
    if sm in GPUS:
        name, shared_bytes = f"NVIDIA {GPUS[sm][0]}", GPUS[sm][1] * 1024
        vars(properties).update(
            name=name, shared_memory_per_block=48 * 1024, shared_memory_per_block_optin=shared_bytes
        )
        vars(cuda).update(get_device_name=lambda device=None: name)
    torch = stand_in("torch", use_real, cuda=cuda, version=stand_in("torch.version", use_real, hip=None))
    if not use_real:
        vars(torch).update(DTYPES, dtype=DType, Tensor=Tensor, finfo=finfo, iinfo=iinfo)
    return torch
