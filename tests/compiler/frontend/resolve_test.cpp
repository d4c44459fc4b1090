// Launches for installed toolchains, and the files that Inductor writes.

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "core/file.h"
#include "tests/compiler/frontend/project.h"

namespace tilescope::frontend {
namespace {

using Grid = std::array<int64_t, 3>;
using Names = std::vector<std::string>;

Resolved resolve(Project& project, const Names& settings = {}) {
  project.request.settings = settings;
  return resolve_launch(project.request, project.findings);
}

/// "" if it resolves.
std::string refusal(Project project, const Names& settings = {}) {
  try {
    resolve(project, settings);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

template <typename Entries>
Names names_of(const Entries& entries) {
  Names names;
  for (const auto& entry : entries) names.push_back(entry.name);
  return names;
}

Names paths_of(const Findings& findings) {
  Names paths;
  for (const SourceFile& source : findings.sources) paths.push_back(source.path);
  return paths;
}

const std::string kHistogram = R"(
@triton.jit
def count(x_ptr, out_ptr, BLOCK: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, BLOCK))
    tl.store(out_ptr + tl.arange(0, 8), tl.histogram(x, 8).to(tl.float8e4b8))
)";

const std::string kHistogramLaunch = R"(source = "k.py"
grid = [1]
[args]
x_ptr = { dtype = "i32", shape = [64] }
out_ptr = { dtype = "i32", shape = [8] }
BLOCK = 64
)";

TEST(Resolve, WhatCannotBeLoweredStillHasALaunch) {
  for (const std::string& launch_file : {kHistogramLaunch, std::string()}) {
    Project project(kHistogram, launch_file);
    EXPECT_EQ(project.error().code, "unsupported");
    const Resolved resolved = resolve(project);
    EXPECT_FALSE(resolved.program);
    EXPECT_EQ(names_of(resolved.launch.args), (Names{"x_ptr", "out_ptr", "BLOCK"}));
    EXPECT_EQ(resolved.launch.guesses.empty(), !launch_file.empty());
    const Diagnostic& note = project.findings.diagnostics.at(0);
    EXPECT_EQ(note.severity, Severity::Note);
    EXPECT_EQ(note.position.line, 7);
    EXPECT_TRUE(has(note.message, "tl.float8e4b8"));
  }
  for (const char* body : {"tl.store(x, missing)", "tl.store(x, tl.arange(0, 3))"}) {
    Project project(std::string("@triton.jit\ndef k(x):\n    ") + body);
    EXPECT_FALSE(resolve(project).program) << body;
  }
  Project sound("@triton.jit\ndef k(x):\n    tl.store(x, 1)");
  EXPECT_TRUE(resolve(sound).program);
  EXPECT_TRUE(sound.findings.diagnostics.empty());
  EXPECT_TRUE(has(refusal(Project(kHistogram, kHistogramLaunch + "BLOK = 1")), "did you mean 'BLOCK'"));
}

TEST(Resolve, LeavesOptionsToTriton) {
  Project project(kHistogram, kHistogramLaunch + "[options]\nnewer_knob = 3\n[reference]\ntoolchain = 'triton@3.4'");
  EXPECT_TRUE(has(project.error().message, "unknown key 'newer_knob'"));
  const Launch launch = resolve(project, {"newer_knob=4", "zzz_quick=True"}).launch;
  EXPECT_EQ(names_of(launch.options.others), (Names{"newer_knob", "zzz_quick"}));
  EXPECT_EQ(spell(launch.options.others[0].value), "4");
  EXPECT_EQ(launch.reference.toolchain, "triton@3.4");
  EXPECT_TRUE(has(refusal(project, {"BLOK=1"}), "did you mean 'BLOCK'"));
  EXPECT_TRUE(has(refusal(project, {"block=128"}), "num_warps"));
}

TEST(Resolve, FindsKernelsThatAreImportedOrMade) {
  Project imported("from impl import count", "kernel = 'count'\n" + kHistogramLaunch);
  imported.request.unsaved["/project/impl.py"] = "import triton, triton.language as tl\n" + kHistogram;
  EXPECT_EQ(resolve(imported).launch.args.size(), 3);
  EXPECT_EQ(paths_of(imported.findings), (Names{"/project/k.py", "/project/impl.py", "/project/k.toml"}));

  Project made("import library\ncount = library.make()", "kernel = 'count'\n" + kHistogramLaunch);
  EXPECT_EQ(made.error().code, "no-kernel");
  EXPECT_EQ(resolve(made).launch.kernel, "count");

  Project gluon("from triton.experimental import gluon\n@gluon.jit\ndef k(x_ptr): pass");
  EXPECT_TRUE(has(gluon.error().message, "--toolchain triton"));
  EXPECT_FALSE(resolve(gluon).program);
}

/// What a kernel's one store of a constant writes.
std::string stored(Project& project, const Names& settings = {}) {
  std::string text;
  for (const auto& line : ir::print(project.load(settings).kernel).lines) text += line.text;
  for (const char* number : {"111", "222", "333"}) {
    if (text.find(number) != std::string::npos) return number;
  }
  return text;
}

TEST(Nested, KernelsSeeTheNamesAroundThem) {
  Project project(R"(
VALUE = 111
@triton.jit
def outer_value():
    return VALUE

def build(given):
    import triton.language as language
    VALUE = 222
    if given is None:
        given = 111
    @triton.jit
    def local(x): language.store(x, VALUE)
    @triton.jit
    def through_helper(x): language.store(x, outer_value())
    @triton.jit
    def closure(x): language.store(x, given)
    return local

class Holder:
    VALUE = 222
    @staticmethod
    @triton.jit
    def method(x): tl.store(x, VALUE)

if __name__ == "__main__":
    @triton.jit
    def script(x): tl.store(x, SIZE)
    import torch
    SIZE = 333 if torch.cuda.get_device_capability()[0] > 9 else 222
)");
  EXPECT_EQ(stored(project), "222");
  EXPECT_EQ(project.findings.kernels, (Names{"local", "through_helper", "closure", "method", "script"}));
  project.request.kernel = "local";
  EXPECT_EQ(stored(project), "222");
  EXPECT_EQ(stored(project, {"VALUE=333"}), "333");
  project.request.kernel = "through_helper";
  EXPECT_EQ(stored(project), "111");
  project.request.kernel = "closure";
  EXPECT_TRUE(has(project.error().message, "--set given="));
  EXPECT_EQ(stored(project, {"given=333"}), "333");
  project.request.kernel = "method";
  EXPECT_EQ(stored(project), "111");
  EXPECT_EQ(stored(project, {"VALUE=333"}), "333");
  project.request.kernel = "script";
  project.request.sm = 100;
  EXPECT_EQ(stored(project), "333");
}

TEST(Heuristics, OneThatConvertsItsOwnArgumentLeavesItOpen) {
  Project project(R"(
@triton.heuristics({"FLAG": lambda args: bool(args["FLAG"])})
@triton.jit
def k(x, FLAG: tl.constexpr): tl.store(x, 111 if FLAG else 222)
)");
  EXPECT_EQ(stored(project), "222");
  EXPECT_EQ(stored(project, {"FLAG=True"}), "111");
}

const std::string kCuTile = R"(
import cuda.tile as ct
Size = ct.Constant[int]

def fetch(source, i, j, rows, columns):
    return ct.load(source, (i, j), (rows, columns))

@ct.kernel(occupancy=ct.ByTarget(sm_100=2))
def product(a, b, rows, out, scale: ct.Constant[float], K: Size, TM: Size, TN: Size, RELU: ct.Constant[bool]):
    total = ct.zeros((TM, TN), dtype=ct.float32)
    for k in range(ct.cdiv(K, 32)):
        total = ct.mma(fetch(a, ct.bid(0), k, TM, 32), fetch(b, k, ct.bid(1), 32, TN), total)
    batch = ct.load(rows, 0, ())
    ct.store(out, index=(batch, ct.bid(0), ct.bid(1)), tile=total[None] * scale)

@triton.jit
def other(x): pass

def host(stream, a, b, rows, out):
    tile = 128
    ct.launch(stream, (1, 1), product, (a, b, rows, out, 0.5, a.shape[1], tile, 32, False))
)";

TEST(Resolve, GuessesForCuTile) {
  Project project(kCuTile);
  EXPECT_EQ(language_of(project.request), Language::CuTile);
  const Resolved resolved = resolve(project, {"occupancy=4"});
  const Launch& launch = resolved.launch;
  EXPECT_TRUE(resolved.program);
  EXPECT_EQ(launch.language, Language::CuTile);
  EXPECT_TRUE(has(spelled(launch, "a"), R"(dtype = "f16", shape = [256, 256])"));
  EXPECT_TRUE(has(spelled(launch, "rows"), R"(dtype = "i32", shape = [256])"));
  EXPECT_TRUE(has(spelled(launch, "out"), R"(dtype = "f32", shape = [4, 256, 256])"));
  EXPECT_EQ(spelled(launch, "TM"), "128");
  EXPECT_EQ(spelled(launch, "K"), "256");
  EXPECT_EQ(spelled(launch, "RELU"), "false");
  EXPECT_EQ(launch.grid, (Grid{2, 8, 1}));
  EXPECT_EQ(launch.guesses.size(), launch.args.size() + 1);
  EXPECT_EQ(names_of(launch.options.others), Names{"occupancy"});
  EXPECT_TRUE(has(spelled(resolve(project, {"a.dtype=ct.bfloat16"}).launch, "a"), R"("bf16", shape = [256, 256])"));
  EXPECT_TRUE(has(refusal(project, {"num_warps=8"}), "no name 'num_warps'"));
  project.request.kernel = "other";
  EXPECT_EQ(language_of(project.request), Language::Triton);
  EXPECT_EQ(language_of(Project("@ct.kernel\ndef half(").request), Language::CuTile);
}

TEST(Resolve, ReadsLaunchFilesForCuTile) {
  const std::string source = "from cuda import tile\n@tile.kernel\ndef k(x, T: tile.Constant, kind=tile.int8): pass";
  const std::string start = "source = 'k.py'\ngrid = ['x.shape[0] // T']\n";
  const std::string args = "[args]\nT = 16\nx = { dtype = 'ct.float16', shape = [64] }\n";
  Project project(source, start + args + "[options]\nnum_ctas = 2");
  EXPECT_EQ(language_of(project.request), Language::CuTile);
  const Launch launch = resolve(project).launch;
  EXPECT_EQ(names_of(launch.args), (Names{"x", "T", "kind"}));
  EXPECT_EQ(launch.args[2].value, LaunchValue{DType::I8});
  EXPECT_EQ(launch.grid[0], 4);
  EXPECT_EQ(names_of(launch.options.others), Names{"num_ctas"});
  EXPECT_TRUE(launch.guesses.empty());
  EXPECT_TRUE(has(refusal(Project(source, start + "shared_bytes = 4\n" + args)), "cuTile chooses"));
  EXPECT_TRUE(has(refusal(Project(source, start + args + "[options]\nnum_stages = 2")), "unknown key"));
}

Project cuda_project(const std::string& launch_file) {
  Project project("", launch_file.empty() ? "" : "source = 'k.cu'\n" + launch_file);
  project.request.file = "/project/k.cu";
  project.request.unsaved["/project/k.cu"] = "__global__ void scale(float* x, int n) {}";
  return project;
}

TEST(Resolve, TakesOtherLanguagesAsTheFileHasThem) {
  Project project = cuda_project(R"toml(kernel = "scale<float>"
grid = ["cdiv(n, T)"]
block = ["T", 2]
shared_bytes = "4 * T"
[let]
T = 128
[options]
nvrtc_flags = ["-DX=1"]
[args]
x = { dtype = "f32", shape = ["n"] }
n = 1000
)toml");
  EXPECT_EQ(language_of(project.request), Language::Cuda);
  EXPECT_TRUE(has(project.error().message, "--toolchain nvrtc"));
  Launch launch = resolve(project, {"T=64"}).launch;
  EXPECT_EQ(launch.kernel, "scale<float>");
  EXPECT_EQ(names_of(launch.args), (Names{"x", "n"}));
  EXPECT_EQ(launch.grid, (Grid{16, 1, 1}));
  EXPECT_EQ(launch.block, (std::array{64, 2, 1}));
  EXPECT_EQ(launch.shared_bytes, 256);
  EXPECT_EQ(paths_of(project.findings), (Names{"/project/k.cu", "/project/k.toml"}));
  EXPECT_EQ(resolve(project, {"block=32"}).launch.block, (std::array{32, 1, 1}));
  EXPECT_TRUE(has(refusal(project, {"T=1024"}), "2048 threads"));
  EXPECT_TRUE(has(refusal(project, {"block=[1, 1, 65]"}), "from 1 to 64"));
  EXPECT_TRUE(has(refusal(project, {"shared_bytes=-1"}), "from 0"));
  EXPECT_TRUE(has(refusal(project, {"blok=1"}), "did you mean 'block'"));
  EXPECT_TRUE(has(refusal(cuda_project("grid = 1\n[options]\nnum_warps = 4")), "block = [128]"));
  EXPECT_TRUE(has(refusal(cuda_project("grid = 1\n[globals]\nN = 4")), "-DNAME"));

  project.request.kernel = "scale<half>";
  EXPECT_EQ(resolve(project).launch.args.size(), 2);
  project.request.kernel = "shift";
  launch = resolve(project).launch;
  EXPECT_TRUE(launch.args.empty());
  EXPECT_EQ(launch.options.nvrtc_flags, Names{"-DX=1"});

  Project alone = cuda_project("");
  launch = resolve(alone, {"x={ dtype = 'f32', shape = ['n'] }", "n=8", "grid=n", "n=9"}).launch;
  EXPECT_EQ(launch.kernel, "");
  EXPECT_EQ(names_of(launch.args), (Names{"x", "n"}));
  EXPECT_EQ(launch.grid[0], 9);
  EXPECT_FALSE(launch.block);
}

TEST(Resolve, ACubinIsNoText) {
  const TemporaryDirectory folder;
  const std::string cubin = folder.write("a b.cubin", "\177ELF\xFF");
  const std::string launch_file = folder.write("a b.toml", "grid = 2\nblock = 32");
  for (const std::string& file : {cubin, launch_file}) {
    Findings findings;
    const Launch launch = resolve_launch({file}, findings).launch;
    EXPECT_EQ(launch.language, Language::Cubin);
    EXPECT_EQ(launch.source, cubin);
    EXPECT_EQ(paths_of(findings), Names{launch_file});
  }
  Findings findings;
  EXPECT_THROW(resolve_launch({folder.file("gone.cubin")}, findings), InputError);
  EXPECT_EQ(language_of({folder.file("gone.ptx")}), Language::Ptx);
}

/// The kernel's `def` is on line 12.
std::string wrapper(const std::string& decorator, const std::string& kernel, const std::string& host) {
  return R"(import torch
first_0 = async_compile.triton('triton_', '''
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
triton_helpers.set_driver_to_gpu()
@triton_heuristics.)" +
         decorator + "\n@triton.jit\n" + kernel +
         "''', device_str='cuda')\nasync_compile.wait(globals())\ndel async_compile\n" + host;
}

const std::string kPointwise = R"(def triton_(in_ptr0, out_ptr0, ks0, xnumel, XBLOCK : tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:]
    value = tl.load(in_ptr0 + xindex % ks0, xindex < xnumel)
    tl.store(out_ptr0 + xindex, triton_helpers.maximum(0, tl_math.abs(value)), xindex < xnumel)
)";

const std::string kHost = R"(
def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    s0 = arg0_1
    assert_size_stride(arg1_1, (s0, ), (1, ))
    with torch.cuda._DeviceGuard(0):
        buf0 = empty_strided_cuda((100, s0), (s0, 1), torch.float16)
        buf1 = reinterpret_tensor(buf0, (99, s0), (s0, 1), s0); del buf0
        count = 99*s0
        first_0.run(arg1_1, buf1, s0, count, grid=grid(count), stream=get_raw_stream(0))

def benchmark_compiled_module(times=10):
    arg0_1 = 32
    arg1_1 = rand_strided((32, ), (1, ), device='cuda:0', dtype=torch.float32)
)";

TEST(Inductor, ReadsEveryGenerationOfItsFacts) {
  const std::string by_index = "{0: '*fp32', 1: '*fp16', 2: 'i64', 3: 'i32'}";
  const std::string by_name = "{'in_ptr0': '*fp32', 'out_ptr0': '*fp16', 'ks0': 'i64', 'xnumel': 'i32'}";
  for (const auto& [signature, facts] : std::vector<std::pair<std::string, std::string>>{
           {by_index, "instance_descriptor(divisible_by_16=(0, 3), equal_to_1=(), divisible_by_8=(2,))"},
           {by_name, "AttrsDescriptor(divisible_by_16=(0, 3), equal_to_1=())"},
           {by_name, "AttrsDescriptor.from_dict({'arg_properties': {'tt.divisibility': (0, 3), 'tt.equal_to': ()}})"},
           {by_name, "{(0,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]]}"}}) {
    Project project(wrapper("pointwise(size_hints=[4096], triton_meta={'signature': " + signature +
                                ", 'device': DeviceProperties(cc=90), 'constants': {}, 'configs': [" + facts + "]})",
                            kPointwise, kHost));
    const Program program = project.load();
    std::vector<int> divisors;
    for (const AbiParameter& parameter : program.abi) divisors.push_back(parameter.divisor);
    EXPECT_EQ(divisors, (std::vector{16, 1, 1, 16})) << facts;
    EXPECT_EQ(program.abi[2].dtype, DType::I64);
    const Launch& launch = program.launch;
    EXPECT_EQ(launch.kernel, "first_0");
    EXPECT_EQ(spelled(launch, "in_ptr0"), R"({ dtype = "f32", shape = [32] })");
    EXPECT_EQ(spelled(launch, "out_ptr0"), R"({ dtype = "f16", shape = [99, 32], offset = 32 })");
    EXPECT_EQ(spelled(launch, "xnumel"), "3168");
    EXPECT_EQ(launch.grid, (Grid{13, 1, 1}));
    EXPECT_EQ(names_of(launch.guesses), (Names{"XBLOCK", "num_warps"}));
    EXPECT_EQ(project.load({"XBLOCK=1024"}).launch.grid[0], 4);
    EXPECT_EQ(paths_of(project.findings), Names{Project::kSource});
    ir::walk(program.kernel.body, [&](const ir::Op& op) {
      const SourcePosition& place = program.kernel.location(op.loc).position;
      EXPECT_TRUE(place.file == Project::kSource && place.line >= 12 && place.line <= 15) << place.line;
    });
    EXPECT_EQ(resolve(project).inside_string, (SourcePosition{Project::kSource, 4, 43}));
  }
}

TEST(Inductor, FindsTheExamplesOfEveryGeneration) {
  const std::string decorator = "pointwise(size_hints=[64], triton_meta={'signature': {0: '*i8', 1: '*i8'}})";
  const std::string example = "    arg0_1 = rand_strided((3, 5), (1, 3), device='cuda:0', dtype=torch.int8)\n";
  const std::string call = "def call(args):\n    arg0_1, = args\n    first_0.run(arg0_1, arg0_1)\n";
  for (const std::string& host : {
           call + "if __name__ == '__main__':\n" + example,
           "def get_args():\n" + example + "    return arg0_1, arg0_1,\ndef call(args):\n    first_0.run(*args)",
           std::string("def partition_0(args):\n    buf1, = args\n    first_0.run(buf1, buf1)\nclass Runner:\n"
                       "    def call(self, args):\n        buf1 = torch.ops.aten.sort(args)[0]\n"
                       "        assert_size_stride_grouped((buf1, ), ((3, 5), ), ((1, 3), ), 'input')"),
       }) {
    const Launch launch = Project(wrapper(decorator, "def triton_(a, b): pass\n", host)).load().launch;
    EXPECT_EQ(spelled(launch, "a"), R"({ dtype = "i8", shape = [3, 5], strides = [1, 3] })") << host;
    EXPECT_TRUE(has(spelled(launch, "b"), R"(view_of = "a")"));
  }
}

TEST(Inductor, PlacesErrorsInTheWrapper) {
  const auto error = [](const std::string& body) {
    return Project(wrapper("pointwise(triton_meta={'signature': {0: '*fp32'}})", "def triton_(x):\n" + body, ""))
        .error();
  };
  EXPECT_EQ(error("    y = nothing\n").position, (SourcePosition{Project::kSource, 13, 9}));
  EXPECT_EQ(error("    y = 1 + \\\n  2\n    z = )\n").position, (SourcePosition{Project::kSource, 15, 9}));
  EXPECT_EQ(error("    triton_helpers.max2(tl.load(x), 3)\n").position.line, 13);
  const Diagnostic missing = error("    triton_helpers.newer(x)\n");
  EXPECT_EQ(missing.code, "unsupported");
  EXPECT_TRUE(has(missing.message, "triton_helpers.newer"));
}

TEST(Inductor, ReadsTemplatesAndTheUsersOwnKernels) {
  const std::string body = "    tl.store(out + tl.program_id(0), 1)\n";
  const std::string call = "def call(args):\n    buf0 = empty_strided_cuda((8, ), (1, ), torch.int32)\n    first_0.run";
  const std::string extras = "'extra_launcher_args': ['_grid_0', '_grid_1', '_grid_2']";
  const std::string fixed = "inductor_meta={'fixed_grid': ['_grid_0', '_grid_1', '_grid_2'], " + extras + "}";
  const std::string decorator = "template(num_stages=2, num_warps=8, triton_meta={'signature': {0: '*i32'}}, ";
  for (const std::string& source :
       {wrapper(decorator + fixed + ")", "def triton_(out):\n" + body, call + "(buf0, 6, 1, 1, stream=s)"),
        wrapper(decorator + ")", "def triton_(out):\n" + body,
                "meta0 = {'BLOCK_M': 16, 'BLOCK_N': 32}\n" + call +
                    "(buf0, grid=torch._inductor.kernel.mm_common.mm_grid(40, 64, meta0))")}) {
    const Launch launch = Project(source).load().launch;
    EXPECT_EQ(launch.grid, (Grid{6, 1, 1}));
    EXPECT_EQ(launch.options.num_warps, 8);
    EXPECT_EQ(launch.options.num_stages, 2);
    EXPECT_TRUE(launch.guesses.empty());
    const std::string file = "source = 'k.py'\ngrid = 3\n[options]\nnum_warps = 2";
    const CompileOptions options = Project(source, file).load().launch.options;
    EXPECT_EQ(std::pair(options.num_warps, options.num_stages), std::pair(2, 2));
  }

  Project own(wrapper(
      "user_autotune(configs=[{'B': 4, 'num_warps': 2}, {'B': 8}], triton_meta={'signature': {'out': "
      "'*i32', 'n': 'i32'}, 'constants': {'MODE': 'fast'}}, inductor_meta={'precomputed_grids': "
      "[{'python': ['(3 + _n) // 4', '1', '1']}], 'extra_launcher_args': ['_n']})",
      "def mine(out, MODE: tl.constexpr, n, B: tl.constexpr):\n    fill(out)\n@triton.jit\ndef fill(out):\n" + body,
      call + "(buf0, 7, 7)"));
  const Launch launch = own.load().launch;
  EXPECT_EQ(spelled(launch, "MODE"), R"("'fast'")");
  EXPECT_EQ(spelled(launch, "n"), "7");
  EXPECT_EQ(spelled(launch, "B"), "4");
  EXPECT_EQ(launch.options.num_warps, 2);
  EXPECT_EQ(launch.grid[0], 2);
}

TEST(Inductor, SizesAKernelThatHasNoWrapper) {
  Project project(R"(
from torch._inductor.triton_heuristics import pointwise
@pointwise(size_hints=[4194304, 2], meta={'signature': {0: '*i1', 1: 'i32', 2: 'i32'}})
@triton.jit
def triton_(out_ptr0, ynumel, xnumel, YBLOCK : tl.constexpr, XBLOCK : tl.constexpr):
    ynumel = 4000000
    xnumel = 2
    y = (tl.program_id(1) + tl.program_id(2) * tl.num_programs(1)) * YBLOCK + tl.arange(0, YBLOCK)[None, :]
    x = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:, None]
    tl.store(out_ptr0 + x + 2 * y, True, y < ynumel)
)");
  const Launch launch = project.load().launch;
  EXPECT_EQ(spelled(launch, "XBLOCK"), "2");
  EXPECT_EQ(launch.grid, (Grid{1, 62500, 2}));
  EXPECT_TRUE(has(spelled(launch, "out_ptr0"), R"(dtype = "bool", shape = [8000000])"));
}

}  // namespace
}  // namespace tilescope::frontend
