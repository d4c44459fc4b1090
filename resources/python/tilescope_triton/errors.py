"""Places what Triton raises, warns of and prints at the user's line."""

from __future__ import annotations

import ast
import linecache
import re
import traceback
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from tilescope_helper.failures import Failure, InputError, Position
from tilescope_helper.serve import last_lines
from tilescope_helper.source_files import OWN_FOLDER, position_of
from tilescope_helper.statements import bound_names, dotted_name
from tilescope_triton.installation import module
from tilescope_triton.script import OWN_HELPERS, TritonScript

CODES = {
    "CompileTimeAssertionFailure": "static-assert",
    "UnsupportedLanguageConstruct": "unsupported",
    "NameError": "undefined-name",
}
# MLIR writes `FILE:LINE:COLUMN: error: TEXT`, or `loc(...): error: TEXT` with a whole call stack.
MLIR_DIAGNOSTIC = re.compile(r"^(\S.*?): (error|warning|note): (.*)$", re.MULTILINE)
MLIR_PLACE = re.compile(r'"([^"]+)":(\d+):(\d+)|^(/.*):(\d+):(\d+)$')


def chain_of(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def describe(error: BaseException) -> str:
    """Many of Triton's checks are bare assertions, whose only message is their own text."""
    text = str(getattr(error, "error_message", error) or "").strip()
    if not text and isinstance(getattr(error, "node", None), str):  # Its check of names puts the message first.
        return str(getattr(error, "src", ""))
    frames = traceback.extract_tb(error.__traceback__)
    if not text and isinstance(error, AssertionError) and frames:
        return f"its check `{frames[-1].line}` failed"
    return text if text and not isinstance(error, KeyError) else f"{type(error).__name__} {text}".strip()


class Tracker:
    """Follows Triton's walk through the source, since its errors give a line only within a function's own text."""

    def __init__(self, script: TritonScript) -> None:
        self._script = script
        self._stack: list[tuple[Any, Any]] = []  # A code generator, one for each call, and a node of its function.
        self._stacks_at_errors: dict[BaseException, list[tuple[Any, Any]]] = {}
        self._remarks: set[tuple[str, Position]] = set()
        self._generator = module("compiler.code_generator").CodeGenerator

    def __enter__(self) -> Tracker:
        self._visit, self._show_warning = self._generator.visit, warnings.showwarning
        self._generator.visit = lambda generator, node: self._follow(generator, node)
        warnings.showwarning = lambda message, *_place, **_file: self._warn(message)
        return self

    def __exit__(self, *_error: Any) -> None:
        self._generator.visit, warnings.showwarning = self._visit, self._show_warning

    def _follow(self, generator: Any, node: Any) -> Any:
        if not hasattr(node, "lineno"):
            return self._visit(generator, node)
        prints = isinstance(node, ast.Call) and dotted_name(node.func).endswith("static_print")
        self._stack.append((generator, node))
        try:
            if prints:
                self._script.reply.stdout.take(0)
            result = self._visit(generator, node)
            if prints:
                self._remark(
                    "note", "static-print", self._script.reply.stdout.take(4096).strip(), self._places(self._stack)
                )
            return result
        except BaseException as error:
            self._stacks_at_errors.setdefault(error, list(self._stack))
            raise
        finally:
            self._stack.pop()

    def _warn(self, message: Warning | str) -> None:
        if self._stack:
            self._remark("warning", "triton", f"{self._script.request.id}: {message}", self._places(self._stack))

    def _remark(self, severity: str, code: str, message: str, places: list[Position]) -> None:
        if (message, places[0]) not in self._remarks:
            self._remarks.add((message, places[0]))
            self._script.reply.remark(severity, code, message, places[0], places[1:])

    def _places(self, stack: list[tuple[Any, Any]]) -> list[Position]:
        """The user's, innermost first."""
        places = []
        for generator, node in dict(stack).items():
            definition = linecache.getline(generator.file_name, generator.begin_line + 1)
            indent = len(definition) - len(definition.lstrip())
            places.append(
                position_of(generator.file_name, generator.begin_line + node.lineno, indent + node.col_offset)
            )
        return self._users(places[::-1])

    def _users(self, places: list[Position]) -> list[Position]:
        return [place for place in places if self._script.is_users(place.file)] or [self._script.position]

    def _mlir_diagnostics(self, log: str) -> list[tuple[str, str, list[Position]]]:
        first_column = 1 if "begin_col" in self._generator.__init__.__code__.co_varnames else 0
        found: list[tuple[str, str, list[Position]]] = []
        for where, severity, text in MLIR_DIAGNOSTIC.findall(log):
            parts = [match[:3] if match[0] else match[3:] for match in MLIR_PLACE.findall(where)]
            places = [position_of(path, int(line), max(int(column) - first_column, 0)) for path, line, column in parts]
            if severity != "note":
                found.append((severity, text, places))
            elif found and text.startswith("called from"):
                found[-1][2].extend(places)
        return [(severity, text, self._users(places)) for severity, text, places in found]

    def report_warnings(self, log: str) -> None:
        for severity, text, places in self._mlir_diagnostics(log):
            if severity == "warning":
                self._remark("warning", "triton", f"{self._script.request.id}: {text}", places)

    def explain(self, error: BaseException, log: str) -> Failure:
        """For an error of the compile. `log` is what MLIR wrote during it."""
        toolchain = self._script.request.id
        walked = [each for each in chain_of(error) if each in self._stacks_at_errors]
        if walked:
            return self._explain_source(walked[-1], self._stacks_at_errors[walked[-1]])
        if isinstance(error, Failure):
            if isinstance(error, InputError) and not error.position.line:
                error.position = self._script.position
            return error
        frames = traceback.extract_tb(error.__traceback__)
        if frames[-1].filename.startswith(OWN_FOLDER) and not isinstance(error, RuntimeError):
            raise error
        for severity, text, places in self._mlir_diagnostics(log):
            if severity == "error":
                return InputError("triton", f"{toolchain}: {text}", places[0], places[1:])
        message = f"{toolchain}: {describe(error)}\n{last_lines(log)}"
        return InputError("triton", message.strip(), self._script.position)

    def _explain_source(self, error: BaseException, stack: list[tuple[Any, Any]]) -> Failure:
        script = self._script
        places = self._places(stack)
        generator, node = stack[-1]
        # Triton wraps what its own Python raises, and keeps the original only as the context.
        wraps = getattr(error, "error_message", None) == repr(error.__context__)
        cause = error.__cause__ or (error.__context__ if wraps else None) or error
        failure = cause if isinstance(cause, Failure) else None
        if isinstance(cause, NameError) and isinstance(node, ast.Name):
            failure = script.failure_of(node.id, generator.file_name)
        if failure:
            callers = [*failure.callers, *places] if failure.position.line else places[1:]
            failure = script.explain(failure, places[0])
            failure.callers = callers
            return failure

        lack = self._what_is_lacking(cause, generator, node)
        if lack:
            return InputError("unsupported", lack, places[0], places[1:])
        code, text = CODES.get(type(cause).__name__, "triton"), describe(cause)
        if code == "static-assert":
            text = f"static assertion failed: {getattr(cause, 'error_message', '') or ''}".rstrip(": ")
        return InputError(code, f"{script.request.id}: {text}", places[0], places[1:])

    def _what_is_lacking(self, cause: BaseException, generator: Any, node: ast.AST) -> str:
        """Where Triton's own words would not tell that the fault may be its age."""
        toolchain, name = self._script.request.id, dotted_name(node)
        owner = generator.gscope.get(name.partition(".")[0])
        if isinstance(cause, AttributeError) and isinstance(node, ast.Attribute) and isinstance(owner, ModuleType):
            if vars(owner).get("__file__") == OWN_HELPERS:
                return f"{name} needs PyTorch; activate an environment that has it"
            if owner.__name__.partition(".")[0] == "triton":
                return f"{toolchain} has no {name}; check the name, or use a version that has it"
        keyword = re.search(r"unexpected keyword argument ('\w+')", str(cause))
        if isinstance(cause, TypeError) and keyword and not isinstance(owner, module("runtime.jit").JITFunction):
            return f"under {toolchain} this call takes no {keyword[1]}; check the name, or use a version that has it"
        if isinstance(cause, NameError) and not hasattr(module("language"), "tuple"):
            assignments = [each for each in ast.walk(generator.jit_fn.parse()) if isinstance(each, ast.Assign)]
            unpacked = [each.targets[0] for each in assignments if isinstance(each.value, ast.Name)]
            if name in bound_names(each for each in unpacked if isinstance(each, ast.Tuple)):
                return f"{toolchain} cannot pass a tuple to a function, so '{name}' has no value; use 3.3 or newer"
        return ""
