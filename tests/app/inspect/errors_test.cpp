#include <gmock/gmock.h>

#include <cmath>

#include "app/jobs/compile.h"
#include "app/jobs/dispatch.h"
#include "app/jobs/inspecting/errors.h"
#include "core/file.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::jobs {
namespace {

using testing::ElementsAre;

TEST(Plane, FlattensLeadingAxesAndWrapsASingleOne) {
  EXPECT_EQ(Plane({2, 3, 5}).whole(), (Region{0, 0, 6, 5}));
  EXPECT_EQ(Plane({7, 9, 1}).whole(), (Region{0, 0, 7, 9}));
  EXPECT_EQ(Plane({1, 1000}).whole(), (Region{0, 0, 32, 32}));
  EXPECT_EQ(Plane(std::vector<int64_t>()).whole(), (Region{0, 0, 1, 1}));
  EXPECT_TRUE(Plane({4, 0}).whole().empty());
  EXPECT_THAT(Plane({2, 3, 5}).coordinates_of(23), ElementsAre(1, 1, 3));
  EXPECT_EQ(Plane({2, 3, 5}).index_of({1, 1, 3}), 23);
  EXPECT_EQ(Plane({2, 3, 5}).index_of({1, 3, 0}), std::nullopt);
}

TEST(Grade, FailsExactlyAboveTheTolerance) {
  EXPECT_EQ(grade::of_share(1), grade::kAtTolerance);
  EXPECT_EQ(grade::of_share(std::nextafter(1, 2)), grade::kAtTolerance + 1);
  EXPECT_EQ(grade::of_share(0.5), grade::kAtTolerance - 1);
  EXPECT_EQ(grade::of_share(0), grade::kExact);
  EXPECT_EQ(grade::of_share(5e-324), grade::kExact + 1);
  EXPECT_EQ(grade::of_share(INFINITY), grade::kFarthest);
  EXPECT_EQ(grade::describe(grade::of_share(3)), "2 to 4 times the tolerance");
}

TEST(ErrorSurvey, TellsEveryKindOfElementApart) {
  const TensorSpec spec{.shape = {1000, 700}, .strides = {700, 1}};
  TensorSet memory({{"out", spec}, {"reference", spec}});
  const Tensor& out = memory.at("out");
  ComparedOutput compared{{&memory, &out},
                          {&memory, &memory.at("reference")},
                          profiler::Mask(700'000, 1),
                          profiler::Mask(700'000, 1),
                          {.atol = 0.25},
                          {{9, 4.0}}};
  memory.set_value(out, 3, 0.125);
  memory.set_value(out, 9, 2);  // Within its slack.
  memory.set_value(out, 699'999, 1);
  for (int64_t index = 7000; index < 7100; ++index) memory.set_value(out, index, NAN);
  compared.written[350'000] = compared.compared[350'000] = compared.compared[350'001] = 0;

  const ErrorSurvey survey(compared);
  const OutputErrors errors = survey.overview();
  EXPECT_EQ(errors.histogram[grade::kNonFinite], 100);
  EXPECT_EQ(errors.histogram[grade::kUnwritten], 1);
  EXPECT_EQ(errors.histogram[grade::kNotCompared], 1);
  EXPECT_EQ(errors.histogram[grade::kAtTolerance - 1], 2);
  EXPECT_EQ(errors.histogram[grade::kExact], 700'000 - 105);
  ASSERT_EQ(errors.worst.size(), 7);
  EXPECT_THAT(errors.worst[2].coordinates, ElementsAre(10, 2));
  EXPECT_EQ(errors.worst[3].grade, grade::kUnwritten);
  EXPECT_THAT(errors.worst[4].coordinates, ElementsAre(999, 699));
  EXPECT_EQ(errors.worst[4].share, 4);

  EXPECT_LE(errors.map.cells.size(), 4096);
  EXPECT_EQ(errors.map.cells.back(), grade::kAtTolerance + 2);
  EXPECT_EQ(errors.map.cells[errors.map.place_of(500, 1)], grade::kUnwritten);
  EXPECT_THAT(survey.map({500, 0, 1, 3}).cells, ElementsAre(grade::kUnwritten, grade::kNotCompared, grade::kExact));
  EXPECT_EQ(survey.worst_in({900, 600, 100, 100}), 699'999);
}

constexpr std::string_view kKernels = R"(import triton
import triton.language as tl

@triton.jit
def put(where, value):
    tl.store(where, value)

@triton.jit
def copy(x, out):
    i = (tl.program_id(0) * 16 + tl.arange(0, 16))[:, None] * 512 + tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    put(out + i, tl.load(x + i) + tl.where(i == 100 * 512 + 70, 0.5, 0.0))

@triton.jit
def twice(x, out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)
)";

class RunErrors : public testing::Test {
 protected:
  void SetUp() override {
    folder.write("kernels.py", kKernels);
    folder.write("reference.py", "def same(x): return {'out': x}\ndef twice(x): return {'out': 2 * x}\n");
  }

  Report run_copy() const {
    const std::string file = folder.write("copy.toml", R"(source = 'kernels.py'
kernel = 'copy'
grid = [16, 16]
[args]
x = { dtype = 'f32', shape = [256, 512] }
out = { dtype = 'f32', shape = [256, 512] }
[reference]
python = 'reference.py:same'
)");
    return execute({.kind = JobKind::Run, .file = file, .device = "cpu"});
  }

  static Report ask(const InspectQuery& query) {
    return report_from_json(report_to_json(execute({.kind = JobKind::Inspect, .inspect = query})));
  }

  TemporaryDirectory folder;
};

TEST_F(RunErrors, TheReportNamesTheWorstElementAndItsWriterInAFewKilobytes) {
  Report report = run_copy();
  ASSERT_NE(report.inspection, nullptr);
  const OutputErrors& errors = *report.inspection->find("out");
  ASSERT_EQ(errors.worst.size(), 1);
  EXPECT_THAT(errors.worst[0].coordinates, ElementsAre(100, 70));
  EXPECT_NEAR(errors.worst[0].error, 0.5, 1e-6);
  EXPECT_DOUBLE_EQ(errors.worst[0].share, report.run->outputs[0].tolerance_used);
  EXPECT_THAT(errors.worst[0].program, ElementsAre(6, 2, 0));
  EXPECT_EQ(errors.worst[0].store.line, 6);
  EXPECT_EQ(errors.worst[0].callers.at(0).line, 11);

  const std::string json = report_to_json(report);
  EXPECT_EQ(*report_from_json(json).inspection, *report.inspection);
  report.inspection.reset();
  EXPECT_LT(json.size() - report_to_json(report).size(), 8000);

  std::string damaged = json;
  damaged.replace(damaged.find("\"cell_rows\":"), 12, "\"cell_rows\":1");
  EXPECT_THROW(report_from_json(damaged), InputError);
}

TEST_F(RunErrors, TheWorkerAnswersForItsLastRunOnly) {
  run_copy();
  const CellMap map = *ask({.what = "map", .tensor = "out", .region = {90, 60, 20, 20}}).inspection->map;
  ASSERT_EQ(map.cells.size(), 400);
  for (int64_t row = 91; row < 110; ++row) {
    for (int64_t column = 61; column < 80; ++column) {
      const uint8_t cell = map.at(row - 90, column - 60);
      EXPECT_EQ(grade::fails(cell & CellMap::kLevelBits), row == 100 && column == 70);
      EXPECT_EQ((cell & CellMap::kTopBorder) != 0, row % 16 == 0);
      EXPECT_EQ((cell & CellMap::kLeftBorder) != 0, column % 32 == 0);
    }
  }
  EXPECT_THAT(ask({.what = "element", .tensor = "out", .region = {0, 0, 128, 128}}).inspection->element->coordinates,
              ElementsAre(100, 70));
  EXPECT_THAT(ask({.what = "element", .tensor = "out", .element = {255, 33}}).inspection->element->program,
              ElementsAre(15, 1, 0));
  EXPECT_EQ(ask({.what = "element", .tensor = "out", .element = {256, 0}}).status, ExitStatus::BadInput);
  EXPECT_EQ(ask({.what = "map", .tensor = "out", .region = {-1, 0, 5, 5}}).status, ExitStatus::BadInput);
  EXPECT_EQ(ask({.what = "map", .tensor = "x", .region = {0, 0, 5, 5}}).status, ExitStatus::BadInput);

  execute({.kind = JobKind::Run, .file = folder.file("missing.toml"), .device = "cpu"});
  EXPECT_EQ(ask({.what = "map", .tensor = "out", .region = {0, 0, 5, 5}}).diagnostics.at(0).code, "no-run");
}

TEST_F(RunErrors, AWriterOutsideTheSampleOfAGpuRunIsSought) {
  const FakeDriver driver;
  Report built;
  const std::string launch = folder.write("twice.toml", R"(source = 'kernels.py'
kernel = 'twice'
grid = [500]
[args]
n = 64000
x = { dtype = 'f32', shape = [64000] }
out = { dtype = 'f32', shape = [64000] }
[reference]
python = 'reference.py:twice'
)");
  build({.file = launch}, {"tile"}, built, {});
  built.binary = fake_binary("twice");
  setenv("TILESCOPE_SAMPLE_SECONDS", "0", 1);
  const Report report =
      execute({.kind = JobKind::Run, .file = folder.write("saved.json", report_to_json(built)), .device = "cuda"});
  unsetenv("TILESCOPE_SAMPLE_SECONDS");
  ASSERT_NE(report.inspection, nullptr);
  ASSERT_LT(report.inspection->programs_traced, 500);

  for (const int64_t program : {123, 250, 498}) {
    const Report answer = ask({.what = "element", .tensor = "out", .element = {program * 128 + 5}});
    EXPECT_THAT(answer.inspection->element->program, ElementsAre(program, 0, 0));
    EXPECT_EQ(answer.inspection->element->store.line, 16);
  }
}

}  // namespace
}  // namespace tilescope::jobs
