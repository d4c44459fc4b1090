"""Watches `ct.launch`. cuTile's tuner times its trials by another route."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from tilescope_capture.recorder import Call, Watch
from tilescope_capture.source import source_of

DEFAULTS = {"num_ctas": None, "occupancy": None, "opt_level": 3, "num_worker_warps": None}


def handle_of(stream: Any) -> int:
    """Of PyTorch's, CuPy's or Numba's stream, or of a handle."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    handle = next((getattr(stream, name) for name in ("cuda_stream", "ptr", "handle") if hasattr(stream, name)), stream)
    return int(getattr(handle, "value", handle) or 0)


def call_of(stream: Any, grid: Any, kernel: Any, values: Any) -> Call:
    parameters = inspect.signature(kernel._pyfunc).parameters
    hints = {name: getattr(kernel._compiler_options, name, default) for name, default in DEFAULTS.items()}
    # A ByTarget is left to the decorator.
    options = {name: value for name, value in hints.items() if isinstance(value, int) and value != DEFAULTS[name]}
    constants = [name for name, parameter in parameters.items() if "Constant" in repr(parameter.annotation)]
    arguments = dict(zip(parameters, values))
    # `replace_hints` makes a new kernel of the same function, often at every launch.
    return Call(kernel._pyfunc, lambda: source_of(kernel), grid, arguments, options, constants, handle_of(stream))


def hook_launch(module: Any) -> None:
    launch = module.launch

    @functools.wraps(launch)
    def watched(*positional: Any, **keywords: Any) -> Any:
        function = getattr(positional[2], "_pyfunc", None) if len(positional) == 4 else None
        if function is None:
            return launch(*positional, **keywords)
        with Watch(function.__name__) as watch:
            watch.begin(lambda: call_of(*positional))
            return launch(*positional, **keywords)

    module.launch = watched
