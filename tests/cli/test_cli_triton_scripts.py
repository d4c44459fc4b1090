"""What of a user's script is run to build its kernel with an installed Triton."""

import json

import pytest
from triton_builder import NEW, OLD, OUT, STORE, both, text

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
