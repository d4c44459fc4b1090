import triton
import triton.language as tl


@triton.jit
def ramp(out):
    i = tl.arange(0, 64)
    tl.store(out + i, i.to(tl.float32), i < 50)
