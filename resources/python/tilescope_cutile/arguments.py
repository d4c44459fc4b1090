"""A launch's arguments as cuTile's launcher sees them, and as it passes them on."""

from __future__ import annotations

import importlib
import struct
from collections.abc import Iterator
from typing import Any

from tilescope_cutile.stand_ins import DTYPES, Array
from tilescope_helper.failures import InputError, Position

Json = dict[str, Any]

FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


def cutile_dtype(name: str) -> Any:
    return getattr(importlib.import_module("cuda.tile"), DTYPES[name][0])


def launch_dtype(dtype: Any) -> str:
    return next(name for name in DTYPES if cutile_dtype(name) == dtype)


def number_of(scalar: Json, position: Position) -> Any:
    dtype, size = scalar["dtype"], DTYPES[scalar["dtype"]][2] // 8
    raw = scalar["bits"].to_bytes(8, "little")[:size]
    if dtype in FLOAT_FORMATS:
        return struct.unpack(FLOAT_FORMATS[dtype], raw)[0]
    if dtype[0] not in "iu" and dtype != "bool":
        raise InputError("argument", f"cuTile takes no scalar of type {dtype}; give a plain number", position)
    number = int.from_bytes(raw, "little", signed=dtype[0] == "i")
    return bool(number) if dtype == "bool" else number


def is_array_list(value: Json) -> bool:
    return value["kind"] == "tuple" and {item["kind"] for item in value["value"]} == {"tensor"}


def python_value(value: Json, position: Position, use_lists: bool = False) -> Any:
    """A launch file cannot tell a list of arrays from a tuple of them; `use_lists` does."""
    kind = value["kind"]
    if kind == "tensor":
        return Array(value)
    if kind == "tuple":
        items = [python_value(item, position, use_lists) for item in value["value"]]
        return items if use_lists and is_array_list(value) else tuple(items)
    if kind == "dtype":
        return cutile_dtype(value["value"])
    if kind == "scalar":
        return number_of(value, position)
    if kind == "descriptor":
        raise InputError("argument", "cuTile makes its own descriptors; pass the tensor itself", position)
    return float(value["value"]) if kind == "float" else value.get("value")


def signature_of(kernel: Any, values: list[Any], symbol: str) -> Any:
    """The launcher specialises as far as it can, and then takes the oldest calling convention that will do."""
    compilation = importlib.import_module("cuda.tile.compilation")
    names = sorted(name for name in dir(compilation.CallingConvention) if name.startswith("cutile_python_v"))
    *older, newest = (getattr(compilation.CallingConvention, name)() for name in names)
    signature = compilation.KernelSignature.from_kernel_args(kernel, values, newest, symbol=symbol)
    for convention in older:
        try:
            return compilation.KernelSignature(signature.parameters, convention, symbol)
        except ValueError:
            continue
    return signature


def scalar(name: str, dtype: str, number: Any, position: Position) -> Json:
    try:
        if dtype in FLOAT_FORMATS:
            raw = struct.pack(FLOAT_FORMATS[dtype], number)
        else:
            raw = int(number).to_bytes(DTYPES[dtype][2] // 8, "little", signed=dtype[0] == "i")
    except OverflowError:
        message = f"'{name}' is {number}, which is out of range for the {dtype} that cuTile passes"
        raise InputError("argument", message, position) from None
    return {"name": name, "dtype": dtype, "bits": int.from_bytes(raw, "little")}


def array_parameters(name: str, tensor: Json, constraint: Any, index_dtype: str, position: Position) -> Iterator[Json]:
    # cuTile assumes this of every array and never checks.
    if any(stride < 0 for stride in tensor["strides"]):
        raise InputError("argument", f"'{name}' has a negative stride, which cuTile does not support", position)
    divisor = constraint.base_addr_divisible_by
    yield {"name": name, "dtype": tensor["dtype"], "pointer": True, "tensor": name, "divisor": divisor}
    for key, word in (("shape", "shape"), ("strides", "stride")):
        for axis, number in enumerate(tensor[key]):
            yield scalar(f"{name}.{word}.{axis}", index_dtype, number, position)


def parameters_of(name: str, value: Json, constraint: Any, position: Position) -> Iterator[Json]:
    """What the compiled kernel takes for one argument, in the shape of a report's ABI."""
    kind = type(constraint).__name__
    if kind == "ArrayConstraint":
        yield from array_parameters(name, value, constraint, launch_dtype(constraint.index_dtype), position)
    elif kind == "TupleConstraint":
        for index, (item, inner) in enumerate(zip(value["value"], constraint.items, strict=True)):
            yield from parameters_of(f"{name}.{index}", item, inner, position)
    elif kind == "ListConstraint":
        table = [
            word
            for index, item in enumerate(value["value"])
            for word in array_parameters(f"{name}.{index}", item, constraint.element, "i64", position)
        ]
        yield {"name": name, "dtype": "u64", "pointer": True, "table": table}
        yield scalar(f"{name}.length", "i32", len(value["value"]), position)
    elif kind == "ScalarConstraint":
        dtype = launch_dtype(constraint.dtype)
        if value["kind"] == "scalar" and value["dtype"] not in (dtype, "bool"):
            message = (
                f"'{name}' is given as {value['dtype']}, but cuTile passes it as {dtype}; "
                "give a plain number, and annotate the parameter to widen it"
            )
            raise InputError("argument", message, position)
        yield scalar(name, dtype, python_value(value, position), position)
    elif kind != "ConstantConstraint":
        raise InputError("unsupported", f"Tilescope cannot pass '{name}', which cuTile takes as a {kind}", position)
