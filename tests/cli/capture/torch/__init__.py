"""As much of PyTorch as a launch and its capture touch, over NumPy arrays."""

from types import SimpleNamespace

import numpy as np


class dtype:  # Triton goes by this name.
    def __init__(self, name):
        self.numpy = np.dtype(name)
        self.itemsize = self.numpy.itemsize

    def __repr__(self):
        return f"torch.{self.numpy.name}"


DTYPES = {name: dtype(name) for name in ("bool", "uint8", "int32", "int64", "float16", "float32")}
uint8, float16 = DTYPES["uint8"], DTYPES["float16"]
cuda = SimpleNamespace(capturing=False, is_initialized=lambda: True, is_available=lambda: False)
cuda.is_current_stream_capturing = lambda: cuda.capturing
cuda.current_stream = lambda: SimpleNamespace(synchronize=lambda: None)
version = SimpleNamespace(hip=None)


class Storage:
    device = "cuda"

    def __init__(self, size):
        memory = np.zeros(size + 256, np.uint8)
        self.bytes = memory[-memory.ctypes.data % 256 :][:size]

    def data_ptr(self):
        return self.bytes.ctypes.data

    def nbytes(self):
        return self.bytes.size


class Tensor:
    def __init__(self, array, storage):
        self.array, self._storage = array, storage
        self.shape, self.dtype = array.shape, DTYPES[array.dtype.name]

    def view(self, change):
        return Tensor(change(self.array), self._storage)

    def __getitem__(self, index):
        return self.view(lambda array: array[index])

    def set_(self, storage):
        return Tensor(storage.bytes, storage)

    def cpu(self):
        assert not cuda.capturing, "this would end the graph's capture"
        return tensor(self.array)

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(stride // self.array.itemsize for stride in self.array.strides)

    def untyped_storage(self):
        return self._storage

    def rest(self):
        """What a kernel sees: all from the first element on."""
        return self._storage.bytes[self.data_ptr() - self._storage.data_ptr() :].view(self.array.dtype)


def tensor(values):
    storage = Storage(values.nbytes)
    array = storage.bytes.view(values.dtype).reshape(values.shape)
    array[...] = values
    return Tensor(array, storage)


def empty(size, dtype, device):
    return tensor(np.empty(size, dtype.numpy))
