"""Watches the kernels of torch.compile, which Inductor launches by itself, through Triton or its static launcher."""

from __future__ import annotations

import functools
import os
import types
import weakref
from typing import Any

from tilescope_capture.constants import CaptureError
from tilescope_capture.recorder import RECORDER, Call, Watch, is_wanted, safely
from tilescope_capture.source import Source

HAVE_RUN: weakref.WeakSet[Any] = weakref.WeakSet()


def file_of(tuner: Any) -> str | None:
    function = getattr(tuner.fn, "fn", None)
    paths = (function and function.__code__.co_filename, getattr(tuner, "filename", None))
    return next((path for path in paths if path and os.path.isabs(path) and os.path.isfile(path)), None)


def source_of(tuner: Any) -> Source:
    """A copy, as Inductor's cache does not last. A kernel from another process or a cache may have no file yet."""
    reload = getattr(tuner, "_reload_kernel", None)
    path = file_of(tuner) or (file_of(reload()) if reload else None)
    if path is None:
        raise CaptureError("Inductor has not kept its source")
    with open(path, encoding="utf-8") as file:
        return Source(tuner.fn.__name__, path, "written by torch.compile", file.read())


def grid_of(launcher: Any, positional: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[int, ...]:
    """A launcher is a generated function that works out the grid and hands it to `runner`. This calls a copy of it
    whose runner launches nothing."""
    if "runner" not in launcher.__code__.co_names:
        raise CaptureError("this version of Inductor launches in a way that is not known")
    grids = []
    scope = {**launcher.__globals__, "runner": lambda *words: grids.append(words[:3])}
    types.FunctionType(launcher.__code__, scope, argdefs=launcher.__defaults__)(*positional, **keywords)
    return tuple(grids[0])


def call_of(tuner: Any, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
    (launcher,) = tuner.launchers
    config, names = launcher.config, list(tuner.fn.arg_names)
    options = {name: getattr(config, name, None) for name in ("num_warps", "num_stages", "num_ctas", "maxnreg")}
    constants = tuner.triton_meta.get("constants", {})
    known = {
        **options,
        **{names[key] if isinstance(key, int) else key: value for key, value in constants.items()},
        **config.kwargs,
        **dict(zip(launcher.__code__.co_varnames, positional)),
        **keywords,
    }
    return Call(
        tuner,
        lambda: source_of(tuner),
        grid_of(launcher, positional, keywords),
        {name: known[name] for name in names if name in known},
        {name: value for name, value in options.items() if (name, value) != ("num_ctas", 1)},
        [name for name in names if name in config.kwargs],
    )


def hook_autotuner(module: Any) -> None:
    run = module.CachingAutotuner.run

    @functools.wraps(run)
    def watched(tuner: Any, /, *positional: Any, **keywords: Any) -> Any:
        name = str(getattr(tuner.fn, "__name__", "a kernel of torch.compile"))
        if keywords.get("benchmark_run") or getattr(tuner, "triton_interpret", False) or not is_wanted(name):
            return run(tuner, *positional, **keywords)
        given = {key: value for key, value in keywords.items() if key != "benchmark_run"}
        describe = functools.partial(call_of, tuner, positional, given)
        with Watch(name) as watch:
            if tuner in HAVE_RUN and len(tuner.launchers) == 1:
                watch.begin(describe)
                return run(tuner, *positional, **keywords)
            # The first run chooses the configuration. Its trials work on copies of what the kernel updates.
            tensors = {f"_{index}": value for index, value in enumerate(positional)}
            tensors.update({key: value for key, value in given.items() if key not in ("grid", "stream")})
            peeked = safely(name, lambda: RECORDER.peek(tensors))
            result = run(tuner, *positional, **keywords)
            HAVE_RUN.add(tuner)
            watch.begin(describe, peeked or {})
            return result

    module.CachingAutotuner.run = watched
