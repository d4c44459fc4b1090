"""Compiles the launch's kernel with an installed cuTile, 1.3 or later."""

from __future__ import annotations

import dataclasses
import importlib
import os
import re
import tempfile
import time
import warnings
from typing import Any

from tilescope_cutile.arguments import cutile_dtype, is_array_list, parameters_of, python_value, signature_of
from tilescope_cutile.stand_ins import DTYPES, Driver
from tilescope_cutile.tileiras import Tileiras
from tilescope_helper.failures import NOWHERE, Failure, InputError, MachineError, Position
from tilescope_helper.script import Script, with_script
from tilescope_helper.serve import Reply, Request, last_lines
from tilescope_helper.source_files import position_of
from tilescope_helper.torch_stand_in import DType as TorchDType

ERROR_CODES = {"Syntax": "syntax", "Unsupported": "unsupported", "Type": "type", "Assertion": "static-assert"}


class Installation:
    """What is found once, before any build."""

    driver = Driver()
    tileiras: Tileiras | None = None
    problem = ""


def prepare() -> None:
    Installation.driver.install()
    # Tilescope has its own cache, and a killed helper must leave no files behind.
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CUDA_TILE_CACHE_DIR="off", CUDA_TILE_TEMP_DIR=folder, CUDA_TILE_ENABLE_CRASH_DUMP="0")
        importlib.import_module("cuda.tile")
        try:
            importlib.import_module("cuda.tile.compilation")
            Installation.tileiras = Tileiras(folder)
        except ImportError:
            Installation.problem = "it compiles only on a GPU; use cuTile 1.3 or later"
        except Exception as error:
            Installation.problem = f"it has no tileiras that works ({error}); `tilescope toolchains install` adds one"


class CuTileScript(Script):
    decorator = "kernel"

    def __init__(self, request: Request, reply: Reply, use_real_torch: bool = False) -> None:
        super().__init__(request, reply, use_real_torch)
        # cuTile takes PyTorch's dtypes for its own, but only the real ones.
        names = vars(self.torch)
        stand_ins = {name: value for name, value in names.items() if isinstance(value, TorchDType)}
        own = {cutile.rstrip("_"): cutile_dtype(name) for name, (cutile, _, _) in DTYPES.items()}
        originals = {own[value.name]: value for value in stand_ins.values() if value.name in own}
        names.update({name: own[value.name] for name, value in stand_ins.items() if value.name in own})
        for limits in {"finfo", "iinfo"} & names.keys():
            names[limits] = lambda dtype=None, ask=names[limits]: ask(originals.get(dtype, dtype))

    def global_value(self, value: dict[str, Any], replaces: list[Any]) -> Any:
        return cutile_dtype(value["value"]) if value["kind"] == "dtype" else super().global_value(value, replaces)

    def stack_of(self, location: Any) -> list[Position]:
        """The user's lines in one of cuTile's locations, innermost first."""
        stack = []
        while location is not None:
            if location.filename and location.line and self.is_users(location.filename):
                stack.append(position_of(location.filename, location.line, location.col or 0))
            location = location.call_site
        return stack

    def explain_refusal(self, error: Exception) -> Failure:
        position, *callers = self.stack_of(getattr(error, "loc", None)) or [self.position]
        message = getattr(error, "message", None) or str(error)
        undefined = re.search(r"Undefined variable (\w+)", message)
        cause = self.failure_of(undefined[1], position.file) if undefined else None
        if cause:
            return cause
        if isinstance(error.__cause__, Failure):
            return self.explain(error.__cause__, position)
        code = next((code for word, code in ERROR_CODES.items() if word in type(error).__name__), "cutile")
        return InputError(code, message, position, callers)


@dataclasses.dataclass
class Lowered:
    options: Any
    symbol: str
    abi: list[dict[str, Any]]
    bytecode: bytes
    function: Any


def options_of(kernel: Any, script: CuTileScript) -> Any:
    """Those of the decorator, under the launch's."""
    hints = {}
    for entry in script.request.launch["options"]["others"]:
        if not hasattr(kernel._compiler_options, entry["name"]):
            message = f"{script.request.id} has no option '{entry['name']}'"
            raise InputError("argument", message, Position.from_json(entry.get("position")))
        hints[entry["name"]] = python_value(entry, NOWHERE)
    try:
        return dataclasses.replace(kernel._compiler_options, **hints)
    except (TypeError, ValueError) as error:
        raise InputError("argument", str(error), Position(script.request.launch["file"] or script.path)) from None


def lower_as(kernel: Any, script: CuTileScript, tileiras: Tileiras, use_lists: bool) -> Lowered:
    given = {argument["name"]: argument for argument in script.request.launch["args"]}
    for name in kernel._annotated_function.pysig.parameters:
        if name not in given:
            raise InputError("argument", f"the launch has no value for '{name}'; add it to [args]", script.position)
    arguments = [given[name] for name in kernel._annotated_function.pysig.parameters]
    places = [
        Position.from_json(each.get("position")) if each.get("position") else script.position for each in arguments
    ]
    values = [python_value(argument, place, use_lists) for argument, place in zip(arguments, places, strict=True)]
    options = options_of(kernel, script)
    # cuTile's own symbol spells out the whole signature, and would be most of the text of the PTX.
    symbol = re.sub(r"[^0-9A-Za-z_]", "_", script.request.launch["kernel"])
    try:
        signature = signature_of(kernel, values, symbol)
    except Exception as error:
        raise InputError("argument", f"cuTile refuses the arguments: {error}", script.position) from None
    abi = [
        parameter
        for argument, constraint, place in zip(arguments, signature.parameters, places, strict=True)
        for parameter in parameters_of(argument["name"], argument, constraint, place)
    ]
    try:
        result = importlib.import_module("cuda.tile._compile").compile_tile(
            kernel._annotated_function,
            [signature],
            sm_arch=f"sm_{script.request.sm}",
            compiler_options=options,
            bytecode_version=tileiras.bytecode_version,
            return_final_ir=True,
            return_bytecode=True,
            return_cubin=False,
        )
    except Exception as error:
        raise script.explain_refusal(error) from None
    return Lowered(options, symbol, abi, bytes(result.bytecode), result.final_ir[0])


def lower(script: CuTileScript, tileiras: Tileiras) -> Lowered:
    kernel = script.load_kernel()
    if not isinstance(kernel, importlib.import_module("cuda.tile").kernel):
        raise InputError("no-kernel", f"'{script.request.launch['kernel']}' is not a ct.kernel", script.position)
    try:
        return lower_as(kernel, script, tileiras, use_lists=False)
    except InputError as as_tuples:
        if not any(is_array_list(argument) for argument in script.request.launch["args"]):
            raise
        try:
            return lower_as(kernel, script, tileiras, use_lists=True)
        except InputError as as_lists:
            # The reading that got further is the likelier one.
            raise max(as_tuples, as_lists, key=lambda error: error.position.line) from None


def assemble(bytecode_file: str, lowered: Lowered, script: CuTileScript, tileiras: Tileiras) -> str:
    """Returns the path of the cubin."""
    compiler = importlib.import_module("cuda.tile._compile")
    try:
        return str(compiler.compile_cubin(bytecode_file, lowered.options, f"sm_{script.request.sm}", None))
    except compiler.TileCompilerError as error:
        stack = script.stack_of(error.loc)
        if stack:
            raise InputError("tileiras", f"tileiras: {last_lines(error.message)}", stack[0], stack[1:]) from None
        message = f"tileiras {tileiras.version} ({tileiras.path}) failed on this kernel; try another version of cuTile"
        raise MachineError("tool-failed", f"{message}\n{last_lines(error.message)}") from None


def opt_level_of(options: Any, target: str) -> int:
    if hasattr(options, "opt_level_for_target"):
        return int(options.opt_level_for_target(target))
    return int(options.specialize_for_target(target).opt_level)


def build(request: Request, reply: Reply) -> None:
    cutile = importlib.import_module("cuda.tile")
    reply.version("cutile", cutile.__version__)
    tileiras = Installation.tileiras
    if tileiras is None:
        raise MachineError("missing-tool", f"{request.id} cannot be used: {Installation.problem}")
    reply.version("tileiras", tileiras.version)
    tileiras.check_target(request.sm, request.id)
    Installation.driver.sm = request.sm
    folder = os.environ["TMPDIR"] = request.settings["folder"]
    importlib.import_module("cuda.tile._cext").default_tile_context.config.temp_dir = folder

    reply.progress(f"compiling with {request.id}")
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        script, lowered = with_script(CuTileScript, request, reply, lambda each: (each, lower(each, tileiras)))
    for message in dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning):
        reply.remark("warning", "cutile", message, script.position)
    script.dependencies.add(tileiras.path)
    script.report_files()
    bytecode_file = os.path.join(folder, "kernel.tileirbc")
    with open(bytecode_file, "wb") as file:
        file.write(lowered.bytecode)
    reply.stage("tileir", tileiras.text_of(bytecode_file, lowered.function))
    reply.timing("tileir", time.perf_counter() - start)

    reply.progress("running tileiras")
    start = time.perf_counter()
    cubin = assemble(bytecode_file, lowered, script, tileiras)
    reply.timing("ptx", time.perf_counter() - start)
    opt_level = str(opt_level_of(lowered.options, f"sm_{request.sm}"))
    reply.send(abi=lowered.abi, texts={"cubin": cubin, "entry": lowered.symbol, "opt_level": opt_level})
