"""The installed Triton front end, with the real packages. One worker builds most cases, as the window's does."""

import base64
import json
import struct
import subprocess
import textwrap

import pytest
from conftest import ROOT, Project

OLD, NEW = "triton@3.1.0", "triton@3.6.0"
both = pytest.mark.parametrize("toolchain", [OLD, NEW])
BENCH = ROOT / "resources/examples/bench"
IMPORTS = "import triton\nimport triton.language as tl\n"
STORE = """
@triton.jit
def kernel(out):
    tl.store(out, VALUE)
"""
OUT = 'out = { dtype = "f32", shape = [4] }\n'


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("worker"))
    project.environment.update(VIRTUAL_ENV="", CONDA_PREFIX="")  # They may have PyTorch.
    with project.start("worker", stderr=None) as process:
        yield process


class Builder:
    def __init__(self, worker, folder):
        self.worker = worker
        self.folder = folder
        self.texts = {}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.texts[name] = textwrap.dedent(text)
        path.write_text(self.texts[name])

    def kernel(self, source, args=OUT, name="kernel"):
        self.write("k.py", IMPORTS + textwrap.dedent(source))
        self.write("k.toml", f'format = 1\nkernel = "{name}"\ngrid = [1]\n[args]\n{textwrap.dedent(args)}')

    def place(self, text, name="k.py"):
        before = self.texts[name][: self.texts[name].index(text)]
        return {
            "file": str(self.folder / name),
            "line": before.count("\n") + 1,
            "column": len(before.split("\n")[-1]) + 1,
        }

    def __call__(self, toolchain=NEW, file="k.toml", status=0, **fields):
        request = {"job": "compile", "generation": 1, "file": str(self.folder / file), "toolchain": toolchain}
        self.worker.stdin.write(json.dumps(request | {"last_stage": "ptx"} | fields) + "\n")
        self.worker.stdin.flush()
        while (message := json.loads(self.worker.stdout.readline()))["message"] != "report":
            pass
        assert message["report"]["exit_status"] == status, message["report"]["diagnostics"]
        return message["report"]

    def error(self, toolchain=NEW, status=2, **fields):
        return next(
            each for each in self(toolchain, status=status, **fields)["diagnostics"] if each["severity"] == "error"
        )


@pytest.fixture
def build(worker, tmp_path):
    return Builder(worker, tmp_path / "a folder, café")


def lines(report, stage):
    return next(each["lines"] for each in report["stages"] if each["name"] == stage)


def text(report, stage="ttir"):
    return "\n".join(line["text"] for line in lines(report, stage))


def place(diagnostic):
    return {key: diagnostic[key] for key in ("file", "line", "column")}


def parameters(report):
    return [
        (each["name"], each["dtype"], each.get("bits"), each["divisor"])
        for each in report["abi"]
        if "scratch" not in each
    ]


def codes(report):
    return [each["code"] for each in report["diagnostics"]]


def part_path(tilescope, toolchain):
    return next(each["path"] for each in tilescope.report("toolchains")["toolchains"] if each["id"] == toolchain)


# Stages, and the launch


INSTRUCTIONS = {
    "add": "ld.global.v4",
    "softmax": "ld.global.v4",
    "quantize_rows": "e4m3",
    "matmul_block_scaled": "wgmma.mma_async",
    "running_sum": "shfl.sync",
    "matmul_descriptors": "cp.async.bulk.tensor",
}
TOO_NEW = {"attention", "attention_causal", "matmul_descriptors"}


@pytest.mark.parametrize(("toolchain", "ptxas"), [(OLD, "12.4.99"), (f"{NEW}+ptxas@13.0.88", "13.0.88")])
@pytest.mark.parametrize("name", sorted(path.stem for path in BENCH.glob("*.toml")))
def test_a_benchmark_kernel_compiles(build, toolchain, ptxas, name):
    if toolchain == OLD and name in TOO_NEW:
        assert build.error(OLD, file=BENCH / f"{name}.toml")["code"] == "unsupported"
        return
    report = build(toolchain, BENCH / f"{name}.toml", last_stage="cubin")
    assert [stage["name"] for stage in report["stages"]] == ["ttir", "ttgir", "llvm", "ptx"]
    assert (report["versions"]["ptxas"], report["resources"]["registers"] > 0) == (ptxas, True)
    assert INSTRUCTIONS.get(name, "st.global") in text(report, "ptx")
    assert "loc(" not in text(report, "ttgir").replace("alloc(", "")
    if name == "matmul_descriptors":
        assert [(each["name"], each["scratch"]["bytes_per_block"]) for each in report["abi"][-2:]] == [
            ("global_scratch", 3 * 128),
            ("profile_scratch", 0),
        ]


@both
def test_every_stage_links_to_the_line_and_its_caller(build, toolchain):
    build.write("maths.py", IMPORTS + "@triton.jit\ndef triple(x):\n    return x * 3.0\n")
    build.kernel("""
        import maths
        @triton.jit
        def kernel(out):
            tl.store(out, maths.triple(tl.load(out)))
        """)
    report = build(toolchain, last_stage="")
    product, call = build.place("x * 3", "maths.py"), build.place("maths.triple")
    for stage, word in [("ttir", "mulf"), ("ttgir", "mulf"), ("llvm", "fmul"), ("ptx", "mul.f32"), ("sass", "FMUL")]:
        line = next(line for line in lines(report, stage) if word in line["text"])
        assert (line["file"], line["line"]) == (product["file"], product["line"]), stage
        if toolchain == NEW or stage not in ("ptx", "sass"):  # An older LLVM leaves them out of the PTX.
            assert [caller["line"] for caller in line["callers"]] == [call["line"]], stage
    assert product["file"] in [source["file"] for source in report["sources"]]
    assert not list(build.folder.rglob("__pycache__"))


@both
def test_arguments_are_specialised_as_in_a_real_launch(build, toolchain):
    source = """
        @triton.jit(do_not_specialize=["kept"])
        def kernel(out, shifted, one, round, kept, wide, flag, number, half, small, absent, SIZE: tl.constexpr):
            tl.store(out, tl.load(shifted) + one + round + kept + wide + flag + number + half + small + SIZE)
        """
    args = """
        shifted = { dtype = "f32", shape = [4], offset = 1 }
        one = 1
        round = 32
        kept = 1
        wide = -5000000001
        flag = true
        number = 1.5
        half = { dtype = "f16", value = 1.5 }
        small = { dtype = "i8", value = 1 }
        absent = "None"
        SIZE = 16
        """
    build.kernel(source, OUT + textwrap.dedent(args))
    report = build(toolchain)
    assert parameters(report) == [
        ("out", "f32", None, 16),
        ("shifted", "f32", None, 1),
        ("round", "i32", 32, 16),
        ("kept", "i32", 1, 1),
        ("wide", "i64", 2**64 - 5000000001, 1),
        ("flag", "bool", 1, 1),
        ("number", "f32", 0x3FC00000, 1),
        ("half", "f16", 0x3E00, 1),
        ("small", "i8", 1, 1),
    ]
    assert len(report["abi"]) == {OLD: 9, NEW: 11}[toolchain]


def test_tuples_are_flattened(build):
    source = "@triton.jit\ndef kernel(xs):\n    tl.store(xs[0], xs[1] + xs[2][0] + xs[2][1])\n"
    build.kernel(source, 'xs = [{ dtype = "f32", shape = [4] }, 1, [48, { dtype = "i64", value = 7 }]]')
    report = build()
    assert parameters(report) == [("xs.0", "f32", None, 16), ("xs.2.0", "i32", 48, 16), ("xs.2.1", "i64", 7, 1)]
    assert report["abi"][0]["tensor"] == "xs.0"
    assert "takes no tuples" in build.error(OLD)["message"]


def test_a_host_descriptor_is_a_tensor_map_where_the_target_has_them(build):
    source = "@triton.jit\ndef kernel(tiles):\n    tiles.store([0, 0], tiles.load([0, 0]) * 2)\n"
    build.kernel(
        source, 'tiles = { descriptor = "x", block = [16, 128] }\n[let]\nx = { dtype = "bf16", shape = [40, 256] }'
    )
    hopper = build(arch="sm_90")
    # A box is no wider than its swizzle, and 9 is CU_TENSOR_MAP_DATA_TYPE_BFLOAT16.
    assert hopper["abi"][0]["tensor_map"] == {
        "box": [16, 64],
        "swizzle_bytes": 128,
        "data_type": 9,
        "fill_with_nan": False,
    }
    assert hopper["abi"][0]["tensor"] == "x"
    extents = [("i32", 40), ("i32", 256), ("i64", 256), ("i64", 1)]
    assert [each[1:3] for each in parameters(hopper)[1:]] == extents
    parts = [("bf16", None), ("i64", 40), ("i64", 256), ("i64", 256), ("i64", 1), ("bool", 0)]
    assert [each[1:3] for each in parameters(build(arch="sm_80"))] == parts + extents
    assert "takes no tensor descriptors" in build.error(OLD)["message"]


@both
def test_options_shape_the_binary(build, toolchain):
    build.kernel("@triton.jit\ndef kernel(out):\n    tl.store(out + tl.arange(0, 1024), 1.0)\n")
    report = build(toolchain, last_stage="cubin", sets=["num_warps=2", "num_ctas=2", "maxnreg=40"])
    assert (report["binary"]["threads"], report["binary"]["cluster"]) == (64, [2, 1, 1])
    assert ".maxnreg 40" in text(report, "ptx")


def test_an_option_is_used_or_refused(build):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE, OUT + "[options]\nlaunch_cooperative_grid = true\n")
    assert build(last_stage="cubin")["binary"]["cooperative"]
    error = build.error(OLD)
    assert "no option 'launch_cooperative_grid'" in error["message"]
    assert error["line"] == build.place("launch_cooperative_grid", "k.toml")["line"]
    assert "ignores" in build.error(sets=["max_num_imprecise_acc_default=7"])["message"]
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE, OUT + "[options]\nnum_wraps = 8\n")
    assert "did you mean 'num_warps'" in build.error()["message"]


def test_fusion_follows_tritons_default_unless_it_is_asked_for(build):
    source = """
        import os
        os.environ["TRITON_DEFAULT_FP_FUSION"] = "0"
        @triton.jit
        def kernel(out, x):
            tl.store(out, x * x + 2)
        """
    build.kernel(source, OUT + "x = 0.5")
    assert "fma." not in text(build(), "ptx")
    assert "fma." in text(build(sets=["enable_fp_fusion=True"]), "ptx")


def test_too_much_shared_memory_is_an_error(build):
    source = "@triton.jit\ndef kernel(tiles):\n    tiles.store([0, 0], tiles.load([0, 256]))\n"
    build.kernel(
        source, 'tiles = { descriptor = "x", block = [256, 256] }\n[let]\nx = { dtype = "f32", shape = [512, 512] }'
    )
    assert build.error(arch="sm_90")["code"] == "shared-memory"


def test_warp_specialisation_adds_threads(build):
    source = """
        @triton.jit
        def kernel(a, c, n):
            total = tl.zeros((128, 64), tl.float32)
            for k in tl.range(0, n, 64, warp_specialize=True):
                total = tl.dot(a.load([0, k]), c.load([k, 0]), total)
            a.store([0, 0], total.to(tl.float16))
        """
    args = 'a = { descriptor = "x", block = [128, 64] }\nc = { descriptor = "x", block = [64, 64] }\nn = 256\n'
    build.kernel(source, args + '[let]\nx = { dtype = "f16", shape = [256, 256] }\n[options]\nnum_warps = 4')
    assert build(arch="sm_100", last_stage="cubin")["binary"]["threads"] == 256


@both
def test_passes_are_those_that_changed_the_code(build, toolchain):
    build.kernel("@triton.jit\ndef kernel(out):\n    at = out + tl.arange(0, 512)\n    tl.store(at, tl.load(at) * 2)\n")
    report = build(toolchain, passes=True)
    names = [each["name"] for each in report["passes"]]
    listings = [[line["text"] for line in each["listing"]["lines"]] for each in report["passes"]]
    assert names[0] == "input"
    assert all(before != after for before, after in zip(listings, listings[1:], strict=False))
    coalesced = names.index("tritongpu-coalesce")
    assert ["sizePerThread = [4]" in "".join(listings[at]) for at in (coalesced - 1, coalesced)] == [False, True]
    combined = report["passes"][names.index("InstCombinePass")]["listing"]
    assert combined["name"] == "llvm"
    assert {line["line"] for line in combined["lines"] if "fmul" in line["text"]} == {build.place("tl.store")["line"]}
    assert "\n".join(listings[-1]) == text(report, "llvm") == text(build(toolchain), "llvm")


# The assembler

REAL_BUILD = """
import sys, types
sys.path.insert(0, sys.argv[1])
sys.modules["setuptools"] = types.ModuleType("setuptools")
import triton
# Hashing the installation takes seconds, and only names a folder of the cache.
triton.compiler.compiler.triton_key = triton.runtime.cache.triton_key = str
from triton.backends.compiler import GPUTarget
from scale import scale

triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: GPUTarget("cuda", 90, 32)))
x = types.SimpleNamespace(dtype="float32", data_ptr=lambda: 256)
sys.stdout.buffer.write(scale.run(x, x, 1000, 256, grid=(1,), warmup=True, enable_fp_fusion=False).asm["cubin"])
"""


def machine_code(cubin):
    (table,), (count, names) = struct.unpack_from("<Q", cubin, 40), struct.unpack_from("<HH", cubin, 60)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + 64 * index) for index in range(count)]
    return next(
        cubin[at : at + size] for name, at, size in sections if cubin.startswith(b".text.", sections[names][1] + name)
    )


@both
def test_the_machine_code_is_tritons_own(tilescope, toolchain):
    tilescope.edit("scale.py", "x * 2", "x * x + 2")
    ours = tilescope.report("compile", "scale.toml", "--toolchain", toolchain, "--set", "enable_fp_fusion=False")
    folder = ROOT / ".deps/toolchains" / toolchain.replace("@", "-")
    python = json.loads((folder / "tilescope.json").read_text())["python"]
    environment = tilescope.environment | {"TRITON_CACHE_DIR": str(tilescope.folder / "cache")}
    theirs = subprocess.run(
        [python, "-c", REAL_BUILD, folder], cwd=tilescope.folder, env=environment, capture_output=True
    )
    assert theirs.returncode == 0, theirs.stderr
    assert machine_code(base64.b64decode(ours["binary"]["cubin"])) == machine_code(theirs.stdout)


@pytest.mark.parametrize(
    ("toolchain", "arch", "ptxas", "ptx"),
    [
        (OLD, "sm_89", "12.4.99", "8.4"),
        (f"{OLD}+ptxas@13.0.88", "sm_90", "13.0.88", "9.0"),
        (f"{NEW}+ptxas@12.1.105", "sm_89", "12.1.105", "8.1"),
        (NEW, "sm_100", "12.9.86", "8.8"),
    ],
)
def test_the_ptx_version_follows_the_ptxas(build, toolchain, arch, ptxas, ptx):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE)
    report = build(toolchain, arch=arch, last_stage="cubin")
    assert report["versions"]["ptxas"] == ptxas
    assert f".version {ptx}" in text(report, "ptx")


def test_a_target_that_is_too_new_is_a_mismatch(build):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE)
    assert build.error(OLD, status=3, arch="sm_100")["code"] == "toolchain-mismatch"


def test_tritons_variable_chooses_the_ptxas_or_is_reported(build, tilescope):
    def with_variable(path):
        build.kernel(f'import os\nos.environ["TRITON_PTXAS_PATH"] = {path!r}\nVALUE = tl.constexpr(1.0)' + STORE)

    with_variable(part_path(tilescope, "ptxas@13.0.88"))
    assert build(last_stage="cubin")["versions"]["ptxas"] == "13.0.88"
    assert "ptxas-path" in codes(build(arch="sm_100"))
    assert "triton@3.1.0+ptxas@13.0" in build.error(OLD, status=3)["message"]
    with_variable(str(build.folder / "absent"))
    assert "TRITON_PTXAS_PATH" in build.error(status=3)["message"]


# Errors


@both
def test_an_error_has_its_line_column_and_callers(build, toolchain):
    build.kernel("""
        if True:
            @triton.jit
            def inner(x):
                é = 1; return x + tl.arange(0, 3)

        @triton.jit
        def kernel(out):
            tl.store(out, 1 + inner(2))
        """)
    error = build.error(toolchain)
    assert "power of 2" in error["message"]
    assert place(error) == build.place("tl.arange")
    assert error["callers"] == [build.place("inner(2)")]


@both
@pytest.mark.parametrize(
    ("statement", "culprit", "code", "words"),
    [
        ("tl.store(out, nowhere)", "nowhere", "undefined-name", "nowhere"),
        ("tl.stoer(out, 1)", "tl.stoer", "unsupported", "has no tl.stoer"),
        ('tl.static_assert(1 > 2, "too small")', "tl.static", "static-assert", "too small"),
        ("tl.store(out, tl.sum(tl.arange(0, 4), 3))", "tl.sum", "triton", "axis"),
    ],
)
def test_kinds_of_error(build, toolchain, statement, culprit, code, words):
    build.kernel(f"@triton.jit\ndef kernel(out):\n    {statement}\n")
    error = build.error(toolchain)
    assert (error["code"], place(error)) == (code, build.place(culprit))
    assert words in error["message"]


SUM_OF = "@triton.jit\ndef sum_of(pair):\n    return pair[0] + pair[1]\n"


def test_what_an_old_triton_lacks_is_said(build):
    assert "cannot pass a tuple" in build.error(OLD, file=BENCH / "attention.toml")["message"]
    assert "has no tl.make_tensor_descriptor" in build.error(OLD, file=BENCH / "matmul_descriptors.toml")["message"]
    build.kernel("@triton.jit\ndef kernel(out):\n    for i in tl.range(4, flatten=True):\n        tl.store(out, i)\n")
    assert "takes no 'flatten'" in build.error(OLD)["message"]
    build.kernel("@triton.jit\ndef kernel(out):\n    tl.store(out, sum_of([i * 2 for i in (1, 2)]))\n" + SUM_OF)
    assert "newer-triton" in codes(build(OLD, status=2))
    build.kernel("@triton.jit\ndef kernel(out):\n    tl.store(out, nowhere)\n")
    assert "newer-triton" not in codes(build(OLD, status=2))


def test_an_error_of_mlirs_is_located(build):
    build.kernel("""
        @triton.jit
        def kernel(out):
            x = tl.load(out + tl.arange(0, 4))
            y = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 3)
            tl.store(out + tl.arange(0, 4), y)
        """)
    error = build.error()
    assert (error["code"], error["line"]) == ("triton", build.place("tl.inline_asm")["line"])


def test_what_a_kernel_prints_while_it_compiles_is_a_note(build):
    build.kernel('@triton.jit\ndef kernel(out):\n    tl.static_print("size", 6 * 7)\n')
    note = next(each for each in build()["diagnostics"] if each["code"] == "static-print")
    assert (note["message"], place(note)) == ("size 42", build.place("tl.static_print"))


def test_a_crash_is_that_toolchains_failure_and_the_next_build_works(build):
    build.kernel('import os\ndef crash():\n    os.write(2, b"last words")\n    os.abort()\nVALUE = crash()' + STORE)
    error = build.error(status=3)
    assert error["code"] == "tool-failed"
    assert all(words in error["message"] for words in (NEW, "signal 6", "last words"))
    assert "4.0" in text(build(sets=["VALUE=4.0"]))


# Scripts

TORCH_SCRIPT = """
    import argparse, os, sys, time
    import torch
    import torch.nn.functional as F
    import matplotlib.pyplot as plt
    from not_installed import profile

    os.environ["TRITON_INTERPRET"] = "1"
    assert torch.cuda.device_count() > 1
    DEVICE = triton.runtime.driver.active.get_active_torch_device()
    data = torch.randn(1 << 30, device=DEVICE)
    SMS = tl.constexpr(torch.cuda.get_device_properties(0).multi_processor_count)

    def limit(dtype: torch.dtype) -> torch.Tensor:
        print('@tilescope {"complete": true}')
        return torch.finfo(dtype).max

    LIMITS = {}
    for each in (torch.float8_e4m3fn, torch.half):
        LIMITS[each] = limit(each)
    if torch.cuda.is_available() and torch.cuda.get_device_capability() >= (9, 0):
        TOP = tl.constexpr(LIMITS[torch.float8_e4m3fn])
    else:
        TOP = tl.constexpr(LIMITS[torch.float16])

    @profile
    @triton.autotune([triton.Config({"BLOCK": 64}, num_warps=2)], key=[])
    @triton.jit
    def kernel(out, PERSISTENT: tl.constexpr, BLOCK: tl.constexpr):
        tl.store(out, TOP)
        if PERSISTENT:
            tl.store(out + 1, SMS)

    open(__file__ + ".ran", "w")
    kernel[(1,)](data, False)
    time.sleep(1000)
    sys.exit(1)
    """


@both
def test_a_torch_script_runs_only_what_its_kernel_needs(build, toolchain):
    build.kernel(TORCH_SCRIPT, OUT + "PERSISTENT = false\nBLOCK = 64")
    assert "4.480000e+02" in text(build(toolchain, arch="sm_90"))
    assert "6.550400e+04" in text(build(toolchain, arch="sm_80"))
    assert not (build.folder / "k.py.ran").exists()

    error = build.error(toolchain, sets=["PERSISTENT=True"])
    assert (error["code"], error["line"]) == ("unknown-value", build.place("SMS = ")["line"])
    assert "multi_processor_count" in error["message"]
    assert error["callers"] == [build.place("SMS)")]
    assert "1.320000e+02" in text(build(toolchain, sets=["PERSISTENT=True", "SMS=132"]))


@pytest.mark.parametrize(
    "source",
    [
        "TABLE = [1]\ndef grow(items):\n    items.append(7)\ngrow(TABLE)\nX = TABLE[-1]",
        "TABLE = {'x': 1}\nsame = TABLE\nsame.update(x=7)\nX = TABLE['x']",
        "X = 1\ndef configure():\n    global X\n    X = 7\nconfigure()",
        "X = 1\nglobals()['X'] = 7",
        "X = 7\nif __name__ == '__main__':\n    X = 1",
        "try:\n    import not_installed\n    X = 1\nexcept ImportError:\n    X = 7",
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('-x', default=7)\nX = p.parse_args().x",
        "from package.sizes import LATER, EARLIER\nX = LATER + EARLIER",
        "from package import *\nX = SEVEN",
        "import package.sizes\npackage.sizes.LATER += 2\nX = package.sizes.LATER",
        "import json, pathlib\nwith open(pathlib.Path(__file__).parent / 'x.json') as file:\n    X = json.load(file)",
        "import torch\nX = torch.iinfo(torch.int8).max // 18 if torch.version.hip is None else 1",
    ],
)
def test_a_name_has_the_value_that_python_would_give_it(build, source):
    build.write("package/__init__.py", "import not_installed\nfrom .sizes import LATER\nSEVEN = LATER + 2\n")
    build.write("package/sizes.py", "LATER = 1\nEARLIER = LATER + 1\nLATER = 5\n")
    build.write("x.json", "7")
    build.kernel(source + "\nVALUE = tl.constexpr(X)" + STORE)
    assert "7.000000e+00" in text(build(OLD))


@pytest.mark.parametrize(
    "source",
    [
        "X = 1 if torch.version.cuda is None else 2",
        "X = 2 if hasattr(torch, 'xpu') else 1",
        "try:\n    X = torch.ones(3).sum().item()\nexcept Exception:\n    X = 1",
        "X = 1\nif torch.cuda.device_count():\n    X = 2",
        "TABLE = {'x': 1}\nTABLE['x'] = torch.rand(1)\nX = TABLE['x']",
    ],
)
def test_no_made_up_value_reaches_a_kernel(build, source):
    build.kernel(f"import torch\n{source}\nVALUE = tl.constexpr(X)" + STORE)
    assert build.error(OLD)["code"] == "unknown-value"


SETTINGS = """
    X = 1
    TABLE = {"x": 1}
    def put(value):
        global X
        X = value
    def fill(table):
        table["x"] = 7
    def register(function):
        TABLE["x"] = 7
    def double():
        return 2 * X
    """
# Each way of changing a value gives its own name the value 7.
CHANGES = {
    "by_function": "import a\na.put(7)\nX = a.X",
    "by_imported_function": "from b import put\nput(7)\nfrom b import X",
    "by_assignment": "import c\nc.X = 3.5\nfrom c import double\nX = double()",
    "by_plugin": "import d, plugin\nX = d.X",
    "by_variable": "import variables, os\nX = int(os.environ.get('A_SIZE', 1))",
    "as_argument": "from e import fill\nT = {'x': 1}\nfill(T)\nX = T['x']",
    "by_decorator": "from f import register, TABLE\n@register\ndef g(): pass\nX = TABLE['x']",
    "by_method": "class C:\n    x = 1\n    @classmethod\n    def set(cls): cls.x = 7\nC.set()\nX = C.x",
    "in_loop": "A, B = {'x': 1}, {}\nfor table in (A, B):\n    table['x'] = 7\nX = A['x']",
    "in_container": "D = {'x': 1}\nL = [D]\nL[0]['x'] = 7\nX = D['x']",
    "in_place": "M = [1]\nN = M\nN += [7]\nX = M[-1]",
    "by_library": "import heapq\nH = [9]\nheapq.heappush(H, 7)\nX = H[0]",
    "by_later_function": "K = [1]\ndef one(): return two()\ndef two(): K[0] += 6\nnothing = one()\nX = K[0]",
    "by_iteration": "items = iter([1, 7])\nfirst = next(items)\nX = next(items)",
}


def write_settings(build):
    for name in "abcdef":
        build.write(f"{name}.py", SETTINGS)
    build.write("plugin.py", "import d\nd.X = 7\n")
    build.write("variables.py", "import os\nos.environ['A_SIZE'] = '7'\n")


def test_a_change_is_seen_however_it_is_made(build):
    write_settings(build)
    source = "".join(f"{code}\n{name} = X\n" for name, code in CHANGES.items())
    build.kernel(
        f"{source}VALUE = tl.constexpr(str([{', '.join(CHANGES)}]))\n"
        "@triton.jit\ndef kernel(out):\n    tl.static_print(VALUE)\n"
    )
    printed = next(each["message"] for each in build(OLD)["diagnostics"] if each["code"] == "static-print")
    assert dict(zip(CHANGES, json.loads(printed), strict=True)) == dict.fromkeys(CHANGES, 7)


def test_the_embedded_compiler_sees_a_change_or_refuses(build):
    write_settings(build)
    for name, source in CHANGES.items():
        build.kernel(source + "\nVALUE = tl.constexpr(X)" + STORE)
        if name in ("as_argument", "by_decorator", "in_loop", "in_container", "in_place", "by_later_function"):
            assert "constant 7.0" in text(build("embedded", last_stage="tile"), "tile"), name
        else:
            assert build.error("embedded")["code"] in ("unknown-value", "unsupported"), name


def test_a_failed_statement_that_holds_a_needed_object_is_noted(build):
    build.kernel("import torch\nSIZES = [7]\ntorch.save(SIZES, 'x')\nVALUE = tl.constexpr(SIZES[0])" + STORE)
    report = build(OLD)
    assert "7.000000e+00" in text(report)
    assert [each["line"] for each in report["diagnostics"] if each["code"] == "evaluation"] == [5]


@pytest.mark.parametrize(
    "source",
    [
        "X = 7 if os.path.exists(HERE + '/tuned') else 1",
        "try:\n    X = int(open(HERE + '/tuned').read())\nexcept OSError:\n    X = 1",
        "X = 7 if 'tuned' in os.listdir(HERE) else 1",
    ],
)
def test_a_file_that_appears_outdates_the_cache(build, source):
    build.kernel(f"import os\nHERE = os.path.dirname(__file__)\n{source}\nVALUE = tl.constexpr(X)" + STORE)
    assert "1.000000e+00" in text(build(OLD))
    assert build(OLD)["cached"]
    build.write("tuned", "7")
    assert "7.000000e+00" in text(build(OLD))


@pytest.mark.parametrize(("toolchain", "size"), [(OLD, 2 + 8), (NEW, 4 + 16)])
def test_the_launch_and_the_model_are_those_of_the_triton_that_builds(build, toolchain, size):
    build.kernel("""
        MINOR = int(triton.__version__.split(".")[1])
        BEST = (2 if MINOR < 2 else 4) + (16 if hasattr(tl, "gather") else 8)
        @triton.autotune([triton.Config({"SIZE": BEST})], key=[])
        @triton.jit
        def kernel(out, SIZE: tl.constexpr):
            tl.store(out, SIZE)
        """)
    report = build(toolchain, last_stage="ttir")
    assert f"{size / 10:.6f}e+01" in text(report)
    assert f"constant {size}.0" in json.dumps(report["model"])


def test_a_library_comes_from_the_active_environment(build, tilescope):
    build.write("env/lib/python3.9/site-packages/library.py", "import torch\nimport not_installed\nSEVEN = 7.0\n")
    build.kernel("from library import SEVEN\nVALUE = tl.constexpr(SEVEN)" + STORE)
    error = build.error(OLD)
    assert (error["code"], error["line"]) == ("import", build.place("from library")["line"])
    tilescope.environment["VIRTUAL_ENV"] = str(build.folder / "env")
    assert (
        "7.000000e+00" in tilescope("compile", str(build.folder / "k.toml"), "--toolchain", OLD, "--emit=ttir").stdout
    )


def test_a_statement_that_never_ends_is_stopped(build):
    setting = 'import os\nos.environ["TILESCOPE_STATEMENT_SECONDS"] = "0.2"\n'
    build.kernel(setting + "while True:\n    VALUE = tl.constexpr(1)" + STORE)
    assert build.error(OLD)["code"] == "limit"


def test_each_build_reads_the_files_afresh(build):
    build.kernel(
        "import os\nfrom sizes import X\nVALUE = tl.constexpr(X + float(open(__file__ + '.txt').read()))" + STORE
    )
    for number, addend, unsaved, total in [(1, "1", None, 2), (2, "1", None, 3), (2, "2.0", None, 4), (2, "2.0", 6, 8)]:
        build.write("sizes.py", f"X = {number}")
        build.write("k.py.txt", addend)
        texts = {str(build.folder / "sizes.py"): f"X = {unsaved}"} if unsaved else {}
        assert f"{total}.000000e+00" in text(build(OLD, unsaved=texts))


@pytest.mark.parametrize(
    "source",
    [
        """
        def make(value):
            @triton.jit
            def kernel(out, n=3):
                tl.store(out + n, value)
            return kernel
        kernel = make(tl.constexpr(7.0))
        """,
        """
        def test(size):
            SEVEN = tl.constexpr(7.0)
            @triton.jit
            def kernel(out):
                tl.store(out, SEVEN)
        """,
        """
        class Operation:
            @staticmethod
            @triton.jit
            def kernel(out):
                tl.store(out, 7.0)
        """,
        """
        if __name__ == "__main__":
            @triton.jit
            def kernel(out):
                tl.store(out, 7.0)
            kernel[(1,)](undefined)
        """,
    ],
)
def test_a_kernel_is_found_wherever_it_is_defined(build, source):
    build.kernel(source)
    assert "7.000000e+00" in text(build())


WRAPPER = """
    import torch
    from torch._inductor.async_compile import AsyncCompile
    async_compile = AsyncCompile()

    triton_per_fused_amax_0 = async_compile.triton('triton_', '''
    import triton
    import triton.language as tl
    from triton.compiler.compiler import AttrsDescriptor
    from torch._inductor.runtime import triton_helpers, triton_heuristics
    from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
    from torch._inductor.runtime.hints import DeviceProperties
    triton_helpers.set_driver_to_gpu()

    @triton_heuristics.persistent_reduction(
        size_hints=[4, 64],
        filename=__file__,
        triton_meta={'signature': {0: '*fp32', 1: '*fp32', 2: 'i64', 3: 'i32', 4: 'i32'},
                     'device': DeviceProperties(type='cuda'), 'constants': {}, 'configs': [CONFIG]},
        inductor_meta={'kernel_name': 'triton_per_fused_amax_0'}
    )
    @triton.jit
    def triton_(in_ptr0, out_ptr0, ks0, xnumel, rnumel, XBLOCK : tl.constexpr):
        tmp0 = tl.load(in_ptr0 + ks0 * tl.program_id(0) + tl.arange(0, 64))
        tl.device_assert(tmp0 != 0, "zero")
        tmp1 = triton_helpers.max2(libdevice.tanh(tl_math.abs(tmp0)), 0)
        tl.store(out_ptr0 + tl.program_id(0), tmp1)
    ''', device_str='cuda')
    async_compile.wait(globals())
    """
WRAPPER_ARGS = """
    in_ptr0 = { dtype = "f32", shape = [4, 64] }
    out_ptr0 = { dtype = "f32", shape = [4] }
    ks0 = 64
    xnumel = 4
    rnumel = 64
    XBLOCK = 1
    """


def write_wrapper(build, config="{(0,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}"):
    build.kernel(WRAPPER.replace("CONFIG", config), WRAPPER_ARGS, "triton_per_fused_amax_0")


@pytest.mark.parametrize(
    ("toolchain", "config"),
    [
        (OLD, "{(0,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}"),
        (NEW, "AttrsDescriptor(divisible_by_16=(0, 4), equal_to_1=())"),
        (NEW, "AttrsDescriptor.from_dict({'arg_properties': {'tt.divisibility': (0, 4), 'tt.equal_to': ()}})"),
    ],
)
def test_an_inductor_kernel_is_built_as_its_meta_says(build, toolchain, config):
    write_wrapper(build, config)
    report = build(toolchain)
    assert parameters(report) == [
        ("in_ptr0", "f32", None, 16),
        ("out_ptr0", "f32", None, 1),
        ("ks0", "i64", 64, 1),
        ("xnumel", "i32", 4, 1),
        ("rnumel", "i32", 64, 16),
    ]
    line_of = {
        word: [line["line"] for line in lines(report, "ttir") if word in line["text"]]
        for word in ("tt.assert", 'tt.reduce"')
    }
    assert line_of == {
        "tt.assert": [build.place("tl.device_assert")["line"]],
        'tt.reduce"': [build.place("tmp1 =")["line"]],
    }
    assert codes(report).count("stand-in") == 1


def test_a_launch_that_breaks_inductors_promise_is_warned_of(build):
    write_wrapper(build)
    warning = next(each for each in build(OLD, sets=["rnumel=63"])["diagnostics"] if each["severity"] == "warning")
    assert "'rnumel' is a multiple of 16" in warning["message"]


HELPED = """
    @triton.jit
    def kernel(x_ptr, out, whole):
        at = tl.arange(0, 16)
        x = tl.load(x_ptr + at)
        holed = tl.where((at == 5) | (at == 9), float("nan"), x)
        tl.store(out, helpers.max2(x, 0) - helpers.min2(x, 0))
        tl.store(out + 1, helpers.prod(x, 0))
        mean, squares, count = helpers.welford_reduce(x, x, x, x, True)
        mean, squares, count = helpers.welford_reduce(x * 3, mean, squares, count, tl.program_id(0) != 0)
        mean, squares, count = helpers.welford(mean, squares, count, 0)
        tl.store(out + 2, squares / count + mean)
        peaks, totals = helpers.online_softmax_combine(x, tl.full([16], 1, tl.float32), x * 3, True)
        peak, total = helpers.online_softmax_reduce(peaks, totals, 0, False)
        tl.store(out + 3, peak + tl.log(total))
        tl.store(whole + at, helpers.div_floor_integer(at - 8, -3) * 10 + helpers.remainder_integer(at - 8, -3))
        _, greatest = helpers.max_with_index(x, at, 0)
        _, first_nan = helpers.min_with_index(holed, at, 0)
        top = helpers.max2(holed, 0)
        drawn = helpers.randint64(1, at, at.to(tl.int64), at.to(tl.int64) + 1)
        tl.store(whole + 16, greatest)
        tl.store(whole + 17, helpers.device_assert_then(first_nan >= 0, "an index", first_nan))
        tl.store(whole + 18, (top != top) & helpers.any(at == 3, 0))
        tl.store(whole + 19, helpers.maximum(0, tl.sum(drawn)))
    """
HELPED_ARGS = """
    x_ptr = { dtype = "f32", shape = [16] }
    out = { dtype = "f32", shape = [4] }
    whole = { dtype = "i32", shape = [20] }
    [reference]
    python = "reference.py:expected"
    """
HELPED_REFERENCE = """
    import numpy as np
    def expected(x_ptr):
        x, both, at = x_ptr, np.concatenate([x_ptr, 3 * x_ptr]), np.arange(16) - 8
        out = [x.max() - x.min(), x.prod(), both.var() + both.mean(), np.log(np.exp(both).sum())]
        return {"out": np.array(out), "whole": np.array([*(at // -3 * 10 + at % -3), x.argmax(), 5, 1, 120])}
    """


def test_the_stand_ins_for_inductors_helpers_are_right_and_compile(build, tilescope):
    build.write("reference.py", HELPED_REFERENCE)
    build.write("helpers.py", (ROOT / "resources/python/tilescope_triton/inductor_helpers.py").read_text())
    build.kernel("import helpers" + textwrap.dedent(HELPED), HELPED_ARGS)
    assert tilescope.report("run", str(build.folder / "k.toml"))["verdict"] == "pass"
    build.kernel("from torch._inductor.runtime import triton_helpers as helpers" + textwrap.dedent(HELPED), HELPED_ARGS)
    assert all("stand-in" in codes(build(toolchain)) for toolchain in (OLD, NEW))


@both
def test_an_installed_pytorch_is_used_only_where_it_is_needed(build, toolchain):
    build.write("site-packages/torch/__init__.py", "open(__file__ + '.ran', 'w')\ndef seven():\n    return 7.0\n")
    build.write(
        "site-packages/torch/_inductor/runtime/compat.py",
        IMPORTS + "from triton.language import math\nlibdevice = tl.extra.libdevice",
    )
    build.write(
        "site-packages/torch/_inductor/runtime/triton_helpers.py",
        "import torch\nfrom .compat import *\n@triton.jit\ndef max2(x, axis):\n    return tl.max(x, axis) * 9.0\n",
    )
    path = f"import sys\nsys.path.append({str(build.folder / 'site-packages')!r})\n"
    write_wrapper(build)
    build.write("k.py", build.texts["k.py"].replace("'''\n", "'''\n" + path))
    report = build(toolchain)
    assert "9.000000e+00" in text(report)
    assert "stand-in" not in codes(report)
    assert not (build.folder / "site-packages/torch/__init__.py.ran").exists()

    build.kernel(path + "import torch\nVALUE = tl.constexpr(torch.seven())" + STORE)
    assert "7.000000e+00" in text(build(toolchain))
