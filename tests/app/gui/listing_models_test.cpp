#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "app/gui/models/flow_graph.h"
#include "app/gui/models/instruction_notes.h"
#include "app/gui/models/shown_listing.h"
#include "app/gui/models/value_flow.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Way = ControlFlow::Way;

Listing listing_of(const std::string& stage, std::string_view text) {
  Listing listing{stage};
  for (const std::string_view line : split_lines(text)) listing.lines.push_back({std::string(line)});
  return listing;
}

std::string test_file(const std::string& name) { return read_file(*paths::checkout() + "/tests/" + name); }

std::shared_ptr<const StageOutput> output_of(Listing listing) {
  return std::make_shared<StageOutput>(StageOutput{std::move(listing)});
}

std::string filtered(const std::string& stage, std::string_view text, const ListingOptions& options) {
  std::string shown;
  filter_listing(output_of(listing_of(stage, text)), options, shown);
  return shown;
}

/// "line:name" for each mention of the last `name` in that line, with a star for a write.
std::vector<std::string> trace(const Listing& listing, int line, std::string_view name) {
  const ValueFlow flow(listing);
  const auto text_of = [&](const Mention& each) {
    return listing.lines[each.line].text.substr(each.begin, each.end - each.begin);
  };
  std::vector<std::string> found;
  for (const Mention& candidate : flow.names_in(line)) {
    if (text_of(candidate) != name) continue;
    found.clear();
    for (const Mention& each : flow.trace(candidate)) {
      found.push_back(std::to_string(each.line) + ":" + text_of(each) + (each.written ? "*" : ""));
    }
  }
  return found;
}

std::vector<int> depths_of(const ControlFlow& flow) {
  std::vector<int> depths;
  for (const ControlFlow::Block& block : flow.blocks) depths.push_back(block.depth);
  return depths;
}

constexpr const char* kPtx = R"(.version 8.0
.visible .entry k(
  .param .u64 p
)
{
  .reg .b32 %r<9>;
  .loc 1 4 0 // k.py:4
$L__tmp0:
  mov.u32 %r1, 0; // zero
$L__tmp1:
  // a remark
  .loc 1 5 0 bra $L__tmp1;
}
  .file 1 "a//b.py"
  .section .debug_str
  {
.b8 0
  })";

TEST(Filters, HideWhatTheyNameAndNoCode) {
  EXPECT_EQ(filtered("ptx", kPtx, {.hides_debug = false}), kPtx);
  EXPECT_EQ(filtered("ptx", kPtx, {.hides_directives = true, .hides_comments = true}),
            ".visible .entry k(\n  .param .u64 p\n)\n{\n  mov.u32 %r1, 0;\n$L__tmp1:\n  .loc 1 5 0 bra $L__tmp1;\n}");
  EXPECT_THAT(filtered("ptx", kPtx, {.hides_debug = false, .hides_comments = true}), HasSubstr("\"a//b.py\""));
  EXPECT_EQ(filtered("llvm", "  %a = add i32 1, 2, !dbg !7 ; sum\n!7 = !DILocation(line: 1)\n!8 = !{}", {}),
            "  %a = add i32 1, 2 ; sum\n!8 = !{}");
}

TEST(Filters, KeepTheColumnsOfWhatFollowsACut) {
  const std::string line = R"x(tt.func @f(%a: i32 loc("x)"(#loc)), %b: i32 loc(#loc1)) {)x";
  std::string text;
  const ShownListing shown =
      filter_listing(output_of(listing_of("ttir", "#loc = loc(\"k.py\":1:0)\n" + line)), {}, text);
  EXPECT_EQ(text, "tt.func @f(%a: i32, %b: i32) {");
  EXPECT_THAT(shown.lines, ElementsAre(1));
  EXPECT_EQ(shown.column_of(1, static_cast<int>(line.find("%b"))), text.find("%b"));
}

TEST(LineShift, AgreesWithTheTextWhateverTheEdit) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int round = 0; round < 2000; ++round) {
    std::string from;
    for (size_t i = 0, size = 1 + random() % 12; i < size; ++i) from += "ab\n"[random() % 3];
    std::string to = from;
    to.replace(random() % (from.size() + 1), random() % 3, std::string(random() % 3, "a\n"[random() % 2]));
    const auto before = split_lines(from);
    const auto after = split_lines(to);
    if (before.size() == after.size() || after.empty()) continue;
    const LineShift shift(from, to);
    for (int line = 1; line <= std::ssize(before); ++line) {
      const int now = shift.forward(line);
      if (now == 0) continue;
      ASSERT_EQ(after.at(now - 1), before[line - 1]) << from << "|" << to;
      ASSERT_EQ(shift.backward(now), line);
    }
  }
}

TEST(ValueFlow, FindsARegisterInsideWideOperandsAndNotAfterItIsOverwritten) {
  const Listing sass = listing_of("sass", R"(IMAD.WIDE R2, R0, R1, c[0x0][0x160] ;
LDG.E.128 R4, [R2.64] ;
FADD R12, R7, R3 ;
HMMA.16816.F32 R16, R4, R8, R16 ;
MOV R7, RZ ;
FMUL R13, R7, R19 ;
EXIT ;)");
  EXPECT_THAT(trace(sass, 2, "R7"), ElementsAre("1:R4*", "2:R7", "3:R4"));
  EXPECT_THAT(trace(sass, 0, "R2"), ElementsAre("0:R2*", "1:R2.64", "2:R3"));
  EXPECT_THAT(trace(sass, 5, "R7"), ElementsAre("4:R7*", "5:R7"));
  EXPECT_THAT(trace(sass, 5, "R19"), ElementsAre("3:R16*", "5:R19"));
}

TEST(ValueFlow, FollowsGuardsAndLoops) {
  const Listing sass = listing_of("sass", R"(MOV R1, RZ ;
.L_x_0:
ISETP.LT.AND P0, PT, R1, 0x8, PT ;
MOV R2, RZ ;
@P0 LDS R2, [R1] ;
IADD3 R1, R1, R2, RZ ;
@!P0 BRA `(.L_x_0) ;
EXIT ;)");
  EXPECT_THAT(trace(sass, 5, "R2"), ElementsAre("3:R2*", "4:R2*", "5:R2"));
  EXPECT_THAT(trace(sass, 3, "R2"), ElementsAre("3:R2*", "4:R2*", "5:R2"));
  EXPECT_THAT(trace(sass, 2, "R1"), ElementsAre("0:R1*", "2:R1", "4:R1", "5:R1*", "5:R1"));
  EXPECT_THAT(trace(sass, 6, "P0"), ElementsAre("2:P0*", "4:P0", "6:P0"));
}

TEST(ValueFlow, KeepsSsaNamesOfTwoRegionsApart) {
  const Listing tile = listing_of("ttir", "scf.if %c {\n%v = a\nuse %v\n} else {\n%v = b\nuse %v\n}");
  EXPECT_THAT(trace(tile, 5, "%v"), ElementsAre("4:%v*", "5:%v"));
}

TEST(ControlFlow, TellsLoopsFromJumpsThatOnlyGoUp) {
  const ControlFlow flow = read_control_flow(listing_of("sass", R"(MOV R1, RZ ;
.outer:
MOV R2, RZ ;
.inner:
@P0 BRA `(.inner) ;
@P1 BRA `(.outer) ;
@P2 BRA `(.aside) ;
.join:
CALL.REL.NOINC `(helper) ;
EXIT ;
.aside:
BRA `(.join) ;
helper:
RET.REL.NODEC R4 `(k) ;
.end:
BRA `(.end);
NOP;)"));
  EXPECT_THAT(depths_of(flow), ElementsAre(0, 1, 2, 1, 0, 0, 0, 0));
  EXPECT_EQ(flow.blocks[1].loop_instructions, 3);
  EXPECT_TRUE(flow.blocks[7].is_entry);
  std::vector<int> closing;
  for (const ControlFlow::Jump& jump : flow.jumps) {
    if (jump.back) closing.push_back(jump.from);
  }
  EXPECT_THAT(closing, ElementsAre(4, 5));
  EXPECT_LT(flow.jumps[0].lane, flow.jumps[1].lane);
  ASSERT_EQ(flow.blocks[5].edges.size(), 1);
  EXPECT_EQ(flow.blocks[5].edges[0].way, Way::Call);
}

TEST(ControlFlow, ReadsScopedLabelsAndTables) {
  const ControlFlow ptx = read_control_flow(listing_of("ptx", R"(.entry k() {
{ wait: mbarrier.try_wait.b64 p, [a], 0;
@!p bra wait; }
{ wait: mbarrier.try_wait.b64 p, [b], 0;
@!p bra wait; }
ways: .branchtargets one, two;
brx.idx %r1, ways;
one: ret;
two: ret;
})"));
  std::vector<std::pair<int, int>> jumps;
  for (const ControlFlow::Jump& jump : ptx.jumps) jumps.emplace_back(jump.from, jump.to);
  EXPECT_EQ(jumps, (std::vector<std::pair<int, int>>{{2, 1}, {4, 3}, {6, 7}, {6, 8}}));

  const ControlFlow llvm = read_control_flow(listing_of("llvm", R"(define void @k(i32 %n) {
  br label %top
top:
  switch i32 %n, label %top [
    i32 0, label %9
  ]
9:
  ret void
})"));
  EXPECT_THAT(depths_of(llvm), ElementsAre(0, 1, 0));
  EXPECT_EQ(llvm.blocks[1].edges.size(), 2);
}

void expect_sound_graph(Listing listing) {
  const FlowGraph graph = lay_out_graph(output_of(std::move(listing)), nullptr, {});
  const auto meets = [](const FlowGraph::Box& box, int left, int top, int right, int bottom) {
    return left < box.x + FlowGraph::kBoxWidth && right > box.x && top < box.y + box.height && bottom > box.y;
  };
  for (const FlowGraph::Box& box : graph.boxes) {
    for (const FlowGraph::Box& other : graph.boxes) {
      ASSERT_TRUE(&box == &other ||
                  !meets(box, other.x, other.y, other.x + FlowGraph::kBoxWidth, other.y + other.height));
    }
    for (const FlowGraph::Route& route : graph.routes) {
      for (size_t i = 1; i < route.points.size(); ++i) {
        const auto [left, right] = std::minmax(route.points[i - 1].x, route.points[i].x);
        const auto [top, bottom] = std::minmax(route.points[i - 1].y, route.points[i].y);
        ASSERT_FALSE(meets(box, left, top, right, bottom)) << "an edge crosses " << box.title;
        ASSERT_TRUE(left >= 0 && top >= 0 && right <= graph.width && bottom <= graph.height);
      }
    }
  }
}

TEST(FlowGraph, NoEdgeCrossesABlockEvenInShuffledListings) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const std::string name : {"triton.sass", "sm_100.sass", "ptxas_12.1.sass", "triton.ptx", "triton.llvm"}) {
    SCOPED_TRACE(name);
    Listing listing = listing_of(name.substr(name.rfind('.') + 1), test_file("core/diff/listings/" + name));
    EXPECT_GE(lay_out_graph(output_of(listing), nullptr, {}).loops, 1);
    for (int round = 0; round < 20; ++round) {
      expect_sound_graph(listing);
      const ValueFlow values(listing);
      for (int line = round; line < std::ssize(listing.lines); line += 20) {
        for (const Mention& each : values.names_in(line)) ASSERT_THAT(values.trace(each), testing::Contains(each));
      }
      std::ranges::shuffle(listing.lines, random);
    }
  }
}

TEST(InstructionNotes, CoverEveryRecordedInstructionAndModifier) {
  const std::string recorded = test_file("recorded/instructions.txt");
  int count = 0;
  for (const std::string_view line : split_lines(recorded)) {
    const size_t space = line.find(' ');
    const InstructionNote note = note_on_word(syntax_of_stage(line.substr(0, space)), line.substr(space + 1));
    EXPECT_FALSE(note.empty()) << line;
    for (const auto& [modifier, meaning] : note.modifiers) EXPECT_NE(meaning, "") << modifier << " in " << line;
    ++count;
  }
  EXPECT_GT(count, 400);
  for (const char* family : {"wgmma", "tcgen05.mma", "mbarrier", "cp.async.bulk.tensor", "UTMALDG", "UTCHMMA"}) {
    EXPECT_THAT(recorded, HasSubstr(family));
  }
}

TEST(InstructionNotes, TakeTheLongestNameAndInventNothing) {
  EXPECT_THAT(note_near(Syntax::Ptx, "@%p1 cp.async.bulk.tensor.2d.global.shared::cta [a];", 0).text(),
              testing::AllOf(HasSubstr("tile of a tensor"), HasSubstr(".2d: "), HasSubstr(".shared::cta: ")));
  EXPECT_THAT(note_near(Syntax::Sass, "0010 @!PT LDS RZ, [RZ] ;", 0).text(), HasSubstr("shared memory"));
  EXPECT_TRUE(note_on_word(Syntax::Sass, "FROB.E").empty());
  EXPECT_TRUE(note_at(Syntax::Ptx, "// add", 4).empty());
  EXPECT_THAT(note_on_word(Syntax::Sass, "LDG.NEW").text(), testing::Not(HasSubstr(".NEW:")));
}

}  // namespace
}  // namespace tilescope::gui
