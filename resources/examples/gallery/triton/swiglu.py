"""SwiGLU, element by element: out = silu(gate) * up.

Try n = 100001 in the launch. The mask may then change inside 16 bytes, and the wide loads leave the PTX.
"""

import triton
import triton.language as tl


@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    # Each program takes BLOCK elements. The last one overhangs the tensor, hence the mask.
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    g = tl.load(gate + at, mask=inside).to(tl.float32)
    u = tl.load(up + at, mask=inside).to(tl.float32)
    tl.store(out + at, g * tl.sigmoid(g) * u, mask=inside)
