#include <fmt/core.h>

#include <set>

#include "compiler/interpreter/extent.h"
#include "compiler/interpreter/parameter_use.h"
#include "tests/compiler/interpreter/fixture.h"

namespace tilescope::interpreter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void expect_one_finding(const Trial& trial, std::string_view code, int line, std::string_view words) {
  ASSERT_EQ(trial.interpreter->diagnostics().size(), 1);
  const Diagnostic finding = trial.interpreter->diagnostics()[0];
  EXPECT_EQ(finding.code, code);
  EXPECT_EQ(finding.position.line, line);
  EXPECT_THAT(finding.message, HasSubstr(words));
}

const std::string kCopyByFours = R"(kernel k(%x: *f32, %out: *f32) {
  %id = program_id {axis=0} : i32
  %four = constant 4 : i32
  %first = mul %id, %four : i32
  %firsts = splat %first : i32[4]
  %range = arange {start=0} : i32[4]
  %i = add %firsts, %range : i32[4]
  %xs = splat %x : *f32[4]
  %from = addptr %xs, %i : *f32[4]
  %v = load %from : f32[4]
  %outs = splat %out : *f32[4]
  %to = addptr %outs, %i : *f32[4]
  store %to, %v
})";

TEST(Bounds, AViewEndsWhereItsShapeDoesThoughItsStorageGoesOn) {
  Trial trial(kCopyByFours, {vector_of("whole", DType::F32, 20),
                             {"x", {DType::F32, {6}, {1}, 2, "whole"}},
                             vector_of("out", DType::F32, 12)});
  trial.set("whole", Values(20, 9)).set("x", {1, 2, 3, 4, 5, 6}).run(Precision::Declared, {3, 1, 1});
  EXPECT_EQ(trial.get("out"), (Values{1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0}));
  expect_one_finding(trial, "out-of-bounds", 10, "program 2 loads element 8 of 'x', which is f32[6], at [0] of its");
}

TEST(Bounds, TheGapsBetweenRowsAreOutside) {
  Trial trial(kCopyByFours, {vector_of("x", DType::F32, 8), {"out", {DType::F32, {2, 3}, {5, 1}}}});
  trial.set("x", {1, 2, 3, 4, 5, 6, 7, 8}).run(Precision::Declared, {2, 1, 1});
  EXPECT_EQ(trial.get("out"), (Values{1, 2, 3, 6, 7, 8}));
  expect_one_finding(trial, "out-of-bounds", 13,
                     "stores to element 3 of 'out', which is f32[2, 3] with strides [5, 1]");
}

TEST(Bounds, AnExtentHoldsEveryElementOfAnyView) {
  const std::vector<int64_t> strides{-7, -1, 0, 1, 2, 3, 4, 9, 30};
  for (int64_t outer : strides) {
    for (int64_t middle : strides) {
      for (int64_t inner : strides) {
        const Tensor tensor{{"x", {DType::I16, {2, 3, 3}, {outer, middle, inner}, 50}}};
        const Extent extent(tensor.spec);
        std::set<int64_t> slots;
        for (int64_t i = 0; i < tensor.element_count(); ++i) slots.insert(tensor.slot_of(i));
        for (int64_t slot : slots) ASSERT_TRUE(extent.contains(2 * slot, 2));
        ASSERT_FALSE(extent.contains(2 * *slots.begin() - 2, 2));
        ASSERT_FALSE(extent.contains(2 * *slots.rbegin(), 4));
      }
    }
  }
}

TEST(Bounds, PointersKeepTheirOriginThroughCasts) {
  Trial trial(R"(kernel k(%x: *i32) {
    %address = bitcast %x : i64
    %two = constant 2 : i64
    %moved = add %address, %two : i64
    %half = bitcast %moved : *i16
    %one = constant 1 : i16
    store %half, %one
    %whole = bitcast %half : *i32
    %v = load %whole : i32
  })",
              {vector_of("x", DType::I32, 2)});
  EXPECT_EQ(trial.run().get("x"), (Values{65536, 0}));
  expect_one_finding(trial, "misaligned", 9, "byte 2 of 'x'");
}

TEST(Memory, ASampleTellsWhatItWrote) {
  Trial trial(kCopyByFours, {vector_of("x", DType::F32, 40), vector_of("out", DType::F32, 40)});
  Interpreter& interpreter = trial.start({}, {10, 1, 1});
  interpreter.run(Clock::now());
  EXPECT_EQ(interpreter.programs_run(), 1);
  interpreter.run(Clock::time_point::max(), 2);
  const Tensor& out = trial.tensors.at("out");
  std::vector<uint8_t> written(4);
  interpreter.read_written(out, 34, written);
  EXPECT_THAT(written, ElementsAre(0, 0, 1, 1));
  EXPECT_EQ(trial.kernel.location(interpreter.writer_of(out, 0).value().store).position.line, 13);
  EXPECT_FALSE(interpreter.writer_of(out, 4));
  interpreter.run();
  EXPECT_TRUE(interpreter.finished());
  EXPECT_TRUE(interpreter.writer_of(out, 4));
}

TEST(Memory, AtomicSumsStayUnroundedInFloat64) {
  const std::string text = R"(kernel k(%sum: *f16, %old: *f32) {
    %one = constant 1 : f16
    %before = atomic %sum, %one {kind=add, semantics=relaxed, scope=gpu} : f16
    %wide = cast %before : f32
    store %old, %wide
  })";
  for (const auto& [precision, sum] : {std::pair(Precision::Declared, 2048), std::pair(Precision::Float64, 2053)}) {
    Trial trial(text, {vector_of("sum", DType::F16, 1), vector_of("old", DType::F32, 1)});
    trial.set("sum", {2048}).run(precision, {5, 1, 1});
    EXPECT_EQ(trial.get("sum")[0], sum);
    EXPECT_EQ(trial.get("old")[0], std::max(2048, sum - 1));
    EXPECT_EQ(trial.interpreter->numerics_of(trial.tensors.at("sum")).terms, 5);
    EXPECT_EQ(trial.interpreter->numerics_of(trial.tensors.at("old")).accumulator, DType::F16);
  }
}

double evaluate(Trial& trial, const Options& options = {}) {
  trial.start(options).run();
  return trial.get("out")[0];
}

/// `body` starts on line 4 and defines the i32 %r.
std::string scalar_kernel(std::string_view body) {
  return fmt::format(
      "kernel k(%out: *i32) {{\n%zero = constant 0 : i32\n%one = constant 1 : i32\n{}\nstore %out, %r\n}}", body);
}

TEST(Control, ForIsPythonsRange) {
  struct Range {
    int start, stop, step, trips;
  };
  for (const Range& range : std::initializer_list<Range>{
           {0, 10, 3, 4}, {10, 0, -5, 2}, {3, 3, 1, 0}, {5, 0, 1, 0}, {0, 5, 0, 0}, {INT32_MAX - 5, INT32_MAX, 4, 2}}) {
    // Swaps two values on every trip, and counts in a third.
    Trial trial(scalar_kernel(fmt::format(R"(%start = constant {} : i32
      %stop = constant {} : i32
      %step = constant {} : i32
      %x, %y, %n = for %start, %stop, %step, %zero, %one, %zero : i32, i32, i32 (%i: i32, %a: i32, %b: i32, %c: i32) {{
        %more = add %c, %a : i32
        %most = add %more, %b : i32
        yield %b, %a, %most
      }}
      %r = add %n, %x : i32)",
                                          range.start, range.stop, range.step)),
                {vector_of("out", DType::I32, 1)});
    EXPECT_EQ(evaluate(trial), range.trips + range.trips % 2) << range.start << " " << range.stop;
  }
}

TEST(Control, ALockThatIsNeverReleasedIsEndless) {
  Trial trial(scalar_kernel(R"(while {
      %old = atomic_cas %out, %zero, %one {semantics=acquire, scope=gpu} : i32
      %taken = eq %old, %one : bool
      yield %taken
    } do {
    }
    %r = constant 1 : i32)"),
              {vector_of("out", DType::I32, 1)});
  trial.run(Precision::Declared, {9, 1, 1});
  EXPECT_TRUE(trial.interpreter->stopped());
  EXPECT_EQ(trial.interpreter->programs_run(), 1);
  expect_one_finding(trial, "endless-loop", 4, "program 1 never leaves");
}

TEST(Control, ALoopPastTheTimeLimitIsStopped) {
  Trial trial(scalar_kernel(R"(%r = while %zero : i32 (%a: i32) {
      %always = constant 1 : bool
      yield %always
    } do (%b: i32) {
      %next = add %b, %one : i32
      yield %next
    })"),
              {vector_of("out", DType::I32, 1)});
  EXPECT_EQ(evaluate(trial, {.program_time_limit = {}}), 0);
  expect_one_finding(trial, "limit", 4, "stopped in this loop");
}

TEST(ProgramOrder, StartsWithTheEndsAndVisitsEachOnce) {
  for (const Grid& grid :
       std::initializer_list<Grid>{{1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {64, 1, 1}, {5, 4, 3}, {1, 6, 2}}) {
    const ProgramOrder order(grid, ProgramOrder::Kind::Spread);
    const ProgramOrder launch(grid, ProgramOrder::Kind::Launch);
    std::set<ProgramId> seen;
    for (int64_t i = 0; i < order.size(); ++i) seen.insert(order[i]);
    for (int64_t i = 0; i < order.size(); ++i) EXPECT_TRUE(seen.contains(launch[i]));
    EXPECT_EQ(order[0], (ProgramId{0, 0, 0}));
    EXPECT_EQ(order[order.size() > 1 ? 1 : 0], (ProgramId{grid[0] - 1, grid[1] - 1, grid[2] - 1}));
  }
}

TEST(ParameterUse, FollowsPointersThroughControlFlowButNotThroughData) {
  const ir::Kernel kernel = ir::parse(R"(kernel k(%index: *i32, %a: *i32, %b: *i32, %count: *i32, %unused: *i32) {
    %n = load %index : i32
    %p, %q = for %n, %n, %n, %a, %b : *i32, *i32 (%i: i32, %first: *i32, %second: *i32) {
      %next = addptr %first, %n : *i32
      store %next, %n
      yield %second, %next
    }
    %old = atomic %count, %n {kind=add, semantics=relaxed, scope=gpu} : i32
  })");
  const std::vector<ParameterUse> uses = parameter_uses(kernel);
  EXPECT_THAT(uses, ElementsAre(ParameterUse{.read = true}, ParameterUse{.written = true, .store = uses[1].store},
                                uses[1], ParameterUse{true, true, true, uses[3].store}, ParameterUse{}));
  EXPECT_EQ(kernel.location(uses[1].store).position.line, 5);
}

}  // namespace
}  // namespace tilescope::interpreter
