"""LLVM IR, PTX and cubins, opened as they are."""

import pytest

PTX = """\
.version 7.8
.target sm_80
.address_size 64
// .entry in_a_comment()
.visible .entry idle() { ret; }

.visible .entry fill(.param .u64 out, /* .param .u32 gone, */ .param .f32 value,
                     .param .s16 fill_param_2)
.reqntid 32, 2
{
  .reg .b64 %address;
  .reg .f32 %value;
  .shared .align 4 .b8 staged[96];
  ld.param.u64 %address, [out];
  ld.param.f32 %value, [value];
  st.volatile.shared.f32 [staged], %value;
  st.global.f32 [%address], %value;
  ret;
}
"""

LLVM = """\
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_exp2f(float)

define ptx_kernel void @fill(ptr addrspace(1) %out, float %value, i16 %spare) #0 {
  %power = call float @__nv_exp2f(float %value)

  store float %power, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "nvvm.reqntid"="32,2" "target-cpu"="sm_80" }
"""

LAUNCH = """\
format = 1
source = "{}"
kernel = "fill"
grid = [1]

[args]
out = {{ dtype = "f32", shape = [1] }}
value = 2.0
spare = -1
"""

SPILLS = """\
extern "C" __global__ void __maxnreg__(32) spill(double* p, int n) {
  __shared__ double shared[50];
  shared[threadIdx.x] = p[99];
  __syncthreads();
  double a[40], indexed[8];
  _Pragma("unroll") for (int i = 0; i < 40; i++) a[i] = indexed[i % 8] = p[i];
  for (int j = 0; j < n; j++) {
    _Pragma("unroll") for (int i = 0; i < 40; i++) a[i] = a[i] * a[(i + 7) % 40] + shared[j];
  }
  _Pragma("unroll") for (int i = 0; i < 40; i++) p[i] = a[i] + indexed[n];
}
"""


@pytest.fixture
def project(tilescope):
    tilescope.write("k.ptx", PTX)
    tilescope.write("k.ll", LLVM)
    for extension in ("ptx", "ll", "cubin"):
        tilescope.write(f"{extension}.toml", LAUNCH.format(f"k.{extension}"))
    return tilescope


def line_of(report, stage, word):
    lines = next(each["lines"] for each in report["stages"] if each["name"] == stage)
    return next(line["line"] for line in lines if word in line["text"])


def assert_is_fill(report):
    assert (report["kernel"], report["arch"]) == ("fill", "sm_80")
    assert [(each["name"], each["dtype"], each.get("bits")) for each in report["abi"]] == [
        ("out", "f32", None),
        ("value", "f32", 0x40000000),
        ("spare", "i16", 0xFFFF),
    ]
    assert (report["binary"]["threads"], report["binary"]["block"]) == (64, [32, 2, 1])


def test_ptx_keeps_its_target_and_links_to_its_own_lines(project):
    report = project.report("compile", "ptx.toml")
    assert_is_fill(report)
    assert report["kernel_names"] == ["idle", "fill"]
    assert report["resources"]["shared_bytes"] == 96
    assert line_of(report, "sass", "STG") == line_of(report, "ptx", "st.global") == 17
    assert project.report("compile", "k.ptx", "--arch", "sm_90", "--emit", "ptx")["arch"] == "sm_90a"


def test_llvm_ir_links_libdevice_and_its_own_lines(project):
    report = project.report("compile", "ll.toml")
    assert_is_fill(report)
    assert [line_of(report, *where) for where in [("llvm", "store"), ("ptx", "ex2"), ("sass", "STG")]] == [8, 6, 8]


def test_an_old_tritons_llvm_ir_opens(tilescope):
    tilescope("compile", "scale.toml", "--toolchain", "triton@3.1.0", "--emit", "llvm", "-o", "old.ll")
    report = tilescope.report("compile", "old.ll", "-o", "k.cubin")
    assert (report["kernel"], report["binary"]["threads"]) == ("scale", 128)


def test_a_cubin_opens_without_its_source_and_may_be_assembled_again(project):
    project("compile", "k.ptx", "--toolchain", "ptxas@12.1.105", "-o", "k.cubin")
    report = project.report("compile", "cubin.toml")
    assert_is_fill(report)
    assert report["resources"]["shared_bytes"] == 96
    assert [stage["name"] for stage in report["stages"]] == ["ptx", "sass"]
    project("compile", "cubin.toml", "--toolchain", "ptxas@13.0.88", "-o", "new.cubin")
    assert b"V13.0.88" in (project.folder / "new.cubin").read_bytes()


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_120"])
def test_a_cubins_resources_are_those_that_its_assembler_printed(tilescope, arch):
    tilescope.write("spill.cu", SPILLS)
    built = tilescope.report("compile", "spill.cu", "--toolchain", "nvrtc@13.0.88", "--arch", arch, "-o", "k.cubin")
    opened = tilescope.report("compile", "k.cubin", "-o", "copy.cubin")
    assert (opened["arch"], opened["resources"]) == (built["arch"], built["resources"])
    assert opened["resources"]["spill_bytes"] > 0


@pytest.mark.parametrize(
    ("name", "old", "new", "message", "line"),
    [
        ("k.ptx", "st.global.f32", "st.globl.f32", "ptxas", 17),
        ("k.ptx", ".target sm_80", "", "is not PTX", 1),
        ("k.ll", "store float", "stow float", "expected instruction", 8),
        ("k.ll", "(float %value)\n\n", "(float %power)\n\n", "own value", 6),
        ("k.ll", "__nv_exp2f", "__nv_nothing", "libdevice has no", 6),
        ("k.ll", "__nv_exp2f", "mine", "called but not defined", 6),
        ("k.ll", "  ret void", "  call void @llvm.nvvm.wgmma.fence.sync.aligned()\n  ret void", "for sm_80", 9),
        ("k.ll", "nvptx64-nvidia-cuda", "x86_64-linux-gnu", "not nvptx64", None),
        ("k.ll", "ptx_kernel", "", "has no kernel", None),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(project, name, old, new, message, line):
    project.edit(name, old, new)
    error = project.error("compile", name, status=2)
    assert message in error["message"]
    assert (error["file"], error["line"]) == (str(project.folder / name), line)


def test_unnamed_parameters_are_counted(project):
    project.edit("ptx.toml", "spare = -1", "")
    assert "takes 3 parameters, but [args] has 2" in project.error("compile", "ptx.toml", status=2)["message"]


def test_a_damaged_cubin_is_refused(project):
    project("compile", "k.ptx", "-o", "k.cubin")
    whole = (project.folder / "k.cubin").read_bytes()
    for damaged in (b"", b"text", whole[:40], whole[: len(whole) // 2], whole[:-1], whole[:64] + b"\xff" * len(whole)):
        (project.folder / "k.cubin").write_bytes(damaged)
        assert project.error("compile", "k.cubin", status=2)["code"] == "cubin"
