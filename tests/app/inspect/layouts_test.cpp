#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "app/jobs/dispatch.h"
#include "core/file.h"
#include "core/inspection.h"
#include "core/layout_map.h"
#include "core/layout_text.h"
#include "core/report_json.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl

@triton.jit
def spread(v):
    top = tl.max(v, 1)
    return v - top[:, None]

@triton.jit
def product(a, b, out, depth, SIDE: tl.constexpr):
    rows = tl.arange(0, SIDE)
    columns = tl.arange(0, SIDE)
    unused = rows * 3
    at = rows[:, None] * SIDE + columns[None, :]
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for step in range(depth):
        x = tl.load(a + step * SIDE * SIDE + at)
        total += tl.dot(x,
                        tl.load(b + step * SIDE * SIDE + at))
    level = spread(total)
    tl.store(out + at, level)
    wide = tl.load(a + tl.arange(0, 2)[:, None] * 512 + tl.arange(0, 512)[None, :])
    tl.store(b + tl.arange(0, 2)[:, None] * 512 + tl.arange(0, 512)[None, :], spread(wide))
)";

constexpr std::string_view kLaunch = R"(source = 'kernel.py'
kernel = 'product'
grid = [1]
[args]
a = { dtype = 'f16', shape = [4, 64, 64] }
b = { dtype = 'f16', shape = [4, 64, 64] }
out = { dtype = 'f32', shape = [64, 64] }
depth = 4
SIDE = 64
)";

class Layouts : public testing::Test {
 protected:
  void SetUp() override {
    setenv("TILESCOPE_HOME", folder.file("home").c_str(), 1);
    write(kKernel);
    request.file = folder.write("launch.toml", kLaunch);
  }

  void write(std::string_view source) { path = folder.write("kernel.py", text = source); }

  /// False if that toolchain is not installed.
  bool build(const std::string& toolchain) {
    JobRequest compile = request;
    compile.kind = JobKind::Compile;
    compile.toolchain = toolchain;
    compile.last_stage = toolchain == "embedded" ? "layout" : "ttgir";
    const Report built = execute(compile);
    if (built.status == ExitStatus::MachineLacks) return false;
    check(built.stage(compile.last_stage) != nullptr, report_to_json(built));
    listing = *built.stage(compile.last_stage);
    ask();
    return true;
  }

  void ask() {
    request.inspect = {.what = "layouts", .file = listing.name.empty() ? "" : "listing"};
    request.unsaved = {{"listing", to_json(listing)}};
    const Report answer = report_from_json(report_to_json(execute(request)));
    check(answer.inspection != nullptr, report_to_json(answer));
    map = *answer.inspection->layouts;
  }

  const NamedTile& at(int line, const std::string& word, size_t which = 0) const {
    const int column = static_cast<int>(split_lines(text)[line - 1].find(word)) + 1;
    return map.names[map.names_at({path, line, column}).at(which)];
  }

  const TileLayout& layout_of(const NamedTile& name) const {
    return map.layouts[map.values.at(name.value)[name.placement].layout];
  }

  std::vector<std::string> hows(const NamedTile& name) const {
    std::vector<std::string> all;
    for (const Placement& placement : map.values.at(name.value)) all.push_back(placement.how);
    return all;
  }

  /// The line of the listing that makes the layout which matters at that word.
  const std::string& maker_of(const NamedTile& name) const {
    return listing.lines[map.values.at(name.value)[name.placement].line - 1].text;
  }

  TemporaryDirectory folder;
  std::string text;
  std::string path;
  JobRequest request{.kind = JobKind::Inspect, .arch = "sm_80"};
  Listing listing;
  LayoutMap map;
};

TEST_F(Layouts, WithNoListingEveryWordStillHasItsType) {
  write(std::string(kKernel) + "    pair = (at, depth)\nopen(__file__ + '.executed', 'w')\n");
  ask();
  EXPECT_EQ(at(17, "x").type, "f16[64, 64]");
  EXPECT_EQ(at(17, "x").value, -1);
  EXPECT_EQ(at(16, "step").type, "i32");
  EXPECT_EQ(at(10, "a,").type, "*f16");
  EXPECT_EQ(at(11, "SIDE").type, "constexpr 64");
  EXPECT_EQ(at(24, "pair", 1).part + at(24, "pair", 1).type, "[1]i32");
  EXPECT_EQ(at(6, "top", 0).called + " " + at(6, "top", 0).type, "called at line 20 f32[64]");
  EXPECT_EQ(at(6, "top", 1).called + " " + at(6, "top", 1).type, "called at line 23 f32[2]");
  EXPECT_FALSE(is_file(path + ".executed"));
}

TEST_F(Layouts, EachNameHasTheLayoutsOfTheRealListing) {
  ASSERT_TRUE(build("embedded"));
  EXPECT_EQ(map.remark, "");
  for (const TileLayout& layout : map.layouts) {
    if (!layout.encoding.empty()) EXPECT_THAT(layout.encoding, testing::EndsWith(" = " + columns_text(layout)));
  }
  EXPECT_THAT(hows(at(17, "x")), ElementsAre("as copied to shared memory", "one of 3 buffers",
                                             "read from shared memory by ldmatrix, with no bank conflicts"));
  EXPECT_THAT(maker_of(at(18, "x")), HasSubstr("%x = shared_load"));
  EXPECT_THAT(maker_of(at(18, "dot")), HasSubstr("= dot"));
  EXPECT_THAT(hows(at(21, "store")),
              ElementsAre("computed", "on its way to another layout", "converted through shared memory"));
  EXPECT_THAT(maker_of(at(21, "store")), HasSubstr("= convert"));
  // The compiler merges the two ranges, and repeats the one for each layout that wants it.
  EXPECT_EQ(at(12, "columns").value, at(11, "rows").value);
  EXPECT_THAT(hows(at(12, "columns")), testing::Contains("computed again"));
  EXPECT_EQ(at(13, "unused").value, -1);
  EXPECT_EQ(layout_of(at(6, "top", 1)).shape, std::vector<int64_t>{2});

  for (const ListedLine& line : map.lines) {
    const std::string& own = listing.lines[line.line - 1].text;
    const std::string& encoding = map.layouts[map.values[map.names[line.name].value][line.placement].layout].encoding;
    if (own.find('#') != std::string::npos) EXPECT_THAT(own, HasSubstr(encoding.substr(0, encoding.find(' '))));
  }
  EXPECT_GT(map.lines.size(), 50);
}

TEST_F(Layouts, OnHopperANameLiesInTheBufferThatWgmmaReads) {
  write(std::string(kKernel.substr(0, kKernel.find("    for step"))) + R"(    for step in range(depth):
        x = tl.load(a + step * SIDE * SIDE + at)
        y = tl.load(b + step * SIDE * SIDE + at)
        turned = tl.trans(y)
        total = tl.dot(x, turned, total)
    halves = total.to(tl.float16)
    tl.store(out + at, tl.dot(halves, halves))
)");
  request.arch = "sm_90";
  request.sets = {"SIDE=128", "num_warps=8"};
  ASSERT_TRUE(build("embedded"));
  EXPECT_EQ(map.remark, "");
  for (const NamedTile& loaded : {at(17, "x"), at(18, "y")}) {
    EXPECT_THAT(hows(loaded), ElementsAre("one of 3 buffers, filled by the TMA, read by wgmma where it lies"));
    EXPECT_THAT(maker_of(loaded), HasSubstr("= shared_ring"));
  }
  EXPECT_NE(at(17, "x").value, at(18, "y").value);
  EXPECT_THAT(maker_of(at(19, "turned")), HasSubstr("= shared_view"));
  EXPECT_NE(layout_of(at(19, "turned")), layout_of(at(18, "y")));
  EXPECT_THAT(hows(at(20, "dot")), ElementsAre("the result of wgmma"));
  EXPECT_THAT(hows(at(21, "halves")), ElementsAre("computed", "a buffer, read by wgmma where it lies"));
}

TEST_F(Layouts, WhatTheTmaStoresIsShownInItsBuffer) {
  request.file = "resources/examples/bench/matmul_descriptors.toml";
  request.arch = "sm_90";
  ASSERT_TRUE(build("embedded"));
  const auto store = std::ranges::find(map.names, "store", &NamedTile::name);
  ASSERT_NE(store, map.names.end());
  EXPECT_THAT(hows(*store), ElementsAre("computed", "a buffer, written out by the TMA"));
  EXPECT_TRUE(layout_of(*store).shared);
}

TEST_F(Layouts, EqualZerosHaveTheLayoutsOfTheLoopVariablesThatTheyStart) {
  write(std::string(kKernel.substr(0, kKernel.find("    for step"))) + R"(    plain = tl.zeros((SIDE, SIDE), tl.float32)
    for step in range(depth):
        x = tl.load(a + step * SIDE * SIDE + at)
        total = tl.dot(x, x, total)
        plain += tl.load(out + step + at, mask=at < depth, other=0.0)
    tl.store(b + at, total)
    tl.store(out + at, plain)
)");
  for (const char* toolchain : {"embedded", "triton@3.1.0", "triton@3.6.0"}) {
    if (!build(toolchain)) continue;
    EXPECT_EQ(layout_of(at(15, "total")), layout_of(at(19, "dot"))) << toolchain;
    EXPECT_EQ(layout_of(at(16, "plain")), layout_of(at(20, "plain"))) << toolchain;
    EXPECT_NE(layout_of(at(15, "total")), layout_of(at(16, "plain"))) << toolchain;
  }
}

TEST_F(Layouts, AGuessedLaunchAndCuTileAreTracedToo) {
  write(R"(import cuda.tile as ct
@ct.kernel
def turn(x, out):
    tile = ct.load(x, (0, 0), (32, 64))
    ct.store(out, (0, 0), ct.transpose(tile))
)");
  request.file = path;
  std::filesystem::remove(folder.file("launch.toml"));
  ASSERT_TRUE(build("embedded"));
  EXPECT_THAT(at(4, "tile").type, testing::EndsWith("[32, 64]"));
  EXPECT_THAT(maker_of(at(4, "tile")), HasSubstr("%tile = load"));
  EXPECT_EQ(layout_of(at(5, "store")).shape, (std::vector<int64_t>{64, 32}));
  EXPECT_THAT(at(3, "x").type, HasSubstr("2-D array"));
}

TEST_F(Layouts, AListingOfAnotherBuildIsShownButNotLinkedToNames) {
  ASSERT_TRUE(build("embedded"));
  request.sets = {"num_warps=8"};
  ask();
  EXPECT_THAT(map.remark, HasSubstr("not what this Tilescope makes"));
  EXPECT_EQ(at(17, "x").value, -1);
  ASSERT_FALSE(map.layouts.empty());
  EXPECT_EQ(map.layouts.front().count(Level::Warp), 4);
}

TEST_F(Layouts, ADamagedListingNeverGivesABadLayout) {
  write("def broken(:\n");
  for (const auto& [stage, file] : {std::pair{"ttgir", "triton.ttgir"}, {"layout", "embedded.layout"}}) {
    const std::string whole = read_file(std::string("tests/core/diff/listings/") + file);
    for (size_t cut = 0; cut < 12; ++cut) {
      listing = {stage};
      for (const std::string_view line : split_lines(whole)) {
        std::string& kept = listing.lines.emplace_back(ListingLine{std::string(line)}).text;
        if (cut > 0 && listing.lines.size() % 3 == cut % 3) kept.erase(cut * 37 % (kept.size() + 1), cut);
      }
      ask();  // Reading the answer checks each layout and each index.
      EXPECT_THAT(map.remark, HasSubstr("the embedded front end stops"));
      EXPECT_GT(std::ranges::count(map.names, true, &NamedTile::listed), 20);
    }
  }
}

class TritonLayouts : public Layouts, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(TritonLayouts, AreReadFromThatTritonsOwnListing) {
  request.arch = GetParam().second;
  if (!build(GetParam().first)) GTEST_SKIP() << "needs " << GetParam().first;
  for (const std::vector<Placement>& value : map.values) {
    for (const Placement& placement : value) EXPECT_EQ(map.layouts[placement.layout].problem, "");
  }
  EXPECT_THAT(hows(at(17, "x")), testing::Contains("as copied to shared memory"));
  EXPECT_THAT(layout_of(at(18, "x")).encoding, HasSubstr(request.arch == "sm_80" ? "dot_op<{opIdx = 0" : "shared<"));
  EXPECT_NE(at(19, "load").value, at(17, "x").value);
  EXPECT_THAT(maker_of(at(18, "dot")), HasSubstr("dot"));
  EXPECT_THAT(layout_of(at(20, "total")).encoding,
              HasSubstr(request.arch == "sm_80" ? "versionMajor = 2" : "versionMajor = 3"));
  EXPECT_THAT(maker_of(at(6, "top", 0)), HasSubstr("tt.reduce"));
  EXPECT_THAT(layout_of(at(6, "top", 0)).encoding, HasSubstr("slice<{dim = 1, parent = #mma"));
  EXPECT_THAT(layout_of(at(6, "top", 1)).encoding, HasSubstr("slice<{dim = 1, parent = #blocked"));
  EXPECT_THAT(maker_of(at(12, "columns")), HasSubstr("make_range {end = 64"));
  EXPECT_THAT(maker_of(at(22, "wide")), HasSubstr("tt.load"));
  EXPECT_EQ(at(13, "unused").value, -1);
}

INSTANTIATE_TEST_SUITE_P(Installed, TritonLayouts,
                         testing::Values(std::pair("triton@3.6.0", "sm_80"), std::pair("triton@3.6.0", "sm_90"),
                                         std::pair("triton@3.1.0", "sm_80"), std::pair("triton@3.1.0", "sm_90")));

}  // namespace
}  // namespace tilescope::jobs
