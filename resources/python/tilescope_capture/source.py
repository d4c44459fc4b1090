"""Finds what a launch file must name as its source, for Tilescope to read the very kernel that ran."""

from __future__ import annotations

import ast
import os
import sys
from dataclasses import dataclass, field
from importlib.util import resolve_name
from types import ModuleType
from typing import Any

from tilescope_capture.constants import CaptureError, constant_of
from tilescope_capture.extract import extract
from tilescope_capture.reach import Definition, File, Reference, file_at, is_constant

IMPORTS = (ast.Import, ast.ImportFrom)
MAX_REEXPORTS = 16


@dataclass
class Source:
    kernel: str
    path: str
    origin: str
    text: str | None = None  # To be saved, and named in place of `path`.
    globals: dict[str, Any] = field(default_factory=dict)
    doubt: str = ""


def states_literally(file: File, name: str, constant: Any) -> bool:
    value = file.assigned(name)
    if isinstance(value, ast.Call) and len(value.args) == 1 and "constexpr" in ast.dump(value.func):
        value = value.args[0]
    try:
        return value is not None and repr(constant_of(ast.literal_eval(value))) == repr(constant)
    except (ValueError, TypeError, CaptureError):
        return False


def leads_to(names: dict[str, Any], path: list[str], helper: Any, depth: int = 0) -> bool:
    """Whether the statements of the module with these `names` make `path` mean `helper`, and nothing replaced it."""
    binder = file_at(names.get("__file__") or "").only_binder(path[0])
    if isinstance(binder, ast.FunctionDef):
        return helper.__globals__ is names and [helper.__qualname__] == path
    if depth == MAX_REEXPORTS:
        return False
    if len(path) > 1:
        module = names.get(path[0])
        is_imported = isinstance(module, ModuleType) and (binder is None or isinstance(binder, IMPORTS))
        return is_imported and leads_to(vars(module), path[1:], helper, depth + 1)
    if not isinstance(binder, ast.ImportFrom):
        return False
    home = sys.modules.get(resolve_name("." * binder.level + (binder.module or ""), names.get("__package__")))
    name = next(alias.name for alias in binder.names if (alias.asname or alias.name) == path[0])
    return home is not None and leads_to(vars(home), [name], helper, depth + 1)


class Survey:
    """Whether reading the kernel's file, with some [globals], gives all that the kernel reached when it ran."""

    def __init__(self, kernel: Definition) -> None:
        self._kernel = kernel
        self._file = file_at(kernel.file)
        self._visited: set[object] = {kernel.function}
        self.globals: dict[str, Any] = {}
        self.obstacles: list[str] = []
        self._check_kernel()
        self._visit(kernel)

    def _check_kernel(self) -> None:
        function = self._kernel.function
        name = function.__code__.co_name
        found = [node for node in ast.walk(self._file.tree) if isinstance(node, ast.FunctionDef) and node.name == name]
        binders = self._file.binders.get(name, [])
        if function.__qualname__ == name:
            found, binders = [node for node in found if node in binders], binders[1:]
        if not self._file.text:
            self.obstacles.append("it is in no Python file")
        elif len(found) != 1 or binders:
            self.obstacles.append(f"its file binds '{name}' more than once")
        elif not any(word in ast.dump(each) for each in found[0].decorator_list for word in ("'jit'", "'kernel'")):
            self.obstacles.append("no decorator shows that it is a kernel")

    def _visit(self, definition: Definition) -> None:
        for reference in definition.references:
            if not reference.in_signature and not self._is_settled(definition, reference):
                name = ".".join(reference.path)
                self.obstacles.append(f"only running {os.path.basename(definition.file)} settles '{name}'")
            if reference.helper is not None and reference.helper not in self._visited:
                self._visited.add(reference.helper)
                self._visit(Definition(reference.value))

    def _is_settled(self, definition: Definition, reference: Reference) -> bool:
        file, name = file_at(definition.file), reference.path[0]
        if is_constant(reference.value):
            return len(reference.path) == 1 and self._settle_constant(definition, reference)
        binder = None if reference.is_closure else file.only_binder(name)
        if reference.helper is not None:
            home = file_at(reference.helper.__code__.co_filename)
            defined = home.only_binder(reference.helper.__qualname__)
            is_decorated = isinstance(defined, ast.FunctionDef) and (
                bool(defined.decorator_list) or reference.value is reference.helper
            )
            is_named = binder is not None and leads_to(
                definition.function.__globals__, reference.path, reference.helper
            )
            return is_named and is_decorated and home.root == self._file.root
        value = file.assigned(name)
        is_computed = value is not None and any(isinstance(node, (ast.Call, ast.IfExp)) for node in ast.walk(value))
        return binder is not None and not is_computed

    def _settle_constant(self, definition: Definition, reference: Reference) -> bool:
        file, name, constant = file_at(definition.file), reference.path[0], constant_of(reference.value)
        if not reference.is_closure and states_literally(file, name, constant):
            return True
        is_global = definition.file == self._kernel.file and name in file.binders
        can_be_given = definition is self._kernel if reference.is_closure else is_global
        return can_be_given and repr(self.globals.setdefault(name, constant)) == repr(constant)


def source_of(wrapper: Any) -> Source:
    """The kernel's own file if that will do, else an extract."""
    kernel = Definition(wrapper)
    name, path = kernel.function.__code__.co_name, os.path.abspath(kernel.file)
    origin = f"at {kernel.file}:{kernel.function.__code__.co_firstlineno}"
    survey = Survey(kernel)
    if not survey.obstacles:
        return Source(name, path, origin, globals=survey.globals)
    try:
        return Source(name, path, f"{origin}; the source is an extract, as {survey.obstacles[0]}", extract(kernel))
    except CaptureError as error:
        if not file_at(kernel.file).text:
            raise CaptureError(f"it is in no Python file, and {error}") from None
        doubt = f"Tilescope may not read the kernel as it ran: {survey.obstacles[0]}, and {error}"
        return Source(name, path, origin, globals=survey.globals, doubt=doubt)
