import pytest

PRODUCT = """\
import triton
import triton.language as tl


@triton.jit
def product(a, b, c, K, B: tl.constexpr):
    i = tl.arange(0, 128)
    k = tl.arange(0, B)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, K, B):
        x = tl.load(a + i[:, None] * K + start + k[None, :])
        y = tl.load(b + (start + k[:, None]) * 128 + i[None, :])
        total += tl.dot(x, y)
    tl.store(c + i[:, None] * 128 + i[None, :], total)
"""


@pytest.mark.parametrize(
    ("words", "status", "code", "text"),
    [
        ("compile", 2, "usage", "FILE is required"),
        ("complie scale.py", 2, "usage", "did you mean 'compile'"),
        ("compile scale.py --emti ptx", 2, "usage", "did you mean '--emit'"),
        ("compile scale.py scale.toml", 2, "usage", "unexpected argument 'scale.toml'"),
        ("compile .", 2, "file", "is a folder"),
        ("--arch=sm_80 compile scale.py", 2, "usage", "goes after a command"),
        ("compile scale.py --emit ttir", 2, "usage", "tile, layout, llvm"),
        ("compile scale.py --arch sm_75", 2, "usage", "sm_80"),
        ("compile scale.py --set BLOK=1", 2, None, "BLOCK"),
        ("compile scale.py --kernel scael", 2, None, "scale"),
        ("compile absent.py", 2, "file", "absent.py"),
        ("compile absent.json", 2, "file", "absent.json"),
        ("run scale.py --seed -1", 2, "usage", "--seed"),
        ("run scale.py --timeout soon", 2, "usage", "--timeout"),
        ("run scale.py --device tpu", 2, "usage", "cpu, cuda"),
        ("run scale.py --device cuda", 3, "no-gpu", "--device cpu"),
        ("compile scale.py --toolchain triton@0.1", 3, "missing-toolchain", "embedded, triton@"),
    ],
)
def test_bad_commands(tilescope, words, status, code, text):
    error = tilescope.error(*words.split(), status=status)
    assert text in error["message"]
    assert code in (None, error["code"])
    result = tilescope(*words.split(), status=status)
    assert result.stdout == ""
    assert text in result.stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "line", "text"),
    [
        ("scale.py", "x * 2", "x * * 2", "syntax", 7, ""),
        ("scale.py", "    return x * 2", "    yield x", "unsupported", 7, "not supported"),
        ("scale.toml", "grid =", "gird =", None, 3, "did you mean 'grid'"),
        ("scale.toml", "n = 1000", "n = ", None, 8, ""),
    ],
)
def test_bad_files(tilescope, file, old, new, code, line, text):
    tilescope.edit(file, old, new)
    error = tilescope.error("compile", "scale.toml", status=2)
    assert (error["file"], error["line"]) == (str(tilescope.folder / file), line)
    assert code in (None, error["code"])
    assert text in error["message"]


def test_a_diagnostic_shows_its_line_and_its_callers(tilescope):
    tilescope.edit("scale.py", "x * 2", "x * factor")
    lines = tilescope("compile", "scale.py", status=2).stderr.splitlines()
    assert lines[0].startswith("scale.py:7:16: error: ")
    assert lines[1:3] == ["    7 |     return x * factor", "      |                ^"]
    assert lines[3].startswith("  called from scale.py:14:")


def test_too_much_shared_memory_keeps_the_earlier_stage(tilescope):
    tilescope.write("product.py", PRODUCT)
    tensors = [f"--set={name}={{dtype='f16', shape=[128, 1024]}}" for name in "abc"]
    report = tilescope.report(
        "compile", "product.py", "--arch=sm_86", "--set=B=256", "--set=K=1024", *tensors, status=2
    )
    assert report["diagnostics"][-1]["code"] == "shared-memory"
    assert report["diagnostics"][-1]["line"] is not None
    assert report["stages"][0]["name"] == "tile"


def test_missing_ptxas_leaves_the_ptx(tilescope):
    tilescope.keep_only_tools()
    report = tilescope.report("compile", "scale.py", status=3)
    assert report["diagnostics"][0]["code"] == "missing-tool"
    assert "ptxas was not found" in report["diagnostics"][0]["message"]
    assert report["stages"][-1]["name"] == "ptx"


def test_missing_nvdisasm_leaves_the_resources(tilescope):
    tilescope.keep_only_tools("ptxas")
    assert "registers" in tilescope("compile", "scale.py").stdout
    report = tilescope.report("compile", "scale.py", status=3)
    assert "nvdisasm was not found" in report["diagnostics"][0]["message"]
    assert report["resources"]["registers"] > 0


@pytest.mark.parametrize("text", ["", "[1]", '{"format": 1, "diagnostics": []}', '{"format": 1, "diagnostics": 5}'])
def test_bad_reports(tilescope, text):
    tilescope.write("bad.json", text)
    assert tilescope.error("run", "bad.json", status=2)["code"] == "report"


def test_the_window_needs_a_display(tilescope):
    assert "tilescope compile scale.py" in tilescope("scale.py", status=3).stderr


def test_a_full_stdout_is_reported(tilescope):
    with open("/dev/full", "w") as full:
        process = tilescope.start("compile", "scale.py", "--emit", "tile", stdout=full)
        assert "No space left" in process.communicate()[1]
    assert process.returncode == 3
