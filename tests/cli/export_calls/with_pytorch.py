"""Tries the operator of `twice` with a real PyTorch. The fake driver computes it in host memory."""

import importlib.util
import sys
from types import SimpleNamespace

import torch

spec = importlib.util.spec_from_file_location("twice_op", sys.argv[1])
module = sys.modules["twice_op"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
try:
    module.twice(torch.ones(8), torch.ones(8))
    sys.exit("a tensor on the CPU was taken")
except ValueError as error:
    assert "must be on a GPU" in str(error)
module._ordinal = lambda _device: 0
torch.cuda.current_stream = lambda _device=None: SimpleNamespace(cuda_stream=0)


def wrapper(x):
    out = torch.empty(x.numel())
    module.twice(x_ptr=x.view(-1), out_ptr=out, n=x.numel(), BLOCK=128)
    return out.reshape(x.shape)


torch.library.opcheck(module.OPERATOR, (torch.randn(300), torch.zeros(300), None, 128))
compiled = torch.compile(wrapper, fullgraph=True)
for shape in ((10, 30), (7, 11), (50, 40)):
    x = torch.randn(shape)
    assert torch.equal(wrapper(x), 2 * x) and torch.equal(compiled(x), 2 * x)
