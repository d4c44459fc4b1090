"""What a function's source refers to outside itself, with the values that those names have in the running program."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import os
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from tilescope_capture.constants import CaptureError, constant_of

# Tilescope knows these by name, and reads none of their source.
LIBRARIES = ("triton", "cuda", "torch", "numpy", "math", "operator", "typing", "builtins", "functools", "itertools")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def function_of(value: Any) -> FunctionType | None:
    """The Python function under Triton's and cuTile's wrappers."""
    for _ in range(16):
        if isinstance(value, (type, ModuleType)):
            return None
        inner = [getattr(value, name, None) for name in ("_pyfunc", "fn", "__wrapped__")]
        if all(each is None for each in inner):
            break
        value = next(each for each in inner if each is not None)
    return value if isinstance(value, FunctionType) else None


def is_constant(value: Any) -> bool:
    try:
        constant_of(value)
    except CaptureError:
        return False
    return True


def is_library(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(function_of(value) or value, "__module__", "")
    return str(home).partition(".")[0] in LIBRARIES


@dataclass
class Reference:
    """A name, or a path such as `utils.helper` through the user's own modules and objects."""

    node: ast.expr
    path: list[str]
    value: Any
    is_closure: bool
    in_signature: bool

    @property
    def helper(self) -> FunctionType | None:
        return None if is_library(self.value) or is_constant(self.value) else function_of(self.value)


def find_references(root: ast.AST, scope: FunctionType, hidden: set[str], in_signature: bool) -> Iterator[Reference]:
    """`scope` is the function whose surroundings give the values."""
    chain, head = [], root
    while isinstance(head, ast.Attribute):
        chain.append(head)
        head = head.value
    if not isinstance(head, ast.Name):
        for child in ast.iter_child_nodes(root):
            yield from find_references(child, scope, hidden, in_signature)
        return
    cells = dict(zip(scope.__code__.co_freevars, scope.__closure__ or ()))
    if head.id in hidden or (head.id not in cells and head.id not in scope.__globals__):
        return
    value = cells[head.id].cell_contents if head.id in cells else scope.__globals__[head.id]
    found = Reference(head, [head.id], value, head.id in cells, in_signature)
    for step in reversed(chain):
        is_end = is_library(found.value) or is_constant(found.value) or function_of(found.value)
        if is_end or not hasattr(found.value, step.attr):
            break
        found.node, found.value = step, getattr(found.value, step.attr)
        found.path.append(step.attr)
    yield found


class Definition:
    """A function's text, without its decorators."""

    def __init__(self, wrapper: Any) -> None:
        function = function_of(wrapper)
        if function is None:
            raise CaptureError(f"a {type(wrapper).__name__} is no Python function")
        self.wrapper, self.function = wrapper, function
        self.file = function.__code__.co_filename
        text = getattr(wrapper, "src", None) or textwrap.dedent(inspect.getsource(function))
        start = re.search(r"^def\s", text, re.MULTILINE)
        if start is None:
            raise CaptureError(f"{function.__name__} is not made by a def")
        self.text: str = text[start.start() :]
        tree = ast.parse(self.text).body[0]
        own = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        own |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own |= {node.name for node in ast.walk(tree) if isinstance(node, DEFINITIONS) and node is not tree}
        self.references: list[Reference] = []
        for name, part in ast.iter_fields(tree):
            for node in part if isinstance(part, list) else [part]:
                if isinstance(node, ast.AST):
                    self.references += find_references(node, function, own if name == "body" else set(), name != "body")


def statements_binding(statement: ast.AST, node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(node, DEFINITIONS):
        yield node.name, node
        for inner in ast.walk(node):
            if isinstance(inner, ast.Global):
                yield from ((name, inner) for name in inner.names)
        return
    if isinstance(node, ast.Import):
        # `import a` and `import a.b` bind the same thing.
        yield from ((alias.asname or alias.name.partition(".")[0], node) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((alias.asname or alias.name, node) for alias in node.names)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id, statement
    for child in ast.iter_child_nodes(node):
        yield from statements_binding(child if isinstance(child, ast.stmt) else statement, child)


class File:
    def __init__(self, path: str) -> None:
        self.text = "".join(linecache.getlines(path)) if os.path.isfile(path) and path.endswith(".py") else ""
        self.tree = ast.parse(self.text)
        # By a module-level name, the statements that may bind it.
        self.binders: dict[str, list[ast.AST]] = {}
        for name, statement in statements_binding(self.tree, self.tree):
            self.binders.setdefault(name, []).append(statement)
        self.root = os.path.dirname(os.path.abspath(path))
        while os.path.isfile(os.path.join(self.root, "__init__.py")) and self.root != os.path.dirname(self.root):
            self.root = os.path.dirname(self.root)

    def only_binder(self, name: str) -> ast.AST | None:
        binders = self.binders.get(name, [])
        same_import = all(isinstance(each, ast.Import) and not each.names[0].asname for each in binders)
        return binders[0] if len(binders) == 1 or (binders and same_import) else None

    def assigned(self, name: str) -> ast.expr | None:
        """The expression of the only statement that binds `name`, if that is a plain assignment."""
        binder = self.only_binder(name)
        if isinstance(binder, ast.Assign) and all(isinstance(target, ast.Name) for target in binder.targets):
            return binder.value
        return binder.value if isinstance(binder, ast.AnnAssign) else None


@functools.lru_cache(maxsize=64)
def file_at(path: str) -> File:
    return File(path)
