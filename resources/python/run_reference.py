"""Calls a launch's Python reference for Tilescope.

Both sides write one JSON object a line:

    in:  {"file", "function", "torch", "names", "folder"}
    out: {"needs": [name]}
    in:  {name: value}, where a tensor is {"npy": path} and a tuple is a list
    out: {"outputs": {name: path}}

Either answer may instead be {"error", "line"} for a mistake in the reference, with "missing" for a package that is
not installed, or "full" if the folder has no room. Whatever the reference prints goes to stderr.
"""

from __future__ import annotations

import difflib
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

# NumPy widens floats on one core, so a larger array is shared out in pieces of this many elements.
PIECE_ELEMENTS = 1 << 21


class UnusableReferenceError(Exception):
    """The reference does not keep its contract."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class NoRoomError(Exception):
    """The results cannot be saved."""


def first_line(function: Callable[..., Any]) -> int:
    return int(getattr(getattr(inspect.unwrap(function), "__code__", None), "co_firstlineno", 0))


def suggestion(name: str, candidates: list[str]) -> str:
    near = difflib.get_close_matches(name, candidates, 1)
    return f"did you mean '{near[0]}'?" if near else f"the choices are {', '.join(candidates) or 'none'}"


def load_function(path: Path, name: str) -> Callable[..., Any]:
    sys.path[:1] = [str(path.parent), str(path.resolve().parent)]
    module_name = path.stem if path.stem not in sys.modules else f"{path.stem}_reference"
    loader = importlib.machinery.SourceFileLoader(module_name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(module_name, loader, origin=str(path)))
    module.__file__ = str(path)
    sys.modules[module_name] = module
    loader.exec_module(module)
    functions: dict[str, Callable[..., Any]] = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise UnusableReferenceError(f"is not a function of that file; {suggestion(name, list(functions))}")
    return functions[name]


def needed_names(function: Callable[..., Any], offered: list[str]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        named = offered
    else:
        named = [parameter.name for parameter in parameters if parameter.name in offered]
    for parameter in parameters:
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if not variadic and parameter.default is parameter.empty and parameter.name not in offered:
            hint = suggestion(parameter.name, offered)
            message = f"takes '{parameter.name}', which is in neither [args] nor [let]; {hint}"
            raise UnusableReferenceError(message, first_line(function))
    return named


def load_tensor(path: str) -> Any:
    """A copy that the reference may change, with floats as float64."""
    numpy = importlib.import_module("numpy")
    stored = numpy.load(path, mmap_mode="r" if Path(path).stat().st_size > PIECE_ELEMENTS else None, allow_pickle=False)
    Path(path).unlink()  # A cancelled run then leaves no large files behind.
    array = numpy.empty(stored.shape, "float64" if stored.dtype.kind == "f" else stored.dtype)
    source, target = stored.reshape(-1), array.reshape(-1)
    pieces = [slice(start, start + PIECE_ELEMENTS) for start in range(0, array.size, PIECE_ELEMENTS)]
    if len(pieces) < 2:
        target[:] = source
        return array
    with importlib.import_module("concurrent.futures").ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda piece: numpy.copyto(target[piece], source[piece]), pieces))
    return array


def decode(value: Any, torch: Any) -> Any:
    if isinstance(value, list):
        return tuple(decode(item, torch) for item in value)
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    array = load_tensor(value["npy"])
    return torch.from_numpy(array) if torch else array


def call(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    positional = [arguments.pop(each.name, each.default) for each in parameters if each.kind is each.POSITIONAL_ONLY]
    return function(*positional, **arguments)


def to_array(name: str, value: Any) -> Any:
    numpy = importlib.import_module("numpy")
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            value = (value.double() if value.is_floating_point() else value).numpy()
        array = numpy.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        message = f"returned {type(value).__name__} for '{name}', which is no dense array: {error}"
        raise UnusableReferenceError(message) from error
    if type(value).__name__ == "MaskedArray" and numpy.ma.is_masked(value):
        raise UnusableReferenceError(f"returned masked elements for '{name}'; give each a value, as `filled` does")
    if array.dtype.kind in "biu" or array.dtype.name in ("float16", "float32", "float64"):
        return array
    if "float" in array.dtype.name:
        return array.astype("float64")
    found = f"an array of {array.dtype.name}" if hasattr(value, "dtype") else type(value).__name__
    raise UnusableReferenceError(f"returned {found} for '{name}'; return an array of real numbers")


def save_outputs(result: Any, folder: Path) -> dict[str, str]:
    if not isinstance(result, Mapping):
        raise UnusableReferenceError(f'returned {type(result).__name__}; return a dict such as {{"out": array}}')
    flat: dict[str, Any] = {}
    for name, value in result.items():
        if isinstance(value, tuple):
            flat.update({f"{name}.{index}": item for index, item in enumerate(value)})
        else:
            flat[str(name)] = value
    paths = {name: str(folder / f"output{index}.npy") for index, name in enumerate(flat)}
    for name, path in paths.items():
        array = to_array(name, flat[name])
        try:
            importlib.import_module("numpy").save(path, array, allow_pickle=False)
        except OSError as error:
            raise NoRoomError(f"cannot write {path}: {error}") from error
    return paths


def describe(error: BaseException, file: str) -> dict[str, Any]:
    if isinstance(error, UnusableReferenceError):
        return {"error": str(error), "line": error.line}
    if isinstance(error, NoRoomError):
        return {"error": str(error), "full": True}
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    answer = {"error": f"raised {type(error).__name__}: {error}", "line": (lines[-1] or 0) if lines else 0}
    if isinstance(error, ModuleNotFoundError) and error.name:
        answer["missing"] = error.name
    return answer


def main() -> None:
    sys.dont_write_bytecode = True
    questions = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(message: dict[str, Any]) -> None:
        answers.write("\n" + json.dumps(message, ensure_ascii=False) + "\n")
        answers.flush()

    request = json.loads(questions.readline())
    try:
        importlib.import_module("numpy")
        torch = importlib.import_module("torch") if request["torch"] else None
        function = load_function(Path(request["file"]), request["function"])
        answer({"needs": needed_names(function, request["names"])})
        arguments = {name: decode(value, torch) for name, value in json.loads(questions.readline()).items()}
        answer({"outputs": save_outputs(call(function, arguments), Path(request["folder"]))})
    except BaseException as error:  # A reference that calls sys.exit has failed too.
        answer(describe(error, request["file"]))


if __name__ == "__main__":
    main()
