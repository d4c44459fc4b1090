import triton
import triton.language as tl


@triton.jit
def copy_to(x, out, shift, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + shift + at, tl.load(x + at))


@triton.jit
def wait_for_flag(flag, out):
    while tl.load(flag, volatile=True) == 0:
        pass
    tl.store(out, 1)
