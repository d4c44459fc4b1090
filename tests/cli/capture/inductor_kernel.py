import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics


@triton_heuristics.pointwise(
    size_hints={"x": 256},
    filename=__file__,
    triton_meta={
        "signature": {"in_out_ptr0": "*fp32", "in_ptr0": "*fp32", "xnumel": "i32", "XBLOCK": "constexpr"},
        "constants": {},
        "configs": [{(0,): [["tt.divisibility", 16]], (1,): [["tt.divisibility", 16]]}],
    },
    inductor_meta={"grid_type": "Grid1D", "mutated_arg_names": ["in_out_ptr0"]},
)
@triton.jit
def triton_poi_fused_add_0(in_out_ptr0, in_ptr0, xnumel, XBLOCK: tl.constexpr):
    x0 = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    xmask = x0 < xnumel
    tl.store(in_out_ptr0 + x0, tl.load(in_out_ptr0 + x0, xmask) + tl.load(in_ptr0 + x0, xmask), xmask)
