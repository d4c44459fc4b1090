"""SwiGLU, element by element: out = silu(gate) * up."""

import cuda.tile as ct


@ct.kernel
def swiglu(gate, up, out, BLOCK: ct.Constant[int]):
    # An index counts tiles, not elements. The part of the last tile that overhangs is not stored.
    tile = (ct.bid(0),)
    g = ct.load(gate, tile, (BLOCK,)).astype(ct.float32)
    u = ct.load(up, tile, (BLOCK,)).astype(ct.float32)
    ct.store(out, tile, (g / (1 + ct.exp(-g)) * u).astype(out.dtype))
