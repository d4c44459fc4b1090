#include <gmock/gmock.h>

#include <filesystem>

#include "tests/compiler/frontend/project.h"

namespace tilescope::frontend {
namespace {

using testing::HasSubstr;
using Grid = std::array<int64_t, 3>;

constexpr const char* kKernel = R"(SCALE = tl.constexpr(2)
@triton.jit
def fill(x, n, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.static_assert(SCALE < 10, "scale too large")
    tl.store(x + i, SCALE, mask=i < n)
)";

constexpr const char* kSecondKernel = "@triton.jit\ndef clear(y):\n    tl.store(y, SCALE)\n";

/// Six lines, so that what a test appends starts on line 7.
const std::string kLaunch = R"toml(format = 1
source = "k.py"
grid = ["cdiv(n, BLOCK)"]
[args]
x = { dtype = "f32", shape = ["n"] }
n = 1000
)toml";

TEST(LaunchFile, EvaluatesInAnyOrderAndTakesDefaults) {
  Project project(kKernel, kLaunch);
  const Launch launch = project.load().launch;
  EXPECT_EQ(launch.kernel, "fill");
  EXPECT_EQ(launch.grid, (Grid{16, 1, 1}));
  EXPECT_EQ(spelled(launch, "x"), R"({ dtype = "f32", shape = [1000] })");
  EXPECT_EQ(spelled(launch, "BLOCK"), "64");
  EXPECT_EQ(launch.args[1].position, (SourcePosition{Project::kLaunchFile, 6, 5}));
  EXPECT_TRUE(launch.guesses.empty());
  ASSERT_EQ(project.findings.sources.size(), 2);
  EXPECT_EQ(project.findings.sources[0].path, Project::kSource);
  EXPECT_EQ(project.findings.sources[1].text, kLaunch);
}

TEST(LaunchFile, ReadsEveryKindOfValue) {
  const std::string matrix = "m = { dtype = 'torch.float16', shape = [8, 32] }\n";
  const std::pair<std::string, std::string> cases[] = {
      {"true", "true"},
      {"1e-6", "1e-06"},
      {"'None'", R"("None")"},
      {R"("'gelu'")", R"("'gelu'")"},
      {"'tl.bfloat16'", R"("tl.bfloat16")"},
      {"'ct.float32'", R"("tl.float32")"},
      {"'next_power_of_2(n) + min(1, 2) + max(3, 4)'", "1029"},
      {"['m.stride(0)', 'm.stride(-1)', 'm.shape[0]', 'm.numel()', ['num_warps']]", "[32, 1, 8, 256, [4]]"},
      {"'2 ** 63'", R"({ dtype = "u64", value = "9223372036854775808" })"},
      {"{ dtype = 'i8', value = -3 }", R"({ dtype = "i8", value = "-3" })"},
      {"{ dtype = 'f16', value = 'n / 8' }", R"({ dtype = "f16", value = "125.0" })"},
      {"{ descriptor = 'm', block = [8, 'BLOCK // 4'] }", R"({ descriptor = "m", block = [8, 16] })"},
      {"'m'", R"({ dtype = "f16", shape = [8, 32], view_of = "m" })"},
      {"{ view_of = 'm', shape = [8], strides = [-32], offset = 255 }",
       R"({ dtype = "f16", shape = [8], strides = [-32], offset = 255, view_of = "m" })"},
      {"{ dtype = 'm.dtype', shape = 'm.shape', role = 'out', partial = true }",
       R"({ dtype = "f16", shape = [8, 32], role = "out", partial = true })"},
      {"{ dtype = 'u8', shape = [], init = 'randint(0, 256)' }",
       R"toml({ dtype = "u8", shape = [], init = "randint(0, 256)" })toml"},
      {"{ dtype = 'f32', shape = [0], init = 'randn(n, 0.5)' }",
       R"toml({ dtype = "f32", shape = [0], init = "randn(1000, 0.5)" })toml"},
      {"{ dtype = 'f32', shape = [2], init = 'ones' }", R"toml({ dtype = "f32", shape = [2], init = "full(1)" })toml"},
      {"{ dtype = 'f32', shape = [2], file = '../w.safetensors:a:b' }",
       R"({ dtype = "f32", shape = [2], file = "/w.safetensors:a:b" })"},
  };
  for (const auto& [written, expected] : cases) {
    SCOPED_TRACE(written);
    Project project(kKernel, kLaunch + "[let]\nv = " + written + "\n" + matrix);
    EXPECT_EQ(spelled(project.load().launch, "v"), expected);
    Project again(kKernel, kLaunch + "[let]\nv = " + expected + "\n" + matrix);
    EXPECT_EQ(spelled(again.load().launch, "v"), expected);
  }
}

TEST(LaunchFile, ReadsOptionsAndReference) {
  Project project(kKernel, kLaunch + R"([options]
num_warps = "BLOCK // 32"
maxnreg = 64
ptxas_flags = ["-O1"]
launch_pdl = true
[reference]
python = "checks/r.py:fill"
arrays = "torch"
atol = "1 / n"
)");
  const Launch launch = project.load().launch;
  EXPECT_EQ(launch.options.num_warps, 2);
  EXPECT_EQ(launch.options.maxnreg, 64);
  EXPECT_EQ(launch.options.ptxas_flags, std::vector<std::string>{"-O1"});
  ASSERT_EQ(launch.options.others.size(), 1);
  EXPECT_EQ(launch.options.others[0].name, "launch_pdl");
  EXPECT_EQ(launch.reference.python_file, "/project/checks/r.py");
  EXPECT_EQ(launch.reference.python_function, "fill");
  EXPECT_TRUE(launch.reference.torch_arrays);
  EXPECT_EQ(launch.reference.atol, 0.001);
}

struct Mistake {
  std::string text;
  std::string code;
  int line;
  int column;
  std::string words;
};

void expect_error(const Diagnostic& error, const Mistake& mistake) {
  SCOPED_TRACE(mistake.text);
  EXPECT_EQ(error.code, mistake.code);
  EXPECT_EQ(error.position, (SourcePosition{Project::kLaunchFile, mistake.line, mistake.column}));
  EXPECT_THAT(error.message, HasSubstr(mistake.words));
}

TEST(LaunchFile, PlacesMistakesInItsOutline) {
  const std::string start = "source = 'k.py'\n";
  const std::string args = "\n[args]\nx = { dtype = 'f32', shape = [1] }\nn = 1";
  const Mistake mistakes[] = {
      {"format = 2\nnew_key = 1", "format", 1, 10, "has format 2"},
      {"sorce = 'k.py'", "launch", 1, 1, "did you mean 'source'"},
      {"source = 'gone.py'\ngrid = [1]", "file", 1, 10, "/project/gone.py"},
      {"source = 'k.cu'\ngrid = [1]", "unsupported", 1, 10, "neither Triton nor cuTile"},
      {start + "kernel = 'fil'\ngrid = [1]", "no-kernel", 2, 10, "did you mean 'fill'"},
      {start + "num_warps = 4", "launch", 2, 1, "under [options]"},
      {start + "[args]\ngrid = [1]", "launch", 3, 1, "above the first section"},
      {start + "grid = [1]\nblock = [128]", "launch", 3, 1, "num_warps"},
      {start + "grid = [1]\n[args]\nn = 1", "launch", 3, 1, "needs a value for x"},
      {start + "grid = [1, 1, 1, 1]" + args, "launch", 2, 8, "one to three"},
      {start + "grid = [1, 65536]" + args, "launch", 2, 12, "65535"},
      {start + "grid = ['n // BLOCK']" + args, "launch", 2, 9, "cdiv"},
      {start + "grid = ['n / 1']" + args, "launch", 2, 9, "must be an integer"},
  };
  for (const Mistake& mistake : mistakes) expect_error(Project(kKernel, mistake.text).error(), mistake);
}

TEST(LaunchFile, PlacesMistakesInItsSections) {
  const Mistake mistakes[] = {
      {"BLOK = 32", "launch", 7, 1, "did you mean 'BLOCK'"},
      {"n = 1", "syntax", 7, 5, "keep one"},
      {"BLOCK = 'n + cdvi(1, 2)'", "undefined-name", 7, 14, "did you mean 'cdiv'"},
      {"BLOCK = 'gelu'", "undefined-name", 7, 10, R"(write "'gelu'")"},
      {"BLOCK = 'x.stride(1)'", "launch", 7, 10, "rank 1"},
      {"BLOCK = '2 ** 64'", "launch", 7, 9, "64 bits"},
      {"BLOCK = 'a'\n[let]\na = 'b'\nb = 'a'", "launch", 9, 5, "a -> b -> a"},
      {"[let]\nn = 3", "launch", 8, 1, "line 6"},
      {"[let]\nBLOCK = 32", "launch", 8, 1, "under [args]"},
      {"[options]\nnum_warps = 3", "launch", 8, 13, "power of two"},
      {"[options]\nnum_wraps = 4", "launch", 8, 1, "did you mean 'num_warps'"},
      {"[options]\nptxas_flags = '-O1'", "launch", 8, 15, "list of strings"},
      {"[globals]\nSCAL = 1", "launch", 8, 1, "did you mean 'SCALE'"},
      {"[reference]\npython = 'r.py'", "launch", 8, 10, "file.py:function"},
      {"[reference]\npython = 'r.py:f'\ntoolchain = 'triton'", "launch", 9, 1, "keep one"},
      {"[reference]\nfiles = { xx = 'x.npy' }", "launch", 8, 11, "did you mean 'x'"},
      {"[reference]\nrtol = -1", "launch", 8, 8, "0 or more"},
      {"[tune]\nBLOCK = 64", "launch", 8, 9, "list of the values"},
      {"[tune]\nBLOCKS = [64]", "launch", 8, 1, "did you mean 'BLOCK'"},
  };
  for (const Mistake& mistake : mistakes) expect_error(Project(kKernel, kLaunch + mistake.text).error(), mistake);
}

TEST(LaunchFile, PlacesMistakesInTables) {
  const Mistake mistakes[] = {
      {"shape = [1]", "launch", 8, 5, "no dtype"},
      {"dtype = 'flaot16', shape = [1]", "launch", 8, 15, "did you mean 'float16'"},
      {"dtype = 'f32', shap = [1]", "launch", 8, 22, "did you mean 'shape'"},
      {"dtype = 'f32', shape = 4", "launch", 8, 30, "must be a list"},
      {"dtype = 'f32', shape = [1, -4]", "launch", 8, 34, "0 or more"},
      {"dtype = 'f32', shape = ['2 ** 40', '2 ** 40']", "limit", 8, 30, "64 TiB"},
      {"dtype = 'f32', shape = [4], strides = [1, 1]", "launch", 8, 45, "one for each axis"},
      {"dtype = 'f32', shape = [4], strides = [-1]", "launch", 8, 5, "offset = 3"},
      {"dtype = 'f32', shape = [4], strides = ['2 ** 62']", "limit", 8, 5, "64 TiB"},
      {"view_of = 'x', shape = ['n'], offset = 1", "launch", 8, 5, "only 4000 bytes"},
      {"view_of = 'n', shape = [1]", "launch", 8, 17, "not a tensor"},
      {"view_of = 'v', shape = [1]", "launch", 8, 5, "depends on itself"},
      {"dtype = 'f32', shape = [], init = 'zeroes'", "launch", 8, 41, "did you mean 'zeros'"},
      {"dtype = 'f32', shape = [], init = 'rand(1)'", "launch", 8, 41, "rand(lo, hi)"},
      {"dtype = 'f32', shape = [], init = 'randn() * 2'", "evaluation", 8, 42, "*"},
      {"dtype = 'i32', shape = [], init = 'randn'", "launch", 8, 41, "randint"},
      {"dtype = 'u8', shape = [], init = 'randint(0, 257)'", "launch", 8, 40, "0 to 255"},
      {"dtype = 'f16', shape = [], init = 'full(1e6)'", "launch", 8, 41, "65504"},
      {"dtype = 'f32', shape = [], init = 'ones', file = 'a.npy'", "launch", 8, 49, "keep one"},
      {"dtype = 'f32', shape = [], file = 'a.safetensors'", "launch", 8, 41, "safetensors:key"},
      {"dtype = 'f32', shape = [], role = 'output'", "launch", 8, 41, "in, out and inout"},
      {"dtype = 'i8', value = 128", "launch", 8, 29, "-128 to 127"},
      {"dtype = 'i8', value = 0.5", "launch", 8, 29, "floating dtype"},
      {"descriptor = 'x', block = [48]", "launch", 8, 34, "power of two"},
      {"descriptor = 'x', block = [2]", "launch", 8, 33, "at least 4"},
      {"descriptor = 'x', block = [8, 8]", "launch", 8, 33, "rank"},
  };
  for (const Mistake& mistake : mistakes) {
    expect_error(Project(kKernel, kLaunch + "[let]\nv = { " + mistake.text + " }").error(), mistake);
  }
}

TEST(LaunchFile, BoundsChainsAndTuples) {
  std::string chain = kLaunch + "[let]\n";
  std::string doubling = chain + "t0 = 1\n";
  for (int i = 0; i < 200; ++i) {
    const std::string next = std::to_string(i + 1);
    const std::string own = std::to_string(i);
    chain += "a" + own + " = 'a" + next + "'\n";
    doubling += "t" + next + " = ['t" + own + "', 't" + own + "']\n";
  }
  EXPECT_EQ(Project(kKernel, chain).error().code, "limit");
  EXPECT_EQ(Project(kKernel, doubling).error().code, "limit");
}

TEST(Settings, ReplaceOrAddAnyName) {
  Project project(kKernel, kLaunch);
  Launch launch = project.load({"n=5", "n = 4 * rows", "rows=64", "BLOCK=32", "num_warps=1", "SCALE=3"}).launch;
  EXPECT_EQ(spelled(launch, "x"), R"({ dtype = "f32", shape = [256] })");
  EXPECT_EQ(launch.grid, (Grid{8, 1, 1}));
  EXPECT_EQ(launch.options.num_warps, 1);
  EXPECT_EQ(spelled(launch, "SCALE"), "3");

  launch = project.load({R"(x={ dtype = "i8", shape = ["n", 2] })", "grid=[2, n]"}).launch;
  EXPECT_EQ(spelled(launch, "x"), R"({ dtype = "i8", shape = [1000, 2] })");
  EXPECT_EQ(launch.grid, (Grid{2, 1000, 1}));
  EXPECT_EQ(spelled(project.load({"x.dtype=bf16"}).launch, "x"), R"({ dtype = "bf16", shape = [1000] })");
  EXPECT_THAT(project.error({"SCALE=n"}).message, HasSubstr("scale too large"));
}

TEST(Settings, AreNamedInTheirErrors) {
  const std::pair<std::string, std::string> cases[] = {
      {"n", "NAME=EXPR"},
      {"BLOK=2", "did you mean 'BLOCK'"},
      {"n=1 // 0", "zero"},
      {"n=(1", "("},
      {"x={dtype=f32}", "in quotes"},
      {"n.dtype=i64", "no fields"},
      {"num_warps=5", "power of"},
      {"n=rows", "not defined"},
  };
  for (const auto& [setting, words] : cases) {
    const Diagnostic error = Project(kKernel, kLaunch).error({setting});
    EXPECT_THAT(error.message, testing::AllOf(testing::StartsWith("--set " + setting + ": "), HasSubstr(words)));
    EXPECT_EQ(error.position, SourcePosition{});
  }
}

TEST(Kernels, ASourceUsesTheLaunchFileBesideIt) {
  Project project(kKernel, kLaunch);
  project.request.file = Project::kSource;
  EXPECT_EQ(project.load().launch.file, Project::kLaunchFile);

  project.request.unsaved[Project::kLaunchFile] = "source = 'other.py'\ngrid = [1]";
  EXPECT_EQ(project.load().launch.file, "");
  EXPECT_EQ(project.findings.diagnostics.at(0).code, "launch-ignored");
}

TEST(Kernels, AnotherKernelThanTheFilesIsGuessedWithItsGlobals) {
  const std::string source = std::string(kKernel) + kSecondKernel;
  EXPECT_THAT(Project(source, kLaunch).error().message, HasSubstr("fill, clear"));

  Project project(source, "kernel = 'fill'\n" + kLaunch + "[globals]\nSCALE = 'n // 200'");
  project.request.kernel = "clear";
  const Launch launch = project.load().launch;
  EXPECT_EQ(launch.kernel, "clear");
  EXPECT_EQ(launch.guesses.at(0).name, "y");
  EXPECT_EQ(spelled(launch, "SCALE"), "5");
}

TEST(Kernels, AreListedEvenWhenLoweringFails) {
  Project project(std::string("@triton.jit\ndef helper(p):\n    tl.store(p, missing)\n") +
                  "@triton.jit\ndef unused(v):\n    return v\n@triton.jit\ndef first(p):\n    helper(p)\n" + kKernel);
  EXPECT_EQ(project.error().code, "undefined-name");
  EXPECT_EQ(project.findings.kernels, (std::vector<std::string>{"first", "fill"}));
  EXPECT_EQ(project.findings.kernel, "first");
  EXPECT_EQ(project.findings.sources.size(), 1);
  EXPECT_THAT(project.findings.diagnostics.at(0).message, HasSubstr("picks another: fill"));
  EXPECT_EQ(Project("def plain(): pass").error().code, "no-kernel");
  EXPECT_THAT(Project("text = '''\n@triton.jit\n'''").error().message, HasSubstr("inside this string"));
}

TEST(Kernels, HeuristicsAndTuningFillAFilesGaps) {
  Project project(R"(
@triton.autotune([triton.Config({"BLOCK": b}, num_warps=8) for b in (128, 256)], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def fill(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.store(x, n)
)",
                  kLaunch);
  const Launch launch = project.load().launch;
  EXPECT_EQ(launch.guesses, (std::vector<Guess>{{"BLOCK", "128"}, {"num_stages", "3"}, {"num_warps", "8"}}));
  EXPECT_EQ(spelled(launch, "EVEN"), "false");
  EXPECT_EQ(spelled(project.load({"n=256"}).launch, "EVEN"), "true");
}

TEST(Examples, AllLoadWithoutGuesses) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("resources/examples")) {
    if (entry.path().extension() != ".toml" || entry.path().filename() == "index.toml") continue;
    SCOPED_TRACE(entry.path().string());
    Findings findings;
    const Launch launch = resolve_launch({entry.path()}, findings).launch;
    EXPECT_TRUE(launch.guesses.empty());
    EXPECT_TRUE(std::filesystem::exists(launch.reference.python_file));
    ++count;
  }
  EXPECT_GE(count, 12);
}

}  // namespace
}  // namespace tilescope::frontend
