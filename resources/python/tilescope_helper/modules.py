"""Modules that run only as much of their top level as the names asked of them need.

A step that fails leaves its names unbound, and reading one raises with the reason. So a script's benchmarks, plots and
CUDA tensors neither run nor matter, unless the kernel depends on them.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import enum
import functools
import importlib.machinery
import importlib.util
import linecache
import os
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import FrameType, ModuleType
from typing import Any

from tilescope_helper.failures import Failure, InputError, Position, UnknownValueError
from tilescope_helper.mutability import can_carry, is_mutable
from tilescope_helper.serve import Reply, Request
from tilescope_helper.source_files import OWN_FOLDER, STANDARD_LIBRARY, decode_source, is_installed, parse, position_of
from tilescope_helper.statements import ANY_NAME, IMPORTS, Effects, Step, free_names, steps_of
from tilescope_helper.torch_stand_in import NeedsTorchError, is_stand_in, make_torch

# Packages that hold no kernels, and that rely on being run whole.
RUN_WHOLE = {"numpy", "scipy", "sympy", "mpmath", "ml_dtypes", "packaging", "yaml", "pytest", "typing_extensions"}


def cause_of(failure: Failure) -> str:
    return failure.message.partition("; give")[0].rpartition("failed: ")[2]


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """For one step, with those of other modules that it sets off."""
    seconds = float(os.environ.get("TILESCOPE_STATEMENT_SECONDS") or 30)

    def expire(_signal: int, _frame: FrameType | None) -> None:
        raise InputError("limit", f"it ran for over {seconds:g} s (TILESCOPE_STATEMENT_SECONDS)")

    if signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class Builtins(dict):  # type: ignore[type-arg]
    """Python looks here for a name that the module lacks."""

    def __init__(self, source: Source) -> None:
        super().__init__(vars(builtins), __import__=source.import_module)
        self._source = source

    def __missing__(self, name: str) -> Any:
        if sys._getframe(1).f_builtins is self:  # Not `inspect`, which tries every name in a function.
            self._source.raise_if_failed(name)
        raise KeyError(name)


class Source:
    """One module's steps, and how far they have been run."""

    def __init__(self, loader: Loader, name: str, path: str, body: list[ast.stmt]) -> None:
        self.loader = loader
        self.path = path
        self.steps = steps_of(body)
        self.failures: dict[str, Failure] = {}
        self.module = ModuleType(name)  # Triton refuses a subclass.
        self.names = vars(self.module)
        self.names.update(__file__=path, __builtins__=Builtins(self), __package__=name.rpartition(".")[0])
        self.names.update(__getattr__=self.attribute)
        if os.path.basename(path) == "__init__.py":
            self.names.update(__path__=[os.path.dirname(path)], __package__=name)
        self._initial = dict(self.names)
        self._wanted: set[str] = set()
        self._started: set[Step] = set()
        self._body = body
        self._involved: set[Step] = set()  # They bind no wanted name, but may change a wanted object.
        self._considered: set[Step] = set()
        self._carriers: set[str] = set()  # Functions and classes through which a wanted object may be changed.
        self._own_imports: dict[str, Source] = {}  # The user's module behind each imported name.
        self._as_left = dict(self.names)  # What differs from this, another module has assigned since.
        self._running = 0
        self._own_getattr: Any = None
        self._flags = 0
        for node in body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self._flags |= sum(getattr(__future__, alias.name).compiler_flag for alias in node.names)
        self.overrides = loader.overrides_for(self)

    def attribute(self, name: str) -> Any:
        if not name.startswith("__") or name in ("__all__", "__version__"):
            self.need([name])
            self.raise_if_failed(name)
        if name in self.names:
            return self.names[name]
        inner = "__path__" in self.names and self.loader.module_in(self.names["__path__"], self.module.__name__, name)
        if inner:
            return inner
        if not name.startswith("__"):
            self.need(["__getattr__"])
            if self._own_getattr:
                return self._own_getattr(name)
        raise AttributeError(f"module '{self.module.__name__}' has no attribute '{name}'")

    def evaluate(self, expression: ast.expr, reads: Iterable[str]) -> Any:
        self.need(reads)
        with time_limit():
            return eval(compile(ast.Expression(expression), self.path, "eval", dont_inherit=True), self.names)

    def raise_if_failed(self, name: str) -> None:
        failure = None if name in self.names else self.failures.get(name)
        if failure:
            raise failure.with_traceback(None)

    def need(self, names: Iterable[str]) -> None:
        """Runs the steps that give these names their last values."""
        new = set(names) - self._wanted
        if not new:
            return
        if self._running:
            self._wanted |= new
            while not self._run_needed():
                pass
            return
        # In Python the module has ended before another assigns to it, or takes an object that it may go on to change.
        assigned = {name: value for name, value in self.names.items() if self._as_left.get(name, self) is not value}
        kept = {name: value for name, value in self.names.items() if name in self._wanted and is_mutable(value)}
        for name in assigned:
            del self.names[name]
        self.names.update(self._as_left)
        self._wanted |= new
        while not self._run_needed():
            pass
        self.names.update(kept)
        self._as_left = dict(self.names)
        self.names.update({**assigned, **self.overrides})

    def _run_needed(self) -> bool:
        """Stops, and returns False, when one more step proves to be needed."""
        needed = self._needed_steps()
        if not self._running and self._is_out_of_order(needed):
            self._started.clear()
            self.failures.clear()
            self.names.clear()
            self.names.update(self._initial)
        self.names.update(self.overrides)
        is_users, is_needed = self.loader.is_users(self.path), set(needed)
        read_before: set[str] = set()
        for step in self.steps:
            if is_users and step not in self._considered:
                self._considered.add(step)
                self._load_own_module(step)
            if step in is_needed and (step not in self._started or self._is_star(step)):
                self._started.add(step)
                self._run(step)
            if not is_users:
                continue
            if step not in is_needed and self._may_change_state(step):
                self._involved.add(step)
                return False
            if self._add_carriers(step) & read_before:  # A function that was defined earlier calls this one.
                return False
            read_before |= step.reads
        return True

    def _may_change_state(self, step: Step) -> bool:
        reads = step.reads
        if isinstance(step.node, ast.FunctionDef):  # Defining it does not run it.
            reads = {name for decorator in step.node.decorator_list for name in free_names(decorator)}
        return self._holds_state(reads) or self._changes_other_module(step)

    def _add_carriers(self, step: Step) -> set[str]:
        if isinstance(step.node, ast.ClassDef):
            is_carrier = step in self._started and not isinstance(self.names.get(step.node.name), enum.EnumMeta)
        else:
            is_carrier = self._holds_state(step.reads)
        is_function = isinstance(step.node, ast.FunctionDef) and not step.node.decorator_list
        new = {name for name in step.binds if is_carrier and (is_function or can_carry(self.names.get(name)))}
        new -= self._carriers
        self._carriers |= new
        return new

    def _holds_state(self, names: set[str]) -> bool:
        """Whether these lead to a wanted object that can change. What code does with it, only running that shows."""
        held = (names & self._wanted) - set(self.overrides)
        return bool(names & self._carriers) or any(is_mutable(self.names.get(name)) for name in held)

    def _changes_other_module(self, step: Step) -> bool:
        for name in step.calls:
            owner = self._own_imports.get(name.partition(".")[0])
            if owner and name.rpartition(".")[2] in owner.stateful_functions:
                return True
        return bool(step.changes & set(self._own_imports))

    @functools.cached_property
    def stateful_functions(self) -> set[str]:
        return Effects(self._body).stateful_functions()

    def _load_own_module(self, step: Step) -> None:
        """An import of one of the user's modules may be there for what that does to others."""
        node = step.node
        if step.guards or not isinstance(node, IMPORTS):
            return
        name, level = (node.names[0].name, 0) if isinstance(node, ast.Import) else (node.module or "", node.level)
        is_used = any(step.binds & other.reads for other in self.steps)
        # A package's index, or a module's helpers, may lead to thousands of files that no kernel needs.
        is_followed = self.path == self.loader.request.launch["source"] or not (is_used or "__path__" in self.names)
        is_changed = any(step.binds & other.changes for other in self.steps)
        if not (is_followed or is_changed) or not (level or self.loader.is_nearby(name, self.path)):
            return
        self._running += 1
        try:
            module = self.import_module(name, None, None, [ANY_NAME], level)
            if isinstance(node, ast.ImportFrom):
                folders = vars(module).get("__path__", [])
                module = self.loader.module_in(folders, module.__name__, node.names[0].name) or module
            source = self.loader.sources.get(vars(module).get("__file__", ""))
            self._own_imports.update(dict.fromkeys(step.binds, source) if source else {})
        except (Exception, Failure):
            return  # If the kernel needs the module, the step itself fails in the same way.
        finally:
            self._running -= 1

    @staticmethod
    def _is_star(step: Step) -> bool:
        return isinstance(step.node, ast.ImportFrom) and ANY_NAME in step.binds

    def _needed_steps(self) -> list[Step]:
        needed: set[Step] = set()
        while True:
            wanted = (self._wanted - set(self.overrides)) | {ANY_NAME}
            more = [
                step
                for step in self.steps
                if step not in needed and (step.is_setting or step.writes & wanted or step in self._involved)
            ]
            if not more:
                return [step for step in self.steps if step in needed]
            needed.update(more)
            # A name that is bound at all is read with no further question, so it must have its last value.
            self._wanted.update(*(step.reads | step.binds for step in more))

    def _is_out_of_order(self, needed: list[Step]) -> bool:
        """Whether a step that is yet to run would see, or undo, the work of a later one that has run."""
        written_later: set[str] = set()
        for step in reversed(needed):
            if step in self._started:
                written_later |= step.writes
            elif (step.reads | step.writes) & written_later:
                return True
        return False

    def _run(self, step: Step) -> None:
        self._running += 1
        try:
            for name, truth in step.guards:
                self.raise_if_failed(name)
                if self.names.get(name) is not truth:
                    return
            if isinstance(step.node, ast.ImportFrom) and self._is_star(step):
                self._import_all(step, step.node)
                return
            with time_limit():
                exec(compile(ast.Module([step.node], []), self.path, "exec", self._flags, True), self.names)
        except BaseException as error:  # A script that calls sys.exit has failed too.
            self._fail(step, error)
        finally:
            if self.names.get("__getattr__") != self.attribute:
                self._own_getattr = self.names.get("__getattr__")
            self.names.update(self.overrides, __getattr__=self.attribute)
            self._running -= 1

    def _import_all(self, step: Step, node: ast.ImportFrom) -> None:
        """Takes only the names that are wanted, and that no later step has bound."""
        module = self.import_module(node.module or "", None, None, [ANY_NAME], node.level)
        later = [each for each in self.steps[self.steps.index(step) + 1 :] if each in self._started]
        public = getattr(module, "__all__", None)
        for name in self._wanted.difference(*(each.binds for each in later)):
            offered = name in public if public is not None else not name.startswith("_")
            if offered and (name in vars(module) or not is_stand_in(module)):
                try:
                    self.names[name] = getattr(module, name)
                except AttributeError:
                    continue
                except Failure as failure:
                    self.names.pop(name, None)
                    self.failures[name] = failure

    def _fail(self, step: Step, error: BaseException) -> None:
        own = position_of(self.path, step.node.lineno, step.node.col_offset)
        failure = self.loader.explain(error, own)
        self.failures.update(dict.fromkeys(step.writes, failure))
        if step in self._involved and not isinstance(step.node, IMPORTS):
            self.loader.note_unfinished(failure, own)
        for name in step.writes:
            # Neither a missing submodule nor a failed assignment to an attribute makes a whole library unusable.
            is_library = isinstance(self.names.get(name), ModuleType)
            if not is_library or (name in step.binds and not isinstance(step.node, IMPORTS)):
                self.names.pop(name, None)
            elif name in step.changes and not is_stand_in(self.names[name]):
                self.loader.warn_of(failure, own)

    def import_module(
        self, name: str, _globals: Any = None, _locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> ModuleType:
        """This module's `__import__`. Libraries keep Python's own, and so never meet a stand-in."""
        if level == 0:
            return self.loader.import_absolute(name, fromlist or (), self.path)
        folder = self.path
        for _ in range(level):
            folder = os.path.dirname(folder)
        return self.loader.descend(self.loader.package_at(folder), name.split(".") if name else [])


class Loader:
    """Finds and reads the modules of one build."""

    def __init__(self, request: Request, reply: Reply, use_real_torch: bool) -> None:
        self.request = request
        self.reply = reply
        self.texts: dict[str, str] = {}
        self.sources: dict[str, Source] = {}
        self.torch = make_torch(request.sm, use_real_torch)
        self.use_real_torch = use_real_torch
        self.needs_torch = False
        self._warned: set[Position] = set()
        self._has_noted = False

    def overrides_for(self, source: Source) -> Mapping[str, Any]:
        """Values that replace what a module computes."""
        return {}

    def is_users(self, path: str) -> bool:
        is_library = is_installed(path) or path.startswith(OWN_FOLDER)
        return path in self.texts and (path == self.request.launch["source"] or not is_library)

    def read(self, path: str) -> str:
        if path not in self.texts:
            if path in self.request.unsaved:
                text = self.request.unsaved[path]
            else:
                try:
                    with open(path, "rb") as file:
                        text = decode_source(file.read())
                except OSError as error:
                    raise InputError("file", f"cannot read {path}: {error.strerror}") from None
            self.texts[path] = text
        return self.texts[path].lstrip("\ufeff").replace("\r\n", "\n")

    def add(self, name: str, path: str, text: str, body: list[ast.stmt]) -> Source:
        # Compilers read a function's source through `inspect`. An entry with no time is never checked against the disk.
        linecache.cache[path] = (len(text), None, [line + "\n" for line in text.split("\n")], path)
        source = self.sources[path] = Source(self, name, path, body)
        if not name.startswith("torch."):  # The real one may yet be imported.
            sys.modules.setdefault(name, source.module)
        return source

    def module_at(self, name: str, path: str) -> ModuleType:
        if path not in self.sources:
            text = self.read(path) if self._is_file(path) else ""
            source = self.add(name, path, text, parse(text, path).body)
            # A package's index may be only on the way to a module, and leads to all the others.
            if self.is_users(path) and "__path__" not in source.names:
                source.need([ANY_NAME])  # What it does to the environment and to other modules.
        return self.sources[path].module

    def name_of(self, path: str) -> str:
        folder, name = os.path.split(os.path.splitext(path)[0])
        inside_package = self._is_file(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder)
        if name == "__init__":
            return self.name_of(folder + ".py")
        return f"{self.name_of(folder + '.py')}.{name}" if inside_package else name

    def package_at(self, folder: str) -> ModuleType:
        path = os.path.join(folder, "__init__.py")
        return self.module_at(self.name_of(path), path)

    def module_in(
        self, folders: Sequence[str], package: str, part: str, bare_folders: bool = True
    ) -> ModuleType | None:
        name = f"{package}.{part}" if package else part
        for folder in folders:
            base = os.path.join(folder, part)
            for path in (os.path.join(base, "__init__.py"), base + ".py"):
                if self._is_file(path):
                    return self.module_at(name, path)
            for path in (base + suffix for suffix in importlib.machinery.EXTENSION_SUFFIXES):
                spec = os.path.isfile(path) and importlib.util.spec_from_file_location(name, path)
                if spec and spec.loader:
                    extension = importlib.util.module_from_spec(spec)
                    spec.loader.exec_module(extension)
                    return extension
        for folder in folders if bare_folders else ():
            if os.path.isdir(os.path.join(folder, part)):
                return self.module_at(name, os.path.join(folder, part, "__init__.py"))
        return None

    def descend(self, module: ModuleType, parts: Sequence[str]) -> ModuleType:
        for part in parts:
            inner = self.module_in(getattr(module, "__path__", []), module.__name__, part)
            if inner is None:
                raise ModuleNotFoundError(f"No module named '{module.__name__}.{part}'")
            module = inner
        return module

    def import_absolute(self, name: str, fromlist: Sequence[str], importer: str) -> ModuleType:
        first, *rest = name.split(".")
        if first == "torch":
            return self._import_torch(name) if fromlist else self.torch
        top = self._find_lazy(first, importer)
        if top is None:
            return builtins.__import__(name, {}, {}, fromlist)
        module = self.descend(top, rest)
        return module if fromlist else top

    def _import_torch(self, name: str) -> ModuleType:
        module = self.torch
        for part in name.split(".")[1:]:
            if self.use_real_torch and part not in dir(module):
                return importlib.import_module(name)
            module = getattr(module, part)
        return module

    def _find_lazy(self, name: str, importer: str) -> ModuleType | None:
        """None leaves the import to Python."""
        loaded = sys.modules.get(name)
        is_ours = any(source.module is loaded for source in self.sources.values())
        if name in RUN_WHOLE or name in sys.builtin_module_names or (loaded and not is_ours):
            return None
        nearby = self._nearby_folders(name, importer)
        found = self.module_in(nearby, "", name, bare_folders=False) or loaded
        if found:
            return found
        spec = importlib.util.find_spec(name)
        if spec is None:
            return self.module_in(nearby, "", name)
        if spec.origin is None:
            return self.module_in([os.path.dirname(each) for each in spec.submodule_search_locations or []], "", name)
        is_standard = spec.origin.startswith(STANDARD_LIBRARY) and not is_installed(spec.origin)
        return None if is_standard or not spec.origin.endswith(".py") else self.module_at(name, spec.origin)

    def is_nearby(self, name: str, importer: str) -> bool:
        first = name.partition(".")[0]
        bases = [os.path.join(folder, first) for folder in self._nearby_folders(first, importer)]
        return any(self._is_file(base + ".py") or self._is_file(base + "/__init__.py") for base in bases)

    def _nearby_folders(self, name: str, importer: str) -> list[str]:
        """Those that Python may have had on its path, as the embedded front end takes them."""
        folders = []
        main = self.request.launch["source"]
        paths = [path for path in (importer, main) if self.is_users(path)]
        paths += [os.path.realpath(main)] if os.path.islink(main) else []
        for start in map(os.path.dirname, paths):
            root = start
            while self._is_file(os.path.join(root, "__init__.py")) and root != os.path.dirname(root):
                root = os.path.dirname(root)
            folders += [root, start]
        above, inside, _ = importer.rpartition(f"/{name}/")
        folders += [above] if inside else []
        return [folder for folder in folders if os.path.join(folder, name + ".py") != importer]

    def _is_file(self, path: str) -> bool:
        return path in self.request.unsaved or os.path.isfile(path)

    def frames_of(self, error: BaseException) -> list[Position]:
        """The lines of the user's that were running, innermost first."""
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self.is_users(frame.filename)]
        return [position_of(each.filename, each.lineno or 0, getattr(each, "colno", 0) or 0) for each in frames[::-1]]

    def explain(self, error: BaseException, fallback: Position) -> Failure:
        """What the user's code raised, placed at the line that raised it."""
        self.needs_torch |= isinstance(error, NeedsTorchError)
        if isinstance(error, Failure) and error.position.line:
            return error
        position, *callers = self.frames_of(error) or [fallback]
        cause = error.message if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError):
            message = f"{cause}, under {self.request.id}"
            if isinstance(error, ModuleNotFoundError) and not (error.name or "").startswith(("triton.", "cuda.")):
                message += "; activate an environment that has it, or put its folder in PYTHONPATH"
            return InputError("import", message, position, callers)
        message = (
            f"the kernel depends on this line, which failed: {cause}; "
            "give the name that holds its result a value with --set NAME=... or under [globals]"
        )
        if isinstance(error, UnknownValueError):
            return UnknownValueError(message, position, callers)
        return InputError(error.code if isinstance(error, Failure) else "evaluation", message, position, callers)

    def note_unfinished(self, failure: Failure, statement: Position) -> None:
        if not self._has_noted:
            self._has_noted = True
            message = "this statement failed, so any change that it makes to the kernel's values is missing: "
            self.reply.remark("note", "evaluation", message + cause_of(failure), statement)

    def warn_of(self, failure: Failure, statement: Position) -> None:
        if statement not in self._warned:
            self._warned.add(statement)
            cause = cause_of(failure)
            self.reply.remark(
                "warning", "evaluation", f"this setting was left out, since it failed: {cause}", statement
            )
