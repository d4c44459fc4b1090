"""Writes a kernel and all that it reaches as one file, in which every name has the value that it had in the program."""

from __future__ import annotations

import ast
import re
import sys
from types import FunctionType, ModuleType
from typing import Any

from tilescope_capture.constants import CaptureError, as_python, constant_of, is_constexpr
from tilescope_capture.reach import Definition, Reference, file_at, find_references, is_constant, is_library

# Where a library's function is sought first, as its own module may be private.
PUBLIC_MODULES = (
    "triton.language",
    "triton.language.extra.libdevice",
    "triton.language.extra.cuda.libdevice",
    "triton.language.extra.cuda",
    "triton.language.math",
    "triton",
    "cuda.tile",
    "math",
    "typing",
)
JIT_CLASSES = ("JITFunction", "InterpretedFunction")


def public_place(value: Any) -> tuple[str, str] | None:
    for module in (*PUBLIC_MODULES, getattr(value, "__module__", "")):
        members = vars(sys.modules[module]) if module in sys.modules else {}
        names = [name for name, member in list(members.items()) if member is value]
        if names:
            return module, value.__name__ if getattr(value, "__name__", None) in names else names[0]
    return None


def rewrite(text: str, replacements: list[tuple[ast.expr, str]]) -> str:
    data = text.encode()
    starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    for node, name in sorted(replacements, key=lambda each: (each[0].lineno, each[0].col_offset), reverse=True):
        end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        data = data[: starts[node.lineno - 1] + node.col_offset] + name.encode() + data[end:]
    return data.decode()


class Extract:
    def __init__(self) -> None:
        self._meanings: dict[str, object] = {}  # By the names that are taken.
        self.imports: list[str] = []
        self.definitions: list[str] = []

    def _name_for(self, wanted: str, meaning: object) -> tuple[str, bool]:
        """And whether it is new. Two files may use one name for different things."""
        name, number = wanted, 1
        while self._meanings.get(name, meaning) != meaning:
            number += 1
            name = f"{wanted}__{number}"
        is_new = name not in self._meanings
        self._meanings[name] = meaning
        return name, is_new

    def _import(self, module: str, wanted: str, member: str = "") -> str:
        name, is_new = self._name_for(wanted, (module, member))
        if is_new:
            statement = f"from {module} import {member}" if member else f"import {module}"
            self.imports.append(statement if name == (member or module) else f"{statement} as {name}")
        return name

    def _add_constant(self, wanted: str, value: Any, for_triton: bool) -> str:
        text = as_python(constant_of(value), self._import)
        if for_triton or is_constexpr(value):
            text = f"{self._import('triton.language', 'tl')}.constexpr({text})"
        name, is_new = self._name_for(wanted, text)
        if is_new:
            self.definitions.append(f"{name} = {text}\n")
        return name

    def _add_alias(self, reference: Reference, scope: FunctionType) -> str:
        """Such as `ConstInt = ct.Constant[int]`, which is copied."""
        file, wanted = file_at(scope.__code__.co_filename), ".".join(reference.path)
        value = None if reference.is_closure else file.assigned(wanted)
        text = value and ast.get_source_segment(file.text, value)
        if not text:
            raise CaptureError(f"'{wanted}', a {type(reference.value).__name__}, cannot be written out")
        name, is_new = self._name_for(wanted, id(reference.value))
        if is_new:
            text = f"({text})" if "\n" in text else text
            references = list(find_references(ast.parse(text), scope, set(), False))
            self.definitions.append(f"{name} = {self._resolve(text, references, scope, False)}\n")
        return name

    def _add(self, reference: Reference, scope: FunctionType, for_triton: bool) -> str:
        wanted, value = "__".join(reference.path), reference.value
        if is_constant(value):
            return self._add_constant(wanted, value, for_triton)
        if reference.helper is not None:
            return self.add_function(wanted, value)
        if isinstance(value, ModuleType) and is_library(value):
            return self._import(value.__name__, wanted)
        place = public_place(value) if is_library(value) else None
        return self._import(place[0], wanted, place[1]) if place else self._add_alias(reference, scope)

    def _resolve(self, text: str, references: list[Reference], scope: FunctionType, for_triton: bool) -> str:
        names = [(reference, self._add(reference, scope, for_triton)) for reference in references]
        return rewrite(text, [(reference.node, name) for reference, name in names if [name] != reference.path])

    def _decorator_of(self, wrapper: Any) -> str:
        kind = type(wrapper).__name__
        if isinstance(wrapper, FunctionType):
            return ""
        if kind == "kernel":
            return f"@{self._import('cuda.tile', 'ct')}.kernel\n"
        if kind == "ConstexprFunction":
            return f"@{self._import('triton', 'triton')}.constexpr_function\n"
        if kind not in JIT_CLASSES:
            raise CaptureError(f"a {kind} cannot be written out")
        options: dict[str, Any] = {name: bool(getattr(wrapper, name, False)) for name in ("noinline", "debug")}
        for name in ("do_not_specialize", "do_not_specialize_on_alignment"):
            options[name] = [each.name for each in getattr(wrapper, "params", []) if getattr(each, name, False)]
        given = ", ".join(f"{name}={value!r}" for name, value in options.items() if value)
        return f"@{self._import('triton', 'triton')}.jit{f'({given})' if given else ''}\n"

    def add_function(self, wanted: str, wrapper: Any) -> str:
        name, is_new = self._name_for(wanted, id(wrapper))
        if is_new:
            definition = Definition(wrapper)
            function, decorator = definition.function, self._decorator_of(wrapper)
            text = self._resolve(
                definition.text, definition.references, function, type(wrapper).__name__ in JIT_CLASSES
            )
            text = re.sub(r"def\s+\w+", f"def {name}", text, count=1)
            place = f"{definition.file}:{function.__code__.co_firstlineno}"
            self.definitions.append(f"# From {place}\n{decorator}{text.rstrip()}\n")
        return name


def extract(kernel: Definition) -> str:
    parts = Extract()
    parts.add_function(kernel.function.__code__.co_name, kernel.wrapper)
    heading = "# Written by `tilescope capture`: a kernel, and what it reached in the running program."
    # Annotations that are never evaluated may name what is not here.
    lazy = ["from __future__ import annotations"] if "annotations" in kernel.function.__globals__ else []
    return "\n\n".join(["\n".join([heading, *lazy, *sorted(parts.imports)]) + "\n", *parts.definitions])
