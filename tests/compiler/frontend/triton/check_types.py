"""Holds types.txt to an installed Triton, which needs no GPU for this: python check_types.py [--update] [TABLE]."""

import contextlib
import importlib.util
import io
import re
import sys
import tempfile
import warnings
from pathlib import Path

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

HERE = Path(__file__).parent
TARGET = GPUTarget("cuda", 90, 32)


def type_in_triton(expression, path):
    path.write_text((HERE / "types_prelude.txt").read_text() + f"    tl.static_print({expression})\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    backend = make_backend(TARGET)
    options = backend.parse_options({})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    source = ASTSource(module.kernel, {"p": "*fp32", "n": "i32"})
    codegen = backend.get_codegen_implementation(options)
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            source.make_ir(TARGET, options, codegen, backend.get_module_map(), context)
    except (triton.CompilationError, RuntimeError):
        return "error"
    return re.sub(r"constexpr\[(\w+)\]", r"\1", printed.getvalue().strip()).replace("[]", "")


def main():
    warnings.simplefilter("ignore")
    tables = [Path(argument) for argument in sys.argv[1:] if argument != "--update"]
    table = tables[0] if tables else HERE / "types.txt"
    lines = table.read_text().splitlines()
    differences = 0
    with tempfile.TemporaryDirectory() as folder:
        for index, line in enumerate(lines):
            if not line or line.startswith("#"):
                continue
            expression, _, expected = line.partition(" => ")
            found = type_in_triton(expression, Path(folder) / f"case{index}.py")
            lines[index] = f"{expression} => {found}"
            if expected and found != expected:
                differences += 1
                print(f"{expression}: the table has {expected}, Triton gives {found}")
    if "--update" in sys.argv:
        table.write_text("\n".join(lines) + "\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
