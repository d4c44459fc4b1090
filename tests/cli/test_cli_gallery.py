"""The start page's gallery. Its CUDA C++ runs in tests/gpu/cases.py."""

import shutil
from pathlib import Path

import pytest
import tomllib

GALLERY = Path(__file__).resolve().parents[2] / "resources/examples/gallery"
EXAMPLES = tomllib.loads((GALLERY / "index.toml").read_text())["example"]

# The finding, words of its line, and the cure that the example names: what to replace, and with what.
BROKEN = {
    "out_of_bounds": ("out-of-bounds", "tl.store(", "* u)", "* u, mask=inside)"),
    "race": ("race", "tl.store(", "tl.store(out + col, tl.load(out + col) + part)", "tl.atomic_add(out + col, part)"),
    "lost_precision": ("reduced-precision", "total +=", "tl.float16", "tl.float32"),
    "overflow": ("non-finite", "tl.exp(", "tl.exp(row)", "tl.exp(row - tl.max(row, axis=0))"),
    "wrong_logic": ("mismatch", "tl.store(", "(n, N - BN)", "(n, N - 1)"),
    "undefined_padding": ("undefined-value", "ct.load(", "BLOCK))", "BLOCK), padding_mode=ct.PaddingMode.NEG_INF)"),
}


def files_of(*groups):
    return [example["file"] for example in EXAMPLES if example["group"] in groups]


def assert_builds_cleanly(report):
    assert [found["message"] for found in report["diagnostics"] if found["severity"] != "note"] == []
    assert report["guesses"] == []
    assert report["launch"]["reference"]["python_function"]
    assert report["stages"][-1]["name"] == "sass"


def test_the_index_lists_every_launch_once():
    launches = sorted(str(path.relative_to(GALLERY)) for path in GALLERY.glob("*/*.toml"))
    assert sorted(files_of("Triton", "cuTile", "CUDA C++", "Broken on purpose")) == launches
    assert len(EXAMPLES) == len(launches)
    assert all(example["title"] and example["summary"] for example in EXAMPLES)


@pytest.mark.parametrize("file", files_of("Triton", "cuTile", "Broken on purpose"))
def test_compiles(tilescope, file):
    assert_builds_cleanly(tilescope.report("compile", GALLERY / file))


@pytest.mark.parametrize("file", files_of("CUDA C++"))
def test_cuda_compiles_and_fits_its_launch(tilescope, file):
    report = tilescope.report("compile", GALLERY / file, "--toolchain", "nvrtc@13.0.88")
    assert_builds_cleanly(report)
    assert "no-launch" not in [found["code"] for found in report["diagnostics"]]


@pytest.mark.parametrize("file", files_of("Triton", "cuTile"))
def test_passes_on_the_cpu(tilescope, file):
    report = tilescope.report("run", GALLERY / file, "--device", "cpu", "--full")
    assert (report["verdict"], report["diagnostics"]) == ("pass", [])


@pytest.mark.parametrize("file", files_of("Broken on purpose"))
def test_a_broken_one_fails_at_its_line_until_it_is_cured(tilescope, file):
    code, words, fault, cure = BROKEN[Path(file).stem]
    launch = shutil.copytree(GALLERY, tilescope.folder / "gallery") / file
    source = launch.with_suffix(".py")
    error = tilescope.error("run", launch, "--device", "cpu", "--full", status=1)
    assert (error["code"], error["file"]) == (code, str(source))
    assert words in source.read_text().splitlines()[error["line"] - 1]

    tilescope.edit(source, fault, cure)
    assert tilescope.report("run", launch, "--device", "cpu", "--full")["verdict"] == "pass"
