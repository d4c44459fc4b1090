#include <gmock/gmock.h>

#include <algorithm>

#include "compiler/interpreter/interpreter.h"
#include "core/fill.h"
#include "tests/compiler/frontend/project.h"

namespace tilescope::frontend {
namespace {

using testing::HasSubstr;
using Expectations = std::vector<std::pair<std::string, std::string>>;

/// Runs the first and the last program, which reach furthest.
void expect_in_bounds(const Program& program) {
  TensorSet tensors(tensors_of(program.launch));
  fill_tensors(tensors, 0);
  const auto& grid = program.launch.grid;
  interpreter::Interpreter machine(program.kernel, program.abi, grid, tensors);
  machine.run_program({0, 0, 0});
  machine.run_program({grid[0] - 1, grid[1] - 1, grid[2] - 1});
  for (const Diagnostic& finding : machine.diagnostics()) ADD_FAILURE() << finding.message;
}

/// Each expectation is a name and a part of its guess.
void expect_guesses(const std::string& source, const Expectations& expected,
                    const std::vector<std::string>& settings = {}) {
  const Program program = Project(source).load(settings);
  const std::vector<Guess>& guesses = program.launch.guesses;
  for (const auto& [name, value] : expected) {
    const auto guess = std::ranges::find(guesses, name, &Guess::name);
    const std::string found = guess == guesses.end() ? "not guessed" : guess->value;
    EXPECT_TRUE(found.starts_with('{') ? found.find(value) != found.npos : found == value)
        << name << " is " << found << ", not " << value;
  }
  expect_in_bounds(program);
}

constexpr const char* kScale = R"(
@triton.jit
def scale(x, out, n, alpha, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(i + x, mask=i < n) * alpha, mask=i < n)
)";

TEST(Guess, CoversTheSizeWithTheGrid) {
  expect_guesses(kScale, {{"x", R"(dtype = "f32", shape = [4096] })"},
                          {"out", "[4096], partial = true"},
                          {"n", "4096"},
                          {"alpha", "1.0"},
                          {"BLOCK", "1024"},
                          {"grid", "[4]"}});
}

TEST(Guess, LeavesNoPartOfTheKernelIdle) {
  expect_guesses(R"(
@triton.jit
def k(keep, table, out, STAGE: tl.constexpr):
    p = tl.program_id(0)
    source = tl.load(table).to(tl.pointer_type(tl.float32))
    if STAGE & 1:
        tl.store(out + p, tl.where(tl.load(keep + p % 8), 1.0, 0.0))
    if STAGE & 2:
        tl.store(out + p, tl.load(source, mask=p < 0))
)",
                 {{"STAGE", "3"}, {"keep", "randint(0, 2)"}, {"table", "i64"}, {"grid", "[64]"}});
}

TEST(Guess, MakesTuplesOfWhatIsIndexedOrUnpacked) {
  expect_guesses(R"(
@triton.jit
def k(parts, out, strides, COUNT: tl.constexpr):
    outer, inner = strides
    i = tl.program_id(0) * outer + tl.arange(0, 16) * inner
    for j in tl.static_range(COUNT):
        tl.store(out + i, tl.load(parts[j] + i))
)",
                 {{"COUNT", "4"}});
}

TEST(Guess, GivesWhatAFlagNeeds) {
  const std::string source = R"(
@triton.jit
def k(out, start, bias, PER_ROW: tl.constexpr):
    i = tl.arange(0, 16)
    if PER_ROW:
        tl.store(out + i, tl.load(start + i) + tl.load(bias + i))
    else:
        tl.store(out + i, (i + start) * 2.0)
def host(out, start):
    k[(1,)](out, start, None, False)
)";
  expect_guesses(source, {{"start", "0"}, {"bias", R"("None")"}});
  expect_guesses(source, {{"start", "shape"}, {"bias", "f32"}}, {"PER_ROW=True"});
}

TEST(Guess, FollowsSettings) {
  expect_guesses(kScale, {{"n", "not guessed"}, {"grid", "[10]"}, {"x", R"("bf16", shape = [10240])"}},
                 {"n=10000", "x.dtype=bf16"});
  expect_guesses(kScale, {{"n", "256"}, {"grid", "[1]"}}, {"BLOCK=next_power_of_2(n)"});
}

TEST(Guess, CanBePastedIntoALaunchFile) {
  const Launch guessed = Project(kScale).load().launch;
  std::string text = "source = 'k.py'\ngrid = " + guessed.guesses.back().value + "\n[args]\n";
  for (const Guess& guess : guessed.guesses)
    text += guess.name == "grid" ? "" : guess.name + " = " + guess.value + "\n";
  const Launch written = Project(kScale, text).load().launch;
  EXPECT_EQ(written.grid, guessed.grid);
  for (size_t i = 0; i < guessed.args.size(); ++i) EXPECT_EQ(written.args[i].value, guessed.args[i].value);
}

TEST(Guess, TakesTheLaunchSiteThenDefaultsThenTuning) {
  expect_guesses(
      R"(
def configs():
    return [triton.Config({"A": 16, "B": 16, "C": 2 * c}, num_stages=s) for c in [4, 8] for s in (5, 2)]
@triton.autotune(configs=configs(), key=[])
@triton.jit
def kernel(out, bias, n: tl.int64, f: float, A: tl.constexpr = 32, B: tl.constexpr = 64, C: tl.constexpr = None):
    tl.store(out + tl.arange(0, A), n + f + B)
def run(x, size=128):
    import torch
    warps = 2
    kernel[(1,)](x, None, x.numel(), x.item(), A=size, num_warps=warps)
)",
      {{"A", "128"}, {"B", "64"}, {"bias", R"("None")"}, {"f", "1.0"}, {"num_warps", "2"}, {"num_stages", "5"}});
}

TEST(Guess, ReadsUsesThroughHelpers) {
  expect_guesses(R"(
@triton.jit
def fetch(base, at, inside):
    return tl.load(base + at, mask=inside)
@triton.jit
def gather(table, which, keep, out, row_stride, cols, eps, W: tl.constexpr, HAS_KEEP: tl.constexpr,
           ACT: tl.constexpr, OUT: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, W)
    v = fetch(table, tl.load(which + row) * row_stride + col, col < cols) + eps
    if HAS_KEEP:
        v = tl.where(tl.load(keep + col), v, 0.0)
    if ACT == "relu":
        v = tl.maximum(v, 0.0)
    tl.store(out + row * row_stride + col, v.to(OUT), mask=col < cols)
)",
                 {{"table", "f32"},
                  {"which", "i32"},
                  {"keep", "bool"},
                  {"row_stride", "4096"},
                  {"W", "4096"},
                  {"eps", "1e-05"},
                  {"HAS_KEEP", "true"},
                  {"ACT", R"("'relu'")"},
                  {"OUT", R"("tl.float32")"}},
                 {"cols=3000"});
}

TEST(Guess, GivesMatricesHalvesAndDenseStrides) {
  expect_guesses(R"(
@triton.jit
def matmul(a, b, c, M, N, K, stride_am, stride_ak, stride_bk, stride_bn, ldc, T: tl.constexpr):
    m = tl.program_id(0) * T + tl.arange(0, T)
    n = tl.program_id(1) * T + tl.arange(0, T)
    k = tl.arange(0, T)
    left = a + m[:, None] * stride_am + k[None, :] * stride_ak
    right = tl.make_block_ptr(b, (K, N), (stride_bk, stride_bn), (0, tl.program_id(1) * T), (T, T), (1, 0))
    total = tl.zeros((T, T), tl.float32)
    for _ in range(0, K, T):
        total += tl.dot(tl.load(left), tl.load(right))
        left += T * stride_ak
        right = tl.advance(right, (T, 0))
    tl.store(c + m[:, None] * ldc + n[None, :], total, mask=(m[:, None] < M) & (n[None, :] < N))
)",
                 {{"a", R"("f16", shape = [65536])"},
                  {"b", R"("f16", shape = [65536])"},
                  {"stride_am", "256"},
                  {"stride_ak", "1"},
                  {"stride_bn", "1"},
                  {"ldc", "256"},
                  {"grid", "[4, 4]"}});
}

TEST(Guess, MakesDescriptors) {
  expect_guesses(R"(
@triton.jit
def copy(source, target, BM: tl.constexpr, BN: tl.constexpr = 32):
    i, j = tl.program_id(0) * BM, tl.program_id(1) * BN
    target.store([i, j], source.load([0, i, j]).reshape(BM, BN) + tl.zeros((BM, BN), tl.float32))
)",
                 {{"source", "block = [1, 64, 32]"}, {"target_tensor", "f32"}});
}

TEST(Guess, GivesWayToAssertions) {
  const std::string source = R"(
@triton.jit
def check(dtype):
    if dtype != tl.bfloat16:
        tl.static_assert(False, "bf16 only")
@triton.jit
def kernel(x, y, A: tl.constexpr, B: tl.constexpr):
    check(y.dtype.element_ty)
    tl.static_assert(A * B == 512 and A < B, "bad tile")
    at = tl.arange(0, A)[:, None] * B + tl.arange(0, B)[None, :]
    tl.store(y + at, tl.load(x + at))
)";
  expect_guesses(source, {{"x", "f32"}, {"y", "bf16"}});

  Project project(source);
  const Diagnostic error = project.error({"A=3"});
  EXPECT_EQ(error.code, "static-assert");
  EXPECT_EQ(error.position.line, 11);
  EXPECT_THAT(error.message, testing::AllOf(HasSubstr("bad tile"), HasSubstr("guessed B = 64"), HasSubstr("--set")));
  EXPECT_FALSE(project.findings.guesses.empty());
}

TEST(Guess, LearnsFromTheError) {
  const std::string start =
      "@triton.jit\ndef kernel(x, y, out, ROWS: tl.constexpr, BLOCK: tl.constexpr):\n"
      "    i = tl.arange(0, BLOCK)\n    ";
  expect_guesses(start + "tl.store(out + tl.arange(0, ROWS), tl.sum(tl.load(x + i).reshape(ROWS, 8), 1))",
                 {{"ROWS", "16"}, {"BLOCK", "128"}});
  expect_guesses(start + "tl.store(out + i, 1.0, ((i < 9) | ROWS) & tl.load(y + i))",
                 {{"y", "bool"}, {"ROWS", "false"}});
  expect_guesses(start +
                     "a = tl.load(x + i[:, None] * BLOCK + i[None, :])\n"
                     "    tl.store(out + i, tl.sum(tl.dot(a, tl.zeros_like(a).to(tl.float8e4nv)), 0))",
                 {{"x", "f8e4m3"}});
}

TEST(Guess, KeepsWholeWhatIsCombinedWithLoadedIntegers) {
  expect_guesses(R"(
@triton.jit
def pages(tokens, out, PAGE, WINDOW):
    tl.store(out, (tl.load(tokens) - WINDOW) // PAGE)
)",
                 {{"tokens", "i32"}, {"PAGE", "256"}, {"WINDOW", "256"}});
}

TEST(Guess, DoesNotHideMistakes) {
  const std::string start =
      "@triton.jit\ndef kernel(x, HAS_BIAS: tl.constexpr):\n    if HAS_BIAS:\n        tl.store(x, ";
  EXPECT_EQ(Project(start + "bais)").error().code, "undefined-name");
  EXPECT_EQ(Project(start + "tl.math.exp3(1.0))").error().code, "undefined-name");
  EXPECT_EQ(Project(start + "1.0, maks=None)").error().code, "call");
  EXPECT_EQ(Project(start + "tl.exp())").error().code, "call");

  Project project(start + "tl.arange(0, 3))");
  EXPECT_EQ(spelled(project.load().launch, "HAS_BIAS"), "false");
  const Diagnostic& warning = project.findings.diagnostics.at(0);
  EXPECT_EQ(warning.code, "guess-changed");
  EXPECT_EQ(warning.position.line, 6);
  EXPECT_THAT(warning.message, HasSubstr("HAS_BIAS = true"));
}

TEST(Guess, RunsEveryExampleKernelInBounds) {
  for (const char* file : {"resources/examples/bench/memory_bound.py", "resources/examples/bench/matrix_bound.py"}) {
    Findings findings;
    load_program({file}, findings);
    ASSERT_GE(findings.kernels.size(), 4);
    for (const std::string& kernel : findings.kernels) {
      SCOPED_TRACE(kernel);
      expect_in_bounds(load_program({file, kernel}));
    }
  }
}

}  // namespace
}  // namespace tilescope::frontend
