"""Inline PTX, printing and assertions, as a run reports them."""


def before_the_store(tilescope, statement):
    tilescope.edit("scale.py", "    tl.store(", f"    {statement}\n    tl.store(")


def messages(report, code):
    return [found["message"] for found in report["diagnostics"] if found["code"] == code]


def test_ptx_that_the_interpreter_cannot_run_is_never_a_pass(tilescope):
    before_the_store(tilescope, "x += tl.extra.cuda.smid() + tl.extra.cuda.globaltimer()")
    assert "%globaltimer" in tilescope("compile", "scale.toml", "--emit", "ptx").stdout
    error = tilescope.error("run", "scale.toml", "--device", "cpu", status=2)
    assert (error["code"], error["line"]) == ("unsupported", 14)
    assert "mov.u32 $0, %smid" in error["message"]


def test_wrong_ptx_is_an_error_at_its_line(tilescope):
    before_the_store(tilescope, 'x = tl.inline_asm_elementwise("mvo.b32 $0, $1;", "=r,r", [x], x.dtype, True, 1)')
    error = tilescope.error("compile", "scale.toml", status=2)
    assert (error["code"], error["line"]) == ("ptxas", 14)


def test_impure_ptx_stays_though_its_result_is_unused(tilescope):
    for is_pure in (False, True):
        text = f"mov.b32 $0, {1234 + is_pure};"
        before_the_store(tilescope, f'tl.inline_asm_elementwise("{text}", "=r", [], tl.int32, {is_pure}, 1)')
    ptx = tilescope("compile", "scale.toml", "--emit", "ptx").stdout
    assert ", 1234;" in ptx
    assert ", 1235;" not in ptx


def test_a_register_may_be_too_narrow_only_for_a_result_that_is_never_written(tilescope):
    before_the_store(
        tilescope, 'tl.inline_asm_elementwise("prefetch.L2 [$1];", "=r,l", [x_ptr], x_ptr.dtype, False, 1)'
    )
    assert "prefetch.L2" in tilescope("compile", "scale.toml", "--emit", "ptx").stdout
    tilescope.edit("scale.py", "prefetch.L2 [$1]", "ld.b32 $0, [$1]")
    assert "a register of 32 bits" in tilescope.error("compile", "scale.toml", status=2)["message"]


def test_prints_become_notes(tilescope):
    before_the_store(tilescope, 'if tl.program_id(0) == 2: print("100%", tl.arange(0, 2) - 1, 0.5)')
    before_the_store(
        tilescope, 'if tl.program_id(0) == 0: tl.device_print("bits", tl.full((), 1, tl.float16), hex=True)'
    )
    report = tilescope.report("run", "scale.toml", "--device", "cpu")
    assert report["verdict"] == "pass"
    assert sorted(messages(report, "device-print")) == [
        "pid (0, 0, 0) idx () bits: 0x3c00",
        "pid (2, 0, 0) idx () 100%: (operand 1) 0.500000",
        "pid (2, 0, 0) idx (0) 100%: (operand 0) -1",
        "pid (2, 0, 0) idx (1) 100%: (operand 0) 0",
    ]


def test_endless_printing_is_cut_short(tilescope):
    before_the_store(tilescope, 'tl.device_print("x", x)')
    lines = messages(tilescope.report("run", "scale.toml", "--device", "cpu"), "device-print")
    assert len(lines) == 65
    assert "first 64 lines" in lines[-1]


def test_assertions_are_checked_only_under_debug(tilescope):
    before_the_store(tilescope, 'assert tl.arange(0, 8) != 5 + tl.program_id(0), "five"')
    assert tilescope.report("run", "scale.toml", "--device", "cpu")["verdict"] == "pass"
    report = tilescope.report("run", "scale.toml", "--device", "cpu", "--set", "debug=True", status=1)
    assert messages(report, "device-assert") == ["program 0 fails this assertion at [5]: five"]
    assert "__assertfail" in tilescope("compile", "scale.toml", "--set", "debug=True", "--emit", "ptx").stdout
    tilescope.edit("scale.py", "@triton.jit\ndef scale", "@triton.jit(debug=True)\ndef scale")
    assert tilescope.report("run", "scale.toml", "--device", "cpu", status=1)["verdict"] == "fail"


def test_a_gather_outside_its_tile_fails(tilescope):
    before_the_store(tilescope, "x = tl.gather(x, tl.arange(0, BLOCK) - 1, 0)")
    report = tilescope.report("run", "scale.toml", "--device", "cpu", status=1)
    assert "index -1 at [0]" in messages(report, "out-of-bounds")[0]


# Each value follows from the formats' definitions. The first of two sources goes to the upper half.
CONVERSIONS = [
    ("cvt.rn.satfinite.e4m3x2.f32 $0, 1000.0, -1.0625;", 0x7EB8),
    ("cvt.rn.satfinite.e5m2x2.f32 $0, 0f7F800000, 0f37800000;", 0x7B01),
    ("cvt.rn.satfinite.relu.e4m3x2.f32 $0, 0f7FC00000, -3.0;", 0x7F00),
    ("{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, -2.5, 0.75; cvt.u16.u8 $0, t; }", 0xC2),
    ("{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, 100.0, 0.25; cvt.u16.u8 $0, t; }", 0x70),
    ("cvt.rp.satfinite.ue8m0x2.f32 $0, 0.0, 1.25;", 0x0080),
    ("cvt.rz.ue8m0x2.f32 $0, 0f7FC00000, 1.75;", 0xFF7F),
    ("{ .reg .b32 t; .reg .b16 h; mov.b16 h, 0x7E01; cvt.rn.f16x2.e4m3x2 t, h; mov.b32 {_, $0}, t; }", 0x5F00),
    ("cvt.rn.f16.f32 $0, 65520.0;", 0x7C00),
    ("cvt.rz.f16.f32 $0, -1e9;", 0xFBFF),
    ("cvt.rp.f16.f32 $0, 1e-20;", 0x0001),
    ("cvt.rni.s16.f32 $0, -2.5;", 0xFFFE),
]


def test_narrow_formats_are_rounded_as_ptx_defines(tilescope):
    for text, _ in CONVERSIONS:
        value = f'tl.inline_asm_elementwise("{text}", "=h", [], tl.uint16, True, 1)'
        before_the_store(tilescope, f'if tl.program_id(0) == 0: print("", {value})')
    lines = messages(tilescope.report("run", "scale.toml", "--device", "cpu", "--arch", "sm_100"), "device-print")
    assert [int(line.split()[-1]) for line in lines] == [bits for _, bits in CONVERSIONS]
