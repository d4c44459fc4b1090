"""Which values a statement could change merely by having them in its hands."""

from __future__ import annotations

import enum
import numbers
import os
import re
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

FIXED = (type(None), numbers.Number, str, bytes, range, frozenset, enum.Enum, os.PathLike, re.Pattern)
SHARED = (ModuleType, BuiltinFunctionType)
# Their kernels, constants and dtypes are in nearly every statement of a script, which leaves them as they are.
SETTLED_PACKAGES = ("triton", "cuda", "torch", "tilescope_helper", "typing", "logging", "__future__")


def is_mutable(value: Any) -> bool:
    """A function is not, nor a library's class: only what they are given or refer to can change."""
    if isinstance(value, tuple):
        return any(is_mutable(item) for item in value)
    if isinstance(value, (*FIXED, *SHARED, FunctionType)):
        return False
    return not isinstance(value, type) and type(value).__module__.partition(".")[0] not in SETTLED_PACKAGES


def can_carry(value: Any) -> bool:
    """Whether calling it may change something that it refers to."""
    return isinstance(value, (FunctionType, BuiltinFunctionType, type))
