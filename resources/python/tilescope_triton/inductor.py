"""What Inductor's decorators say of a kernel. Inductor compiles from this, and not from the values of a launch."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from tilescope_helper.script import Script

# Keys of triton_meta that Inductor hands to Triton as options, where Triton has them.
OPTIONS = ("enable_fp_fusion", "launch_cooperative_grid", "launch_pdl")


@dataclass
class InductorMeta:
    """By the names of the kernel's parameters."""

    types: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    divisible: set[str] = field(default_factory=set)
    options: dict[str, Any] = field(default_factory=dict)


def entries_of(node: ast.AST | None) -> dict[Any, ast.expr]:
    """Of a dict that is written out, or of a call's keywords."""
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords}
    if not isinstance(node, ast.Dict):
        return {}
    return {ast.literal_eval(key): value for key, value in zip(node.keys, node.values) if key is not None}


def read_facts(configs: ast.expr) -> tuple[set[int], set[int]]:
    """The indices of the parameters that are multiples of 16, and of those that are 1. PyTorch has written them as
    `AttrsDescriptor(divisible_by_16=...)`, `AttrsDescriptor.from_dict({...})` and `{(0,): [["tt.divisibility", 16]]}`.
    They are read rather than run, since only one version of Triton has each of those classes."""
    divisible: set[int] = set()
    ones: set[int] = set()
    for node in ast.walk(configs):
        for key, value in entries_of(node).items():
            if key in ("divisible_by_16", "tt.divisibility"):
                divisible.update(ast.literal_eval(value))
            elif key in ("equal_to_1", "tt.equal_to"):
                ones.update(ast.literal_eval(value))
            elif isinstance(key, tuple) and ["tt.divisibility", 16] in map(list, ast.literal_eval(value)):
                divisible.add(key[0])
    return divisible, ones


def read_meta(script: Script, parameters: list[str]) -> InductorMeta | None:
    decorator = next((entries_of(each) for each in script.wrappers if "triton_meta" in entries_of(each)), {})
    written = entries_of(decorator.get("triton_meta"))
    if "signature" not in written:
        return None

    def by_name(part: str) -> dict[str, Any]:
        table = script.evaluate(written[part]) if part in written else {}
        names = {key: name for index, name in enumerate(parameters) for key in (index, name)}
        return {names[each]: value for each, value in table.items() if each in names}

    meta = InductorMeta(by_name("signature"), by_name("constants"))
    divisible, ones = read_facts(written["configs"]) if "configs" in written else (set(), set())
    meta.divisible = {name for index, name in enumerate(parameters) if index in divisible}
    meta.constants.update({name: 1 for index, name in enumerate(parameters) if index in ones})
    asserts = entries_of(decorator.get("inductor_meta")).get("assert_indirect_indexing")
    meta.options = {"debug": script.evaluate(asserts) if asserts else True, "sanitize_overflow": False}
    meta.options.update({name: script.evaluate(written[name]) for name in OPTIONS if name in written})
    if "disable_ftz" in written:
        meta.options["enable_reflect_ftz"] = not script.evaluate(written["disable_ftz"])
    return meta
