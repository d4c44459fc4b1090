"""Prints TTGIR types with the linear layouts that Triton itself gives them. It needs no GPU.

    PYTHONPATH=.deps/toolchains/triton-3.6.0 python3 tests/compiler/layout/triton_layouts.py [ROUNDS] > FILE

With no ROUNDS it prints triton_layouts.txt. To test against more, name the file in TILESCOPE_TRITON_LAYOUTS.
"""

import math
import random
import sys

import numpy
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl

context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context)
pick = random.Random(1)
ELEMENTS = {8: gl.float8e5, 16: gl.float16, 32: gl.float32}


def factors(total, rank):
    parts = [1] * rank
    for _ in range(total.bit_length() - 1):
        parts[pick.randrange(rank)] *= 2
    return parts


def extents(rank):
    return factors(2 ** pick.randint(rank, 14), rank)


def order(rank):
    return pick.sample(range(rank), rank)


def cluster(rank):
    """Mostly none. Each bit of a block's number halves an axis, or makes copies."""
    steps, bases = [1] * rank, []
    for _ in range(pick.choice([0, 0, 0, 1, 2])):
        axis = pick.randint(0, rank)
        bases.append([steps[axis] if other == axis else 0 for other in range(rank)])
        steps = [2 * step if other == axis else step for other, step in enumerate(steps)]
    return bases


def row_cluster(rank):
    """Triton cannot reshape a buffer whose other axes are shared out."""
    return [[*basis, *[0] * (rank - 1)] for basis in cluster(1)] if rank < 3 else []


def blocked(rank):
    sizes, warps = factors(pick.choice([1, 4, 16]), rank), factors(pick.choice([1, 4, 8]), rank)
    return gl.BlockedLayout(sizes, factors(32, rank), warps, order(rank), cluster(rank))


def mma(rank):
    if rank == 2 and pick.random() < 0.5:
        warps = pick.choice([[4, 1], [8, 1], [4, 2]])
        return gl.NVMMADistributedLayout([3, 0], warps, [16, pick.choice([8, 32, 128]), 16], cluster(2))
    return gl.NVMMADistributedLayout([2, 0], factors(pick.choice([1, 4, 8]), rank), [1, 16, 8][-rank:], cluster(rank))


def operand(rank):
    parent = pick.choice([mma, mma, blocked])(rank)
    if isinstance(parent, gl.BlockedLayout):
        return gl.DotOperandLayout(pick.randrange(2), parent, 0)
    return gl.DotOperandLayout(0 if parent.version[0] == 3 else pick.randrange(2), parent, pick.choice([1, 2, 4, 8]))


def sliced(rank):
    kinds = [blocked, sliced] if rank == 1 and pick.random() < 0.3 else [blocked, mma, operand, linear]
    return gl.SliceLayout(pick.randint(0, rank), pick.choice(kinds)(rank + 1))


def linear(rank):
    shape = extents(rank)
    bases = [
        [2**bit if other == axis else 0 for other in range(rank)]
        for axis in range(rank)
        for bit in range(shape[axis].bit_length() - 1)
    ]
    bases += [[0] * rank] * max(1, 7 - len(bases))
    pick.shuffle(bases)
    return gl.DistributedLinearLayout(bases[7:], bases[:5], bases[5:7], [], shape)


def swizzled(rank):
    vec, per_phase, phases = (pick.choice(choices) for choices in ([1, 4, 8, 16], [1, 2, 4], [1, 2, 4, 8]))
    parts = row_cluster(rank)
    return gl.SwizzledSharedLayout(vec, per_phase, phases, order(rank), parts), [4 * n for n in extents(rank)], 16


def nvmma(rank):
    bits, width = pick.choice([8, 16, 32]), pick.choice([0, 32, 64, 128] if rank > 1 else [0])
    transposed = rank == 2 and pick.random() < 0.4
    parts = row_cluster(rank)
    least = 4 if parts else 1
    shape = [pick.choice([1, 2, 4]) for _ in range(rank - 2)] + [least * pick.choice([8, 64, 512])] * (rank > 1)
    shape.insert(0 if transposed else rank, least * max(width, 16) * 8 // bits * pick.choice([1, 2, 4]))
    return gl.NVMMASharedLayout(width, bits, rank, transposed, False, parts), shape, bits


def describe(shape, **levels):
    def column(basis):
        coordinates = (
            [str(coordinate) for coordinate in numpy.unravel_index(basis[0], shape)] if len(basis) == 1 else basis
        )
        return str(coordinates[0]) if len(shape) == 1 else f"({','.join(map(str, coordinates))})"

    return " ".join(
        f"{level} [{' '.join(map(column, bases))}]" for level, bases in levels.items() if bases or level != "block"
    )


def show_tile(layout, shape):
    attribute = layout._to_ir(builder)
    answer = builder.to_linear_layout(attribute, shape)
    levels = {"register": answer.reg_bases, "lane": answer.lane_bases, "warp": answer.warp_bases}
    spelling = builder.get_distributed_ty(gl.float16.to_ir(builder), shape, attribute)
    print(spelling, "|", describe(shape, **levels, block=answer.block_bases))


def show_buffer(layout, shape, bits):
    """Triton 3.6 gives a buffer's linear layout only as that of its reshaping, so each basis is a row-major index."""
    spelling = builder.get_shared_mem_desc_ty(ELEMENTS[bits].to_ir(builder), shape, layout._to_ir(builder), shape)
    flat = builder.create_memdesc_reshape(builder.create_local_alloc(spelling), [math.prod(shape), 1])
    answer = builder.get_gluon_layout_from_memdesc(flat)
    block, offset = ([basis[:1] for basis in bases] for bases in (answer.block_bases, answer.offset_bases))
    print(spelling, "|", describe(shape, block=block, offset=offset))


builder.set_insertion_point_to_start(builder.new_block())
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 6):
    for make, ranks in [
        (blocked, [1, 2, 3, 4]),
        (mma, [2, 2, 3]),
        (operand, [2, 2, 3]),
        (sliced, [1, 2]),
        (linear, [2]),
    ]:
        for rank in ranks:
            show_tile(make(rank), extents(rank))
    for make, ranks in [(swizzled, [1, 2, 3]), (nvmma, [1, 2, 2, 3])]:
        for rank in ranks:
            show_buffer(*make(rank))
