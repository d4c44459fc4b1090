"""Finds the launch's kernel in the user's source."""

from __future__ import annotations

import ast
import glob
import importlib.util
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from tilescope_helper.failures import Failure, InputError, Position
from tilescope_helper.modules import Loader, Source
from tilescope_helper.serve import Reply, Request
from tilescope_helper.source_files import OWN_FOLDER, STANDARD_LIBRARY, is_installed, parse, position_of
from tilescope_helper.statements import bound_names, dotted_name, free_names, is_main_test, parameters_of

Result = TypeVar("Result")


def active_package_folders() -> list[str]:
    """A front end that Tilescope installed has nothing beside it, and the script's own libraries are in these."""
    roots = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    return [folder for root in roots if root for folder in glob.glob(f"{glob.escape(root)}/lib/python3*/site-packages")]


def can_import_torch() -> bool:
    """One in the active environment may have been built for another Python."""
    spec = importlib.util.find_spec("torch")
    built_for = re.search(r"/python(\d)\.(\d+)/site-packages/", (spec and spec.origin) or "")
    return bool(spec) and (not built_for or tuple(map(int, built_for.groups())) == sys.version_info[:2])


def definitions(node: ast.AST, name: str) -> Iterator[list[Any]]:
    """For each function of that name, the nodes from `node` down to it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef) and child.name == name:
            yield [node, child]
        elif not isinstance(child, ast.expr):
            yield from ([node, *path] for path in definitions(child, name))


def is_nested(path: list[Any]) -> bool:
    return any(isinstance(node, (ast.FunctionDef, ast.ClassDef)) for node in path[:-1])


def hoist(path: list[Any]) -> list[ast.stmt]:
    """The module as it would be if all that surrounds the one definition ran, and ran at the top level."""
    holder, inner = path[:2]
    block: list[ast.stmt] = next(
        each for _, each in ast.iter_fields(holder) if isinstance(each, list) and inner in each
    )
    if isinstance(holder, ast.ClassDef):
        block = [holder, inner]
    at = block.index(inner) if isinstance(inner, ast.stmt) else 0
    before, after = (block[:at], block[at + 1 :]) if isinstance(inner, ast.stmt) else ([], [])
    if isinstance(holder, ast.FunctionDef):
        # Only a caller knows the parameters, so reading one must fail.
        for parameter in parameters_of(holder):
            reason = f"'{parameter.arg}' is a parameter of {holder.name}, which is not called"
            line = ast.parse(f"{parameter.arg} = (_ for _ in ()).throw(NameError({reason!r}))").body[0]
            before = [ast.increment_lineno(line, parameter.lineno - 1), *before]
        after = []
    if isinstance(holder, ast.If) and is_main_test(holder.test):
        after = []
    return [*before, *(hoist(path[1:]) if len(path) > 2 else [inner]), *after]


class Script(Loader):
    """The user's source, and whatever it imports. A front end derives from this to change the class's defaults."""

    # The last word of the decorator that makes a kernel. Those outside it, such as an autotuner, are not run.
    decorator = "jit"

    def __init__(self, request: Request, reply: Reply, use_real_torch: bool = False) -> None:
        super().__init__(request, reply, use_real_torch)
        self.path: str = request.launch["source"]
        self.position = Position(self.path)  # Of the kernel's definition.
        self.wrappers: list[ast.expr] = []  # The decorators that were not run, outermost first.
        self.dependencies: set[str] = set()  # Files that were read, other than the user's modules.
        self._consulted: set[str] = set()

    def global_value(self, value: dict[str, Any], replaces: list[ast.stmt]) -> Any:
        """The Python value of an entry of [globals], in place of what these statements would compute."""
        if value["kind"] == "tuple":
            return tuple(self.global_value(item, []) for item in value["value"])
        if value["kind"] not in ("none", "bool", "int", "float", "string"):
            raise InputError("launch", f"'{value['name']}' cannot be a {value['kind']} in [globals]")
        return float(value["value"]) if value["kind"] == "float" else value.get("value")

    def overrides_for(self, source: Source) -> Mapping[str, Any]:
        overrides = {}
        for entry in self.request.launch["globals"] if self.is_users(source.path) else []:
            replaced = [step.node for step in source.steps if entry["name"] in step.binds]
            if replaced or source.path == self.path:
                overrides[entry["name"]] = self.global_value(entry, replaced)
        return overrides

    def load_kernel(self) -> Any:
        """Runs what the kernel's definition needs, and returns what its decorator made. Raises InputError."""
        sys.argv = [self.path]
        sys.path += [folder for folder in active_package_folders() if folder not in sys.path]
        self._watch_files()
        name = self.request.launch["kernel"]
        text = self._kernel_text()
        tree = parse(text, self.path)
        found = list(definitions(tree, name))
        if not found and self.request.inside_string:
            # A wrapper may know its kernel by another name than the string does. Helpers have fewer decorators.
            functions = [node for node in tree.body[::-1] if isinstance(node, ast.FunctionDef)]
            name = max(functions, key=lambda node: len(node.decorator_list)).name if functions else name
            found = list(definitions(tree, name))
        # One inside a function or a class is the last resort, since the module may call that to make the kernel.
        is_global = name in bound_names(tree.body)
        found = [path for path in found if is_nested(path) != is_global and self._strip_wrappers(path[-1])]
        body = hoist(found[0]) if len(found) == 1 or (found and not is_global) else tree.body
        if found:
            last = max(index for index, node in enumerate(body) if any(path[-1] in ast.walk(node) for path in found))
            body = [node for index, node in enumerate(body) if index <= last or name not in bound_names([node])]

        self.main = self.add(self.name_of(self.path), self.path, text, body)
        if found:
            self.position = position_of(self.path, found[-1][-1].lineno, found[-1][-1].col_offset)
        try:
            return self.main.attribute(name)
        except AttributeError:
            message = f"the file does not define '{name}' when it is loaded for {self.request.arch}"
            raise InputError("no-kernel", message, self.position) from None

    def evaluate(self, expression: ast.expr) -> Any:
        """The value of a part of the source, such as an argument of one of `wrappers`. Raises InputError."""
        try:
            return self.main.evaluate(expression, free_names(expression))
        except BaseException as error:
            raise self.explain(error, position_of(self.path, expression.lineno, expression.col_offset)) from None

    def failure_of(self, name: str, path: str) -> Failure | None:
        """Why a module lacks a name that it was meant to have, if that is so."""
        source = self.sources.get(path)
        if source is None or name in source.names:
            return None
        return source.failures.get(name) or source.failures.get("*")

    def report_files(self) -> None:
        own = [path for path in self.texts if self.is_users(path)]
        data = {path for path in self._consulted if not path.startswith(("/proc/", "/dev/", "/sys/"))}
        others = (self.dependencies | data | set(self.texts)) - set(own)
        self.reply.send(sources=[{"file": path, "text": self.texts[path]} for path in own], dependencies=sorted(others))

    def _watch_files(self) -> None:
        """A file that is absent, or only looked for, decides the code as much as one that is read."""
        real_stat = os.stat

        def watched_stat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
            is_folder = False  # Its time changes with each file that is saved in it.
            try:
                facts = real_stat(path, *arguments, **options)
                is_folder = stat.S_ISDIR(facts.st_mode)
                return facts
            finally:
                if not is_folder:
                    self._consult(path)

        def watch(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "open" and arguments[2] & os.O_ACCMODE != os.O_WRONLY and not arguments[2] & os.O_CREAT:
                if not os.path.isdir(arguments[0]):
                    self._consult(arguments[0])
            elif event in ("os.listdir", "os.scandir"):
                self._consult(arguments[0] or ".")

        os.stat = watched_stat
        sys.addaudithook(watch)

    def _consult(self, path: Any) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            given = os.fsdecode(path)
            whole = os.path.abspath(given)
            if not is_installed(whole + "/") and not (whole + "/").startswith((STANDARD_LIBRARY, OWN_FOLDER)):
                # A relative path stays so too, since from another working folder it names another file.
                self._consulted.update(each for each in (given, whole) if each.isprintable())

    def _strip_wrappers(self, function: ast.FunctionDef) -> bool:
        """Returns whether the function is a kernel."""
        for index, decorator in enumerate(function.decorator_list):
            if dotted_name(decorator).rpartition(".")[2] == self.decorator:
                self.wrappers, function.decorator_list = (
                    function.decorator_list[:index],
                    function.decorator_list[index:],
                )
                return True
        return False

    def _kernel_text(self) -> str:
        """The file; or the string that holds the kernel, on the lines that it has in the file."""
        text = self.read(self.path)
        place = self.request.inside_string
        if place is None:
            return text
        for node in ast.walk(parse(text, self.path)):
            is_code = isinstance(node, ast.Constant) and isinstance(node.value, str) and "def " in node.value
            if isinstance(node, ast.Constant) and is_code and node.lineno <= place.line <= (node.end_lineno or 0):
                opening = text.split("\n")[node.lineno - 1]
                return "\n" * (node.lineno - 1 + opening.endswith(("'''\\", '"""\\'))) + str(node.value)
        raise InputError("no-kernel", "there is no string with a kernel in it here", place)


def with_script(kind: type[Script], request: Request, reply: Reply, use: Callable[[Any], Result]) -> Result:
    """Calls `use` with a script of that kind, and reports the files that were read.

    PyTorch takes seconds to import, so it is imported only if the kernel proves to need more than the stand-in gives.
    `use` is then called again, and must have reported nothing before it failed.
    """
    script = kind(request, reply)
    try:
        try:
            return use(script)
        except InputError as error:
            if not (script.needs_torch and error.code == "unknown-value" and can_import_torch()):
                raise
        for source in script.sources.values():
            if sys.modules.get(source.module.__name__) is source.module:
                del sys.modules[source.module.__name__]
        reply.progress("importing PyTorch")
        script = kind(request, reply, True)
        return use(script)
    finally:
        script.report_files()
