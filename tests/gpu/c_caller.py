"""Builds an exported C launcher into a library, as a user's project would, and calls it. Needs only Python itself."""

import ctypes
import shutil
import subprocess
from pathlib import Path

DTYPES = ("bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64")
SIZES = dict(zip(DTYPES, (1, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8), strict=True))
COMPILER = shutil.which("cc") or "clang-22"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")

CALLER = """\
#include "{name}_launcher.h"

static {name}_kernel* kernel;

const char* call(tilescope_stream stream, const tilescope_tensor* tensors, const int64_t* integers,
                 const double* reals) {{
  (void)tensors, (void)integers, (void)reals;
  if (!kernel && {name}_load(&kernel) != TILESCOPE_OK) return {name}_error();
  return {name}_launch(kernel, stream{arguments}) == TILESCOPE_OK ? 0 : {name}_error();
}}
"""

PROJECT = """\
cmake_minimum_required(VERSION 3.16)
project(caller C)
add_compile_options({warnings})
add_subdirectory("${{LAUNCHER}}" launcher)
add_library(caller SHARED caller.c)
target_link_libraries(caller PRIVATE tilescope::{name})
"""


class CTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )

    @classmethod
    def of(cls, address, dtype, shape, strides):
        extents = ctypes.c_int64 * len(shape)
        return cls(address, 1 + DTYPES.index(dtype), len(shape), extents(*shape), extents(*strides))


def build(export, folder, use_cmake=True):
    """`export` is that of the report. Returns the library's path."""
    folder, launcher, name = Path(folder), Path(export["path"]), export["name"]
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {"tensor": "tensors", "float": "reals", "int": "integers", "bool": "integers"}
    arguments = "".join(f", {arrays[each['kind']]}[{at}]" for at, each in enumerate(export["parameters"]))
    (folder / "caller.c").write_text(CALLER.format(name=name, arguments=arguments))
    if use_cmake and shutil.which("cmake"):
        (folder / "CMakeLists.txt").write_text(PROJECT.format(name=name, warnings=" ".join(WARNINGS)))
        generator = ["-GNinja"] if shutil.which("ninja") else []
        commands = [
            ["cmake", *generator, f"-DCMAKE_C_COMPILER={COMPILER}", f"-DLAUNCHER={launcher}", "."],
            ["cmake", "--build", "."],
        ]
    else:
        sources = ["caller.c", launcher / f"{name}_launcher.c"]
        flags = ["-std=c11", *WARNINGS, "-shared", "-fPIC", "-I", launcher]
        commands = [[COMPILER, *flags, *sources, "-o", "libcaller.so", "-ldl", "-lm"]]
    for command in commands:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{command[0]} failed: {result.stdout}{result.stderr}")
    return str(folder / "libcaller.so")


def call(library, stream, arguments):
    """Each argument is a CTensor or a number. Raises ValueError with the launcher's message."""
    function = ctypes.CDLL(library).call
    function.restype = ctypes.c_char_p
    count = len(arguments)
    tensors = (CTensor * count)(*(each if isinstance(each, CTensor) else CTensor() for each in arguments))
    integers = (ctypes.c_int64 * count)(*(each if isinstance(each, int) else 0 for each in arguments))
    reals = (ctypes.c_double * count)(*(0 if isinstance(each, CTensor) else each for each in arguments))
    if message := function(ctypes.c_void_p(stream), tensors, integers, reals):
        raise ValueError(message.decode())


def arguments_of(export, launch, tensor_for):
    """What a launcher takes for a report's launch. `tensor_for(name, spec)` makes each tensor."""
    values = {}
    pending = [(entry["name"], entry) for entry in launch["args"] + launch["lets"]]
    for name, value in pending:
        values[name] = value
        if value["kind"] == "tuple":
            pending += [(f"{name}.{at}", item) for at, item in enumerate(value["value"])]
    return [
        tensor_for(each["name"], values[each["name"]]) if each["kind"] == "tensor" else number_of(values[each["name"]])
        for each in export["parameters"]
    ]


def number_of(value):
    if value["kind"] != "scalar":
        return value["value"]
    kind, bits = value["dtype"][0], value["bits"]
    if kind == "b":
        return bool(bits)
    width = int(value["dtype"][1:])
    if kind == "f":
        return (ctypes.c_float if width == 32 else ctypes.c_double).from_buffer_copy(bits.to_bytes(8, "little")).value
    return bits - (1 << width) if kind == "i" and bits >> (width - 1) else bits
