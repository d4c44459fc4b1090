"""What loading a script needs to know of Triton and Inductor."""

from __future__ import annotations

import ast
import importlib.util
import os
from types import ModuleType
from typing import Any

from tilescope_helper.failures import InputError, Position
from tilescope_helper.script import Script
from tilescope_helper.serve import Reply, Request
from tilescope_helper.statements import dotted_name
from tilescope_helper.torch_stand_in import stand_in
from tilescope_triton.installation import module
from tilescope_triton.values import constant_of

OWN_HELPERS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "inductor_helpers.py")


def helpers_path() -> str:
    torch = importlib.util.find_spec("torch")
    folders = torch.submodule_search_locations or [] if torch else []
    paths = [
        os.path.join(each, "_inductor", inner, "triton_helpers.py") for each in folders for inner in ("runtime", "")
    ]
    return next((path for path in paths if os.path.isfile(path)), OWN_HELPERS)


class TritonScript(Script):
    def __init__(self, request: Request, reply: Reply, use_real_torch: bool = False) -> None:
        super().__init__(request, reply, use_real_torch)
        later = {"triton_helpers": self._inductor_helpers}
        runtime = stand_in("torch._inductor.runtime", use_real_torch, later)
        vars(self.torch)["_inductor"] = stand_in("torch._inductor", use_real_torch, later, runtime=runtime)

    def _inductor_helpers(self) -> ModuleType:
        return self.module_at("torch._inductor.runtime.triton_helpers", helpers_path())

    def global_value(self, value: dict[str, Any], replaces: list[ast.stmt]) -> Any:
        """The rest of the module gets a constexpr only if it expects one. `load_function` sees to the kernels."""
        try:
            constant = constant_of(value)
        except InputError as error:
            error.position = Position.from_json(value.get("position"))
            raise
        calls = [node.value for node in replaces if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value]
        is_wrapped = any(dotted_name(call).endswith("constexpr") for call in calls)
        return module("language").constexpr(constant) if is_wrapped else constant

    def load_function(self) -> Any:
        """The kernel's JITFunction."""
        kernel = self.load_kernel()
        jit_function = module("runtime.jit").JITFunction
        while not isinstance(kernel, jit_function) and hasattr(kernel, "fn"):
            kernel = kernel.fn
        if not isinstance(kernel, jit_function):
            raise InputError(
                "no-kernel", f"'{self.request.launch['kernel']}' is no @triton.jit function", self.position
            )
        if not self.position.line:
            self.position = Position(kernel.fn.__code__.co_filename, kernel.fn.__code__.co_firstlineno)
        constexpr = module("language").constexpr
        for source in self.sources.values():
            source.names.update({name: constexpr(value) for name, value in source.overrides.items()})
        return kernel

    def note_own_helpers(self) -> None:
        names = self.sources[OWN_HELPERS].names if OWN_HELPERS in self.sources else {}
        if any(isinstance(value, module("runtime.jit").JITFunction) for value in names.values()):
            message = (
                f"PyTorch was not found for {self.request.id}, so triton_helpers is Tilescope's own: "
                "the results are the same, but the code may differ a little"
            )
            self.reply.remark("note", "stand-in", message, self.position)
