#include <fmt/core.h>

#include <numeric>

#include "compiler/interpreter/watcher.h"
#include "tests/compiler/interpreter/fixture.h"

namespace tilescope::interpreter {
namespace {

constexpr int64_t kPrograms = 3000;

/// Program p doubles 16 elements of `x` from 16 * p + `shift` on, and stores them from `stride` * p on in `out`.
std::string doubling(int shift, int stride, std::string_view out = "out") {
  return fmt::format(R"(kernel k(%x: *f32, %out: *f32) {{
  %id = program_id {{axis=0}} : i32
  %sixteen = constant 16 : i32
  %stride = constant {1} : i32
  %first = mul %id, %sixteen : i32
  %firsts = splat %first : i32[16]
  %shifted = arange {{start={0}}} : i32[16]
  %i = add %firsts, %shifted : i32[16]
  %xs = splat %x : *f32[16]
  %from = addptr %xs, %i : *f32[16]
  %v = load %from : f32[16]
  %twice = add %v, %v : f32[16]
  %start = mul %id, %stride : i32
  %starts = splat %start : i32[16]
  %range = arange {{start=0}} : i32[16]
  %j = add %starts, %range : i32[16]
  %outs = splat %{2} : *f32[16]
  %to = addptr %outs, %j : *f32[16]
  store %to, %twice
}})",
                     shift, stride, out);
}

struct Doubling : Trial {
  Doubling(const std::string& text, int64_t inputs)
      : Trial(text, {vector_of("x", DType::F32, inputs), vector_of("out", DType::F32, 16 * kPrograms)}) {
    Values values(inputs);
    std::iota(values.begin(), values.end(), 1);
    set("x", values);
  }

  Interpreter& run_with(const Options& options) {
    start(options, {kPrograms, 1, 1}).run();
    return *interpreter;
  }
};

TEST(Threads, GiveTheResultsAndFindingsOfOne) {
  Doubling alone(doubling(0, 16), 16 * kPrograms / 2);
  Doubling together(doubling(0, 16), 16 * kPrograms / 2);
  const Interpreter& one = alone.run_with({});
  const Interpreter& many = together.run_with({.threads = 4});
  ASSERT_TRUE(many.finished() && !many.needs_one_thread());
  EXPECT_EQ(together.get("out"), alone.get("out"));
  EXPECT_EQ(together.get("out")[999], 2000);
  EXPECT_EQ(many.diagnostics().size(), 1);
  EXPECT_EQ(many.diagnostics(), one.diagnostics());
  const Tensor& out = together.tensors.at("out");
  EXPECT_EQ(many.numerics_of(out), one.numerics_of(out));
  EXPECT_EQ(many.writer_of(out, 16 * 1234 + 5).value().program, (ProgramId{1234, 0, 0}));
}

TEST(Threads, GiveUpAtARace) {
  for (const std::string& text : {doubling(0, 15), doubling(1, 16, "x")}) {
    EXPECT_TRUE(Doubling(text, 17 * kPrograms).run_with({.threads = 4}).needs_one_thread());
    EXPECT_EQ(Doubling(text, 17 * kPrograms).run_with({}).diagnostics().at(0).code, "race");
  }
  EXPECT_FALSE(Doubling(doubling(0, 16, "x"), 16 * kPrograms).run_with({.threads = 4}).needs_one_thread());
}

TEST(Threads, MayAllStoreWhatIsAlreadyThere) {
  Doubling trial(R"(kernel k(%x: *f32, %out: *f32) {
  %i = arange {start=0} : i32[256]
  %xs = splat %x : *f32[256]
  %at = addptr %xs, %i : *f32[256]
  %v = load %at : f32[256]
  store %at, %v
})",
                 256);
  const Interpreter& many = trial.run_with({.threads = 4});
  EXPECT_TRUE(many.finished() && !many.needs_one_thread());
  EXPECT_EQ(trial.get("x")[255], 256);
}

TEST(Replay, PutsTheTensorsBack) {
  Doubling trial(doubling(0, 16, "x"), 16 * kPrograms);
  trial.start({.undoes_writes = true}, {kPrograms, 1, 1}).run_program({2, 0, 0});
  EXPECT_EQ(trial.get("x")[32], 66);
  trial.interpreter.reset();
  EXPECT_EQ(trial.tensors.value(trial.tensors.at("x"), 32), 33);
}

TEST(Replay, ShowsAWatcherWhatALoadTouches) {
  struct : Watcher {
    void ran(const SeenOp& seen) override {
      if (seen.op.opcode != ir::Opcode::Load) return;
      last = seen.addresses.back();
      first_value = seen.results[0].number(0);
    }
    Word last = 0;
    double first_value = 0;
  } watcher;
  Doubling trial(doubling(0, 16), 40);
  trial.start({.watcher = &watcher}, {kPrograms, 1, 1}).run_program({2, 0, 0});
  const Place place = trial.interpreter->locate(watcher.last).value();
  EXPECT_EQ(std::tuple(place.tensor->name, place.offset, place.inside), std::tuple("x", 47, false));
  EXPECT_EQ(watcher.first_value, 33);
}

}  // namespace
}  // namespace tilescope::interpreter
