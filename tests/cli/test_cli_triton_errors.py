"""How an installed Triton's errors, prints and crashes are reported."""

import pytest
from report_parts import codes
from triton_builder import BENCH, NEW, OLD, STORE, both, place, text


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
