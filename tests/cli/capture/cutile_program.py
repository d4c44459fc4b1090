"""Launches through the real cuTile, whose driver does nothing."""

import contextlib
import os

import numpy as np

from tilescope_cutile.stand_ins import Driver

DRIVER = Driver()
DRIVER.sm = 100
DRIVER.install()

import cuda.tile as ct  # noqa: E402

Tile = ct.Constant[int]
GAIN = 2.0 * (os.getpid() > 0)


@ct.kernel
def scale(x, out, shift, TILE: Tile):
    ct.store(out, (ct.bid(0),), ct.load(x, (ct.bid(0),), (TILE,)) * GAIN + shift)


class Array:
    dtype = np.dtype("float32")

    def __init__(self, address, count, stride):
        self.__cuda_array_interface__ = {"shape": (count,), "strides": (stride,), "data": (address, False)}


# These arrays lack what cuTile needs to go on. A launch that fails is saved all the same.
with contextlib.suppress(TypeError, ValueError, RuntimeError):
    ct.launch(0, (4,), scale.replace_hints(occupancy=2), (Array(1 << 20, 64, 8), Array(1 << 30, 64, 4), 1.5, 16))
