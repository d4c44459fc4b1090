import pytest

HEAD = """\
import triton
import triton.language as tl
@triton.jit
def k(x, out, lock):
    p = tl.program_id(0)
"""

LAUNCH = """\
format = 1
grid = [4]
[args]
x = { dtype = "f32", shape = [8] }
out = { dtype = "f32", shape = [8], init = "zeros" }
lock = { dtype = "i32", shape = [8], init = "zeros" }
"""

LOCK = "while tl.atomic_cas(lock, 0, 1) == 1: pass"
UNLOCK = "tl.atomic_xchg(lock, 0)"
ADD = "tl.store(out, tl.load(out) + tl.load(x + p))"
PUT = "tl.store(x + p, p + 1.0)"
GATHER = "tl.store(out, tl.sum(tl.load(x + tl.arange(0, 4))))"


def run(tilescope, body, status):
    tilescope.write("k.py", HEAD + "".join(f"    {line}\n" for line in body))
    tilescope.write("k.toml", LAUNCH)
    return tilescope.report("run", "k.py", status=status)


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ([ADD], 6, "program 0 writes element 0 of 'out', which is f32[8], and program 3 loads it,"),
        (["tl.store(out + p // 2, p)"], 6, "writes another value"),
        (["v = tl.load(x + p + 1)", "tl.store(x + p, v)"], 7, "loads it on line 6"),
        (["v = tl.load(x)", "if p == 3: tl.store(x, v + 1)"], 7, "program 3 writes"),
        (["if p == 0: tl.store(out, 0.0)", "tl.atomic_add(out, 1.0)"], 7, "on line 6"),
        (["tl.atomic_add(out, 1.0)", "tl.store(x + p, tl.load(out))"], 6, "loads it on line 7"),
        (["tl.atomic_add(lock, 1)", ADD, "tl.atomic_add(lock, 1)"], 7, "atomic or a lock"),
        ([LOCK, UNLOCK, ADD], 8, "loads it"),
        (["lock += p", LOCK, ADD, UNLOCK], 8, "loads it"),
        ([PUT, f"if p == 3: {GATHER}"], 6, "loads it on line 7"),
    ],
)
def test_a_race_fails_the_run_at_its_write(tilescope, body, line, words):
    races = [found for found in run(tilescope, body, 1)["diagnostics"] if found["code"] == "race"]
    assert (races[0]["severity"], races[0]["line"]) == ("error", line)
    assert words in races[0]["message"]


@pytest.mark.parametrize(
    "body",
    [
        ["tl.store(out, tl.load(x))", "tl.store(out + 1 + p, tl.load(out))"],
        ["tl.store(x + p, tl.load(x + p) + tl.load(x + 7))"],
        ["tl.atomic_add(out, tl.load(x + p))"],
        ["if p > tl.load(lock): tl.atomic_max(lock, p)"],
        [LOCK, ADD, UNLOCK],
        [LOCK, ADD, "tl.debug_barrier()", "tl.store(lock, 0)"],
        [PUT, "if tl.atomic_add(lock, 1) == 3:", f"    {GATHER}", "    tl.store(lock, 0)"],
        ["while tl.load(lock, volatile=True) != p: pass", ADD, "tl.store(lock, p + 1)"],
        [
            "if p == 0:",
            "    tl.store(out, 1.0)",
            "    tl.atomic_xchg(lock, 1)",
            "while tl.atomic_cas(lock, 1, 1) != 1: pass",
            "tl.atomic_add(out, 1.0)",
        ],
        ["tl.store(lock.to(tl.pointer_type(tl.int8)) + p, p + 1)"],
    ],
)
def test_ordered_or_harmless_sharing_is_no_race(tilescope, body):
    report = run(tilescope, body, 0)
    assert (report["verdict"], report["diagnostics"]) == ("pass", [])


def test_a_sample_says_that_it_cannot_rule_out_a_race(tilescope):
    tilescope.environment["TILESCOPE_SAMPLE_SECONDS"] = "0"
    assert "2 of 4 programs, which cannot rule out a race" in tilescope.report("run", "scale.py")["summary"]
