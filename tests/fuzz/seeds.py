"""The inputs that each fuzzer starts from, from the repository's own files and what `tilescope` makes of them.

They are cut small, because a fuzzer's speed falls with their size.
"""

import ast
import io
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("TILESCOPE") or ROOT / "build/bin/tilescope"
SMALL_LAUNCH = ROOT / "tests/core/diff/listings/kernel.toml"
SMALL_KERNEL = """import triton, triton.language as tl
@triton.jit
def twice(v):
    return v + v
@triton.jit
def k(x_ptr):
    at = x_ptr + tl.arange(0, 128)
    while tl.load(x_ptr) > 0:
        tl.store(at, twice(tl.load(at)))
"""
MLIR_LOCATIONS = """#loc = loc("k.py":5:0)
module {
  tt.func @k(%x: i32 loc("x"(#loc))) {
    %0 = arith.addi %x, %x : i32 loc(#loc2)
    tt.return loc(fused[#loc, #loc1])
  } loc(#loc)
} loc(unknown)
#loc1 = loc("k.py":3:11)
#loc2 = loc(callsite(#loc1 at #loc))
"""
LLVM_LOCATIONS = """define void @k(ptr %x) !dbg !2 {
  %v = load i32, ptr %x, !dbg !4, !range !6
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(file: !1)
!1 = !DIFile(filename: "k.py", directory: "/a\\20b")
!2 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 5, unit: !0)
!3 = distinct !DILexicalBlockFile(scope: !2, file: !1)
!4 = !DILocation(line: 3, column: 11, scope: !3, inlinedAt: !5)
!5 = !DILocation(line: 6, column: 4, scope: !2)
!6 = !{i32 0, i32 8}
"""

Seeds = Iterator[bytes | str]


def files(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def tilescope(*arguments: object) -> bytes:
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, check=False).stdout


def strings_in(*patterns: str) -> Iterator[str]:
    """The string literals of C++ files."""
    for path in files(*patterns):
        for _, raw, plain in re.findall(
            r'R"(\w*)\((.*?)\)\1"|(?<![\'\\])("(?:[^"\\\n]|\\.)*")', path.read_text(), re.S
        ):
            yield raw or plain[1:-1].replace("\\n", "\n").replace('\\"', '"').replace("\\\\", "\\")


def python() -> Seeds:
    for source in strings_in("tests/compiler/python/*_test.cpp"):
        modules = [name for name in ("os", "sys", "enum", "math", "torch", "triton") if f"{name}." in source]
        imports = "".join(f"import {name}\n" for name in modules + ["triton.language as tl"] * ("tl." in source))
        yield imports + source
    yield "import other\nfrom other import *\nother.N = 2\nX = other.T + [N]\n\0from main import X\nN = 1\nT = [N]\n"
    for path in files("resources/examples/**/*.py", "resources/python/**/*.py", "tests/kernels/control/*.py"):
        text = path.read_text()
        yield text
        if "examples" not in path.parts:
            yield from (ast.unparse(statement) for statement in ast.parse(text).body)


def tile() -> Seeds:
    yield from strings_in("tests/compiler/ir/*.cpp", "tests/compiler/passes/*.cpp", "tests/compiler/interpreter/*.cpp")
    for launch in files("tests/kernels/*/*.toml")[::3]:
        text = tilescope("compile", launch, "--emit", "tile").decode()
        yield text
        yield "".join(text.splitlines(keepends=True)[:25]) + "}\n"


def launch() -> Seeds:
    for path in files("tests/recorded/format1/*.toml", "resources/examples/**/*.toml", "tests/kernels/*/*.toml"):
        text = path.read_text()
        yield text if "source =" in text else 'source = "k.py"\n' + text
    small = 'source = "k.py"\ngrid = ["cdiv(n, 4)"]\n[args]\nx = { dtype = "f16", shape = ["n", 2] }\nn = 8\n'
    for setting in (
        "n=2**4",
        "x.init=randn(0, 1)",
        "x.strides=[1, 'n']",
        "grid=(n, 2)",
        "num_warps=8",
        "x={ value = 1 }",
    ):
        yield f"{small}\0{setting}"
    for source in strings_in("tests/compiler/python/evaluator_test.cpp"):
        if source.startswith("X = ") and "\n" not in source:
            yield f"{small}v = {json.dumps(source[4:])}\n"
    yield from strings_in("tests/compiler/frontend/launch*.cpp", "tests/app/launch_text/*.cpp")


def tensor() -> Seeds:
    for dtype in ("?", "i1", ">i2", "<u4", "<i8", ">f2", "<f4", ">f8", "O", "i4,f4"):
        for version, shape, order in (((1, 0), (2, 3), "C"), ((2, 0), (2, 1, 2), "F"), ((3, 0), (), "C")):
            stream = io.BytesIO()
            np.lib.format.write_array(stream, np.ones(shape, dtype, order), version)
            yield stream.getvalue()
    for dtype, width in (("BOOL", 1), ("F8_E4M3", 1), ("BF16", 2), ("F32", 4), ("U64", 8)):
        for shape, count in (([2, 3], 6), ([0, 1, 1], 0), ([], 1)):
            entry = {"dtype": dtype, "shape": shape, "data_offsets": [0, count * width]}
            # The spaces let a number grow without a change of the header's length.
            header = json.dumps({"__metadata__": {"a": "b"}, "x": entry}).encode() + b" " * 40
            yield len(header).to_bytes(8, "little") + header + b" " * 96


def shortened(value: Any, items: int) -> Any:
    if isinstance(value, dict):
        return {key: shortened(member, items) for key, member in value.items()}
    if isinstance(value, list):
        is_numbers = all(isinstance(item, int | float) for item in value)
        return [shortened(item, items) for item in value[: 4 if is_numbers else items]]
    return value[:40] if isinstance(value, str) else value


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def short_reports() -> Iterator[dict[str, Any]]:
    """Each report with only one of its larger parts, and with two of them."""
    texts = [path.read_bytes() for path in files("tests/recorded/format1/*.json", "tests/recorded/*.json")]
    texts.append(tilescope("doctor", "--json"))
    texts.append(tilescope("run", SMALL_LAUNCH, "--device", "cpu", "--json"))
    texts.append(
        tilescope("diff", SMALL_LAUNCH, "--arch", "sm_80", "--arch", "sm_90", "--fail-on", "registers", "--json")
    )
    texts.append(tilescope("tune", SMALL_LAUNCH, "--device", "cpu", "--vary", "num_warps=2,4", "--json"))
    texts += [
        tilescope("run", path, "--device", "cpu", "--json")
        for path in files("resources/examples/gallery/broken/*.toml")
    ]
    for text in filter(None, texts):
        for items in (1, 2):
            report = shortened(json.loads(text), items)
            base = {"format": 1, "command": report["command"], "diagnostics": []}
            large = {key: part for key, part in report.items() if len(compact(part)) > 200}
            yield {key: part for key, part in report.items() if key not in large}
            for key, part in large.items():
                yield base | {"verdict": report.get("verdict", "pass"), key: part}
            if "profile" in large:
                yield base | {key: report[key] for key in ("profile", "stages", "resources")}


def report() -> Seeds:
    yield from map(compact, short_reports())
    # What only the window asks for, or needs several toolchains.
    layout = {"shape": [2, 2], "element_bytes": 4, "register": [1], "lane": [2, 0]}
    names = {"names": [{"name": "x", "value": 0, "placement": 0}], "lines": [{"line": 1, "name": 0}]}
    tile = {"dtype": "f32", "shape": [1], "words": "AAAAAAAAAAA=", "states": "AA=="}
    access = {"kind": "load", "shape": [4], "elements": "AAAAAAAAAAA="}
    for command, part in (
        ("inspect", {"inspection": {"layouts": {"layouts": [layout], "values": [[{"layout": 0}]]} | names}}),
        (
            "inspect",
            {"inspection": {"place": {"kind": "values", "loops": [{"turns": 2}], "tile": tile, "access": access}}},
        ),
        ("outline", {"outline": {"files": [{"file": "/k.py", "kernels": [{"name": "k", "line": 1}]}]}}),
        ("bisect", {"bisection": {"on": "code", "trials": [{"toolchain": "triton@3.4", "outcome": "good"}]}}),
    ):
        yield compact({"format": 1, "command": command, "diagnostics": []} | part)


def protocol() -> Seeds:
    side = {"label": "a", "file": [47, 255], "toolchain": "triton", "arch": "sm_80", "sets": ["n=1"]}
    parts: dict[str, dict[str, Any]] = {
        "compile": {"unsaved": {"/k.py": "x = 1\n"}, "last_stage": "ptx", "passes": True, "sets": ["n=2"]},
        "run": {"device": "cpu", "seed": 3, "full": True, "save": "/out", "python": "p", "timeout_seconds": 1.5},
        "diff": {"diff": {"sides": [side], "run": True, "fail_on": ["registers"]}},
        "bisect": {"bisect": {"good": "a", "bad": "b", "on": "time=5%"}},
        "toolchains": {"change": {"action": "add", "subject": "/t", "name": "mine"}},
        "inspect": {"inspect": {"what": "map", "tensor": "x", "region": [0, 0, 2, 2], "program": [1], "line": 3}},
        "profile": {"profile": {"mode": "hot", "metrics": ["m"], "skip": ["peaks"], "baseline": "/b.json"}},
        "outline": {"outline": {"files": ["/k.py"], "name": {"file": "/k.py", "line": 1, "column": 2}}},
        "tune": {"tune": {"space": "auto", "varied": [{"name": "B", "values": ["1"]}], "sizes": [["n=1"]]}},
        "trial": {"trial": {"step": "race", "best_us": 2.5}},
    }
    for job, part in parts.items():
        yield compact({"job": job, "generation": 1, "file": "/k.py"} | part) + "\n"
    empty = {"format": 1, "diagnostics": []}
    stage = {"name": "tile", "lines": [{"text": "kernel k() {", "file": "/k.py", "line": 1}]}
    messages = [
        {"message": "hello", "protocol": 1, "version": "0.1.0"},
        {"message": "progress", "phase": "running", "kernel_deadline_seconds": 10, "fraction": 0.5},
        {"message": "stage", "generation": 0, "stage": stage},
        {"message": "draft", "report": empty},
        {"message": "skipped", "generation": 1},
        {"message": "report", "last": True, "report": empty},
    ]
    lines = [compact(message) + "\n" for message in messages]
    yield from lines
    yield "Welcome\n$ " + "".join(lines)
    yield from (
        compact({"message": "report", "report": part}) + "\n" for part in short_reports() if len(compact(part)) < 700
    )
    for verb, body in (
        ("gpus", {"devices": [{"index": 0, "name": "H100", "sm": 90, "memory_bytes": 1}], "driver_version": 13000}),
        ("offer", [{"path": "/x.npy", "stamp": "s", "hash": "h", "size": 4}]),
        ("offer", {"ready": False, "root": "/r", "wanted": ["h"]}),
        ("piece", {"name": "h", "offset": 0, "bytes": "AAEC/w==", "last": True}),
    ):
        yield f"tilescope-link {verb} {compact(body)}\n"


def as_disassembly(sass: str) -> str:
    """The listing with the addresses and places that nvdisasm prints."""
    text = ""
    for at, line in enumerate(sass.splitlines()):
        if at % 6 == 0:
            text += f'//## File "k.py", line {at % 9}' + ' inlined at "k.py", line 2' * (at % 12 == 0) + "\n"
        text += f"{line}\n" if line.endswith(":") else f"/*{16 * at:04x}*/ {line.strip()}\n"
    return text


def listing_pieces(stage: str, text: str) -> Seeds:
    lines = text.splitlines(keepends=True)
    # A piece needs its function's heading, and the layouts that it names.
    names = [line for line in lines if re.match(r"#\w+ +=", line)]
    heading = "".join(line for line in lines if line.startswith(("module ", "kernel ", "define ")))
    heading += ".visible .entry k(.param .u64 p)\n{\n" * (stage == "ptx")
    count = 8 if names else 24
    for start in range(0, len(lines), count):
        piece = "".join(lines[start : start + count])
        used = "".join(line for line in names if line.split()[0] in piece)
        yield f"{stage}\n{used}{heading if start else ''}{piece}"
        if not names and start % 96 == 0:
            yield f"{stage}\n{piece}\0{''.join(lines[start : start + 12] + lines[start + count : start + 12 : -1])}"


def small_build(stage: str, *options: str) -> bytes:
    """A whole stage of a kernel with a helper and a loop."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "k.py")
        source.write_text(SMALL_KERNEL)
        return f"{stage}\n".encode() + tilescope("compile", source, "--emit", stage, *options)


def cubin() -> Seeds:
    yield from (small_build("cubin", "--arch", arch) for arch in ("sm_80", "sm_90", "sm_100"))


def listing() -> Seeds:
    for path in files("tests/core/diff/listings/*"):
        if (stage := path.suffix[1:]) not in ("py", "toml"):
            yield from listing_pieces(stage, as_disassembly(path.read_text()) if stage == "sass" else path.read_text())
    marks = {"ptx": r"\.loc|\.entry", "llvm": r"!dbg|define ", "sass": r"/\*0\w{3}\*/", "ttgir": r"loc\(|#ttg|tt\."}
    for text in strings_in("tests/compiler/toolchain/*.cpp", "tests/core/diff/*.cpp", "tests/profiler/analysis/*.cpp"):
        yield from (f"{stage}\n{text}" for stage, mark in marks.items() if re.search(mark, text))
    for line in (ROOT / "tests/compiler/layout/triton_layouts.txt").read_text().splitlines()[::3]:
        tile_type = line.split(" | ")[0]
        yield f'ttgir\nmodule attributes {{"ttg.num-warps" = 4 : i32}} {{\n%a = tt.splat %b : f16 -> {tile_type}\n'
    yield from (f"ttgir\n{MLIR_LOCATIONS}", f"llvm\n{LLVM_LOCATIONS}")
    yield from map(small_build, ("layout", "ptx"))
