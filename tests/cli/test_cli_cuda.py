"""CUDA C++ through real versions of NVRTC."""

import json
import shutil
import struct
from pathlib import Path

import pytest
from report_parts import codes, stage_lines

EXAMPLE = Path(__file__).resolve().parents[2] / "resources/examples/cuda/rms_norm.toml"

SOURCE = """\
#include "my lib/twice.cuh"

namespace ops {
template <typename T, int STEP, bool ADD = false>
__global__ void stride(const T* in, T* out) {
  out[threadIdx.x] = twice(in[threadIdx.x * STEP]);
}
}

#if 0
extern "C" __global__ void fill(float* dead, int code, float is, bool never, long long read) {}
#else
extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(256)
fill(float* __restrict__ out, unsigned short count /* , int hidden */, float value, bool flag, long long big) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = twice(value);
  __syncthreads();
  if (flag) out[threadIdx.x + big] = staged[count];
}
#endif
"""

LAUNCH = """\
format = 1
source = "k.cu"
kernel = "fill"
grid = [4]
block = [32, 2]
shared_bytes = 256

[args]
value = 3
big = -2
flag = true
count = 40000
out = { dtype = "f32", shape = [64] }
"""

NVRTC = ("--toolchain", "nvrtc@13.0.88")


@pytest.fixture
def project(tilescope):
    (tilescope.folder / "my lib").mkdir()
    tilescope.write(
        "my lib/twice.cuh",
        '#include "factor.h"\ntemplate <class T>\n__device__ T twice(T x) {\n  return x * FACTOR;\n}\n',
    )
    tilescope.write("my lib/factor.h", "#ifndef FACTOR\n#define FACTOR 2\n#endif\n")
    tilescope.write("k.cu", SOURCE)
    tilescope.write("launch.toml", LAUNCH)
    return tilescope


def place_of(lines, word):
    line = next(line for line in lines if word in line["text"])
    return Path(line["file"]).name, line["line"]


@pytest.mark.parametrize("version", ["12.9.86", "13.0.88"])
def test_the_example_compiles_with_each_versions_own_assembler(tilescope, version):
    report = tilescope.report("compile", str(EXAMPLE), "--toolchain", f"nvrtc@{version}")
    assert (report["toolchain"], report["kernel"]) == (f"nvrtc@{version}", "rms_norm<__half, 256>")
    assert report["diagnostics"] == []
    assert any(f"V{version}" in line["text"] for line in stage_lines(report, "ptx"))
    assert place_of(stage_lines(report, "sass"), "MUFU.RSQ") == ("rms_norm.cu", 15)
    assert place_of(stage_lines(report, "sass"), "SHFL") == ("block_sum.cuh", 8)
    assert "block_sum.cuh" in [Path(source["file"]).name for source in report["sources"]]
    assert (report["binary"]["threads"], report["resources"]["shared_bytes"]) == (256, 32)


def test_another_ptxas_assembles_the_ptx_or_says_why_not(tilescope):
    words = ("compile", str(EXAMPLE), "--emit", "cubin", "-o", "k.cubin", "--toolchain")
    tilescope(*words, "nvrtc@12.9.86+ptxas@13.0.88")
    assert b"V13.0.88" in (tilescope.folder / "k.cubin").read_bytes()
    tilescope(*words, "nvrtc@13.0.88+ptxas@13.0.88", "--set", 'nvrtc_flags=["-G"]')
    assert tilescope.error(*words, "nvrtc@13.0.88+ptxas@12.1.105", status=3)["code"] == "toolchain-mismatch"


def test_arguments_are_bound_by_name_with_the_sources_types(project):
    report = project.report("compile", "launch.toml", *NVRTC)
    assert [(each["name"], each["dtype"], each.get("bits")) for each in report["abi"]] == [
        ("out", "f32", None),
        ("count", "u16", 40000),
        ("value", "f32", struct.unpack("<I", struct.pack("<f", 3))[0]),
        ("flag", "bool", 1),
        ("big", "i64", 2**64 - 2),
    ]
    binary = report["binary"]
    assert (binary["threads"], binary["block"], binary["dynamic_shared_bytes"]) == (64, [32, 2, 1], 256)
    assert report["resources"]["shared_bytes"] == 256
    assert report["diagnostics"] == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("value = 3", "valeu = 3", "did you mean 'value'"),
        ("value = 3", "", "no value for 'value'"),
        ("40000", "70000", "out of its range"),
        ("big = -2", "big = 0.5", "'big' is a float"),
        ("value = 3", 'value = { dtype = "f64", value = 3 }', "takes a scalar of type f32"),
        ("big = -2", 'big = "out"', "'big' is a tensor"),
        ("[32, 2]", "[32, 16]", "at most 256 threads"),
        ("[4]", "[3]", "clusters of [2, 1, 1]"),
        ('"fill"', '"fil"', "did you mean 'fill'"),
        ('"fill"', '"ops::stride<float>"', "cannot instantiate"),
        ("[args]", '[options]\nnvrtc_flags = ["--no-such"]\n[args]', "check nvrtc_flags"),
        ("[args]", '[options]\nnvrtc_flags = ["--time=false"]\n[args]', "writes files"),
    ],
)
def test_a_launch_that_does_not_fit_is_refused(project, old, new, message):
    project.edit("launch.toml", old, new)
    assert message in project.error("compile", "launch.toml", *NVRTC, status=2)["message"]


def test_a_structure_is_laid_out_from_a_list_of_its_members(tilescope):
    tilescope.write(
        "k.cu",
        "struct Inner { int n; bool on; };\nstruct Job { short tag; Inner inner; bool last; float* out; };\n"
        "__global__ void k(Job job) { if (job.inner.on) job.out[job.tag] = job.inner.n; }\n",
    )
    tag, inner = '{ dtype = "i16", value = 3 }', '[{ dtype = "i32", value = 7 }, true]'
    members = f'[{tag}, {inner}, true, {{ dtype = "f32", shape = [4] }}]'
    tilescope.write("k.toml", f'format = 1\nsource = "k.cu"\ngrid = [1]\nblock = [1]\n[args]\njob = {members}\n')
    *scalars, pointer = tilescope.report("compile", "k.toml", *NVRTC)["abi"][0]["table"]
    sizes = {"i16": 2, "i32": 4, "bool": 1, "u8": 1}
    packed = b"".join(field.get("bits", 0).to_bytes(sizes[field["dtype"]], "little") for field in scalars)
    assert (packed, pointer["tensor"]) == (struct.pack("<h2xi?3x?3x", 3, 7, True, True), "job.3")
    tilescope.edit("k.toml", f"{inner}, ", "")
    assert "takes a structure of 24 bytes" in tilescope.error("compile", "k.toml", *NVRTC, status=2)["message"]
    tilescope.edit("k.toml", tag, "3")
    assert "a number with its type" in tilescope.error("compile", "k.toml", *NVRTC, status=2)["message"]


def test_the_usual_standard_headers_and_the_drivers_can_be_included(tilescope):
    includes = "".join(f"#include <{name}>\n" for name in ("cuda.h", "cstdint", "float.h", "cmath", "stdio.h"))
    body = "x[0] = -FLT_MAX; x[2] = -INFINITY; x[4] = std::sqrt(float(sizeof(CUtensorMap) * 2));"
    tilescope.write("k.cu", includes + f"__global__ void k(float* x, std::int64_t, uint8_t) {{ {body} }}\n")
    ptx = tilescope("compile", "k.cu", "--emit", "ptx", *NVRTC).stdout
    assert all(f"{bits};" in ptx for bits in struct.unpack("<3i", struct.pack("<3f", -3.4028234e38, -1e999, 16)))


def test_a_source_alone_compiles_on_marked_guesses(project):
    report = project.report("compile", "k.cu", "--kernel", "stride", "--set", "STEP=7", *NVRTC)
    assert report["kernel"] == "ops::stride<float, 7, false>"
    assert sorted(report["kernel_names"]) == ["fill", "ops::stride<float, 7, false>"]
    assert "kernel" in report["guessed"]
    assert codes(report) == ["no-launch"]
    assert place_of(stage_lines(report, "sass"), "STG") == ("k.cu", 6)
    assert not any("STS" in line["text"] for line in stage_lines(report, "sass"))


def test_complaints_are_placed_in_the_users_files(project):
    project.edit("my lib/twice.cuh", "return x *", "int idle; return x.y *")
    errors = project.report("compile", "launch.toml", *NVRTC, status=2)["diagnostics"]
    error = next(each for each in errors if each["severity"] == "error")
    assert (Path(error["file"]).name, error["line"], error["column"]) == ("twice.cuh", 4, 20)
    assert [(Path(each["file"]).name, each["line"]) for each in error["callers"]] == [("k.cu", 16)]

    project.edit("my lib/twice.cuh", "x.y", "x")
    project.edit("k.cu", "__syncthreads();", 'asm volatile("no_such.b32;");')
    report = project.report("compile", "launch.toml", *NVRTC, status=2)
    found = {(each["severity"], Path(each["file"]).name, each["line"]) for each in report["diagnostics"]}
    assert found == {("warning", "twice.cuh", 4), ("error", "k.cu", 17)}


def test_flags_and_changed_or_unsaved_headers_reach_the_compiler(project):
    def has_factor(report, factor):
        return any(
            f"0f{struct.pack('>f', factor).hex().upper()}" in line["text"] for line in stage_lines(report, "ptx")
        )

    project.edit("k.cu", '"my lib/twice.cuh"', "<twice.cuh>")
    project.edit("launch.toml", "[args]", '[options]\nnvrtc_flags = ["-Imy lib", "-DTHREE=3"]\n[args]')
    words = ("compile", "launch.toml", "--emit", "ptx", *NVRTC)
    assert not has_factor(project.report(*words), 3)
    project.edit("my lib/factor.h", "FACTOR 2", "FACTOR THREE")
    assert has_factor(project.report(*words), 3)

    unsaved = {str(project.folder / "my lib/factor.h"): "#define FACTOR 5\n"}
    request = {"job": "compile", "generation": 1, "file": str(project.folder / "launch.toml"), "unsaved": unsaved}
    with project.start("worker") as worker:
        worker.stdin.write(json.dumps(request | {"toolchain": NVRTC[1], "last_stage": "ptx"}) + "\n")
        worker.stdin.flush()
        report = next(message for message in map(json.loads, worker.stdout) if message["message"] == "report")["report"]
    assert has_factor(report, 5)
    product = next(line for line in stage_lines(report, "ptx") if "mul.f32" in line["text"])
    assert (product["file"], product["line"]) == (str(project.folder / "my lib/twice.cuh"), 4)


def test_a_damaged_library_is_that_toolchains_failure(project):
    store = project.folder / "store"
    shutil.copytree(
        Path(project.environment["TILESCOPE_TOOLCHAIN_PATH"], "nvrtc-13.0.88"),
        store / "nvrtc-13.0.88",
        copy_function=lambda old, new: Path(new).symlink_to(old),
    )
    library = next(store.rglob("libnvrtc.so.13"))
    library.unlink()
    library.write_bytes(b"not a library" * 10)
    project.environment.update(TILESCOPE_TOOLCHAIN_PATH=str(store), TILESCOPE_CUDA_PATH=str(store))
    assert "nvrtc@13.0.88" in project.error("compile", "launch.toml", *NVRTC, status=3)["message"]
