"""Reads a module's top level as steps that read and write names, so that only those which a kernel needs are run."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

ANY_NAME = "*"
SETTINGS = ("os.environ", "os.putenv", "environ", "sys.path", "site.addsitedir", "triton.knobs", "knobs")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(eq=False)
class Step:
    node: ast.stmt
    guards: tuple[tuple[str, bool], ...]  # It runs only if each of these conditions, by its name, has that truth.
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # Names whose objects it may alter.
    calls: set[str] = field(default_factory=set)  # Dotted names, with the decorators.
    is_setting: bool = False  # It may affect a compile through no name at all.

    @property
    def writes(self) -> set[str]:
        return self.binds | self.changes


def dotted_name(node: ast.AST) -> str:
    """ "a.b" for `a.b`, `a.b[i].c` and `a.b(x)`; "" if the expression starts with no name."""
    parts: list[str] = []
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        parts = [node.attr, *parts] if isinstance(node, ast.Attribute) else []
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([node.id, *parts]) if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST) -> str:
    return dotted_name(node).partition(".")[0]


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run when these do: not the bodies of the functions that they define."""
    for node in nodes:
        yield node
        if isinstance(node, FUNCTIONS):
            yield from walk_scope([node.args, *getattr(node, "decorator_list", [])])
        else:
            yield from walk_scope(ast.iter_child_nodes(node))


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.comprehension):
            names |= bound_names([node.iter, *node.ifs])
        elif not isinstance(node, ast.Lambda):
            names |= bound_names(ast.iter_child_nodes(node))
    return names


def parameters_of(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[ast.arg]:
    given = function.args
    return [each for each in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if each]


def body_of(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[ast.AST]:
    return list(function.body) if isinstance(function.body, list) else [function.body]


def local_names(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    body = body_of(function)
    shared = {name for node in walk_scope(body) if isinstance(node, ast.Global) for name in node.names}
    return (bound_names(body) | {parameter.arg for parameter in parameters_of(function)}) - shared


def free_names(node: ast.AST) -> set[str]:
    """The names that `node` may read from the scope around it, now or when a function in it is called."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.Global):
        return set(node.names)
    names = {root_name(node.target)} if isinstance(node, ast.AugAssign) else set()
    body = body_of(node) if isinstance(node, FUNCTIONS) else []
    inner: set[str] = set()
    for child in ast.iter_child_nodes(node):
        (inner if child in body else names).update(free_names(child))
    if isinstance(node, FUNCTIONS):
        # Triton looks a name up among the globals until the kernel has assigned it.
        names |= inner - ({each.arg for each in parameters_of(node)} if is_decorated(node) else local_names(node))
    if isinstance(node, (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
        names -= bound_names(each.target for each in node.generators) - free_names(node.generators[0].iter)
    return names


def is_decorated(node: ast.AST) -> bool:
    return bool(getattr(node, "decorator_list", None))


class Effects:
    """Finds the objects that code may alter, through the module's own functions too."""

    def __init__(self, module: list[ast.stmt]) -> None:
        self._functions = {node.name: node for node in walk_scope(module) if isinstance(node, ast.FunctionDef)}
        self._known: dict[str, set[str]] = {}
        imports = [node for node in walk_scope(module) if isinstance(node, (*IMPORTS, *DEFINITIONS))]
        self._libraries = bound_names(imports)

    def altered_by(self, nodes: Iterable[ast.AST]) -> set[str]:
        """As dotted names."""
        altered: set[str] = set()
        for node in walk_scope(nodes):
            if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
                altered.add(dotted_name(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                altered |= self._altered_by_statement(node.value)
            elif isinstance(node, ast.Call):
                altered |= self._altered_by_call(dotted_name(node.func), node)
            for decorator in getattr(node, "decorator_list", []):
                altered |= self._altered_by_call(dotted_name(decorator), None)
        return altered - {""}

    def stateful_functions(self) -> set[str]:
        """Those that change their own module."""
        return {name for name in self._functions if self._altered_by_call(name, None)}

    def _altered_by_statement(self, call: ast.Call) -> set[str]:
        """A call whose result is dropped is there for what it does: to its object, unless that is a library."""
        name = dotted_name(call.func)
        if name in ("setattr", "delattr", "random.shuffle") and call.args:
            target = dotted_name(call.args[0])
            return {"globals" if target == "sys.modules" else target}
        if name == "exec":
            return {"globals"}
        is_library_call = root_name(call.func) in self._libraries and not name.startswith(SETTINGS)
        is_container_method = name.endswith((".update", ".append", ".extend", ".insert", ".add", ".seed"))
        is_method = isinstance(call.func, ast.Attribute)
        return {name} if is_method and (is_container_method or not is_library_call) else set()

    def _altered_by_call(self, name: str, call: ast.Call | None) -> set[str]:
        function = self._functions.get(name)
        if function is None:
            return {name} if name.endswith((".pop", ".popitem", ".setdefault")) else set()
        if name not in self._known:
            self._known[name] = set()
            inner = [node for node in ast.walk(function) if isinstance(node, ast.FunctionDef)]
            declared = {each for node in ast.walk(function) if isinstance(node, ast.Global) for each in node.names}
            self._known[name] = declared | self.altered_by(line for node in inner for line in node.body)
        given: dict[str | None, ast.expr] = {}
        if call:
            given.update(zip([parameter.arg for parameter in parameters_of(function)], call.args))
            given.update((keyword.arg, keyword.value) for keyword in call.keywords)
        roots = {each: each.partition(".")[0] for each in self._known[name]}
        passed = {dotted_name(given[root]) for root in roots.values() if root in given}
        own = local_names(function)
        return passed | {each for each, root in roots.items() if root not in own}


def is_main_test(test: ast.expr) -> bool:
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq):
        return False
    sides = {dotted_name(side) or getattr(side, "value", None) for side in (test.left, test.comparators[0])}
    return sides == {"__name__", "__main__"}


def flatten(body: list[ast.stmt], guards: tuple[tuple[str, bool], ...] = ()) -> Iterator[Step]:
    """An `if` becomes a step that names its condition, and the steps that this guards. Loops and `try` stay whole."""
    for node in body:
        if isinstance(node, ast.If) and is_main_test(node.test):
            yield from flatten(node.orelse, guards)
        elif isinstance(node, ast.If):
            name = f"_condition at {node.lineno}:{node.col_offset}"
            truth = ast.IfExp(node.test, ast.Constant(True), ast.Constant(False))
            yield Step(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], truth), node.test), guards)
            yield from flatten(node.body, (*guards, (name, True)))
            yield from flatten(node.orelse, (*guards, (name, False)))
        elif isinstance(node, ast.With) and not any(item.optional_vars for item in node.items):
            yield from flatten(node.body, guards)
        elif isinstance(node, IMPORTS):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield Step(single, guards)
        elif not isinstance(node, (ast.Return, ast.Global, ast.Nonlocal)):
            yield Step(node, guards)


def drop_type_hints(module: list[ast.stmt]) -> None:
    """Those of plain functions mean nothing to a kernel, and mostly name PyTorch's types."""
    for node in walk_scope(module):
        if isinstance(node, ast.FunctionDef) and not node.decorator_list:
            node.returns = None
            for parameter in parameters_of(node):
                parameter.annotation = None


def steps_of(module: list[ast.stmt]) -> list[Step]:
    drop_type_hints(module)
    effects = Effects(module)
    steps = list(flatten(module))
    aliases: dict[str, set[str]] = {}
    for step in steps:
        node = ast.fix_missing_locations(step.node)
        altered = effects.altered_by([node])
        step.reads = free_names(node) | {name for name, _ in step.guards}
        step.binds = bound_names([node])
        for inner in walk_scope([node]):
            called = [inner.func] if isinstance(inner, ast.Call) else getattr(inner, "decorator_list", [])
            step.calls.update(dotted_name(each) for each in called)
        step.is_setting = any(name.startswith(SETTINGS) for name in altered)
        for root in {name.partition(".")[0] for name in altered}:
            step.changes |= {ANY_NAME} if root == "globals" else {root, *aliases.get(root, ())}
        if isinstance(node, ast.Assign) and isinstance(node.value, (ast.Name, ast.Attribute, ast.Subscript)):
            owner = root_name(node.value)
            aliases.update({name: {owner, *aliases.get(owner, ())} for name in step.binds})
    return steps
