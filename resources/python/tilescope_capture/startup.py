"""Waits for the program to import a library that launches kernels. Until then, nothing else is loaded."""

from __future__ import annotations

import importlib
import sys

from tilescope_capture import journal

TYPE_CHECKING = False  # Importing `typing` would slow the start of every Python.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A library's module: ours, and the function in it that hooks the library's.
HOOKS = {
    "triton.runtime.jit": ("triton_hooks", "hook_jit"),
    "triton.runtime.autotuner": ("triton_hooks", "hook_autotuner"),
    "triton.runtime.interpreter": ("triton_hooks", "hook_interpreter"),
    "triton.compiler.compiler": ("triton_hooks", "hook_compiled_kernel"),
    "torch._inductor.runtime.triton_heuristics": ("inductor_hooks", "hook_autotuner"),
    "cuda.tile": ("cutile_hooks", "hook_launch"),
}


def hook(name: str, module: ModuleType) -> None:
    ours, function = HOOKS[name]
    try:
        getattr(importlib.import_module(f"tilescope_capture.{ours}"), function)(module)
    except Exception as error:
        journal.tell("failed", name, f"this version cannot be watched ({type(error).__name__}: {error})")


class Finder:
    """Leaves the finding and the loading to the others."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if not hasattr(loader, "exec_module"):
            return spec
        load = loader.exec_module

        def load_and_hook(module: ModuleType) -> None:
            loader.exec_module = load
            load(module)
            if module.__name__ == name:
                hook(name, module)

        loader.exec_module = load_and_hook
        return spec


def start() -> None:
    journal.tell("python")
    sys.meta_path.insert(0, Finder())
    # A .pth file may have imported them already.
    for name in HOOKS.keys() & sys.modules.keys():
        hook(name, sys.modules[name])
