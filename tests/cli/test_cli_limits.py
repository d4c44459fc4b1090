"""Past each limit of docs/limits.md comes a `limit` error, within a cap on processor time and memory."""

import json
import os
import resource
import sys

import pytest
from build_folder import SANITIZER_OPTIONS
from conftest import LAUNCH, SOURCE, Project

MIB = 1 << 20
SCALAR_DOT = f"""{SOURCE}\
    rows = tl.arange(0, 64)[:, None] * 512
    a, b = tl.load(x_ptr + rows + tl.arange(0, 64)), tl.load(x_ptr + rows + tl.arange(0, 512))
    tl.store(out_ptr + rows + tl.arange(0, 512), tl.dot(a, b, input_precision="ieee"))
"""


def cap() -> None:
    if SANITIZER_OPTIONS:
        return  # A sanitizer maps terabytes, and takes several times as long.
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))


def refusal(project: Project, *words: str) -> str:
    process = project.start(*words, "--json", preexec_fn=cap)
    errors = [each for each in json.loads(process.communicate()[0])["diagnostics"] if each["severity"] == "error"]
    assert (process.returncode, [each["code"] for each in errors]) == (2, ["limit"]), errors
    return errors[0]["message"]


def helper(*lines: str) -> dict[str, str]:
    return {"scale.py": SOURCE.replace("    return x * 2", "".join(f"    {line}\n" for line in lines))}


def constant(statements: str) -> dict[str, str]:
    return {"scale.py": f"{statements}\n" + SOURCE.replace("x * 2", "x * FACTOR")}


def lets(*lines: str) -> dict[str, str]:
    return {"scale.toml": LAUNCH + "[let]\n" + "\n".join(lines)}


def block(elements: int) -> dict[str, str]:
    return {"scale.toml": LAUNCH.replace("256", str(elements))}


CASES = {
    "brackets": (helper("return " + "(" * 201 + "x" + ")" * 201), "nested parentheses"),
    "indentation": (helper(*(" " * depth + "if True:" for depth in range(100)), " " * 100 + "pass"), "indentation"),
    "expression": (helper("return x" + " + x" * 50_000), "nested too deeply"),
    "helper calls": (helper("return double(x)"), "100 deep"),
    "early returns": (helper(*["if tl.program_id(0) == 9: return x"] * 1300, "return x"), "1200 deep"),
    "unrolling": (helper("for i in tl.static_range(65_537): x += i", "return x"), "65536 times"),
    "expansion": (
        helper("for i in tl.static_range(9999):", " for j in tl.static_range(9999): x += j"),
        "1000000 steps",
    ),
    "tile": (block(1 << 21), "1048576 elements"),
    "tile in a thread": (block(1 << 20), "4096"),
    "tile axes": (helper("return tl.zeros([1] * 33, tl.float32)"), "32 axes"),
    "scalar dot": ({"scale.py": SCALAR_DOT, "scale.toml": LAUNCH + "[options]\nnum_warps = 1"}, "multiply-adds"),
    "evaluation": (constant("FACTOR = 0\nwhile True: FACTOR += 1"), "1000000 steps"),
    "many containers": (constant("FACTOR = len([[0] * 200_000 for _ in range(100_000)])"), "1000000 steps"),
    "recursion": (constant("def f(): return f()\nFACTOR = f()"), "1500"),
    "container": (constant("FACTOR = len([0] * 10**10)"), "262144 items"),
    "string": (constant("FACTOR = len('a' * 10**10)"), "4194304 bytes"),
    "integer": (constant("FACTOR = 9**9**9"), "128 bits"),
    "launch nesting": (lets("deep = " + "[" * 40 + "]" * 40), "32 deep"),
    "launch chain": (lets(*(f"a{i} = 'a{i + 1}'" for i in range(200)), "a200 = 1"), "100 names"),
    "launch line": (lets("a." * 50_000 + "a = 1"), "too long"),
    "launch tuple": (lets("many = 'tuple(range(5000))'"), "4096"),
    "tensor axes": (lets(f"t = {{ dtype = 'f32', shape = {[1] * 33} }}"), "32 axes"),
    "tensor bytes": (lets("t = { dtype = 'f32', shape = ['2 ** 45'] }"), "64 TiB"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_compile_past_a_limit(tilescope: Project, name: str) -> None:
    files, message = CASES[name]
    for file, text in files.items():
        tilescope.write(file, text)
    assert message in refusal(tilescope, "compile", "scale.toml", "--emit", "ptx")


@pytest.mark.parametrize(
    ("name", "mebibytes"),
    [("k.toml", 1), ("K.PY", 16), ("k.cu", 64), ("k.ll", 64), ("k.ptx", 64), ("k.cubin", 1024), ("k.json", 1024)],
)
def test_a_file_past_its_size(tilescope: Project, name: str, mebibytes: int) -> None:
    tilescope.write(name, "")
    os.truncate(tilescope.folder / name, mebibytes * MIB + 1)
    assert f"{name} is over {'1 GiB' if mebibytes == 1024 else f'{mebibytes} MiB'}" in refusal(
        tilescope, "compile", name
    )


def test_a_file_of_just_its_size(tilescope: Project) -> None:
    tilescope.write("scale.toml", (LAUNCH + "#").ljust(MIB))
    assert tilescope.report("compile", "scale.toml", "--emit", "tile")["diagnostics"] == []


def test_tensors_past_the_machines_memory(tilescope: Project) -> None:
    assert "2 TiB" in refusal(tilescope, "run", "scale.toml", "--set", "n=2**38")


def test_a_reference_past_its_time(tilescope: Project) -> None:
    tilescope.write("reference.py", "def wait():\n    while True:\n        pass\n")
    tilescope.write("scale.toml", LAUNCH + '[reference]\npython = "reference.py:wait"\n')
    tilescope.environment["TILESCOPE_REFERENCE_TIMEOUT"] = "0.5"
    error = tilescope.error("run", "scale.toml", "--python", sys.executable, status=2)
    assert "within 0.5 s" in error["message"]
