"""Imports Triton, and cuts it off from the GPU, its cache and its interpreter."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tilescope_helper.failures import MachineError, UnknownValueError
from tilescope_helper.serve import Request
from tilescope_helper.source_files import is_installed
from tilescope_helper.torch_stand_in import GPUS, stand_in

# What a build would otherwise import anew in each fork.
PRELOADED = (
    "triton.backends.nvidia.compiler",
    "triton.backends.nvidia.driver",
    "triton.compiler.code_generator",
    "triton.experimental.gluon.nvidia.hopper",
    "triton.language.extra.cuda",
    "triton.language.extra.libdevice",
    "triton.tools.tensor_descriptor",
)


def module(name: str) -> Any:
    """By its path, since Triton's packages bind names such as `jit` and `driver` to other things."""
    return importlib.import_module(f"triton.{name}")


def backend_class() -> Any:
    return module("backends").backends["nvidia"].compiler


def backend_names() -> dict[str, Any]:
    """The globals of nvidia/compiler.py, which older versions load without entering it in sys.modules."""
    names: dict[str, Any] = backend_class().add_stages.__globals__
    return names


class NoCache:
    """A hit in Triton's cache would carry the path of the file that first made it, and run no pass."""

    def __init__(self, *_key: Any) -> None:
        pass

    def get_group(self, *_name: Any) -> None:
        return None

    def put(self, _data: Any, name: str, **_options: Any) -> str:
        return name


def prepare() -> None:
    os.environ.pop("TRITON_INTERPRET", None)
    # Before 3.4, Triton imports setuptools without requiring it, for a launcher that is never built here.
    before = sys.modules.get("setuptools")
    sys.modules["setuptools"] = before or ModuleType("setuptools")
    triton: Any = importlib.import_module("triton")
    if before is None:
        del sys.modules["setuptools"]
    if int(triton.__version__.partition(".")[0]) < 3:
        raise RuntimeError(f"Triton {triton.__version__} is too old; 3.0 is the first that Tilescope can drive")
    for name in PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)

    compiler = module("compiler.compiler")
    compiler.get_cache_manager = NoCache
    # With no cache, there is no need for the key, which takes seconds: it hashes the whole installation.
    compiler.triton_key = module("runtime.cache").triton_key = lambda: ""
    backend_class().hash = lambda _backend: ""
    triton.jit = compiling_only(triton.jit)


def compiling_only(jit: Callable[..., Any]) -> Callable[..., Any]:
    """A script may ask for Triton's interpreter, whose kernels cannot be compiled."""

    def decorate(*arguments: Any, **options: Any) -> Any:
        os.environ.pop("TRITON_INTERPRET", None)
        return jit(*arguments, **options)

    return decorate


class Properties:
    """The part of the driver's dictionary that all GPUs of one target share."""

    def __init__(self, sm: int) -> None:
        self._known = {"warpSize": 32, **({"max_shared_mem": GPUS[sm][1] * 1024} if sm in GPUS else {})}

    def __getitem__(self, key: str) -> int:
        if key not in self._known:
            raise UnknownValueError(f"the device's '{key}' needs a GPU")
        return self._known[key]


class Driver:
    """Knows the target, and nothing else."""

    def __init__(self, sm: int) -> None:
        self._target = module("backends.compiler").GPUTarget("cuda", sm, 32)
        self.utils = stand_in("Triton's driver.utils", False, get_device_properties=lambda _device: Properties(sm))

    def get_current_target(self) -> Any:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int | None = None) -> int:
        return 0

    def get_device_capability(self, _device: int | None = None) -> tuple[int, int]:
        return divmod(int(self._target.arch), 10)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UnknownValueError(f"{name} of Triton's driver needs a GPU")


def aim_at(request: Request) -> None:
    """Has Triton build for the request's target, with a launch by the user's own code an error."""
    passes = module("_C.libtriton").nvidia.passes
    if request.sm >= 100 and not hasattr(passes.ttnvgpuir, "add_allocate_tensor_memory"):
        message = f"{request.id} is older than sm_{request.sm}; use triton@3.3 or newer, or an --arch up to sm_90"
        raise MachineError("toolchain-mismatch", message)
    module("runtime.driver").driver.set_active(Driver(request.sm))

    def refuse(*_arguments: Any, **_options: Any) -> None:
        raise UnknownValueError("launching a kernel needs a GPU")

    module("runtime.jit").KernelInterface.__getitem__ = refuse
    # Their real forms want a GPU or PyTorch as soon as they are applied. The launch already holds their values.
    triton: Any = importlib.import_module("triton")
    triton.autotune = triton.heuristics = lambda *_arguments, **_options: lambda kernel: kernel


def call_with_some(function: Callable[..., Any], *arguments: Any) -> Any:
    """Passes as many of the arguments as this version's function takes."""
    return function(*arguments[: len(inspect.signature(function).parameters)])


def own_files() -> set[str]:
    """Those whose change would change the code. In a checkout, any module may be edited."""
    library = module("_C.libtriton").__file__
    files = {library, backend_names()["__file__"]}
    if not is_installed(library):
        loaded = [each for name, each in list(sys.modules.items()) if name.partition(".")[0] == "triton"]
        files |= {vars(each).get("__file__") for each in loaded}
    return {path for path in files if path and os.path.isfile(path)}
