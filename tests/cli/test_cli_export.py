"""`tilescope export`. On the fake driver, a launcher must launch exactly what `tilescope run` launches."""

import ast
import builtins
import copy
import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from build_folder import FAKE_DRIVER

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/gpu"))
import c_caller  # noqa: E402

ABI = ROOT / "tests/gpu/launches/abi"
EXAMPLES = ROOT / "resources/examples"
FORMS = ("torch", "c")
SMALL = ("M=256", "N=256", "K=128")

ROWS = """\
import triton
import triton.language as tl


@triton.heuristics({"EVEN": lambda args: args["cols"] % args["STEP"] == 0})
@triton.jit
def rows(x, out, x_stride, out_stride, cols, step, gain, shift, STEP: tl.constexpr, BLOCK: tl.constexpr,
         EVEN: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + tl.program_id(0) * x_stride + i * step, i < cols)
    tl.store(out + tl.program_id(0) * out_stride + i, values * gain + shift + EVEN, i < cols)
"""

ROWS_LAUNCH = """\
format = 1
grid = ["height"]

[let]
height = 8

[args]
x = { dtype = "f16", shape = ["height", "cols"] }
out = { dtype = "f16", shape = ["height", "cols"] }
x_stride = "x.stride(0)"
out_stride = "out.stride(0)"
cols = 960
step = 1
gain = "cols ** -0.5"
shift = 3
STEP = 64
BLOCK = "next_power_of_2(cols)"
"""

DESCRIPTORS = """\
import triton


@triton.jit
def copy(source, target):
    target.store([32 * triton.language.program_id(0), 0], source.load([32 * triton.language.program_id(0), 0]))
"""

DESCRIPTORS_LAUNCH = """\
format = 1
grid = ["cdiv(x.shape[0], 32)"]

[let]
height = 50
width = 56
x = { dtype = "f16", shape = ["height", "width"] }
out = { dtype = "f16", shape = ["height", "width"] }

[args]
source = { descriptor = "x", block = [32, 64] }
target = { descriptor = "out", block = [32, 64] }
"""


def settings(sets):
    return [f"--set={each}" for each in sets]


@pytest.fixture
def project(tilescope):
    """Has the fake driver, under both of the names by which it is looked for."""
    (tilescope.folder / "driver").mkdir()
    (tilescope.folder / "driver/libcuda.so.1").symlink_to(FAKE_DRIVER)
    del tilescope.environment["CUDA_VISIBLE_DEVICES"]
    tilescope.environment.update(
        TILESCOPE_CUDA_DRIVER=str(FAKE_DRIVER),
        FAKE_CUDA_MOOD="cuda13",
        FAKE_CUDA_LOG=str(tilescope.folder / "launches"),
    )
    for name, text in (("rows.py", ROWS), ("rows.toml", ROWS_LAUNCH)):
        tilescope.write(name, text)
    for name, text in (("copy.py", DESCRIPTORS), ("copy.toml", DESCRIPTORS_LAUNCH)):
        tilescope.write(name, text)
    return tilescope


def as_user(project):
    """The environment in which a launcher finds the fake driver. NVRTC would crash on it."""
    return project.environment | {"LD_LIBRARY_PATH": str(project.folder / "driver")}


def take_launches(project):
    log = project.folder / "launches"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return [json.loads(line) for line in lines]


def export(project, form, *words):
    return project.report("export", *map(str, words), "--as", form, "--force")


def call(project, report, calls, use_cmake=False):
    """The outcome of each call, and the launches that the driver saw."""
    exported = report["export"]
    library = c_caller.build(exported, project.folder / "caller", use_cmake) if exported["form"] == "c" else None
    result = subprocess.run(
        [sys.executable, Path(__file__).parent / "export_calls/call.py"],
        input=json.dumps({"export": exported, "library": library, "calls": calls}),
        env=as_user(project) | {"FAKE_CUDA_PARAMETERS": str(len(report["abi"]))},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), take_launches(project)


def launch_of_run(project, abi, *words):
    project.environment["FAKE_CUDA_PARAMETERS"] = str(len(abi))
    with project.start("run", *map(str, words), "--device=cuda", "--json") as process:
        report = json.loads(process.communicate()[0])
    # The others are Tilescope's own helpers. The kernel is the last, because it is timed.
    launches = take_launches(project)
    assert report.get("time_us"), report["diagnostics"]
    return report, launches[-1]


def without_addresses(launch, abi, addresses=None):
    """Each address must be that of the right tensor, and each scratch must have its room; then they are blanked."""
    parameters = []
    for parameter, passed in zip(abi, launch["parameters"], strict=True):
        data, at = bytearray(passed["bytes"]), 0
        for member in parameter.get("table") or [parameter]:
            word = int.from_bytes(data[at : at + 8], "little")
            if member.get("scratch", {}).get("bytes_per_block"):
                assert passed["room"] >= member["scratch"]["bytes_per_block"] * np.prod(launch["grid"])
                assert word % member["scratch"]["alignment"] == 0
                data[:] = b"scratch"
            elif member.get("tensor"):
                assert addresses is None or word == addresses[member["tensor"]]
                data[at : at + 8] = b"a tensor"
            if member.get("tensor_map"):
                del data[72:]  # The fake leaves the rest unset.
            at += 8 if member.get("pointer") else c_caller.SIZES[member["dtype"]]
        parameters.append(bytes(data))
    return launch | {"parameters": parameters, "stream": None, "cache_config": None}


@pytest.mark.parametrize(
    ("file", "toolchain", "sets", "other_size"),
    [
        ("rows.toml", "embedded", (), ("cols=576", "height=3", "shift=5")),
        (ABI / "integer_widths.toml", "embedded", (), ()),
        (ABI / "float_widths.toml", "embedded", (), ()),
        (ABI / "specialised.toml", "embedded", (), ("n=77",)),
        (ABI / "tuples.toml", "embedded", (), ()),
        ("copy.toml", "embedded", (), ("height=99", "width=24")),
        (EXAMPLES / "bench/matmul.toml", "embedded", SMALL, ("M=384", "K=64")),
        (EXAMPLES / "bench/matmul_descriptors.toml", "embedded", SMALL, ("M=512", "K=64")),
        (EXAMPLES / "cutile/matmul.toml", "embedded", (), ("M=64", "K=32")),
        ("copy.toml", "triton@3.6.0", (), ("height=99", "width=24")),
        (EXAMPLES / "bench/matmul_descriptors.toml", "triton@3.6.0", (*SMALL, "BN=64", "num_warps=4"), ("M=512",)),
        (ABI / "cluster.toml", "triton@3.6.0", (), ()),
        (ABI / "cooperative.toml", "triton@3.6.0", (), ()),
        (EXAMPLES / "cutile/axpy.toml", "cutile", (), ("n=4096",)),
        (ABI / "cuda_struct.toml", "nvrtc", (), ()),
        (ABI / "cuda_in_place.toml", "nvrtc", ('grid=["cdiv(n, 30000)"]',), ("n=31000",)),
    ],
    ids=lambda value: Path(value).stem if isinstance(value, str | Path) else "",
)
def test_a_launcher_passes_what_a_run_passes(project, file, toolchain, sets, other_size):
    words = (file, "--toolchain", toolchain, *settings(sets))
    reports = [export(project, form, *words) for form in FORMS]
    abi = reports[0]["abi"]
    sizes = [(), other_size] if other_size else [()]
    runs = [launch_of_run(project, abi, *words, *settings(size)) for size in sizes]
    expected = [without_addresses(launch, abi) for _, launch in runs]
    assert len(expected) == 1 or expected[0] != expected[1]
    for report in reports:
        outcomes, launches = call(project, report, [{"launch": run["launch"]} for run, _ in runs])
        assert [outcome.get("error") for outcome in outcomes] == [None] * len(runs)
        assert {launch["stream"] for launch in launches} == {77}
        pairs = zip(launches, outcomes, strict=True)
        assert [without_addresses(launch, abi, outcome["addresses"]) for launch, outcome in pairs] == expected


@pytest.mark.parametrize(
    ("toolchain", "depth", "preference"), [("triton@3.6.0", 128, 1), ("triton@3.6.0", 32, 0), ("embedded", 128, 0)]
)
def test_a_run_prefers_shared_memory_where_tritons_launcher_does(project, toolchain, depth, preference):
    sets = (*SMALL, "BM=64", "BN=64", f"BK={depth}", "num_warps=4", "num_stages=3")
    _, launch = launch_of_run(project, [], EXAMPLES / "bench/matmul.toml", "--toolchain", toolchain, *settings(sets))
    assert (launch["shared_bytes"] > 48 << 10) == (depth == 128)
    assert launch["cache_config"] == preference


def changed(report, **changes):
    """A call with other fields for some arguments."""
    launch = copy.deepcopy(report["launch"])
    for entry in launch["args"] + launch["lets"]:
        entry.update(changes.get(entry["name"], {}))
    return {"launch": launch}


def sized(height, cols):
    tensor = {"shape": [height, cols], "strides": [cols, 1]}
    return {"x": tensor, "out": tensor}


@pytest.mark.parametrize("form", FORMS)
def test_a_launcher_refuses_what_the_kernel_was_not_compiled_for(project, form):
    report = export(project, form, "rows.toml")
    assert [each["name"] for each in report["export"]["parameters"]] == ["x", "out", "shift"]
    assert [each["name"] for each in report["export"]["parameters"] if each["written"]] == ["out"]
    refused = [
        ("but the kernel was compiled for f16", {"x": {"dtype": "bf16"}}),
        ("x must start at a multiple of 16 bytes", {"x": {"offset": 4}}),
        ("x has 1 axes", {"x": {"shape": [960], "strides": [1]}}),
        ("[height, cols]", {"out": {"shape": [7, 960]}}),
        ("stride", {"x": {"strides": [1920, 2]}}),
        ("is 968, but the kernel was compiled for a multiple of 16", {"x": {"strides": [968, 1]}}),
        ("is 1000, but the kernel was compiled for a multiple of 16", sized(8, 1000)),
        ("BLOCK = next_power_of_2(cols) is 2048, but the kernel was compiled for 1024", sized(8, 1088)),
        ("EVEN = (cols % 64) == 0 is 0, but the kernel was compiled for 1", sized(8, 976)),
        ("shift is -3, but the kernel was compiled for a value from 0 to 2147483647", {"shift": {"value": -3}}),
        ("shift is 2147483648", {"shift": {"value": 2**31}}),
        ("x and out overlap", {"out": {"view_of": "x", "offset": 960}}),
        ("may overlap", {"out": {"strides": [0, 1]}}),
    ]
    accepted = [{"x": {"strides": [1024, 1]}}, sized(0, 960)]
    calls = [changed(report, **changes) for changes in [each for _, each in refused] + accepted]
    outcomes, launches = call(project, report, calls, use_cmake=True)
    for (message, _), outcome in zip(refused, outcomes, strict=False):
        assert message in outcome.get("error", "")
    assert [outcome.get("error") for outcome in outcomes[len(refused) :]] == [None, None]
    assert [launch["parameters"][2]["bytes"] for launch in launches] == [[0, 4, 0, 0]]


def test_an_operator_checks_the_arguments_that_it_need_not_be_given(project):
    report = export(project, "torch", "rows.toml")
    stated = [{"cols": 960, "BLOCK": 1024, "step": 1, "gain": 960**-0.5}, {"cols": 64}, {"STEP": 32}, {"step": 2}]
    outcomes, launches = call(project, report, [changed(report) | {"keywords": each} for each in stated])
    assert [outcome.get("error") for outcome in outcomes] == [
        None,
        "cols is given as 64, but x.shape[1] is 960",
        "STEP is given as 32, but it was exported for 64",
        "step is given as 2, but it was exported for 1",
    ]
    assert len(launches) == 1


@pytest.mark.parametrize("form", FORMS)
def test_a_launcher_refuses_another_gpu(project, form):
    report = export(project, form, "scale.toml", "--arch", "sm_80")
    outcomes, launches = call(project, report, [changed(report)])
    assert "compiled for sm_80" in outcomes[0]["error"] and "export it with --arch sm_90" in outcomes[0]["error"]
    assert launches == []


def contract(report):
    return {term["label"]: term["text"] for term in report["export"]["contract"]}


def notes(report):
    return " ".join(found["message"] for found in report["diagnostics"] if found["code"] == "fixed-size")


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--fixed-sizes"], ""),
        (["--set=grid=4"], "n is fixed at 1000, because the grid follows no size"),
        (["--set=grid=len(range(0, n, BLOCK))"], "n is fixed at 1000, because a launcher cannot follow"),
    ],
)
def test_a_size_is_fixed_unless_the_launch_can_follow_it(tilescope, words, why):
    assert contract(export(tilescope, "torch", "scale.toml"))["x_ptr"].startswith("f32[n]")
    report = export(tilescope, "torch", "scale.toml", *words)
    assert contract(report)["x_ptr"].startswith("f32[1000]") and contract(report)["grid"] == "4"
    assert why in notes(report) and bool(why) == bool(notes(report))


def test_strides_are_fixed_where_one_tensor_has_the_stride_of_another(project):
    assert "strides [x_stride_0, 1]" in contract(export(project, "torch", "rows.toml"))["x"]
    report = export(project, "torch", "rows.toml", "--set=out_stride=x.stride(0)")
    assert "strides [cols, 1]" in contract(report)["x"] and "strides [cols, 1]" in contract(report)["out"]


def test_a_descriptor_keeps_its_rules_on_a_gpu_with_no_tensor_maps(project):
    report = export(project, "c", "copy.toml", "--toolchain", "triton@3.6.0", "--arch", "sm_80")
    assert not any("tensor_map" in parameter for parameter in report["abi"])
    assert "aligned to 16 bytes" in contract(report)["x"]
    assert {"x_stride_0 to be a multiple of 8", "width to be at most 64"} <= size_limits(report)


def test_a_value_that_tune_supplies_is_followed(tilescope):
    tilescope.edit("scale.toml", "BLOCK = 256", '[tune]\nBLOCK = ["next_power_of_2(n)"]')
    assert contract(export(tilescope, "torch", "scale.toml"))["needs"] == "next_power_of_2(n) to be 1024"


@pytest.mark.parametrize(("grid", "needs"), [("n // BLOCK", "256"), ("(n + BLOCK) // BLOCK", "16")])
def test_a_division_that_was_exact_must_stay_so(tilescope, grid, needs):
    report = export(tilescope, "torch", "scale.toml", "--set=n=1024", f"--set=grid={grid}")
    assert contract(report)["needs"] == f"n to be a multiple of {needs}"


SIZED = """\
import triton
import triton.language as tl


@triton.jit
def sized(x, out, n, BLOCK: tl.constexpr):
    i, pid = tl.arange(0, BLOCK), tl.program_id(0)
    {body}
"""
COPY = "tl.store(out + {0}, tl.load(x + {0}, {1}), {1})"
ROW = ("[rows]", "[rows, n]", "[rows, n]")
FLAT = ("[cdiv(n, BLOCK)]", "[n]", "[n]")
TILED = "pid * BLOCK + i"


def write_sized(project, body, grid, x, out):
    project.write("sized.py", SIZED.format(body=body))
    project.write(
        "sized.toml",
        f"format = 1\ngrid = '{grid}'\n[let]\nrows = 4\n[args]\nn = 256\nBLOCK = 256\n"
        f"x = {{ dtype = 'f32', shape = '{x}' }}\nout = {{ dtype = 'f32', shape = '{out}' }}\n",
    )


def size_limits(report):
    """But for what Triton specialises on."""
    terms = {term["text"] for term in report["export"]["contract"] if term["label"] == "needs"}
    return {text.removeprefix("n to be ") for text in terms} - {"a multiple of 16"}


def looped(bounds, offset, is_masked):
    return f"for k in range({bounds}): " + COPY.format(f"pid * n + {offset}", f"{offset} < n" if is_masked else None)


@pytest.mark.parametrize(
    ("body", "layout", "limits"),
    [
        (COPY.format("pid * n + i", "i < n"), ROW, {"at most 256"}),
        ("j = tl.arange(0, 512); " + COPY.format("pid * n + j", "n > j"), ROW, {"at most 512"}),
        (looped("0, 512, BLOCK", "k + i", True), ROW, {"at most 256"}),
        (looped("0, n, BLOCK", "k + i", True), ROW, set()),
        (looped("0, n, BLOCK", "k + i", False), ROW, {"a multiple of 256"}),
        (looped("tl.cdiv(n, BLOCK)", "k * BLOCK + i", False), ROW, {"a multiple of 256"}),
        (COPY.format(TILED, f"{TILED} < n"), FLAT, set()),
        (COPY.format(TILED, None), FLAT, {"a multiple of 256"}),
        (COPY.format(TILED, None), ("[(n + BLOCK - 1) // BLOCK]", "[n]", "[n]"), {"a multiple of 256"}),
        (COPY.format(TILED, None), ("[math.ceil(n / BLOCK)]", "[n]", "[n]"), {"a multiple of 256"}),
        (COPY.format(TILED, f"{TILED} < n"), ("[cdiv(n, BLOCK)]", "[n]", "[256]"), {"at most 256"}),
        (looped("0, n, BLOCK", "k + i", True), ("[rows]", "[rows, n]", "[rows, 256]"), {"at most 256"}),
        (
            "at = tl.load(out + pid).to(tl.int32); tl.store(out + pid, tl.load(x + at, at < n))",
            ("[rows]", "[n]", "[rows]"),
            set(),
        ),
    ],
)
def test_a_size_goes_only_where_the_kernel_covers_it(tilescope, body, layout, limits):
    write_sized(tilescope, body, *layout)
    report = export(tilescope, "torch", "sized.toml")
    assert size_limits(report) == limits and not notes(report)


def test_a_size_that_is_only_a_stride_is_fixed(tilescope):
    write_sized(tilescope, COPY.format("pid * n + i", None), *ROW)
    assert "n is fixed at 256, because no mask, loop" in notes(export(tilescope, "torch", "sized.toml"))


@pytest.mark.parametrize("form", FORMS)
def test_a_launcher_refuses_a_row_beyond_its_tile_and_an_offset_beyond_32_bits(project, form):
    write_sized(project, COPY.format("pid * n + i", "i < n"), *ROW)
    report = export(project, form, "sized.toml")
    calls = [changed(report, **sized(*size)) for size in ((4, 272), (2**23 + 1, 256), (9, 32))]
    outcomes, launches = call(project, report, calls)
    assert outcomes[0]["error"] == "n is 272, but the kernel was compiled for at most 256"
    assert outcomes[1]["error"].startswith("the span of x = rows * n is 2147483904")
    assert [launch["grid"] for launch in launches] == [[9, 1, 1]]


def test_a_cutile_load_that_does_not_pad_keeps_whole_tiles(tilescope):
    launch = EXAMPLES / "cutile/axpy.toml"
    assert size_limits(export(tilescope, "torch", launch, "--set=n=4096")) == {"a multiple of 1024"}
    assert size_limits(export(tilescope, "torch", launch, "--set=n=4097")) == set()


def test_cuda_keeps_the_bounds_of_a_size_that_the_grid_does_not_follow(tilescope):
    report = export(tilescope, "torch", EXAMPLES / "cuda/rms_norm.toml")
    assert size_limits(report) == {"cols to be at most 1000", "cols to be a multiple of 8"}


def test_no_argument_has_a_name_that_torch_compile_passes_itself(tilescope):
    for name in ("scale.py", "scale.toml"):
        tilescope.write(name, (tilescope.folder / name).read_text().replace("x_ptr", "mode"))
    assert export(tilescope, "torch", "scale.toml")["export"]["parameters"][0]["identifier"] == "mode_"


def test_cuda_keeps_the_alignment_of_its_launch_and_may_write_anything(tilescope):
    report = export(tilescope, "torch", ABI / "cuda_in_place.toml", "--set=x.offset=2", "--set=x.role=in")
    assert contract(report)["x"].endswith("aligned to 8 bytes")
    assert contract(report)["before"].endswith("aligned to 16 bytes, written")
    assert any(found["code"] == "presumed-written" for found in report["diagnostics"])


def test_a_promise_about_an_argument_is_checked(tilescope):
    tilescope.edit("scale.py", "    offsets = ", "    n = tl.multiple_of(n, 8)\n    offsets = ")
    assert contract(export(tilescope, "torch", "scale.toml"))["needs"] == "n to be a multiple of 8"


def test_an_extent_of_one_is_a_constant_to_cutile(tilescope):
    words = (EXAMPLES / "cutile/axpy.toml", "--set=n=1")
    assert contract(export(tilescope, "torch", *words))["x"].startswith("f32[n]")
    assert contract(export(tilescope, "torch", *words, "--toolchain", "cutile"))["x"].startswith("f32[1]")


def test_a_saved_report_is_exported_without_its_files(tilescope):
    export(tilescope, "torch", "scale.toml", "--set=BLOCK=512", "-o", "direct.py")
    tilescope("compile", "scale.toml", "--set=BLOCK=512", "-o", "saved.json")
    for name in ("scale.py", "scale.toml"):
        (tilescope.folder / name).unlink()
    assert "--built-with" in notes(export(tilescope, "torch", "saved.json"))
    export(tilescope, "torch", "saved.json", "--built-with=BLOCK=512")
    assert (tilescope.folder / "scale_op.py").read_text() == (tilescope.folder / "direct.py").read_text()


def test_no_file_is_replaced_unasked(tilescope):
    tilescope("export", "scale.toml", "--as", "c")
    tilescope("export", "scale.toml", "--as", "c")
    tilescope.write("scale_launcher/CMakeLists.txt", "mine")
    cubin = (tilescope.folder / "scale_launcher/scale.cubin").read_bytes()
    assert tilescope.error("export", "scale.toml", "--as", "c", "--set=BLOCK=64", status=2)["code"] == "exists"
    assert (tilescope.folder / "scale_launcher/scale.cubin").read_bytes() == cubin
    assert (tilescope.folder / "scale_launcher/CMakeLists.txt").read_text() == "mine"
    assert "input file" in tilescope.error("export", "scale.toml", "-o", "scale.py", "--force", status=2)["message"]


def test_what_cannot_be_exported_says_why(tilescope):
    for words, message in (
        (["scale.toml", "--as", "onnx"], "--as takes torch, c or repro"),
        (["scale.toml", "--name", "a-b"], "--name such as a_b"),
        (["scale.toml", "--set=x_ptr.strides=[-1]", "--set=x_ptr.offset=999"], "negative stride"),
        ([str(ABI / "cutile_list.toml"), "--toolchain", "cutile"], "is a list of arrays"),
        ([str(ABI / "kernels.cu"), "--kernel", "cluster_ranks"], "needs a launch file"),
    ):
        assert message in tilescope.error("export", *words, status=2)["message"]
    assert not list(tilescope.folder.glob("*_op.py"))


def load(path):
    spec = importlib.util.spec_from_file_location("exported", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_awkward_names_stay_names(project):
    source = "a \"\"\" ''' \\ ??\n{x} é *.py"
    text = (project.folder / "scale.py").read_text().replace("x_ptr", "int").replace("out_ptr", "größe")
    project.write(source, text.replace("def scale", "def sum") + "# ''' \"\"\" \\N{ \\\n'''é'''")
    size = 'rows */ "%s\n'
    project.write(
        "odd.toml",
        f"format = 1\nsource = {json.dumps(source)}\ngrid = ['cdiv(n, BLOCK)']\n[let]\n{json.dumps(size)} = 1\n[args]\n"
        "int = { dtype = 'f32', shape = ['n'] }\n'größe' = { dtype = 'f32', shape = ['n'] }\nn = 99\nBLOCK = 64\n",
    )
    for form in FORMS:
        report = export(project, form, "odd.toml")
        assert report["export"]["name"] == "sum_"
        assert [each["identifier"] for each in report["export"]["parameters"]] == ["int_", "gr_e"]
        assert len(call(project, report, [changed(report)])[1]) == 1
    script = load(export(project, "repro", "odd.toml")["export"]["path"])
    assert script.SOURCES[source] == (project.folder / source).read_bytes()
    assert script.CASE["let"] == {size: 1} and "größe" in script.CASE["tensors"]


def test_an_operator_needs_only_pytorch_and_no_name_can_hide_one_that_it_uses(tilescope):
    tree = ast.parse(Path(export(tilescope, "torch", "scale.toml")["export"]["path"]).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {getattr(node, "module", node.names[0].name) for node in imports} - sys.stdlib_module_names == {"torch"}
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & set(dir(builtins))
    used |= {alias.name for node in imports for alias in node.names}
    used |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef)} - {"scale"}
    for name in sorted(name for name in used if not name.startswith("_")):
        assert tilescope.error("export", "scale.toml", "--name", name, status=2)["code"] == "usage"


def test_a_c_program_links_the_target_and_gets_the_result(project):
    """The fake driver really runs a kernel called `twice`."""
    project.edit("scale.py", "def scale", "def twice")
    export(project, "c", "scale.toml", "--set=BLOCK=128")
    project.write(
        "main.cpp",
        """#include <cstdio>
        #include "twice_launcher.h"
        extern "C" int cuDevicePrimaryCtxRetain(void**, int);
        int main() {
          twice_kernel* kernel;
          if (twice_load(&kernel) == TILESCOPE_WRONG_DEVICE) std::puts(twice_error());
          void* context;
          cuDevicePrimaryCtxRetain(&context, 0);
          alignas(16) float x[300] = {}, out[300] = {};
          x[299] = 21;
          const int64_t shape[] = {300};
          if (twice_load(&kernel) != TILESCOPE_OK) return 1;
          if (twice_launch(kernel, nullptr, {x, TILESCOPE_F32, 1, shape}, {out, TILESCOPE_F32, 1, shape})) return 2;
          twice_unload(kernel);
          std::printf("%g\\n", out[299]);
        }""",
    )
    for command in (
        [c_caller.COMPILER, "-c", "twice_launcher/twice_launcher.c"],
        [
            c_caller.COMPILER,
            "-Itwice_launcher",
            "main.cpp",
            "twice_launcher.o",
            "-Ldriver",
            "-l:libcuda.so.1",
            "-ldl",
            "-lm",
        ],
        ["./a.out"],
    ):
        result = subprocess.run(command, cwd=project.folder, env=as_user(project), capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    assert result.stdout == "no CUDA context is current; call cudaSetDevice first\n42\n"


INITS = {
    "a": 'dtype = "f32"',
    "b": 'dtype = "bf16", init = "randn(3, 0.5)"',
    "c": 'dtype = "f8e4m3", init = "randn(0, 200)"',
    "d": 'dtype = "f8e5m2", init = "rand"',
    "e": 'dtype = "f16", init = "rand(-1e-4, 1e-4)"',
    "f": 'dtype = "i64", init = "randint(-5, 1000000000000)"',
    "g": 'dtype = "u8", init = "arange"',
    "h": 'dtype = "bool", init = "randint(0, 2)"',
    "i": 'dtype = "f16", init = "full(0.1)"',
    "j": 'dtype = "bf16", file = "data/j.npy"',
}


def test_a_reproducer_holds_the_inputs_and_the_files_of_the_run(tilescope):
    (tilescope.folder / "data").mkdir()
    np.save(tilescope.folder / "data/j.npy", np.linspace(0, 1, 5000).reshape(50, 100))
    lets = "".join(f"{name} = {{ shape = [50, 100], {fields} }}\n" for name, fields in INITS.items())
    tilescope.write("right.py", "def right(x_ptr):\n    return {'out_ptr': 2 * x_ptr}\n")
    tilescope.edit("scale.toml", "[args]", f'[reference]\npython = "right.py:right"\n[let]\n{lets}[args]')
    tilescope("run", "scale.toml", "--seed=7", "--set=n=300", "--save=saved")
    report = export(tilescope, "repro", "scale.toml", "--seed=7", "--set=n=300")
    path = Path(report["export"]["path"])
    assert str(tilescope.folder) not in path.read_text()

    unpacked = tilescope.folder / "elsewhere"
    words = [sys.executable, path, "--unpack", unpacked]
    command = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
    assert subprocess.run(words, capture_output=True).returncode == 1
    script = load(path)
    assert script.CASE["versions"]["ptxas"] and script.CASE["args"]["n"] == 300
    for name in (*INITS, "x_ptr"):
        made = script.initial_values(name, script.CASE["tensors"][name], 7, unpacked)
        np.testing.assert_array_equal(made, np.load(tilescope.folder / f"saved/in/{name}.npy"), name)
    again = tilescope.report(*command[1:])
    assert (again["verdict"], again["reference"]["kind"], again["seed"]) == ("pass", "python", 7)


def test_a_reproducer_gives_cutile_its_list_as_a_list(tilescope, monkeypatch):
    script = load(export(tilescope, "repro", ABI / "cutile_list.toml", "--toolchain", "cutile")["export"]["path"])
    torch, tile = Mock(), Mock()
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "cuda.tile", tile)
    monkeypatch.setattr(script, "load", Mock())
    script.launch_source(script.CASE, tilescope.folder, {name: name for name in script.CASE["tensors"]}, "cuda:0")
    assert tile.launch.call_args.args[3] == (["arrays.0", "arrays.1", "arrays.2"], "out", 128)


def test_a_reproducer_records_a_build_that_fails(tilescope):
    tilescope.edit("scale.py", "x * 2", "x * factor")
    assert tilescope.error("export", "scale.toml", status=2)["code"] == "undefined-name"
    case = load(export(tilescope, "repro", "scale.toml")["export"]["path"]).CASE
    assert case["diagnostics"][0].startswith("scale.py:7: name 'factor' is not defined")
    assert case["launcher"] is None and case["args"]["BLOCK"] == 256


def test_a_reproducer_of_a_saved_run_has_its_seed_and_its_findings(tilescope):
    tilescope.edit("scale.py", "double(x), mask=offsets < n", "double(x)")
    tilescope.write("run.json", json.dumps(tilescope.report("run", "scale.toml", "--seed=5", status=1)))
    case = load(export(tilescope, "repro", "run.json")["export"]["path"]).CASE
    assert case["seed"] == 5 and any(line.startswith("scale.py:14: ") for line in case["diagnostics"])


def test_the_operator_is_one_that_pytorch_can_compile(project):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    project.edit("scale.py", "def scale", "def twice")
    path = export(project, "torch", "scale.toml", "--set=BLOCK=128")["export"]["path"]
    command = [sys.executable, Path(__file__).parent / "export_calls/with_pytorch.py", path]
    result = subprocess.run(command, env=as_user(project), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
