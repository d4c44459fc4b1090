"""Its names have values that only running it gives, and one of them is a name of kernels.py too."""

import os

import triton
import triton.language as tl

SHIFT = tl.constexpr(float(os.getpid() > 0) * 7)

if os.getpid() > 0:

    @triton.jit
    def activate(x):
        return tl.maximum(x, 0.0) + SHIFT

else:

    @triton.jit
    def activate(x):
        return x
