#include <gmock/gmock.h>

#include "app/jobs/dispatch.h"
#include "core/file.h"
#include "core/inspection.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Kind = PlaceValues::Kind;

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl
open(__file__ + ".executed", "w")

@triton.jit
def scaled(v, by):
    return v * by

@triton.jit
def rows(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        where = x + row * n + i
        total += tl.load(where, mask=i < n, other=0.0)
    same = total
    if row == 1:
        same = scaled(total, 2.0) + scaled(-total, 3.0)
    if BLOCK > 100:
        same = same * 9
    left = row
    while left > 0:
        left -= 1
    tl.store(out + row * BLOCK + tl.arange(0, BLOCK), same + tl.load(out + row * BLOCK))
)";

class Program : public testing::Test {
 protected:
  void SetUp() override {
    open(kKernel,
         "x = { dtype = 'f32', shape = [3, 10], init = 'arange' }\nout = { dtype = 'f32', shape = [10], init = 'zeros' "
         "}\nn = 10\nBLOCK = 4\n");
  }

  void open(std::string_view source, const std::string& arguments) {
    text = source;
    path = folder.write("kernel.py", source);
    request.file =
        folder.write("launch.toml", "source = 'kernel.py'\nkernel = 'rows'\ngrid = [3]\n[args]\n" + arguments);
  }

  Report answer(int line, const std::string& name, int64_t program, std::vector<int64_t> turns = {},
                std::vector<int64_t> occurrence = {}) {
    request.inspect = {.what = "program",
                       .element = std::move(occurrence),
                       .program = {program},
                       .iterations = std::move(turns),
                       .file = path,
                       .line = line,
                       .column = static_cast<int>(split_lines(text)[line - 1].find(name)) + 1,
                       .name = name};
    return report_from_json(report_to_json(execute(request)));
  }

  PlaceValues at(int line, const std::string& name, int64_t program = 0, std::vector<int64_t> turns = {},
                 std::vector<int64_t> occurrence = {}) {
    const Report report = answer(line, name, program, std::move(turns), std::move(occurrence));
    if (report.inspection == nullptr) throw InternalError(report.diagnostics.at(0).message);
    return *report.inspection->place;
  }

  static std::vector<double> numbers(const PlaceValues& place) {
    std::vector<double> all;
    for (size_t lane = 0; place.tile && lane < place.tile->words.size(); ++lane)
      all.push_back(place.tile->number(lane));
    return all;
  }

  TemporaryDirectory folder;
  std::string text;
  std::string path;
  JobRequest request{.kind = JobKind::Inspect};
};

TEST_F(Program, AVariableHasItsValueAtThatPlaceAndTurn) {
  EXPECT_THAT(numbers(at(11, "row", 2)), ElementsAre(2));
  EXPECT_THAT(numbers(at(10, "n,")), ElementsAre(10));
  EXPECT_THAT(numbers(at(13, "start", 0, {2})), ElementsAre(8));
  EXPECT_THAT(numbers(at(14, "i =", 0, {1})), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(numbers(at(12, "total", 1)), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(numbers(at(16, "total", 1, {1})), ElementsAre(24, 26, 28, 30));
  EXPECT_THAT(numbers(at(17, "same", 0)), ElementsAre(12, 15, 8, 10));
  EXPECT_THAT(numbers(at(25, "same", 1)), ElementsAre(-42, -45, -28, -30));

  const PlaceValues pointers = at(15, "where", 1, {2});
  EXPECT_EQ(pointers.tile->base, "x");
  EXPECT_THAT(numbers(pointers), ElementsAre(18, 19, 20, 21));
  ASSERT_EQ(pointers.loops.size(), 1);
  EXPECT_EQ(pointers.loops[0].position.line, 13);
  EXPECT_EQ(pointers.loops[0].turns, 3);
  EXPECT_EQ(at(24, "left", 2).loops.at(0).turns, 2);
  EXPECT_THAT(numbers(at(23, "left", 2, {2})), ElementsAre(0));
  EXPECT_FALSE(is_file(path + ".executed"));
}

TEST_F(Program, AnInlinedLineHasAValueForEachCall) {
  const PlaceValues first = at(7, "by", 1);
  ASSERT_EQ(first.occurrences.size(), 2);
  EXPECT_THAT(first.occurrences[1], HasSubstr("called at line 19"));
  EXPECT_THAT(numbers(at(7, "v *", 1)), ElementsAre(42, 45, 28, 30));
  EXPECT_THAT(numbers(at(7, "v *", 1, {}, {1})), ElementsAre(-42, -45, -28, -30));
  EXPECT_THAT(numbers(at(19, "scaled", 1)), ElementsAre(84, 90, 56, 60));
}

TEST_F(Program, AnAccessNamesItsElementsAndWhatItLeftOut) {
  const PlaceValues load = at(16, "load", 2, {2});
  EXPECT_EQ(load.access->kind, "load");
  EXPECT_EQ(load.access->tensor, "x");
  EXPECT_THAT(load.access->elements, ElementsAre(28, 29, -1, -1));
  EXPECT_EQ(load.tile->count(LaneState::MaskedOff), 2);

  const PlaceValues store = at(25, "store", 2);
  EXPECT_EQ(store.access->kind, "store");
  EXPECT_THAT(store.access->elements, ElementsAre(8, 9, -1, -1));
  EXPECT_EQ(store.tile->count(LaneState::OutOfBounds), 2);
  // The store is undone, or the second answer would have read it.
  EXPECT_EQ(at(25, "store", 2), store);
  EXPECT_EQ(at(25, "load", 2).access->kind, "load");
}

TEST_F(Program, AStridedTensorIsIndexedByItsShape) {
  open(kKernel,
       "x = { dtype = 'f32', shape = [10, 3], strides = [1, 10] }\nout = { dtype = 'f32', shape = [12] }\nn = "
       "10\nBLOCK = 4\n");
  EXPECT_THAT(at(16, "load", 1).access->elements, ElementsAre(1, 4, 7, 10));
}

TEST_F(Program, WhatHasNoValuesSaysWhy) {
  EXPECT_EQ(at(14, "BLOCK").remark, "BLOCK is a constexpr: 4");
  EXPECT_EQ(at(19, "same", 0).kind, Kind::NotRun);
  EXPECT_THAT(at(19, "same", 0).remark, HasSubstr("Line 19 did not run in program 0"));
  EXPECT_THAT(at(14, "i =", 0, {3}).remark, HasSubstr("the loop at line 13 makes 3 turns"));
  EXPECT_EQ(at(21, "same").kind, Kind::NotInKernel);
  EXPECT_EQ(at(16, "mask").kind, Kind::Nothing);
  EXPECT_THAT(answer(11, "row", 3).diagnostics.at(0).message, HasSubstr("no program (3, 0, 0)"));

  request.unsaved[path] = text + "    break\n";
  EXPECT_THAT(answer(11, "row", 0).diagnostics.at(0).message, HasSubstr("there is no tile IR"));
  request.file = folder.write("kernel.cu", "__global__ void k() {}");
  EXPECT_EQ(answer(11, "row", 0).diagnostics.at(0).code, "no-tile-ir");
}

TEST_F(Program, ASavedReportIsReadWithItsOwnSourceAndSettings) {
  const Report saved = execute({.file = request.file, .sets = {"BLOCK=2"}, .last_stage = "tile"});
  folder.write("kernel.py", "changed since");
  request.file = folder.write("saved.json", report_to_json(saved));
  EXPECT_THAT(numbers(at(14, "i =", 0, {4})), ElementsAre(8, 9));
}

TEST_F(Program, CuTileBlocksAreAccessesToo) {
  open(R"(import cuda.tile as ct

@ct.kernel
def rows(x, out):
    for k in range(2):
        t = ct.load(x, index=(ct.bid(0), k), shape=(1, 8), padding_mode=ct.PaddingMode.ZERO)
        ct.store(out, index=(ct.bid(0), k), tile=t + 1)
)",
       "x = { dtype = 'f32', shape = [3, 10], init = 'arange' }\nout = { dtype = 'f32', shape = [3, 10] }\n");
  EXPECT_THAT(numbers(at(6, "t =", 1, {1})), ElementsAre(18, 19, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(numbers(at(5, "k", 1, {1})), ElementsAre(1));
  const PlaceValues store = at(7, "store", 1, {1});
  EXPECT_THAT(store.access->elements, ElementsAre(18, 19, -1, -1, -1, -1, -1, -1));
  EXPECT_EQ(store.tile->count(LaneState::MaskedOff), 6);
  EXPECT_EQ(store.tile->number(1), 20);
}

}  // namespace
}  // namespace tilescope::jobs
