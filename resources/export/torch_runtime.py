# From here to `_launch`, every exported operator is the same: the checks, and the CUDA driver through ctypes.

import base64  # noqa: F401
import ctypes
import functools
import math
import struct
import threading
from typing import Any, NamedTuple

import torch


def cdiv(a: int, b: int) -> int:
    return (a + b - 1) // b


def next_power_of_2(n: int) -> int:
    return 1 << (n - 1).bit_length() if n > 0 else 0


def _ordinal(device: Any) -> int | None:
    return device.index if device.type == "cuda" else None


def _check_kind(name: str, tensor: Any, dtype: Any, rank: int, alignment: int, first: Any) -> None:
    if _ordinal(tensor.device) is None:
        raise ValueError(f"{name} is on {tensor.device}, but must be on a GPU")
    if tensor.device != first.device:
        raise ValueError(f"{name} is on {tensor.device}, but another tensor is on {first.device}")
    if tensor.dtype != dtype:
        raise TypeError(f"{name} is {tensor.dtype}, but the kernel was compiled for {dtype}")
    if tensor.dim() != rank:
        raise ValueError(f"{name} has {tensor.dim()} axes, but the kernel was exported for {rank}")
    if tensor.data_ptr() % alignment:
        raise ValueError(f"{name} must start at a multiple of {alignment} bytes, which the kernel was compiled for")


def _check_layout(name: str, tensor: Any, shape: list[int], strides: list[int], written_as: str) -> None:
    if list(tensor.shape) != shape:
        raise ValueError(f"{name} has the shape {list(tensor.shape)}, but must have [{written_as}], which is {shape}")
    actual = list(tensor.stride())
    if actual == strides or 0 in shape:
        return
    if not all(extent == 1 or one == other for extent, one, other in zip(shape, actual, strides, strict=True)):
        raise ValueError(f"{name} has the strides {actual}, but must have {strides}")


def _check_distinct(name: str, tensor: Any) -> None:
    reach = 0
    for stride, extent in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if extent > 1 and stride <= reach and tensor.numel():
            raise ValueError(f"{name} has the strides {list(tensor.stride())}, with which its elements may overlap")
        reach += (extent - 1) * stride


def _span(tensor: Any) -> int:
    """The bytes from its first element to the end of its last."""
    last = sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0


def _check_apart(name: str, tensor: Any, other_name: str, other: Any) -> None:
    lower, upper = (tensor, other) if tensor.data_ptr() <= other.data_ptr() else (other, tensor)
    if lower.data_ptr() + _span(lower) > upper.data_ptr() and upper.numel():
        raise ValueError(f"{name} and {other_name} overlap, but the kernel was compiled for separate tensors")


def _check_stated(name: str, stated: float | None, actual: float, because: str) -> None:
    if stated is None or stated == actual or (isinstance(actual, float) and math.isclose(stated, actual, rel_tol=1e-7)):
        return
    raise ValueError(f"{name} is given as {stated}, but {because} {actual}")


def _require(holds: bool, subject: str, value: int, demand: str) -> None:
    if not holds:
        raise ValueError(f"{subject} is {int(value)}, but the kernel was compiled for {demand}")


class _TensorMap(NamedTuple):
    name: str
    tensor: Any
    strides: list[int]
    data_type: int
    box: list[int]
    swizzle_bytes: int
    fill_with_nan: bool


class _Scratch(NamedTuple):
    bytes_per_block: int
    alignment: int


class _LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", ctypes.c_int), ("padding", ctypes.c_int), ("value", ctypes.c_uint * 16))


class _LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(_LaunchAttribute)),
        ("attribute_count", ctypes.c_uint),
    )


# Numbers from cuda.h.
_DEVICE_MAJOR, _DEVICE_MINOR, _DEVICE_MOST_SHARED = 75, 76, 97
_FUNCTION_SHARED, _FUNCTION_MOST_DYNAMIC_SHARED, _FUNCTION_CLUSTER_WIDTH, _FUNCTION_LARGE_CLUSTERS = 1, 8, 11, 14
_LAUNCH_COOPERATIVE, _LAUNCH_CLUSTER, _LAUNCH_CLUSTER_POLICY, _SPREAD_CLUSTERS = 2, 4, 5, 1
_CAPTURE_RELAXED = 2
_PROMOTE_TO_128_BYTES = 2
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
_LARGEST_PORTABLE_CLUSTER = 8


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status:
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"{name} failed: {(text.value or b'').decode()} (CUDA error {status})")


def _ask(name: str, *arguments: Any, kind: Any = ctypes.c_int) -> Any:
    """Calls a function whose first parameter receives its answer."""
    answer = kind()
    _call(name, ctypes.byref(answer), *arguments)
    return answer.value if kind is ctypes.c_int else answer


class _Loaded(NamedTuple):
    context: ctypes.c_void_p
    function: ctypes.c_void_p
    most_shared_bytes: int
    mends_tensor_maps: bool


class _Kernel:
    """Loads itself onto each GPU at its first launch there. `shared_bytes` is None if each launch has its own."""

    def __init__(
        self,
        entry: bytes,
        sm: int,
        runs_on_later_minors: bool,
        block: tuple[int, int, int],
        cluster: tuple[int, int, int],
        cooperative: bool,
        is_tile_kernel: bool,
        shared_bytes: int | None,
        cubin: bytes,
    ) -> None:
        self._entry, self._cubin = entry, cubin
        self._sm, self._runs_on_later_minors = sm, runs_on_later_minors
        self._block, self._cluster = block, cluster
        self._is_tile_kernel, self._shared_bytes = is_tile_kernel, shared_bytes
        attributes = [_LaunchAttribute(_LAUNCH_COOPERATIVE, 0, (1,))] if cooperative else []
        if math.prod(cluster) > 1:
            attributes.append(_LaunchAttribute(_LAUNCH_CLUSTER, 0, cluster))
            attributes.append(_LaunchAttribute(_LAUNCH_CLUSTER_POLICY, 0, (_SPREAD_CLUSTERS,)))
        self._attributes = (_LaunchAttribute * len(attributes))(*attributes)
        self._loaded: dict[int | None, _Loaded] = {}
        self._lock = threading.Lock()

    def _load(self, ordinal: int | None) -> _Loaded:
        _call("cuInit", 0)
        device = _ask("cuDeviceGet", ordinal)
        major, minor, most_shared = (
            _ask("cuDeviceGetAttribute", each, device) for each in (_DEVICE_MAJOR, _DEVICE_MINOR, _DEVICE_MOST_SHARED)
        )
        sm, version = 10 * major + minor, _ask("cuDriverGetVersion")
        if sm != self._sm and not (self._runs_on_later_minors and major == self._sm // 10 and sm > self._sm):
            message = f"the kernel was compiled for sm_{self._sm}, but cuda:{ordinal} is sm_{sm}"
            raise RuntimeError(f"{message}; export it with --arch sm_{sm}")
        if self._is_tile_kernel and version < 13000:
            raise RuntimeError("cuTile's kernels need a driver for CUDA 13.0 (release 580) or newer")
        context = _ask("cuDevicePrimaryCtxRetain", device, kind=ctypes.c_void_p)
        # The first launch may come while a graph is being captured, which by default forbids loading.
        mode = ctypes.c_int(_CAPTURE_RELAXED)
        _call("cuCtxPushCurrent_v2", context)
        _driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
        try:
            if self._is_tile_kernel:
                library = _ask("cuLibraryLoadData", self._cubin, None, None, 0, None, None, 0, kind=ctypes.c_void_p)
                function = _ask("cuLibraryGetKernel", library, self._entry, kind=ctypes.c_void_p)
            else:
                module = _ask("cuModuleLoadData", self._cubin, kind=ctypes.c_void_p)
                function = _ask("cuModuleGetFunction", module, self._entry, kind=ctypes.c_void_p)
                most_shared -= _ask("cuFuncGetAttribute", _FUNCTION_SHARED, function)
                self._allow(function, most_shared)
        finally:
            _driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
            _driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        return _Loaded(context, function, most_shared, sm >= 100 and version <= 13010)

    def _allow(self, function: ctypes.c_void_p, most_shared: int) -> None:
        """Opts in to large shared memory and large clusters."""
        shared_bytes = most_shared if self._shared_bytes is None else min(self._shared_bytes, most_shared)
        if shared_bytes:
            _call("cuFuncSetAttribute", function, _FUNCTION_MOST_DYNAMIC_SHARED, shared_bytes)
        cluster = [ctypes.c_int(extent) for extent in self._cluster]
        if math.prod(self._cluster) == 1:
            for axis, extent in enumerate(cluster):
                _driver().cuFuncGetAttribute(ctypes.byref(extent), _FUNCTION_CLUSTER_WIDTH + axis, function)
        if math.prod(extent.value for extent in cluster) > _LARGEST_PORTABLE_CLUSTER:
            _call("cuFuncSetAttribute", function, _FUNCTION_LARGE_CLUSTERS, 1)

    def launch(self, device: Any, grid: list[int], shared_bytes: int, parameters: list[Any]) -> None:
        blocks = [extent * size for extent, size in zip(grid, self._cluster, strict=True)]
        for axis, most in enumerate(_LARGEST_GRID):
            if not 0 <= blocks[axis] <= most:
                raise ValueError(f"axis {axis} of the grid has {blocks[axis]} blocks, but a GPU allows 0 to {most}")
        if 0 in blocks:
            return
        ordinal = _ordinal(device)
        if ordinal not in self._loaded:
            with self._lock:
                if ordinal not in self._loaded:
                    self._loaded[ordinal] = self._load(ordinal)
        loaded = self._loaded[ordinal]
        if not 0 <= shared_bytes <= loaded.most_shared_bytes:
            message = f"the kernel needs {shared_bytes} bytes of shared memory"
            raise ValueError(f"{message}, but {device} gives it {loaded.most_shared_bytes}")
        stream = ctypes.c_void_p(torch.cuda.current_stream(device).cuda_stream)
        # PyTorch may not have made this GPU's context current on this thread.
        _call("cuCtxPushCurrent_v2", loaded.context)
        try:
            alive: list[Any] = []
            addresses = (ctypes.c_void_p * len(parameters))(
                *(_place(each, loaded, device, math.prod(blocks), alive) for each in parameters)
            )
            if self._attributes:
                config = _LaunchConfig(
                    tuple(blocks), self._block, shared_bytes, stream, self._attributes, len(self._attributes)
                )
                _call("cuLaunchKernelEx", ctypes.byref(config), loaded.function, addresses, None)
            else:
                _call("cuLaunchKernel", loaded.function, *blocks, *self._block, shared_bytes, stream, addresses, None)
        finally:
            _driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def _place(parameter: Any, loaded: _Loaded, device: Any, blocks: int, alive: list[Any]) -> int:
    """The address of the parameter's bytes. What must last until the launch is queued goes into `alive`."""
    if isinstance(parameter, _TensorMap):
        alive.append(ctypes.create_string_buffer(255))
        address = cdiv(ctypes.addressof(alive[-1]), 128) * 128
        _encode(parameter, address, loaded.mends_tensor_maps)
        return address
    if isinstance(parameter, _Scratch):
        start, (size, alignment) = 0, parameter
        if size:
            # PyTorch's allocator reuses it only in the order of the stream, and keeps it for a captured graph.
            alive.append(torch.empty(size * blocks + alignment - 1, dtype=torch.uint8, device=device))
            start = cdiv(alive[-1].data_ptr(), alignment) * alignment
        parameter = struct.pack("<Q", start)
    # Compilers differ in how wide they make a bool, so there are zeros to read after it.
    alive.append(ctypes.create_string_buffer(parameter, len(parameter) + 8))
    return ctypes.addressof(alive[-1])


def _encode(wanted: _TensorMap, address: int, mends: bool) -> None:
    tensor, rank = wanted.tensor, len(wanted.box)
    if not tensor.numel():
        raise ValueError(f"{wanted.name} is empty, but a tensor descriptor needs an element")
    # The driver lists the axes innermost first, and leaves out the innermost stride.
    strides = [stride * tensor.element_size() for stride in reversed(wanted.strides[:-1])]
    _call(
        "cuTensorMapEncodeTiled",
        ctypes.c_void_p(address),
        wanted.data_type,
        rank,
        ctypes.c_void_p(tensor.data_ptr()),
        (ctypes.c_uint64 * rank)(*reversed(tensor.shape)),
        (ctypes.c_uint64 * rank)(*strides),
        (ctypes.c_uint32 * rank)(*reversed(wanted.box)),
        (ctypes.c_uint32 * rank)(*[1] * rank),
        0,
        (wanted.swizzle_bytes // 32).bit_length(),
        _PROMOTE_TO_128_BYTES,
        int(wanted.fill_with_nan),
    )
    # Up to CUDA 13.1, the driver sets a bit that makes Blackwell fault on a tensor of under 128 KiB.
    if mends and _span(tensor) < 128 * 1024:
        ctypes.c_uint64.from_address(address + 8).value &= ~(1 << 21)
