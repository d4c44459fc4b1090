"""Where a launch's tensors lie, which of them share memory, and what that memory holds."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tilescope_capture.constants import ELEMENTS, CaptureError, dtype_of

ALIGNMENT = 16  # All that Triton and cuTile ask of an address.
# A kernel may reach beyond a view, so its storage is kept whole, unless that is over both of these.
SMALL_STORAGE_BYTES = 16 << 20
STORAGE_TO_VIEW = 8
WORD_FORMATS: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}
CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(max(extent, 1) for extent in shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(eq=False)
class View:
    name: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    address: int
    storage: Any = None  # PyTorch's.

    @property
    def size(self) -> int:
        return ELEMENTS[self.dtype].size

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def span(self) -> tuple[int, int]:
        steps = [(extent - 1) * stride * self.size for extent, stride in zip(self.shape, self.strides)]
        low = sum(step for step in steps if step < 0)
        return self.address + low, self.address + sum(steps) - low + self.size

    def reach(self) -> tuple[int, int]:
        start, end = self.span()
        if self.storage is None or self.storage.nbytes() > max(SMALL_STORAGE_BYTES, STORAGE_TO_VIEW * (end - start)):
            return start, end
        return self.storage.data_ptr(), self.storage.data_ptr() + self.storage.nbytes()

    def is_dense(self) -> bool:
        axes = sorted(
            ((stride, extent) for extent, stride in zip(self.shape, self.strides) if extent > 1), reverse=True
        )
        return tuple(stride for stride, _ in axes) == row_major(tuple(extent for _, extent in axes))

    def _rows(self, start: int) -> Iterator[tuple[slice, int]]:
        """Its elements in order, as slices of the words from the address `start` on, and how often each repeats."""
        axes: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides):
            if extent > 1 and axes and axes[-1][1] == extent * stride:
                axes[-1] = (axes[-1][0] * extent, stride)
            elif extent > 1:
                axes.append((extent, stride))
        length, step = axes.pop() if axes else (1, 1)
        offset = (self.address - start) // self.size
        for steps in itertools.product(*([index * stride for index in range(extent)] for extent, stride in axes)):
            first = offset + sum(steps)
            stop = first + length * step
            yield (slice(first, stop if stop >= 0 else None, step), 1) if step else (slice(first, first + 1), length)

    def _words(self, memory: bytes | bytearray) -> Any:
        return memoryview(memory)[: len(memory) // self.size * self.size].cast(WORD_FORMATS[self.size])

    def gather(self, memory: bytes, start: int) -> bytes:
        words = self._words(memory)
        return b"".join(words[row].tobytes() * repeats for row, repeats in self._rows(start))

    def copy(self, source: bytes, target: bytearray, start: int) -> None:
        source_words, target_words = self._words(source), self._words(target)
        for row, _ in self._rows(start):
            target_words[row] = source_words[row]


def view_of(name: str, value: Any) -> View | None:
    """None if it is no tensor."""
    if hasattr(value, "data_ptr"):
        # triton.reinterpret wraps a tensor, to give it another dtype.
        base = value.base if type(value).__name__ == "TensorWrapper" else value
        if not hasattr(base, "stride"):
            raise CaptureError(f"a {type(value).__name__} does not tell how large it is")
        storage = base.untyped_storage() if hasattr(base, "untyped_storage") else None
        view = View(name, dtype_of(value.dtype), tuple(base.shape), tuple(base.stride()), value.data_ptr(), storage)
        if base is not value and base.element_size() != view.size:
            start, end = View(name, dtype_of(base.dtype), view.shape, view.strides, view.address).span()
            view.shape, view.strides = ((end - start) // view.size,), (1,)
        return view
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    dtype, shape = dtype_of(value.dtype), tuple(interface["shape"])
    strides = tuple(stride // ELEMENTS[dtype].size for stride in interface.get("strides") or ()) or row_major(shape)
    return View(name, dtype, shape, strides, interface["data"][0])


@dataclass(eq=False)
class Region:
    """Memory that is one storage of a launch file."""

    start: int
    end: int
    views: list[View] = field(default_factory=list)

    @property
    def base(self) -> int:
        """The address that the storage's start stands for."""
        return self.start // ALIGNMENT * ALIGNMENT

    def is_filled_by(self, view: View) -> bool:
        return view.span() == (self.base, self.end) and view.is_dense()

    def is_whole(self) -> bool:
        return all(view.storage is None or view.storage.nbytes() <= self.end - self.start for view in self.views)

    def read(self) -> bytes:
        """From `base` on."""
        storages = (view.storage for view in self.views if view.storage is not None)
        holders = (each for each in storages if 0 <= self.start - each.data_ptr() <= each.nbytes() - len(self))
        holder = next(holders, None)
        data = read_device(self.start, len(self)) if holder is None else read_storage(holder, self.start, len(self))
        return bytes(self.start - self.base) + data

    def __len__(self) -> int:
        return self.end - self.start


def regions_of(views: list[View]) -> list[Region]:
    """In the order of their first views, which keep their order too."""
    regions: list[Region] = []
    for (start, end), index in sorted((view.reach(), index) for index, view in enumerate(views) if view.count):
        if not regions or start >= regions[-1].end:
            regions.append(Region(start, end))
        regions[-1].end = max(regions[-1].end, end)
        regions[-1].views.append(views[index])
    for region in regions:
        region.views.sort(key=views.index)
    return sorted(regions, key=lambda region: views.index(region.views[0]))


def read_storage(storage: Any, address: int, size: int) -> bytes:
    torch: Any = sys.modules["torch"]
    offset = address - storage.data_ptr()
    # A dispatch mode, such as selective checkpointing's, would count these operations among the program's.
    with getattr(getattr(torch, "_C", None), "_DisableTorchDispatch", contextlib.nullcontext)():
        whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        host = whole[offset : offset + size].cpu()
        return bytes((ctypes.c_char * size).from_address(host.data_ptr()))


@functools.lru_cache(maxsize=None)
def driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def read_device(address: int, size: int) -> bytes:
    cuda, data = driver(), ctypes.create_string_buffer(size)
    if (
        cuda is None
        or cuda.cuCtxSynchronize()
        or cuda.cuMemcpyDtoH_v2(data, ctypes.c_uint64(address), ctypes.c_size_t(size))
    ):
        raise CaptureError("the CUDA driver cannot read them")
    return data.raw


def wait_for(stream: int | None) -> None:
    """And for PyTorch's current stream, where Triton launches. Waiting would break a graph's capture."""
    torch: Any = sys.modules.get("torch")
    cuda, status = None if stream is None else driver(), ctypes.c_int(0)
    uses_torch = torch is not None and torch.cuda.is_initialized()
    capturing = uses_torch and torch.cuda.is_current_stream_capturing()
    if cuda is not None and not capturing:
        result = cuda.cuStreamIsCapturing(ctypes.c_void_p(stream), ctypes.byref(status))
        capturing = status.value != 0 or result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
    if capturing:
        raise CaptureError("a CUDA graph was being captured")
    if uses_torch:
        torch.cuda.current_stream().synchronize()
    if cuda is not None and cuda.cuStreamSynchronize(ctypes.c_void_p(stream)):
        raise CaptureError("the launch's stream reports an error")
