"""Realistic mistakes must be found at their lines, and correct idioms must raise nothing."""

import ast
import json
import re
import sys
from pathlib import Path

import pytest
from findings.launches import FAULTS, IDIOMS, REFERENCE_HEAD, TIED, WARNS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
from launch_variants import launch_text

FOLDER = Path(__file__).with_name("findings")
FUNCTIONS = {
    path: {node.name: node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef)}
    for path in [*FOLDER.glob("*faults.py"), *FOLDER.glob("*idioms.py")]
}


def source_of(kernel):
    (path,) = (path for path, functions in FUNCTIONS.items() if kernel in functions)
    return path


def blame_of(kernel):
    """The marked code, the lines that may be blamed for it, and the kernel's lines that call a marked helper."""
    path = source_of(kernel)
    functions, lines = FUNCTIONS[path], path.read_text().splitlines()

    def marks(function):
        numbers = range(function.lineno, function.end_lineno + 1)
        return {n: found[1] for n in numbers if (found := re.search(r"  # ([a-z-]+)$", lines[n - 1]))}

    marked, calls = marks(functions[kernel]), set()
    for node in ast.walk(functions[kernel]):
        if isinstance(node, ast.Name) and node.id in functions and marks(functions[node.id]):
            marked |= marks(functions[node.id])
            calls.add(node.lineno)
    (code,) = set(marked.values())
    return code, set(marked), calls


def argument(value):
    if not isinstance(value, str):
        return value
    dtype, shape, init = re.fullmatch(r"(\w+)(\[.*?\]) ?(.*)", value).groups()
    return {"dtype": dtype, "shape": json.loads(shape)} | ({"init": init} if init else {})


def run(tilescope, launch, statuses):
    document = {"format": 1, "source": str(source_of(launch.kernel)), "kernel": launch.kernel, "grid": launch.grid}
    document["args"] = {name: argument(value) for name, value in launch.args.items()}
    if launch.reference:
        function = f"def reference({', '.join(launch.args)}): return dict({launch.reference})\n"
        tilescope.write("reference.py", REFERENCE_HEAD + function)
        document["reference"] = {"python": "reference.py:reference", **launch.tolerance}
    tilescope.write("launch.toml", launch_text(document))
    with tilescope.start("run", "launch.toml", "--device", "cpu", "--full", "--json") as process:
        report = json.loads(process.communicate(timeout=300)[0])
    findings = [found for found in report["diagnostics"] if found["severity"] != "note"]
    told = "\n".join("{line}: {severity}: {message} [{code}]".format(**found) for found in findings)
    assert process.returncode in statuses, told
    return report, findings, told


@pytest.mark.parametrize("launch", FAULTS, ids=lambda launch: f"{blame_of(launch.kernel)[0]}-{launch.kernel}")
def test_a_mistake_is_found_at_its_line(tilescope, launch):
    code, lines, calls = blame_of(launch.kernel)
    report, findings, told = run(tilescope, launch, launch.statuses)
    blamed = [found for found in findings if found["code"] == code]
    assert blamed, told
    for found in blamed:
        assert Path(found["file"]) == source_of(launch.kernel)
        assert found["line"] in lines, told
        assert not calls or found["callers"][-1]["line"] in calls
        assert found["severity"] == ("warning" if {report["exit_status"]} == WARNS else "error"), told


@pytest.mark.parametrize("launch", IDIOMS, ids=lambda launch: launch.kernel)
def test_a_correct_idiom_raises_nothing(tilescope, launch):
    report, findings, told = run(tilescope, launch, {0})
    made_of_ties = launch.args.get("y") == TIED["y"]
    assert {found["code"] for found in findings} <= ({"near-ties"} if made_of_ties else set()), told
    assert report["verdict"] == "pass", report["summary"]
