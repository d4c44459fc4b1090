import os

import numpy as np
import settings
import triton
import triton.language as tl
from gpu import model

SHIFT = tl.constexpr(2.0)
GAIN = tl.constexpr(3.0 * (os.getpid() > 0))


@triton.jit
def affine(
    x_ptr, out_ptr, bias_ptr, n, scale, negate, MODE: tl.constexpr, TYPE: tl.constexpr, BLOCK: tl.constexpr = 64
):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n) * scale * GAIN + SHIFT
    tl.static_assert(MODE == 'it\'s "so"' and bias_ptr is None)
    tl.store(out_ptr + offsets, tl.where(negate, -x, x).to(TYPE), mask=offsets < n)


@triton.jit
def copy_rows(x_ptr, out_ptr, x_row, x_column, out_row, WIDTH: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, WIDTH)
    tl.store(out_ptr + row * out_row + columns, tl.load(x_ptr + row * x_row + columns * x_column))


@triton.autotune([triton.Config({"BLOCK": 16}, num_warps=1), triton.Config({"BLOCK": 32}, num_warps=2)], key=["n"])
@triton.jit
def look_up(table_ptr, index_ptr, out_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    indices = tl.load(index_ptr + offsets, mask=offsets < n)
    tl.store(out_ptr + offsets, tl.load(table_ptr + indices, mask=offsets < n), mask=offsets < n)


@triton.jit(do_not_specialize=["n"])
def activate_in_place(x_ptr, n):
    offsets = tl.arange(0, 32)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(x_ptr + offsets, settings.activate(x) * SHIFT, mask=offsets < n)


@triton.jit
def add_parts(parts, window):
    offsets = tl.arange(0, 16)
    window.store([16], tl.load(parts[0] + offsets) + tl.load(parts[1][0] + offsets) * parts[1][1])


@triton.jit
def apply(x_ptr, FUNCTION: tl.constexpr):
    tl.store(x_ptr, FUNCTION(tl.load(x_ptr)))


@triton.jit
def first_choice(x):
    return x + 1


@triton.jit
def second_choice(x):
    return x + 2


@triton.jit
def chosen_in_place(x_ptr):
    tl.store(x_ptr, first_choice(tl.load(x_ptr)))


class Models:
    @model
    def chosen_in_place(_grid, x):
        x.rest()[0] += 2

    @model
    def affine(_grid, x, out, _bias, n, scale, negate):
        out.rest()[:n] = (x.rest()[:n] * scale * 3 + 2) * (-1 if negate else 1)

    @model
    def copy_rows(grid, x, out, x_row, x_column, out_row):
        for row in range(grid[0]):
            out.rest()[row * out_row + np.arange(8)] = x.rest()[row * x_row + np.arange(8) * x_column]

    @model
    def look_up(_grid, table, index, out, n):
        out.rest()[:n] = table.rest()[index.rest()[:n]]

    @model
    def activate_in_place(_grid, x, n):
        x.rest()[:n] = (np.maximum(x.rest()[:n], 0) + 7) * 2

    @model
    def add_parts(_grid, parts, window):
        window.base.rest()[16:32] = parts[0].array + parts[1][0].array * parts[1][1]

    @model
    def apply(_grid, x):
        x.rest()[0] = max(x.rest()[0], 0) + 7
