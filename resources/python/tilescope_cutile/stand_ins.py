"""A driver and arrays that exist only for cuTile's launcher to look at.

The launcher decides what a kernel may assume about its arguments, by rules that differ between versions. Asking it,
rather than copying the rules, gives the code that a real launch would run.
"""

from __future__ import annotations

import ctypes
import sys
from types import ModuleType
from typing import Any

DRIVER_VERSION = 13000
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # Of CUdevice_attribute.
STORAGE_ADDRESS = 1 << 40  # Aligned as a launch's storage is.
DLPACK_CUDA = 2

# A launch's dtype: cuTile's name, DLPack's code, bits.
DTYPES = {
    "bool": ("bool_", 6, 8),
    **{f"i{bits}": (f"int{bits}", 0, bits) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}", 1, bits) for bits in (8, 16, 32, 64)},
    **{f"f{bits}": (f"float{bits}", 2, bits) for bits in (16, 32, 64)},
    "bf16": ("bfloat16", 4, 16),
    "f8e4m3": ("float8_e4m3fn", 10, 8),
    "f8e5m2": ("float8_e5m2", 12, 8),
}

IntPointer = ctypes.POINTER(ctypes.c_int)


class Driver:
    """Every call succeeds and does nothing, so a real GPU is neither needed nor touched."""

    def __init__(self) -> None:
        self.sm = 0
        self._nothing = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
        self._functions = {
            b"cuDriverGetVersion": ctypes.CFUNCTYPE(ctypes.c_int, IntPointer)(self._version),
            b"cuDeviceGetAttribute": ctypes.CFUNCTYPE(ctypes.c_int, IntPointer, ctypes.c_int)(self._attribute),
        }
        self._lookup = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_void_p))(self._find)

    def install(self) -> None:
        module = sys.modules["cuda.tile._load_libcuda"] = ModuleType("cuda.tile._load_libcuda")
        vars(module)["cuGetProcAddress_v2_ptrptr"] = ctypes.addressof(self._lookup)

    def _find(self, name: bytes, function: Any) -> int:
        function[0] = ctypes.cast(self._functions.get(name, self._nothing), ctypes.c_void_p).value
        return 0

    def _version(self, version: Any) -> int:
        version[0] = DRIVER_VERSION
        return 0

    def _attribute(self, value: Any, attribute: int) -> int:
        value[0] = {CAPABILITY_MAJOR: self.sm // 10, CAPABILITY_MINOR: self.sm % 10}.get(attribute, 0)
        return 0


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor, with its inner structures laid flat."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager", ctypes.c_void_p),
        ("deleter", Deleter),
    )


class Array:
    """A launch's tensor, with no memory behind it."""

    def __init__(self, tensor: dict[str, Any]) -> None:
        _, code, bits = DTYPES[tensor["dtype"]]
        rank = len(tensor["shape"])
        shape, strides = ((ctypes.c_int64 * rank)(*tensor[key]) for key in ("shape", "strides"))
        address = STORAGE_ADDRESS + tensor["offset"] * bits // 8
        keep = Deleter(lambda _: None)
        self._tensor = ManagedTensor(address, DLPACK_CUDA, 0, rank, code, bits, 1, shape, strides, 0, None, keep)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, 0

    def __dlpack__(self, **_options: Any) -> object:
        make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return make(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(self._tensor), b"dltensor", None)
