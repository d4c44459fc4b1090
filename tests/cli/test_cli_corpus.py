"""Holds the front end and the interpreter to NumPy, which makes the interpreter a fit judge of generated code."""

import sys
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parents[1] / "kernels"


@pytest.mark.parametrize("launch", sorted(CORPUS.rglob("*.toml")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_corpus_matches_its_reference_on_the_cpu(tilescope, launch):
    report = tilescope.report("run", launch, "--device", "cpu", "--full", "--python", sys.executable)
    assert (report["verdict"], report["reference"]) == ("pass", {"kind": "python"})
    assert report["outputs"]
    assert all(output["compared"] == output["elements"] for output in report["outputs"])
