"""Random loops of dots, in each way that operands are stored, addressed and used. All results are exact integers."""

import random
from dataclasses import dataclass
from pathlib import Path

DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f8e4m3": "float8e4nv", "f8e5m2": "float8e5"}
DTYPES |= {"i8": "int8", "i16": "int16", "i32": "int32"}
STYLES = ["indexed", "advanced", "wrapped", "block", "block_advanced", "descriptor", "descriptor", "batched"]
MOST_SUMS_PER_THREAD = 128
MOST_STAGE_BYTES = 40 << 10


@dataclass(frozen=True)
class Axis:
    size: str
    start: str
    block: int
    moves: bool = False  # By one block in each turn.

    def indices(self, position: int, start: str = "") -> str:
        return f"({start or self.start} + tl.arange(0, {self.block}))" + ["[:, None]", "[None, :]"][position]


class DotGenerator:
    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.dtype = self.pick(["f16", "f16", "bf16", "bf16", "f32", "f8e4m3", "f8e5m2", "i8"])
        self.bytes = {"f16": 2, "bf16": 2, "f32": 4}.get(self.dtype, 1)
        self.warps = self.pick([4, 4, 8, 8, 16])
        while True:
            rows, columns = self.pick([64, 64, 128, 128, 256]), self.pick([16, 32, 64, 128, 256])
            depth = max(self.pick([16, 32, 64, 128]), 32 // self.bytes)
            if self.chance(0.3):
                columns = depth  # Then the dots of a chain have one shape.
            fits = (rows + columns) * depth * self.bytes <= MOST_STAGE_BYTES
            if fits and rows * columns <= MOST_SUMS_PER_THREAD * 32 * min(self.warps, 8) // (1 + self.warps // 16):
                break
        self.m, self.n = Axis("M", f"i * {rows}", rows), Axis("N", f"j * {columns}", columns)
        self.k = Axis("K", "k", depth, moves=True)
        self.is_ragged = self.chance(0.7)
        turns = self.pick([1, 2, 3, 5, 7, 9])
        self.arguments: dict[str, object] = {
            name: axis.block * count - self.is_ragged * self.pick([0, 16, 16, 5]) % axis.block
            for name, axis, count in [("M", self.m, self.pick([1, 2, 3])), ("N", self.n, 2), ("K", self.k, turns)]
        }
        self.before_tiles: list[str] = []
        self.before_loop: list[str] = []
        self.in_loop: list[str] = []
        self.after_dots: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def tensor(self, name: str, dtype: str, rows: Axis, columns: Axis, init: str) -> None:
        stride = f"cdiv({columns.size}, 16) * 16 + {self.pick([0, 16])}"
        self.arguments[f"{name}_stride"] = f'"{stride}"'
        shape = f'shape = ["{rows.size}", "{columns.size}"], strides = ["{name}_stride", 1]'
        self.arguments[name] = f'{{ dtype = "{dtype}", {shape}{init} }}'

    def descriptor(self, name: str, rows: Axis, columns: Axis, batched: bool) -> str:
        """Gives the offsets."""
        one, stride, zero = ("1, ", f"{name}_stride * {rows.size}, ", "0, ") if batched else ("", "", "")
        self.pick([self.before_tiles, self.before_loop]).append(
            f"{name}_blocks = tl.make_tensor_descriptor({name}, [{one}{rows.size}, {columns.size}], "
            f"[{stride}{name}_stride, 1], [{one}{rows.block}, {columns.block}])"
        )
        return f"[{zero}{rows.start}, {columns.start}]"

    def load(self, name: str, style: str, axes: tuple[Axis, Axis], strides: list[str]) -> str:
        rows, columns = axes
        advances = style in ("advanced", "block_advanced")
        starts = ["0" if advances and axis.moves else axis.start for axis in axes]
        if style in ("descriptor", "batched"):
            offsets = self.descriptor(name, rows, columns, style == "batched")
            return f"{name}_blocks.load({offsets}).reshape({rows.block}, {columns.block})"
        if style.startswith("block"):
            pointer = (
                f"tl.make_block_ptr({name}, ({rows.size}, {columns.size}), ({', '.join(strides)}), "
                f"({', '.join(starts)}), ({rows.block}, {columns.block}), (1, 0))"
            )
            step = f"{name}_at.advance({[axis.block * axis.moves for axis in axes]})"
            guard = ', boundary_check=(0, 1), padding_option="zero"'
        else:
            indices = [axis.indices(position, starts[position]) for position, axis in enumerate(axes)]
            if style == "wrapped":
                indices = [indices[i] + f" % {axis.size}" * (not axis.moves) for i, axis in enumerate(axes)]
            pointer = f"{name} + {indices[0]} * {strides[0]} + {indices[1]} * {strides[1]}"
            step = f"{name}_at" + "".join(f" + {axis.block * axis.moves} * {strides[i]}" for i, axis in enumerate(axes))
            forms = ["({0} < {1})", "({1} > {0})", "({0} <= {1} - 1)"]
            bounds = [self.pick(forms).format(axis.indices(position), axis.size) for position, axis in enumerate(axes)]
            guard = f", mask={' & '.join(bounds)}, other=0.0"
        (self.before_loop if advances else self.in_loop).append(f"{name}_at = {pointer}")
        if advances:
            self.after_dots.append(f"{name}_at = {step}")
        return f"tl.load({name}_at{guard if self.is_ragged or self.chance(0.3) else ''})"

    def operand(self, name: str, rows: Axis, columns: Axis) -> str:
        style, is_column_major = self.pick(STYLES), self.chance(0.5)
        stored = (columns, rows) if is_column_major else (rows, columns)
        dtype = "i8" if self.bytes == 2 and self.chance(0.15) else self.dtype
        self.tensor(name, dtype, *stored, ', init = "randint(-2, 3)"')
        if is_column_major and style not in ("descriptor", "batched") and self.chance(0.5):
            tile = self.load(name, style, (rows, columns), ["1", f"{name}_stride"])
        else:
            tile = self.load(name, style, stored, [f"{name}_stride", "1"]) + ".T" * is_column_major
        self.in_loop.append(f"{name}_tile = {tile}.to(tl.{DTYPES[self.dtype]})")
        return f"{name}_tile"

    def resident(self, name: str, rows: Axis, columns: Axis) -> str:
        """An operand that the loop does not change."""
        count = f"{rows.indices(0)} * 3 + {columns.indices(1, '0')}"
        self.before_loop.append(f"{name} = (({count}) % 5 - 2).to(tl.float32).to(tl.{DTYPES[self.dtype]})")
        return name

    def detour(self, name: str) -> list[str]:
        """Branches between two dots, where ptxas has lost track of registers. The tile keeps small integers."""
        return self.pick(
            [
                [],
                [f"{name} = tl.div_rn({name} * D, tl.full((1, 1), D, tl.float32))"],
                ["for again in range(k // D % 3):", f"    {name} = 1 - {name}"],
                [f"if k == {self.k.block}:", f"    {name} = -{name}"],
            ]
        )

    def dots(self) -> None:
        kind = self.pick(["plain", "plain", "plain", "scaled", "twice", "both", "conditional", "chained", "chained"])
        sums = "tl.int32" if self.dtype == "i8" else "tl.float32"
        self.before_loop.append(f"total = tl.zeros(({self.m.block}, {self.n.block}), {sums})")
        self.before_loop.append("other = total + 1")
        if kind == "chained":
            inner = Axis("D", "0", 32)
            self.arguments["D"] = inner.block
            scores = f"tl.dot({self.resident('query', self.m, inner)}, {self.operand('a', inner, self.k)})"
            weights = f"({scores}.to(tl.int32) % 3).to(tl.float32)"
            if self.chance(0.6):
                weights = f"tl.floor(tl.exp2({weights}) + 0.25)"
            self.in_loop += [f"weights = {weights}", *self.detour("weights")]
            self.in_loop.append(f"weights = weights.to(tl.{DTYPES[self.dtype]})")
            a = "weights"
        else:
            a = self.operand("a", self.m, self.k)
        b = self.operand("b", self.k, self.n)
        accumulate = f"total = tl.dot({a}, {b}, {self.pick(['total', 'total', '-total'])}, out_dtype={sums})"
        if kind == "scaled":
            self.in_loop.append(f"total += tl.dot({a}, {b}) * ({self.m.indices(0)} % 3)")
        elif kind == "conditional":
            self.in_loop += [f"if k != {self.k.block}:", f"    {accumulate}"]
        else:
            self.in_loop.append(accumulate)
        if kind in ("twice", "both"):
            target = "total" if kind == "twice" else "other"
            self.in_loop.append(f"{target} += tl.dot({a}, {self.operand('second', self.k, self.n)})")

    def store(self) -> str:
        dtype = self.pick(["i16", "i32"])
        self.tensor("c", dtype, self.m, self.n, "")
        value = f"(total + other).to(tl.{DTYPES[dtype]})"
        if self.chance(0.6):
            return f"c_blocks.store({self.descriptor('c', self.m, self.n, False)}, {value})"
        rows, columns = self.m.indices(0), self.n.indices(1)
        return f"tl.store(c + {rows} * c_stride + {columns}, {value}, mask=({rows} < M) & ({columns} < N))"

    def write(self, folder: Path) -> Path:
        self.dots()
        store = self.store()
        tiles = f"cdiv(M, {self.m.block}) * cdiv(N, {self.n.block})"
        # A constant bound makes a short loop known as such.
        stop = self.arguments["K"] if self.chance(0.25) else "K"
        body = [f"i, j = tile // tl.cdiv(N, {self.n.block}), tile % tl.cdiv(N, {self.n.block})", *self.before_loop]
        body += [f"for k in range(0, {stop}, {self.k.block}):", *indented(self.in_loop + self.after_dots), store]
        if self.chance(0.5):
            count = tiles.replace("cdiv", "tl.cdiv")
            body = [f"for tile in range(tl.program_id(0), {count}, tl.num_programs(0)):", *indented(body)]
            tiles = str(self.pick([1, 2, 3]))
        else:
            body.insert(0, "tile = tl.program_id(0)")
        head = ["import triton", "import triton.language as tl", "", "", "@triton.jit"]
        head.append(f"def kernel({', '.join(self.arguments)}):")
        (folder / "kernel.py").write_text("\n".join(head + indented(self.before_tiles + body)) + "\n")
        launch = ["format = 1", 'source = "kernel.py"', 'kernel = "kernel"', f'grid = ["{tiles}"]', "[options]"]
        launch += [f"num_warps = {self.warps}", f"num_stages = {self.pick([1, 2, 3, 3, 4])}"]
        launch += ["[args]", *(f"{name} = {value}" for name, value in self.arguments.items())]
        (folder / "kernel.toml").write_text("\n".join(launch) + "\n")
        return folder / "kernel.toml"


def indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]
