"""The program's constants, and their spellings in a launch file and in Python."""

from __future__ import annotations

import json
import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple


class CaptureError(Exception):
    """Says, for the user, why a launch or its tensors cannot be saved."""


class Element(NamedTuple):
    size: int
    safetensors: str
    names: tuple[str, ...]  # In triton.language, in PyTorch, then others.


ELEMENTS = {
    "bool": Element(1, "BOOL", ("int1", "bool", "bool_")),
    **{f"i{bits}": Element(bits // 8, f"I{bits}", (f"int{bits}",) * 2) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": Element(bits // 8, f"U{bits}", (f"uint{bits}",) * 2) for bits in (8, 16, 32, 64)},
    **{f"f{bits}": Element(bits // 8, f"F{bits}", (*(f"float{bits}",) * 2, f"fp{bits}")) for bits in (16, 32, 64)},
    "bf16": Element(2, "BF16", ("bfloat16", "bfloat16", "bf16")),
    "f8e4m3": Element(1, "F8_E4M3", ("float8e4nv", "float8_e4m3fn", "fp8e4nv")),
    "f8e5m2": Element(1, "F8_E5M2", ("float8e5", "float8_e5m2", "fp8e5")),
}
DTYPE_BY_NAME = {name: dtype for dtype, element in ELEMENTS.items() for name in element.names}
# By the package that a dtype comes from: the module that has it, and that module's name in a launch file.
DTYPE_MODULES = {
    "triton": ("triton.language", "tl"),
    "cuda": ("cuda.tile", "ct"),
    "torch": ("torch", "torch"),
    "numpy": ("numpy", "np"),
}


@dataclass(frozen=True)
class DType:
    module: str
    alias: str
    name: str


def dtype_of(value: Any) -> str:
    """The launch file's name for any library's dtype."""
    name = getattr(value, "name", None) or getattr(value, "__name__", None) or str(value).rpartition(".")[2]
    if name not in DTYPE_BY_NAME:
        raise CaptureError(f"a launch file has no dtype {name}")
    return DTYPE_BY_NAME[name]


def is_constexpr(value: Any) -> bool:
    return type(value).__name__ == "constexpr"


def dtype_constant(value: Any) -> DType | None:
    is_class = isinstance(value, type)
    package = (value if is_class else type(value)).__module__.partition(".")[0]
    is_dtype = package == "numpy" if is_class else type(value).__name__.lower().endswith("dtype")
    if not is_dtype or package not in DTYPE_MODULES:
        return None
    dtype = dtype_of(value)
    name = ELEMENTS[dtype].names[0 if package == "triton" else 1]
    return DType(*DTYPE_MODULES[package], "bool_" if name == "bool" and package != "torch" else name)


def constant_of(value: Any) -> Any:
    """None, a bool, an int, a float, a str, a DType, or a tuple of these."""
    if is_constexpr(value):
        return constant_of(value.value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Integral):
        if not -(1 << 63) <= int(value) < 1 << 64:
            raise CaptureError(f"{int(value)} does not fit in 64 bits")
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, (tuple, list)):
        return tuple(constant_of(item) for item in items_of(value))
    dtype = dtype_constant(value)
    if dtype is None:
        raise CaptureError(f"a launch file cannot hold a {type(value).__name__}")
    return dtype


def items_of(value: Any) -> Any:
    if hasattr(value, "_fields"):
        raise CaptureError(f"a launch file cannot hold the names of the tuple {type(value).__name__}")
    return value


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def as_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else quoted(name)


def as_toml(constant: Any) -> str:
    if isinstance(constant, bool):
        return str(constant).lower()
    if isinstance(constant, tuple):
        return f"[{', '.join(map(as_toml, constant))}]"
    if isinstance(constant, DType):
        return quoted(f"{constant.alias}.{constant.name}")
    if isinstance(constant, float) or (isinstance(constant, int) and constant < 1 << 63):
        return repr(constant)
    return quoted(repr(constant))


def as_python(constant: Any, name_of_module: Any) -> str:
    if isinstance(constant, tuple):
        items = [as_python(item, name_of_module) for item in constant]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    if isinstance(constant, DType):
        return f"{name_of_module(constant.module, constant.alias)}.{constant.name}"
    if isinstance(constant, float) and not math.isfinite(constant):
        return f'float("{constant}")'
    return repr(constant)
