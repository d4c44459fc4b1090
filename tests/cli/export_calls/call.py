"""Calls an exported launcher on the fake driver, whose libcuda.so.1 must be on the library path.

It reads {"export", "library", "calls"}, where each call has a launch and optional keywords, and prints for each call
its tensors' addresses and what was raised. The operator runs on a stand-in for the little of PyTorch that it uses.
"""

import ctypes
import json
import math
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "gpu"))
import c_caller  # noqa: E402

STREAM = 77
GPU = SimpleNamespace(type="cuda", index=0)
TORCH_NAMES = ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
TORCH_NAMES += ("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64")
driver = ctypes.CDLL("libcuda.so.1")


def allocate(size):
    address = ctypes.c_uint64()
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size + 512)) == 0
    return -(-address.value // 256) * 256


class Tensor:
    device = GPU

    def __init__(self, address, dtype, shape, strides):
        self.address, self.dtype, self.shape, self.strides = address, dtype, tuple(shape), tuple(strides)

    def data_ptr(self):
        return self.address

    def dim(self):
        return len(self.shape)

    def element_size(self):
        return c_caller.SIZES[self.dtype]

    def numel(self):
        return math.prod(self.shape)

    def stride(self, axis=None):
        return self.strides if axis is None else self.strides[axis]


def custom_op(_name, function, **_declared):
    function.register_fake = lambda _fake: None
    return function


def main():
    request = json.load(sys.stdin)
    export = request["export"]
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
    if export["form"] == "torch":
        sys.modules["torch"] = SimpleNamespace(
            **dict(zip(TORCH_NAMES, c_caller.DTYPES, strict=True)),
            Tensor=Tensor,
            library=SimpleNamespace(custom_op=custom_op),
            cuda=SimpleNamespace(current_stream=lambda _device: SimpleNamespace(cuda_stream=STREAM)),
            empty=lambda size, dtype, device: Tensor(allocate(size), dtype, [size], [1]),
        )
        names = {}
        exec(compile(Path(export["path"]).read_text(), export["path"], "exec"), names)

    def attempt(launch, keywords):
        storages, addresses = {}, {}

        def make(name, spec):
            size = c_caller.SIZES[spec["dtype"]]
            reach = sum(extent * abs(stride) for extent, stride in zip(spec["shape"], spec["strides"], strict=True))
            owner = spec.get("view_of", name)
            if owner not in storages:
                # Nothing is computed, so a huge tensor needs no more than an address.
                storages[owner] = allocate(min((spec["offset"] + reach + 1) * size, 2**26))
            addresses[name] = storages[owner] + spec["offset"] * size
            kind = Tensor if export["form"] == "torch" else c_caller.CTensor.of
            return kind(addresses[name], spec["dtype"], spec["shape"], spec["strides"])

        arguments = c_caller.arguments_of(export, launch, make)
        try:
            if export["form"] == "torch":
                names[export["name"]](*arguments, **keywords)
            else:
                c_caller.call(request["library"], STREAM, arguments)
        except (TypeError, ValueError, RuntimeError) as error:
            return {"error": str(error)}
        return {"addresses": addresses}

    print(json.dumps([attempt(call["launch"], call.get("keywords", {})) for call in request["calls"]]))


if __name__ == "__main__":
    main()
