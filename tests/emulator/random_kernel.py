"""Random Triton kernels that mix layouts, index patterns and control flow. All their results are exact integers."""

import math
import random
from dataclasses import dataclass
from pathlib import Path

DTYPES = {"int8": "i8", "uint8": "u8", "int16": "i16", "int32": "i32", "uint32": "u32", "int64": "i64"}
FACTORS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float8e4nv": "f8e4m3", "int8": "i8"}
REACH = 1 << 14  # Loads stay this close to the middle of their tensor.
LARGEST_TILE = 4096
SCALARS = {"a16": 48, "a4": 20, "odd": 7, "one": 1, "minus": -16}

HEADER = """\
import triton
import triton.language as tl


@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d


@triton.jit
"""

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tile:
    name: str
    shape: Shape
    dtype: str


def arange(shape: Shape, axis: int) -> str:
    subscript = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    return f"tl.arange(0, {shape[axis]})[{subscript}]"


class Generator:
    def __init__(self, seed: int, orders_accesses: bool = False) -> None:
        """Triton leaves a load unordered with the store before it, unless `orders_accesses` puts a barrier there."""
        self.orders_accesses = orders_accesses
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.lines: list[str] = []
        self.depth = 1
        self.tiles: list[Tile] = []
        self.scalars = [*SCALARS, "tl.program_id(0)"]
        self.tensors: dict[str, str] = {}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def emit(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    def define(self, expression: str, shape: Shape, dtype: str) -> Tile:
        tile = Tile(f"v{len(self.lines)}", shape, dtype)
        self.emit(f"{tile.name} = ({expression}).to(tl.{dtype})")
        self.tiles.append(tile)
        return tile

    def shape(self, bits: int | None = None) -> Shape:
        extents = [1] * self.pick([1, 2, 2, 2, 3])
        for _ in range(self.pick([0, 1, 3, 5, 6, 7, 8, 9, 10, 11]) if bits is None else bits):
            extents[self.random.randrange(len(extents))] *= 2
        return tuple(extents)

    def recent(self) -> Tile:
        return self.pick(self.tiles[-3:] if self.chance(0.7) else self.tiles)

    def shaped(self, shape: Shape) -> str:
        """An earlier value made to fit, or a new one."""
        fitting = [tile for tile in self.tiles if math.prod(tile.shape) == math.prod(shape)]
        if not fitting or self.chance(0.15):
            return self.load(shape).name
        return f"tl.reshape({self.pick(fitting[-4:]).name}, {shape})"

    def scalar(self) -> str:
        return (
            self.pick(self.scalars) if self.chance(0.4) else str(self.pick([1, 2, 3, 4, 8, 12, 16, 64, 120, -4, -32]))
        )

    def distort(self, index: str) -> str:
        """Arithmetic that keeps, shortens or breaks the runs of an index."""
        k, divisor = self.scalar(), self.pick(["a16", "a4", "odd", "minus", "2", "4", "8", "24", "64", "-8"])
        narrow = self.pick(list(DTYPES) + ["uint64"])
        forms = [f"{index} + {k}", f"{index} - {k}", f"{k} - {index}", f"{index} * {self.pick([2, 4, -1])}"]
        forms += [f"{index} // {divisor}", f"{index} % {divisor}", f"{index} & {k} - 1", f"{index} ^ {k}"]
        forms += [f"{index} | {k}", f"{index} >> {self.pick([1, 3])}", f"tl.minimum({index}, {k})"]
        forms += [f"tl.where({self.compare(index)}, {index}, {index} + {k})"]
        forms += [
            f"({index}.to(tl.{narrow}) {self.pick('+-')} {self.pick([4, 16, 120])}).to(tl.int{self.pick([32, 64])})"
        ]
        return f"({self.pick(forms)})"

    def compare(self, index: str) -> str:
        return f"({index} {self.pick(['<', '<', '<', '<=', '>', '>=', '!='])} {self.scalar()})"

    def offsets(self, shape: Shape, distortion: float = 0.0) -> tuple[str, int]:
        """The axes laid out in any order, and the span that they cover. Undistorted, no two offsets are equal."""
        terms, stride = [], 1
        for axis in self.random.sample(range(len(shape)), len(shape)):
            index = arange(shape, axis)
            while self.chance(distortion):
                index = self.distort(index)
            terms.append(f"{index} * {stride}")
            stride = stride * shape[axis] + self.pick([0, 0, 0, 0, 1, 4])
        return f"({' + '.join(terms)})", stride

    def mask(self, shape: Shape) -> str:
        index = arange(shape, self.random.randrange(len(shape)))
        return self.compare(self.distort(index) if self.chance(0.3) else index)

    def source(self, dtype: str, values: str = "randint(0, 100)") -> str:
        name = f"x{len(self.tensors)}"
        self.tensors[name] = f'{{ dtype = "{dtype}", shape = [{2 * REACH}], init = "{values}" }}'
        return f"{name} + {REACH}"

    def target(self, tile: Tile) -> str:
        """Pointers to memory that nothing else touches."""
        offsets, span = self.offsets(tile.shape)
        name = f"out{len(self.tensors)}"
        self.tensors[name] = f'{{ dtype = "{DTYPES[tile.dtype]}", shape = [{span + 4}], init = "randint(0, 9)" }}'
        self.emit(f"{name}_at = {name} + {self.pick([0, 0, 0, 1, 4])} + {offsets}")
        return f"{name}_at"

    def load(self, shape: Shape | None = None) -> Tile:
        shape, dtype = shape or self.shape(), self.pick(list(DTYPES))
        offsets = self.offsets(shape, self.pick([0, 0.3, 0.6]))[0]
        if self.chance(0.2):
            shape_before = self.shape(math.prod(shape).bit_length() - 1)
            offsets = f"tl.reshape({self.offsets(shape_before, 0.4)[0]}, {shape})"
        self.emit(f"at = {self.distort(offsets) if self.chance(0.3) else offsets}")
        mask = f"(at >= {-REACH}) & (at < {REACH})" + (f" & {self.mask(shape)}" if self.chance(0.3) else "")
        loaded = self.define(f"tl.load({self.source(DTYPES[dtype])} + at, {mask}, 5)", shape, dtype)
        self.emit("at = 0")
        return loaded

    def store(self, tile: Tile | None = None) -> None:
        tile = tile or self.recent()
        pointers = self.target(tile)
        self.emit(f"tl.store({pointers}, {tile.name}, {self.mask(tile.shape) if self.chance(0.15) else None})")
        if self.chance(0.1):
            self.lines[-1] += "; tl.debug_barrier()" * self.orders_accesses
            self.define(f"tl.load({pointers})", tile.shape, tile.dtype)

    def atomic(self) -> None:
        tile = self.recent()
        tile = self.define(tile.name, tile.shape, self.pick(["int32", "int64"]))
        kind, mask = self.pick(["add", "max", "xchg"]), self.mask(tile.shape) if self.chance(0.3) else None
        self.define(f"tl.atomic_{kind}({self.target(tile)}, {tile.name}, {mask})", tile.shape, tile.dtype)

    def arithmetic(self) -> None:
        a = self.recent()
        b = self.shaped(tuple(1 if self.chance(0.25) else extent for extent in a.shape))
        b = f"{b}.to(tl.{a.dtype})"
        forms = [f"{a.name} {operator} {b}" for operator in "+-*^"] + [f"tl.where({a.name} > {b}, {a.name}, {b} + 1)"]
        forms.append(f"tl.reshape(tl.trans(tl.reshape({a.name} > {b}, (1, {math.prod(a.shape)}))), {a.shape})")
        self.define(self.pick(forms), a.shape, self.pick([a.dtype, *DTYPES]))

    def rearrange(self) -> None:
        a, kind = self.recent(), self.pick(["permute", "permute", "reshape", "join", "split", "broadcast"])
        size = math.prod(a.shape)
        if kind == "permute":
            order = tuple(self.random.sample(range(len(a.shape)), len(a.shape)))
            self.define(f"tl.permute({a.name}, {order})", tuple(a.shape[axis] for axis in order), a.dtype)
        elif kind == "split" and size > 1:
            shape = self.shape(size.bit_length() - 2)
            self.emit(f"low, high = tl.split(tl.reshape({a.name}, {(*shape, 2)}))")
            self.define(self.pick(["low", "high", "low * 3 + high"]), shape, a.dtype)
            self.emit("low, high = 0, 0")
        elif kind == "join" and size < LARGEST_TILE and len(a.shape) < 4:
            self.define(f"tl.join({a.name}, {self.shaped(a.shape)}.to(tl.{a.dtype}))", (*a.shape, 2), a.dtype)
        elif kind == "broadcast" and size * 4 <= LARGEST_TILE and len(a.shape) < 4:
            axis = self.random.randint(0, len(a.shape))
            shape = (*a.shape[:axis], 4, *a.shape[axis:])
            self.define(f"tl.broadcast_to(tl.expand_dims({a.name}, {axis}), {shape})", shape, a.dtype)
        else:
            shape = self.shape(size.bit_length() - 1)
            self.define(f"tl.reshape({a.name}, {shape})", shape, a.dtype)

    def reduce(self) -> None:
        a = self.recent()
        axis, kind = self.random.randrange(len(a.shape)), self.pick(["sum", "max", "argmin", "xor_sum"])
        shape = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        self.define(f"tl.{kind}({a.name}, {axis}, keep_dims=True)", shape, a.dtype)
        if self.chance(0.2):
            self.scalars.append(f"s{len(self.lines)}")
            self.emit(f"{self.scalars[-1]} = (tl.sum({a.name}) & 3).to(tl.int32)")

    def scan(self) -> None:
        a = self.recent()
        axis, reverse = self.random.randrange(len(a.shape)), self.chance(0.4)
        forms = [f"tl.cumsum({a.name}, {axis}, reverse={reverse})"]
        forms += [f"tl.associative_scan(({a.name} | 1, {a.name}), {axis}, compose, reverse={reverse})[1]"]
        self.define(self.pick(forms), a.shape, a.dtype)

    def factor(self, shape: Shape, dtype: str) -> str:
        if self.chance(0.35):
            return f"({self.shaped(shape)} & 3).to(tl.float32).to(tl.{dtype})"
        if self.chance(0.2):
            order = (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)
            return f"tl.permute({self.factor(tuple(shape[axis] for axis in order), dtype)}, {order})"
        pointers = f"{self.source(FACTORS[dtype], 'randint(-3, 4)')} + {self.scalars[-1]} * {self.pick([16, 16, 2])}"
        return f"tl.load({pointers} + {self.offsets(shape)[0]}, {self.mask(shape) if self.chance(0.3) else None})"

    def dot(self) -> None:
        dtype, batch = self.pick(list(FACTORS)), self.pick([(), (), (), (2,)])
        m, n, k = self.pick([2, 16, 16, 32, 64]), self.pick([4, 8, 16, 32]), self.pick([16, 32, 32, 64])
        k = max(k, 32) if "8" in dtype else k
        a, b = self.factor((*batch, m, k), dtype), self.factor((*batch, k, n), dtype)
        self.define(f"tl.dot({a}, {b})", (*batch, m, n), "int32")

    def region(self, opening: str, carried: list[Tile], index: str | None = None) -> None:
        tiles, scalars = list(self.tiles), list(self.scalars)
        self.emit(opening)
        self.depth += 1
        self.scalars += [index] if index else []
        if index and self.chance(0.5):
            self.dot()
        self.statements(self.random.randint(0, 3))
        self.store()
        values = [
            f"{self.shaped(tile.shape)}.to(tl.{tile.dtype}){self.pick(['', f' + {tile.name}'])}" for tile in carried
        ]
        self.emit(f"{', '.join(tile.name for tile in carried)} = {', '.join(values)}")
        self.depth -= 1
        self.tiles, self.scalars = tiles, scalars

    def control(self) -> None:
        if self.depth > 2:
            return
        initial = [self.recent() for _ in range(self.pick([1, 2]))]
        carried = [self.define(self.pick([a.name, self.offsets(a.shape)[0]]), a.shape, a.dtype) for a in initial]
        index, kind = f"i{len(self.lines)}", self.pick(["for", "for", "while", "if"])
        if kind == "for":
            bounds = self.pick(["0, odd, 2", "a16, 0, -16", "minus, a4, 8", "odd, 2", "one", "0, a16, a4"])
            self.region(f"for {index} in range({bounds}):", carried, index)
        elif kind == "while":
            self.emit(f"{index} = odd - 7")
            self.region(f"while {index} < {self.pick([0, 8, 12])}:", carried, index)
            self.emit(f"    {index} += 4")
        else:
            self.region(f"if {self.pick(self.scalars)} % 2 == odd - 7:", carried)
            if self.chance(0.6):
                self.region("else:", carried)
        for tile in carried:
            self.store(tile)

    def statements(self, count: int) -> None:
        kinds = [self.load, self.store, self.atomic, self.arithmetic, self.rearrange, self.reduce, self.scan]
        for statement in self.random.choices(
            [*kinds, self.dot, self.control], [2, 2, 0.5, 3, 5, 2, 2, 1.5, 2], k=count
        ):
            statement()

    def write(self, folder: Path) -> Path:
        self.load()
        self.statements(8)
        for tile in self.tiles[-3:]:
            self.store(tile)
        arguments = {**self.tensors, **SCALARS}
        (folder / "kernel.py").write_text(
            f"{HEADER}def kernel({', '.join(arguments)}):\n" + "\n".join(self.lines) + "\n"
        )
        launch = ["format = 1", 'source = "kernel.py"', 'kernel = "kernel"', "grid = [1]", "[options]"]
        launch += [f"num_warps = {self.pick([1, 2, 4, 4, 8, 16, 32])}", f"num_stages = {self.pick([1, 2, 3, 4])}"]
        launch += ["[args]", *(f"{name} = {value}" for name, value in arguments.items())]
        (folder / "kernel.toml").write_text("\n".join(launch) + "\n")
        return folder / "kernel.toml"
