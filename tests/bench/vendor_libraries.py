"""Times cuBLAS and cuDNN, through PyTorch, on the work of the matrix launches of `./dev bench`.

Reads a JSON list of launches, as reports hold them, and prints {launch name: [library, µs]} for those that it knows.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import torch
import triton.testing
from torch.nn.attention import SDPBackend, sdpa_kernel

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f8e4m3": torch.float8_e4m3fn}
BURSTS = 5
REST_SECONDS = 0.05
Work = tuple[str, Callable[[], Any]]


def matmul(a: Any, b: Any, c: Any, **_: Any) -> Work:
    return "cuBLAS", lambda: torch.mm(a, b, out=c)


def matmul_descriptors(a: Any, b: Any, c: Any, **_: Any) -> Work:
    return matmul(a, b.T, c)


def matmul_block_scaled(a: Any, b: Any, a_scale: Any, b_scale: Any, c: Any, **_: Any) -> Work:
    by_column = a_scale.T.contiguous().T
    return "cuBLAS", lambda: torch._scaled_mm(a, b.T, by_column, b_scale.T, out_dtype=c.dtype)


def attention(q: Any, k: Any, v: Any, scale: float, CAUSAL: bool, **_: Any) -> Work:
    attend = torch.nn.functional.scaled_dot_product_attention
    return "cuDNN", lambda: attend(q[None], k[None], v[None], is_causal=CAUSAL, scale=scale)


KERNELS = {work.__name__: work for work in (matmul, matmul_descriptors, matmul_block_scaled, attention)}


def value_of(argument: dict[str, Any]) -> Any:
    if argument["kind"] != "tensor":
        return argument.get("value")
    return torch.randn(argument["shape"], device="cuda").to(DTYPES[argument["dtype"]])


def time_burst(work: Callable[[], Any]) -> float:
    """In µs, before the power limit acts, as `tilescope profile` times such kernels."""
    time.sleep(REST_SECONDS)
    return 1e3 * float(triton.testing.do_bench(work, warmup=5, rep=10, return_mode="median"))


def main() -> None:
    times = {}
    for launch in json.load(sys.stdin):
        if Path(launch["source"]).name != "matrix_bound.py":
            continue
        name = Path(launch["file"]).stem
        try:
            library, work = KERNELS[launch["kernel"]](**{each["name"]: value_of(each) for each in launch["args"]})
            with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
                times[name] = library, median(time_burst(work) for _ in range(BURSTS))
        except (RuntimeError, ValueError) as error:
            print(f"bench: {name}: PyTorch's libraries cannot do this: {str(error)[:200]}", file=sys.stderr)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
