"""The launch's values, as Triton takes them."""

from __future__ import annotations

import math
import struct
from typing import Any, NamedTuple

from tilescope_helper.failures import InputError
from tilescope_helper.torch_stand_in import DTYPES
from tilescope_triton.installation import module


class Spellings(NamedTuple):
    torch: str
    language: str  # In triton.language.
    signature: str
    size: int


SPELLINGS = {
    "bool": Spellings("bool", "int1", "i1", 1),
    **{f"i{bits}": Spellings(f"int{bits}", f"int{bits}", f"i{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": Spellings(f"uint{bits}", f"uint{bits}", f"u{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    "f8e4m3": Spellings("float8_e4m3fn", "float8e4nv", "fp8e4nv", 1),
    "f8e5m2": Spellings("float8_e5m2", "float8e5", "fp8e5", 1),
    "f16": Spellings("float16", "float16", "fp16", 2),
    "bf16": Spellings("bfloat16", "bfloat16", "bf16", 2),
    "f32": Spellings("float32", "float32", "fp32", 4),
    "f64": Spellings("float64", "float64", "fp64", 8),
}
DTYPE_OF_SIGNATURE = {"u1": "bool", **{spellings.signature: name for name, spellings in SPELLINGS.items()}}
STRUCT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
STORAGE_ADDRESS = 1 << 32


def is_float(dtype: str) -> bool:
    return dtype.startswith(("f", "bf"))


def number_of(scalar: dict[str, Any]) -> bool | int | float:
    """Of a number, with a fixed type or without."""
    if scalar["kind"] != "scalar":
        value: bool | int = scalar["value"]
        return float(value) if scalar["kind"] == "float" else value
    dtype, size = scalar["dtype"], SPELLINGS[scalar["dtype"]].size
    data = (scalar["bits"] % (1 << 8 * size)).to_bytes(size, "little")
    if dtype == "f8e4m3":
        sign, exponent, mantissa = data[0] >> 7, data[0] >> 3 & 15, data[0] & 7
        magnitude = math.ldexp(mantissa + 8 * (exponent > 0), max(exponent, 1) - 10)
        return math.nan if data[0] & 127 == 127 else -magnitude if sign else magnitude
    if is_float(dtype):
        wider = {"bf16": "f32", "f8e5m2": "f16"}.get(dtype, dtype)
        return float(struct.unpack(STRUCT_FORMATS[wider], data.rjust(SPELLINGS[wider].size, b"\0"))[0])
    return data != b"\0" if dtype == "bool" else int.from_bytes(data, "little", signed=dtype.startswith("i"))


def bits_of(name: str, number: bool | int | float, dtype: str) -> int:
    """What Triton's launcher passes for a Python number. It cuts a bf16 short, where it rounds the other floats."""
    if dtype == "bf16":
        return bits_of(name, number, "f32") >> 16
    if dtype in STRUCT_FORMATS:
        try:
            return int.from_bytes(struct.pack(STRUCT_FORMATS[dtype], number), "little")
        except OverflowError:
            return bits_of(name, math.copysign(math.inf, number), dtype)
    if is_float(dtype) or isinstance(number, float):
        raise InputError("argument", f"'{name}' is declared {dtype}, which cannot be given the number {number}")
    width = 1 if dtype == "bool" else 8 * SPELLINGS[dtype].size
    least = -(1 << (width - 1)) if dtype.startswith("i") else 0
    if not least <= number < least + (1 << width):
        raise InputError("argument", f"'{name}' is {number}, which is out of range for its type, {dtype}")
    return number % (1 << width)


def constant_of(value: dict[str, Any]) -> Any:
    """For a constexpr, a global or an option."""
    kind = value["kind"]
    if kind == "tuple":
        return tuple(constant_of(item) for item in value["value"])
    if kind == "dtype":
        return getattr(module("language"), SPELLINGS[value["value"]].language)
    if kind in ("tensor", "descriptor"):
        raise InputError("argument", f"a {kind} cannot be a constant; give a number, a string or a dtype")
    return value.get("value") if kind in ("none", "string") else number_of(value)


def launch_value_of(default: Any) -> dict[str, Any]:
    """A default that is no number can only be a constant, which is passed on as it is, like a string."""
    return {"kind": type(default).__name__ if type(default) in (bool, int, float) else "string", "value": default}


class FakeTensor:
    """All that Triton looks at to specialise."""

    def __init__(self, dtype: str, offset_bytes: int) -> None:
        self.dtype = DTYPES[SPELLINGS[dtype].torch]
        self._address = STORAGE_ADDRESS + offset_bytes

    @classmethod
    def of(cls, tensor: dict[str, Any]) -> FakeTensor:
        return cls(tensor["dtype"], tensor["offset"] * SPELLINGS[tensor["dtype"]].size)

    def data_ptr(self) -> int:
        return self._address

    def element_size(self) -> int:
        return self.dtype.itemsize


def tensors_of(launch: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """As in core/launch.h."""
    tensors: dict[str, dict[str, Any]] = {}
    pending = [(entry["name"], entry) for entry in launch["args"] + launch["lets"]]
    for name, value in pending:
        if value["kind"] == "tuple":
            pending += [(f"{name}.{index}", item) for index, item in enumerate(value["value"])]
        elif value["kind"] == "tensor":
            tensors.setdefault(name, value)
    return tensors
