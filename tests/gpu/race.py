"""Times saved builds of a captured launch in turns, as `tilescope diff --run` does, but in tens of milliseconds.

The program makes a context and takes a quarter of a second for each launch, which is too long for hundreds. This keeps
one context. Each argument is the reports of one launch, joined by commas, and each is answered by a line of JSON. It
stops at the driver's first error, which may have spoilt the context.
"""

import base64
import contextlib
import ctypes
import json
import math
import os
import sys
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

Json = dict[str, Any]

FLUSH_BYTES = 256 << 20
FLUSH_US = 100
HEAD_START_FLUSHES = 4
BUDGET_US = 20_000
FEWEST_ROUNDS, MOST_ROUNDS = 5, 41
MOST_DYNAMIC_SHARED_BYTES = 8  # A CUfunction_attribute.
PREFER_SHARED = 1  # A CUfunc_cache.


class DriverError(Exception):
    pass


class Unsupported(Exception):
    pass


def element_bytes(tensor: Json) -> int:
    return next((bits // 8 for bits in (16, 32, 64) if tensor["dtype"].endswith(str(bits))), 1)


def elements(storage: Any, tensor: Json) -> Any:
    size = element_bytes(tensor)
    strides = [stride * size for stride in tensor["strides"]]
    return np.ndarray(tensor["shape"], f"u{size}", storage, tensor["offset"] * size, strides)


def saved_elements(file: Path, tensor: Json) -> Any:
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        stream.seek(header[tensor["name"]]["data_offsets"][0], os.SEEK_CUR)
        return np.fromfile(stream, f"u{element_bytes(tensor)}", math.prod(tensor["shape"])).reshape(tensor["shape"])


def host_storages(tensors: dict[str, Json], inputs: Path) -> dict[str, Any]:
    """By the name of the tensor that owns each, which is the one that a capture saves."""
    sizes: dict[str, int] = {}
    for name, tensor in tensors.items():
        steps = [(extent - 1) * stride for extent, stride in zip(tensor["shape"], tensor["strides"], strict=True)]
        end = (tensor["offset"] + sum(step for step in steps if step > 0) + 1) * element_bytes(tensor)
        owner = tensor.get("view_of", name)
        sizes[owner] = max(sizes.get(owner, 0), end)
    storages = {owner: np.zeros(size, np.uint8) for owner, size in sizes.items()}
    for owner, storage in storages.items():
        if all(tensors[owner]["shape"]):
            elements(storage, tensors[owner])[...] = saved_elements(inputs, tensors[owner])
    return storages


class Gpu:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL(os.environ.get("TILESCOPE_CUDA_DRIVER") or "libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxCreate_v2", byref(c_void_p()), 0, 0)
        self.flushed = c_uint64()
        self.call("cuMemAlloc_v2", byref(self.flushed), c_size_t(FLUSH_BYTES))
        self.events: list[c_void_p] = []

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.driver, function)(*arguments):
            raise DriverError(f"{function} failed with status {status}")

    def flush(self) -> None:
        self.call("cuMemsetD32Async", self.flushed, 0, c_size_t(FLUSH_BYTES // 4), None)

    def record(self, index: int) -> None:
        if index == len(self.events):
            self.events.append(c_void_p())
            self.call("cuEventCreate", byref(self.events[-1]), 0)
        self.call("cuEventRecord", self.events[index], None)

    def microseconds(self, first_event: int) -> float:
        elapsed = c_float()
        self.call("cuEventElapsedTime", byref(elapsed), *self.events[first_event : first_event + 2])
        return 1e3 * elapsed.value


class Race(contextlib.ExitStack):
    """The builds share their tensors. Before each launch those that it changes are restored, and L2 is flushed."""

    def __init__(self, gpu: Gpu) -> None:
        super().__init__()
        self.gpu = gpu

    def load(self, reports: list[Json]) -> None:
        launch = reports[0]["launch"]
        self.file = Path(launch["file"])
        self.tensors = {each["name"]: each for each in launch["lets"] + launch["args"] if each["kind"] == "tensor"}
        self.outputs = [each["tensor"] for each in launch["reference"]["files"]]
        self.storages = host_storages(self.tensors, self.file.with_suffix(".in.safetensors"))
        self.addresses = {owner: self.upload(storage) for owner, storage in self.storages.items()}
        self.backups = {owner: self.upload(self.storages[owner]) for owner in set(map(self.owner, self.outputs))}
        self.launches = [self.prepare(report) for report in reports]

    def owner(self, name: str) -> str:
        if name not in self.tensors:
            raise Unsupported(f"{name} is part of a tuple or a descriptor")
        return self.tensors[name].get("view_of", name)

    def upload(self, storage: Any) -> c_uint64:
        address = c_uint64()
        self.gpu.call("cuMemAlloc_v2", byref(address), c_size_t(storage.size))
        self.callback(self.gpu.driver.cuMemFree_v2, address)
        self.gpu.call("cuMemcpyHtoD_v2", address, c_void_p(storage.ctypes.data), c_size_t(storage.size))
        return address

    def value_of(self, parameter: Json, programs: int) -> int:
        if "tensor_map" in parameter or parameter.get("table"):
            raise Unsupported(f"{parameter['name']} is a tensor map or a table")
        if "scratch" in parameter:
            size = parameter["scratch"]["bytes_per_block"] * programs
            return self.upload(np.zeros(size, np.uint8)).value if size else 0
        if not parameter["pointer"]:
            return parameter["bits"]
        start, tensor = self.addresses[self.owner(parameter["tensor"])], self.tensors[parameter["tensor"]]
        return start.value + tensor["offset"] * element_bytes(tensor)

    def prepare(self, report: Json) -> tuple[Any, ...]:
        """The arguments of cuLaunchKernel."""
        binary, grid, module, function = report["binary"], report["launch"]["grid"], c_void_p(), c_void_p()
        if binary["cluster"] != [1, 1, 1] or binary.get("cooperative"):
            raise Unsupported("it is launched in clusters, or cooperatively")
        self.gpu.call("cuModuleLoadData", byref(module), base64.b64decode(binary["cubin"]))
        self.callback(self.gpu.driver.cuModuleUnload, module)
        self.gpu.call("cuModuleGetFunction", byref(function), module, binary["entry"].encode())
        self.gpu.call("cuFuncSetAttribute", function, MOST_DYNAMIC_SHARED_BYTES, binary["dynamic_shared_bytes"])
        if report["toolchain"].startswith("triton") and binary["dynamic_shared_bytes"] > 48 << 10:
            self.gpu.call("cuFuncSetCacheConfig", function, PREFER_SHARED)  # As Triton's own launcher does.
        values = [ctypes.pointer(c_uint64(self.value_of(each, math.prod(grid)))) for each in report["abi"]]
        parameters = (ctypes.POINTER(c_uint64) * len(values))(*values)
        block = binary.get("block") or (binary["threads"], 1, 1)
        return (function, *grid, *block, binary["dynamic_shared_bytes"], None, parameters, None)

    def run(self, turns: list[int]) -> list[float]:
        """The time of each launch in µs. A flush takes longer than queueing one, so no gap is counted."""
        for _ in range(HEAD_START_FLUSHES):
            self.gpu.flush()
        for lap, build in enumerate(turns):
            for owner, backup in self.backups.items():
                size = c_size_t(self.storages[owner].size)
                self.gpu.call("cuMemcpyDtoDAsync_v2", self.addresses[owner], backup, size, None)
            self.gpu.flush()
            self.gpu.record(2 * lap)
            self.gpu.call("cuLaunchKernel", *self.launches[build])
            self.gpu.record(2 * lap + 1)
        self.gpu.call("cuCtxSynchronize")
        return [self.gpu.microseconds(2 * lap) for lap in range(len(turns))]

    def medians(self) -> list[float]:
        builds = list(range(len(self.launches)))
        round_us = sum(time + FLUSH_US for time in self.run(builds * 2)[len(builds) :])
        rounds = min(max(int(BUDGET_US / round_us), FEWEST_ROUNDS), MOST_ROUNDS)
        turns = [build for index in range(rounds) for build in (builds[::-1] if index % 2 else builds)]
        laps = list(zip(turns, self.run(turns), strict=True))
        return [median(time for turn, time in laps if turn == build) for build in builds]

    def repeats_capture(self, build: int) -> bool:
        """Whether it gives the captured outputs bit for bit, which shows that it is launched as it was there."""
        self.run([build])
        for owner in self.backups:
            host = self.storages[owner]
            self.gpu.call("cuMemcpyDtoH_v2", c_void_p(host.ctypes.data), self.addresses[owner], c_size_t(host.size))
        file = self.file.with_suffix(".out.safetensors")
        return all(
            np.array_equal(elements(self.storages[self.owner(name)], tensor), saved_elements(file, tensor))
            for name, tensor in self.tensors.items()
            if name in self.outputs
        )


def main(*launches: str) -> int:
    gpu = Gpu()
    for files in launches:
        try:
            with Race(gpu) as race:
                race.load([json.loads(Path(file).read_text()) for file in files.split(",")])
                print(json.dumps({"times_us": race.medians(), "last_is_exact": race.repeats_capture(-1)}), flush=True)
        except (Unsupported, DriverError) as error:
            print(json.dumps({"problem": str(error)}), flush=True)
            if isinstance(error, DriverError):
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
