"""The program that is captured. Its arguments name the parts to run."""

import multiprocessing
import sys

import kernels
import numpy as np
import settings
import torch
import triton
import triton.language as tl

RANDOM = np.random.default_rng(0)


def randn(*shape):
    return torch.tensor(RANDOM.standard_normal(shape).astype(np.float32))


def affine(n, out=None):
    out = out or torch.tensor(np.zeros(n, np.float16))
    grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)  # noqa: E731
    kernels.affine[grid](randn(n), out, None, n, 0.5, True, 'it\'s "so"', tl.float16, num_warps=2)


def plain():
    affine(100)
    affine(100)
    affine(0)


def uninitialised():
    affine(40, torch.tensor(np.array([0] * 40 + [6e4, -6e4] * 200 + [np.nan], np.float16))[1:])


def views():
    whole = randn(8, 24)
    kernels.copy_rows[(8,)](whole[:, 1:9], whole[:, 12:20], 24, 1, 24, WIDTH=8)
    # Both views are narrower than what the kernel touches.
    kernels.copy_rows[(8,)](randn(8, 24)[:, 1:2], randn(8, 24)[:, 12:14], 24, 1, 24, WIDTH=8)
    kernels.copy_rows[(8,)](randn(8, 8).view(np.transpose), randn(8, 8), 1, 8, 8, WIDTH=8)


def tuned():
    indices = torch.tensor(RANDOM.integers(0, 10, 50))
    kernels.look_up[lambda meta: (triton.cdiv(50, meta["BLOCK"]),)](randn(10), indices, randn(50), 50)


def extracted():
    kernels.activate_in_place[(1,)](randn(20), 20)


def replaced():
    kernels.first_choice = kernels.second_choice
    kernels.chosen_in_place[(1,)](randn(1))


def precompiled():
    x = randn(30)
    kernels.activate_in_place.warmup(x, 30, grid=(1,))[(1, 1, 1)](x, 30)


def nested():
    from triton.tools.tensor_descriptor import TensorDescriptor

    kernels.add_parts[(1,)]((randn(16), (randn(16), 2.5)), TensorDescriptor(randn(64), [48], [1], [16]))


def unsaveable():
    x = randn(1)
    kernels.apply[(1,)](x, settings.activate)
    assert x.array[0] >= 7


def graph():
    torch.cuda.capturing = True
    affine(24)
    torch.cuda.capturing = False


def compiled():
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    def runner(_x, _y, _z, _stream, total, part, _n):
        total.array += part.array

    tuner = CachingAutotuner("triton_poi_fused_add_0", f"{sys.path[0]}/inductor_kernel.py", runner)
    for n in (100, 100, 200):
        tuner.run(randn(n), randn(n), n, stream=0)
    tuner.run(randn(7), randn(7), 7, stream=0, benchmark_run=True)


def many():
    affine(1001)
    children = [multiprocessing.get_context("fork").Process(target=affine, args=(n,)) for n in (3, 3, 5, 7, 9)]
    for child in children:
        child.start()
    for child in children:
        child.join()
        assert child.exitcode == 0


for name in sys.argv[1:]:
    globals()[name]()
