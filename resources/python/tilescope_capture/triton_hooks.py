"""Watches Triton's ways of launching: a jit function, a compiled kernel, and the interpreter."""

from __future__ import annotations

import functools
import inspect
import os
import threading
from typing import TYPE_CHECKING, Any

from tilescope_capture.recorder import RECORDER, WANTS_TENSORS, Call, Watch, is_wanted, safely
from tilescope_capture.source import source_of

if TYPE_CHECKING:
    from tilescope_capture.recorder import Snapshot

DEFAULTS = {"num_warps": 4, "num_stages": 3}
# Left out when they have these values, so that any version of Triton takes the launch.
USUAL = {"num_ctas": 1, "enable_fp_fusion": True, "debug": False, "launch_cooperative_grid": False, "launch_pdl": False}
UNUSED_BY_DEFAULT = ("num_buffers_warp_spec", "num_consumer_groups", "reg_dec_producer", "reg_inc_consumer")


class Trials(threading.local):
    """The autotuning that precedes a launch in this thread."""

    running = False
    launches = 0
    kernel: Any = None
    at_start: Snapshot | None = None
    after_first: Snapshot | None = None

    def observe(self, kernel: Any, arguments: dict[str, Any]) -> None:
        """Before a trial. What the tensors held at the start is kept only if a second trial changes nothing more:
        then the kernel does not feed on its own results."""
        if kernel is not self.kernel or self.launches == 0:
            self.kernel, self.launches, self.at_start = kernel, 0, RECORDER.peek(arguments)

    def observe_end(self, arguments: dict[str, Any]) -> None:
        self.launches += 1
        if self.launches == 1:
            self.after_first = RECORDER.peek(arguments)
        elif self.launches == 2 and RECORDER.peek(arguments) != self.after_first:
            self.at_start = None

    def finish(self, kernel: Any) -> Snapshot | None:
        at_start = self.at_start if kernel is self.kernel and self.launches > 1 else None
        self.kernel = self.at_start = self.after_first = None
        return at_start


TRIALS = Trials()


def options_of(given: dict[str, Any]) -> dict[str, Any]:
    options = {**DEFAULTS, **{name: value for name, value in given.items() if value is not None}}
    if os.environ.get("TRITON_DEFAULT_FP_FUSION", "1").lower() in ("0", "false", "off"):
        options.setdefault("enable_fp_fusion", False)
    if os.environ.get("TRITON_FORCE_DISABLE_FP_FUSION", "0").lower() in ("1", "true", "on"):
        options["enable_fp_fusion"] = False
    if os.environ.get("TRITON_F32_DEFAULT"):
        options["default_dot_input_precision"] = os.environ["TRITON_F32_DEFAULT"]
    usual = {**USUAL, **dict.fromkeys(UNUSED_BY_DEFAULT, 0)}
    return {name: value for name, value in options.items() if name not in usual or value != usual[name]}


def call_of(kernel: Any, grid: Any, arguments: dict[str, Any], keywords: dict[str, Any]) -> Call:
    options = {name: value for name, value in keywords.items() if name not in arguments or name in DEFAULTS}
    annotations = getattr(kernel.fn, "__annotations__", {})
    constexprs = [name for name in arguments if "constexpr" in str(annotations.get(name))]
    return Call(kernel, lambda: source_of(kernel), grid, arguments, options_of(options), constexprs)


def name_of(kernel: Any) -> str:
    return str(getattr(getattr(kernel, "fn", None), "__name__", "a kernel"))


def watched_run(run: Any, kernel: Any, positional: Any, keywords: dict[str, Any], bind: Any) -> Any:
    """Triton asks a callable grid for its extents at the last moment, when it has compiled the kernel and run its
    hooks. `bind` makes the launch's arguments of those that it passes then."""
    name, grid = name_of(kernel), keywords.get("grid")
    if keywords.get("warmup") or grid is None or not is_wanted(name) or (TRIALS.running and not WANTS_TENSORS):
        return run(*positional, **keywords)
    given = {key: value for key, value in keywords.items() if key not in ("grid", "warmup")}
    watch = Watch(name, None if TRIALS.running else TRIALS.finish(kernel))
    trial_arguments: dict[str, Any] = {}

    def observe_trial(bound: dict[str, Any]) -> None:
        trial_arguments.update(bind(bound))
        TRIALS.observe(kernel, trial_arguments)

    def watched_grid(bound: dict[str, Any]) -> Any:
        extents = grid(bound) if callable(grid) else grid
        if TRIALS.running:
            safely(name, lambda: observe_trial(bound))
        else:
            watch.begin(lambda: call_of(kernel, extents, bind(bound), given))
        return extents

    with watch:
        result = run(*positional, **{**keywords, "grid": watched_grid})
    if trial_arguments:
        safely(name, lambda: TRIALS.observe_end(trial_arguments))
    return result


def hook_jit(module: Any) -> None:
    run = module.JITFunction.run

    @functools.wraps(run)
    def watched(kernel: Any, /, *positional: Any, **keywords: Any) -> Any:
        return watched_run(functools.partial(run, kernel), kernel, positional, keywords, dict)

    module.JITFunction.run = watched


def hook_autotuner(module: Any) -> None:
    bench = module.Autotuner._bench

    @functools.wraps(bench)
    def watched(*positional: Any, **keywords: Any) -> Any:
        was_running, TRIALS.running = TRIALS.running, True
        try:
            return bench(*positional, **keywords)
        finally:
            TRIALS.running = was_running

    module.Autotuner._bench = watched


def hook_interpreter(module: Any) -> None:
    """With TRITON_INTERPRET=1. Its grid is handed copies of the tensors, so the arguments are bound here."""
    initialise = module.InterpretedFunction.__init__

    def watched(run: Any, kernel: Any, /, *positional: Any, **keywords: Any) -> Any:
        def bind(_copies: dict[str, Any]) -> dict[str, Any]:
            signature = inspect.signature(kernel.fn)
            passed = (signature.parameters.keys() & keywords) - {"grid", "warmup"}
            bound = signature.bind(*positional, **{key: keywords[key] for key in passed})
            bound.apply_defaults()
            return dict(bound.arguments)

        return watched_run(run, kernel, positional, keywords, bind)

    # Before 3.6, `run` belongs to each function, and a subscript goes round it.
    def initialise_watched(kernel: Any, *positional: Any, **keywords: Any) -> None:
        initialise(kernel, *positional, **keywords)
        kernel.run = functools.partial(watched, kernel.run, kernel)

    def subscript(kernel: Any, grid: Any) -> Any:
        return functools.partial(kernel.run, grid=grid, warmup=False)

    module.InterpretedFunction.__init__ = initialise_watched
    module.InterpretedFunction.__getitem__ = subscript


def call_of_compiled(compiled: Any, grid: Any, positional: tuple[Any, ...]) -> Call:
    kernel = compiled.src.fn
    names = kernel.arg_names
    arguments = {}
    # The keys are names, indices or paths of indices, by the version.
    for key, value in compiled.src.constants.items():
        path = key if isinstance(key, tuple) else (key,)
        if len(path) == 1:
            arguments[names[path[0]] if isinstance(path[0], int) else path[0]] = value
    # Before 3.3, constexprs are not passed again.
    variables = [parameter.name for parameter in kernel.params if not parameter.is_constexpr]
    arguments = {**dict(zip(names if len(positional) == len(names) else variables, positional)), **arguments}
    options = {name: getattr(compiled.metadata, name, None) for name in (*DEFAULTS, *USUAL, "maxnreg")}
    return call_of(kernel, grid, {name: arguments[name] for name in names}, options)


def hook_compiled_kernel(module: Any) -> None:
    """As in `kernel.warmup(...)[grid](...)`."""
    subscript = module.CompiledKernel.__getitem__

    @functools.wraps(subscript)
    def watched(compiled: Any, grid: Any) -> Any:
        runner = subscript(compiled, grid)

        def watched_runner(*positional: Any, **keywords: Any) -> Any:
            with Watch(compiled.name) as watch:
                if not TRIALS.running:
                    watch.begin(functools.partial(describe, positional, keywords.get("stream")))
                return runner(*positional, **keywords)

        def describe(positional: tuple[Any, ...], stream: int | None) -> Call:
            made = call_of_compiled(compiled, grid, positional)
            made.stream = stream
            return made

        return watched_runner

    module.CompiledKernel.__getitem__ = watched
