"""The cases of cases.py, one at a time, for pytest."""

import pytest
from cases import CASES, HERE
from program import find_gpu, tilescope


@pytest.fixture(scope="module")
def has_gpu():
    return find_gpu() is not None


@pytest.mark.parametrize("name", CASES)
def test_on_gpu(name, has_gpu):
    if not has_gpu:
        pytest.skip("there is no GPU")
    CASES[name]()


@pytest.mark.parametrize(
    ("name", "codes"), [("healthy", []), ("faulting", ["out-of-bounds"]), ("endless", ["endless-loop"])]
)
def test_worker_launches_behave_the_same_on_the_cpu(name, codes):
    report = tilescope("run", HERE / f"launches/{name}.toml", "--device", "cpu")
    assert [found["code"] for found in report["diagnostics"] if found["severity"] == "error"] == codes
    assert report["verdict"] == ("fail" if codes else "pass")
