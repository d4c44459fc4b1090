"""Launches the kernel with stand-in arguments as far as Triton's call of its compiler.

That call's form changes from version to version; a launch's does not, and it specialises as a real one does.
"""

from __future__ import annotations

import contextlib
import difflib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tilescope_helper.failures import InputError, Position
from tilescope_helper.torch_stand_in import Tensor, stand_in
from tilescope_triton.inductor import InductorMeta, read_meta
from tilescope_triton.installation import backend_names, module
from tilescope_triton.script import TritonScript
from tilescope_triton.values import SPELLINGS, FakeTensor, constant_of, launch_value_of, number_of, tensors_of

# Integers from which Triton learns only that they are multiples of 16, and nothing.
DIVISIBLE, ORDINARY = 16, 3


@dataclass(eq=False)
class Specialization(BaseException):
    """The arguments of `triton.compile`, thrown out of the launch in place of that call."""

    source: Any
    target: Any
    options: dict[str, Any]


def position_of(entry: dict[str, Any], script: TritonScript) -> Position:
    written = Position.from_json(entry.get("position"))
    return written if written.line else script.position


@contextlib.contextmanager
def located(entry: dict[str, Any], script: TritonScript) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.position = position_of(entry, script)
        raise


def read_options(script: TritonScript, meta: InductorMeta | None) -> dict[str, Any]:
    """Only those that were asked for, so that this version's defaults hold for the rest."""
    known = backend_names()["CUDAOptions"].__dataclass_fields__
    given = script.request.launch["options"]
    options = {name: value for name, value in (meta.options if meta else {}).items() if name in known}
    options.update({name: given[name] for name in ("num_warps", "num_stages", "num_ctas", "maxnreg")})
    if not given["enable_fp_fusion"]:
        options["enable_fp_fusion"] = False
    for entry in given["others"]:
        name = entry["name"]
        with located(entry, script):
            if name not in known:
                near = difflib.get_close_matches(name, list(known), 1, 0.8)
                cure = f"did you mean '{near[0]}'?" if near else "remove it, or use a version that has it"
                raise InputError("unsupported", f"{script.request.id} has no option '{name}'; {cure}")
            options[name] = constant_of(entry)
    return {name: value for name, value in options.items() if value is not None}


def check_options_hold(script: TritonScript, parsed: Any) -> None:
    """Triton overwrites some of its options without a word."""
    for entry in script.request.launch["options"]["others"]:
        name, wanted = entry["name"], constant_of(entry)
        if wanted is not None and getattr(parsed, name) != wanted:
            message = f"{script.request.id} ignores the option '{name}', and uses {getattr(parsed, name)}; remove it"
            raise InputError("unsupported", message, position_of(entry, script))


def make_descriptor(name: str, value: dict[str, Any], script: TritonScript) -> Any:
    try:
        descriptor_class = module("tools.tensor_descriptor").TensorDescriptor
    except ImportError:
        message = f"{script.request.id} takes no tensor descriptors from the host, as '{name}' is; use 3.4 or newer"
        raise InputError("unsupported", message) from None
    tensor = tensors_of(script.request.launch)[value["tensor"]]
    try:
        return descriptor_class(FakeTensor.of(tensor), tensor["shape"], tensor["strides"], value["block"])
    except (AssertionError, ValueError, TypeError) as error:
        raise InputError("argument", f"{script.request.id} refuses the descriptor '{name}': {error}") from None


def make_argument(name: str, value: dict[str, Any], script: TritonScript) -> Any:
    kind = value["kind"]
    if kind == "tuple":
        if not hasattr(module("language"), "tuple"):
            raise InputError("unsupported", f"{script.request.id} takes no tuples, as '{name}' is; use 3.3 or newer")
        return tuple(make_argument(f"{name}.{index}", item, script) for index, item in enumerate(value["value"]))
    if kind == "tensor":
        return FakeTensor.of(value)
    if kind == "descriptor":
        return make_descriptor(name, value, script)
    constant = constant_of(value)
    # An integer of a fixed type stays a parameter, even if it is 1.
    return ORDINARY if kind == "scalar" and type(constant) is int and constant == 1 else constant


def make_inductor_argument(name: str, value: dict[str, Any], meta: InductorMeta, script: TritonScript) -> Any:
    """One that leads Triton to assume exactly what `meta` says, with a warning if the launch says otherwise."""

    def warn(claim: str, outcome: str) -> None:
        script.reply.remark("warning", "argument", f"triton_meta says {claim}; {outcome}", position_of(value, script))

    argument = make_argument(name, value, script)
    is_number = value["kind"] in ("int", "scalar")
    if name in meta.constants:
        if meta.constants[name] != (number_of(value) if is_number else argument):
            warn(f"that '{name}' is {meta.constants[name]}", "the launch's value is not used")
        return meta.constants[name]
    if isinstance(argument, FakeTensor):
        actual = argument.data_ptr()
        argument = FakeTensor(value["dtype"], DIVISIBLE if name in meta.divisible else ORDINARY)
        if meta.types.get(name, "").replace("*u1", "*i1") not in ("", f"*{SPELLINGS[value['dtype']].signature}"):
            warn(f"that '{name}' is {meta.types[name]}", f"the launch's {value['dtype']} is used instead")
    elif type(argument) is int:
        actual, argument = int(number_of(value)), DIVISIBLE if name in meta.divisible else ORDINARY
    else:
        return argument
    if name in meta.divisible and actual % DIVISIBLE:
        warn(f"that '{name}' is a multiple of 16, which the code assumes", "in this launch it is not")
    return argument


def with_fixed_types(inferred: Any, value: dict[str, Any]) -> Any:
    if value["kind"] == "scalar" and inferred != "constexpr":
        return SPELLINGS[value["dtype"]].signature
    if value["kind"] != "tuple" or not isinstance(inferred, tuple):
        return inferred
    return tuple(with_fixed_types(*pair) for pair in zip(inferred, value["value"]))


def given_arguments(script: TritonScript, kernel: Any) -> dict[str, dict[str, Any]]:
    """The launch's, by name. Those of a kernel that only running the script reveals have not been checked yet."""
    given = {entry["name"]: entry for entry in script.request.launch["args"]}
    for name in given.keys() - set(kernel.arg_names):
        message = f"the kernel has no parameter '{name}'; it takes {', '.join(kernel.arg_names)}"
        raise InputError("launch", message, position_of(given[name], script))
    for parameter in kernel.params:
        name = parameter.name
        if name not in given:
            if not parameter.has_default:
                raise InputError("argument", f"the launch has no value for '{name}'; add it to [args]", script.position)
            given[name] = launch_value_of(parameter.default)
    return given


def launch_until_compile(kernel: Any, arguments: dict[str, Any]) -> Specialization:
    def intercept(source: Any, target: Any, options: dict[str, Any], **_others: Any) -> None:
        raise Specialization(source, target, dict(options))

    module("compiler").compile = intercept
    # Some versions import PyTorch if they can, which takes seconds, only to recognise its tensors.
    torch = stand_in("torch", False, Tensor=Tensor)
    sys.modules.setdefault("torch", torch)
    try:
        kernel.run(grid=(1,), warmup=True, **arguments)
    except Specialization as specialization:
        return specialization
    finally:
        if sys.modules["torch"] is torch:
            del sys.modules["torch"]
    raise InputError("triton", "the launch led to no compile; remove any hook of Triton's that the script sets")


def specialize(script: TritonScript, kernel: Any) -> Specialization:
    given = given_arguments(script, kernel)
    meta = read_meta(script, kernel.arg_names)
    options = read_options(script, meta)
    arguments = {}
    for parameter in kernel.params:
        name = parameter.name
        with located(given[name], script):
            if parameter.is_constexpr:
                arguments[name] = constant_of(given[name])
            elif meta:
                arguments[name] = make_inductor_argument(name, given[name], meta, script)
            else:
                arguments[name] = make_argument(name, given[name], script)

    result = launch_until_compile(kernel, {**options, **arguments})
    result.options.update(options)  # Some versions take `debug` only from the decorator.
    signature = result.source.signature
    for parameter in kernel.params:
        name = parameter.name
        if name not in signature or signature[name] == "constexpr" or parameter.annotation_type:
            continue
        if meta and given[name]["kind"] in ("bool", "int", "float") and name in meta.types:
            signature[name] = meta.types[name]
        signature[name] = with_fixed_types(signature[name], given[name])
    return result
