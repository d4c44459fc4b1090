"""A driver for the real Triton, which compiles as ever. In place of each kernel it runs a NumPy model of it."""

import itertools
from types import SimpleNamespace

import triton
import triton.testing
from triton.backends.compiler import GPUTarget

MODELS = {}


def model(function):
    """It is given the grid, then the arguments that are not constexprs."""
    MODELS[function.__name__] = function


class Launcher:
    def __init__(self, source, _metadata):
        self.kernel = source.fn

    def __call__(self, *words):
        grid, values = words[:3], words[9:]
        if len(values) == len(self.kernel.params):
            values = [
                value for value, parameter in zip(values, self.kernel.params, strict=True) if not parameter.is_constexpr
            ]
        MODELS[self.kernel.__name__](grid, *values)


TIMES = itertools.count(1000, -1)


def bench(call, quantiles=None, **_options):
    """The last configuration wins."""
    for _ in range(3):
        call()
    return [next(TIMES)] * 3


def load_binary(*_words):
    return (1, 1, 32, 0, 1024)[: 4 if triton.__version__ < "3.4" else 5]


triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", 80, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda _device: 0,
        get_benchmarker=lambda: bench,
        launcher_cls=Launcher,
        utils=SimpleNamespace(load_binary=load_binary, get_device_properties=lambda _: {"max_shared_mem": 1 << 17}),
    )
)
triton.testing.do_bench = triton.runtime.autotuner.do_bench = bench
# The key of Triton's cache is a hash of its whole installation, which takes seconds.
triton.compiler.compiler.triton_key = triton.runtime.cache.triton_key = lambda: triton.__version__
