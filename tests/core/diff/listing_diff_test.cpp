#include "core/diff/listing_diff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>

#include "core/diff/comparison_text.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope {
namespace {

Listing listing_of(const std::string& stage, std::string_view text) {
  Listing listing{stage};
  uint32_t address = 0;
  for (const std::string_view line : split_lines(text)) {
    listing.lines.push_back({std::string(line)});
    if (stage == "sass" && line.ends_with(';')) listing.lines.back().address = std::exchange(address, address + 16);
  }
  return listing;
}

Listing real(const std::string& file) {
  return listing_of(file.substr(file.rfind('.') + 1), read_file("tests/core/diff/listings/" + file));
}

/// Each line is in one row, in order, and partners point at each other.
void expect_well_formed(const Listing& left, const Listing& right, const ListingDiff& diff) {
  int lefts = 0;
  int rights = 0;
  for (int index = 0; index < diff.rows.size(); ++index) {
    const DiffRow& row = diff.rows[index];
    ASSERT_TRUE(row.left == kNoLine || row.left == lefts++);
    ASSERT_TRUE(row.right == kNoLine || row.right == rights++);
    ASSERT_TRUE(row.partner == kNoLine ? row.kind != RowKind::Moved : diff.rows[row.partner].partner == index);
    for (const TextSpan& span : row.left_spans) ASSERT_LE(span.end, left.lines.at(row.left).text.size());
    for (const TextSpan& span : row.right_spans) ASSERT_LE(span.end, right.lines.at(row.right).text.size());
  }
  EXPECT_EQ(lefts, left.lines.size());
  EXPECT_EQ(rights, right.lines.size());
}

/// The right side's differing lines, trimmed: "+ added", "> moved", "changed, with [spans]"; and "- removed".
std::string marks(const std::string& stage, std::string_view before, std::string_view after) {
  const Listing left = listing_of(stage, before);
  const Listing right = listing_of(stage, after);
  const ListingDiff diff = diff_listings(left, right);
  expect_well_formed(left, right, diff);
  std::vector<std::string> lines;
  for (const DiffRow& row : diff.rows) {
    if (row.kind == RowKind::Removed) lines.push_back("- " + std::string(trim(left.lines[row.left].text)));
    if (!row.is_difference() || row.right == kNoLine) continue;
    std::string text = right.lines[row.right].text;
    for (auto span = row.right_spans.rbegin(); span != row.right_spans.rend(); ++span)
      text.insert(span->end, "»").insert(span->begin, "«");
    lines.push_back((row.kind == RowKind::Added   ? "+ "
                     : row.kind == RowKind::Moved ? "> "
                                                  : "") +
                    std::string(trim(text)));
  }
  return join(lines, "\n");
}

/// The marks that replacing parts of a text leaves.
std::string edit(const std::string& stage, const std::string& text,
                 std::initializer_list<std::pair<std::string, std::string>> edits) {
  std::string edited = text;
  for (const auto& [before, after] : edits) edited.replace(edited.find(before), before.size(), after);
  return marks(stage, text, edited);
}

const std::string kSassLoop = R"(
  S2R R0, SR_TID.X ;
  MOV R1, 0x4 ;
  IMAD.WIDE R2, R0, R1, c[0x0][0x160] ;
  MOV R8, RZ ;
.L_x_0:
  LDG.E.128 R4, [R2.64] ;
  FADD R8, R8, R6 ;
  IADD3 R2, P0, R2, 0x10, RZ ;
  ISETP.LT.AND P1, PT, R2, c[0x0][0x168], PT ;
  IADD3.X R3, RZ, R3, RZ, P0, !PT ;
  @P1 BRA `(.L_x_0) ;
  STS [R0], R8 ;
  BAR.SYNC 0x0 ;
  LDS R9, [R1] ;
  STG.E [R2.64], R9 ;
  EXIT ;
)";

TEST(SassDiff, MarksTheOperandThatChangedAndNothingDownstream) {
  EXPECT_EQ(edit("sass", kSassLoop, {{"R8, R6", "R8, R7"}}), "FADD R8, R8, «R7» ;");
  EXPECT_EQ(edit("sass", kSassLoop, {{"0x160", "0x170"}}), "IMAD.WIDE R2, R0, R1, c[0x0][«0x170»] ;");
  EXPECT_EQ(edit("sass", kSassLoop, {{"RZ, P0, !PT", "RZ, P1, !PT"}}), "IADD3.X R3, RZ, R3, RZ, «P1», !PT ;");
  EXPECT_EQ(edit("sass", kSassLoop, {{"@P1", "@!P1"}}), "@«!»P1 BRA `(.L_x_0) ;");
  EXPECT_EQ(edit("sass", kSassLoop,
                 {{"FADD R8, R8, R6", "FMUL R18, R8, R6"},
                  {"MOV R8", "MOV R18"},
                  {"R18, R8", "R18, R18"},
                  {"], R8", "], R18"}}),
            "«FMUL» R18, R18, R6 ;");
}

TEST(SassDiff, MarksAnUnchangedTextThatReadsAnotherValue) {
  // The upper half of the address is no longer advanced.
  EXPECT_EQ(edit("sass", kSassLoop, {{"IADD3.X R3", "IADD3.X R13"}}),
            "LDG.E.128 R4, [«R2.64»] ;\nIADD3.X R13, RZ, «R3», RZ, P0, !PT ;\nSTG.E [«R2.64»], R9 ;");
}

TEST(SassDiff, ShowsAnAccessThatCrossesABarrier) {
  EXPECT_EQ(edit("sass", kSassLoop, {{"  BAR.SYNC 0x0 ;\n  LDS R9, [R1] ;", "  LDS R9, [R1] ;\n  BAR.SYNC 0x0 ;"}}),
            "> BAR.SYNC 0x0 ;");
}

TEST(SassDiff, IgnoresHintsPaddingAndUnusedLabels) {
  EXPECT_EQ(edit("sass", kSassLoop, {{"R0, R1,", "R0.reuse, R1,"}, {"EXIT ;", "EXIT ;\n NOP;\n.L_x_9:"}}), "");
  EXPECT_EQ(marks("sass", "S2R R0, SR_TID.X ;\nFADD R1, |R0|, 1 ;", "S2R R0, SR_TID.X ;\nFADD R1, |R0|.reuse, 1 ;"),
            "");
}

TEST(SassDiff, FollowsBranchTargets) {
  const std::string code =
      "S2R R0, SR_TID.X ;\nISETP.EQ.AND P0, PT, R0, RZ, PT ;\n@P0 BRA `(.A) ;\n@!P0 BRA `(.B) ;\n.A:\nSTS [R0], RZ "
      ";\n.B:\nEXIT ;";
  EXPECT_NE(edit("sass", code, {{"@P0 BRA `(.A)", "@P0 BRA `(.B)"}, {"@!P0 BRA `(.B)", "@!P0 BRA `(.A)"}}), "");
  EXPECT_EQ(marks("sass", "BRA 0x20 ;\nBAR.SYNC 0x0 ;\nEXIT ;", "BRA 0x30 ;\nBAR.SYNC 0x0 ;\nYIELD ;\nEXIT ;"),
            "+ YIELD ;");
  EXPECT_NE(marks("sass", "BRA 0x20 ;\nBAR.SYNC 0x0 ;\nEXIT ;", "BRA 0x10 ;\nBAR.SYNC 0x0 ;\nEXIT ;"), "");
}

TEST(SassDiff, SeesThroughReturnAddressesAndKeepsCallSitesApart) {
  const auto calls = [](const std::string& first, const std::string& second, const std::string& padding) {
    return "S2R " + first + ", SR_TID.X ;\n" + padding + "MOV R2, 0x" + (padding.empty() ? "3" : "4") +
           "0 ;\nCALL.REL.NOINC `(f) ;\nSTS [" + first + "], R4 ;\nS2R " + second + ", SR_TID.Y ;\nMOV R2, 0x" +
           (padding.empty() ? "7" : "8") + "0 ;\nCALL.REL.NOINC `(f) ;\nSTS [" + second +
           "], R4 ;\nEXIT ;\nf:\nMOV R4, 0x1 ;\nMOV R3, 0x0 ;\nRET.REL.NODEC R2 `(k) ;";
  };
  EXPECT_EQ(marks("sass", calls("R8", "R8", ""), calls("R8", "R9", "YIELD ;\n")), "+ YIELD ;");
}

TEST(SassDiff, CountsWhatAFalseGuardLeavesOnlyIfItIsSeen) {
  const std::string start =
      "S2R R0, SR_TID.X ;\nISETP.EQ.AND P0, PT, R0, RZ, PT ;\nMOV R4, 0x1 ;\nMOV R5, 0x2 ;\nSTS.64 [R0], R4 ;\n";
  EXPECT_EQ(marks("sass", start + "@P0 LDS R4, [R0] ;\nSTS [R0], R4 ;", start + "@P0 LDS R5, [R0] ;\nSTS [R0], R5 ;"),
            "@P0 LDS «R5», [R0] ;");
  EXPECT_EQ(
      marks("sass", start + "@P0 LDS R4, [R0] ;\n@P0 STS [R0], R4 ;", start + "@P0 LDS R5, [R0] ;\n@P0 STS [R0], R5 ;"),
      "");
  EXPECT_EQ(marks("sass", start + "@P0 LDS R4, [R0] ;\n@!P0 STS [R0], R4 ;",
                  start + "@P0 LDS R5, [R0] ;\n@!P0 STS [R0], R5 ;"),
            "@P0 LDS «R5», [R0] ;");
}

TEST(SassDiff, KeepsTheOldValueUnderAGuardThatIsAConstant) {
  const auto code = [](const std::string& name) {
    return "LDS.64 R4, [RZ] ;\n@!PT LDS " + name + ", [RZ] ;\nSTS [RZ], " + name + " ;";
  };
  EXPECT_EQ(marks("sass", code("R4"), code("R5")), "@!PT LDS «R5», [RZ] ;");
}

TEST(SassDiff, CountsTheOtherHalfOfARegisterOnlyIfItIsSeen) {
  const auto code = [](const std::string& name, const std::string& store) {
    return "LDS.128 R4, [RZ] ;\nPRMT " + name + ", R4, 0x7632, " + name + " ;\n" + store + " [RZ], " + name + " ;";
  };
  EXPECT_EQ(marks("sass", code("R5", "STS.U16"), code("R6", "STS.U16")), "");
  EXPECT_EQ(marks("sass", code("R5", "STS"), code("R6", "STS")), "PRMT R6, R4, 0x7632, «R6» ;");
}

TEST(SassDiff, KnowsEveryRegisterOfAWideOperand) {
  const std::pair<std::string, std::string> readers[] = {{"R", "HMMA.16816.F32 R20, R4, R16, RZ ;"},
                                                         {"R", "HMMA.16816.F32 R20, R12, R16, R4 ;"},
                                                         {"R", "IMMA.16832.S8.S8 R20, R12, R6, RZ ;"},
                                                         {"R", "DFMA R20, R12, R6, R14 ;"},
                                                         {"R", "IMAD.WIDE R20, R12, R13, R6 ;"},
                                                         {"R", "F2F.F32.F64 R20, R6 ;"},
                                                         {"R", "STSM.16.M88.4 [R12], R4 ;"},
                                                         {"R", "LDGSTS.E.BYPASS.128 [R12], [R6.64] ;"},
                                                         {"R", "HGMMA.64x16x16.F32 R0, gdesc[UR12], R0 ;"},
                                                         {"R", "NOVEL R20, R4 ;"},
                                                         {"UR", "HGMMA.64x16x16.F32 R24, gdesc[UR4], RZ ;"},
                                                         {"UR", "UTMALDG.2D [UR4], [UR12] ;"},
                                                         {"UR", "LDG.E R0, desc[UR6][R12.64] ;"}};
  for (const auto& [file, reader] : readers) {
    const std::string move = file == "R" ? "MOV R" : "UMOV UR";
    EXPECT_NE(marks("sass", move + "7, 0x1 ;\n" + move + "9, 0x2 ;\n" + reader,
                    move + "9, 0x1 ;\n" + move + "7, 0x2 ;\n" + reader),
              "")
        << reader;
  }
}

TEST(SassDiff, BlamesAnExtraMoveOrARepeatAndNotItsUsers) {
  EXPECT_EQ(edit("sass", kSassLoop, {{"  STG.E [R2.64], R9", "  MOV R10, R9 ;\n  STG.E [R2.64], R10"}}),
            "+ MOV R10, R9 ;");
  const std::string start = "S2R R0, SR_TID.X ;\nMUFU.RCP R1, R0 ;\nSTS [R0], R1 ;\n";
  EXPECT_EQ(marks("sass", start + "MUFU.RCP R2, R0 ;\nSTL [R0], R2 ;", start + "STL [R0], R1 ;"),
            "- MUFU.RCP R2, R0 ;");
  // A second load may find another value.
  const std::string load = "S2R R0, SR_TID.X ;\nLDS R1, [R0] ;\nSTS [R0], R1 ;\n";
  EXPECT_EQ(marks("sass", load + "LDS R2, [R0] ;\nSTL [R0], R2 ;", load + "STL [R0], R1 ;"),
            "- LDS R2, [R0] ;\nSTL [R0], «R1» ;");
}

const std::string kPtx = R"(.version 8.4
.visible .entry k(
  .param .u64 k_param_0,
  .param .u64 k_param_1
)
{
  .reg .b32 %r<4>;
  .reg .b64 %rd<3>;
  .loc 1 2 3
$L__tmp0:
  ld.param.u64 %rd1, [k_param_0]; // a comment
  mov.u32 %r1, %tid.x;
  { .reg .pred p; wait: mbarrier.try_wait.parity.shared::cta.b64 p, [%r1], 0; @!p bra wait; }
  st.global.u32 [%rd1], %r1;
  ret;
}
.section .debug_info { .b8 1 }
)";

TEST(PtxDiff, IgnoresDeclarationsCommentsAndDebugInformation) {
  EXPECT_EQ(edit("ptx", kPtx,
                 {{"%r<4>", "%r<9>"},
                  {"1 2 3", "1 7 7"},
                  {"$L__tmp0:\n", ""},
                  {"a comment", "/* other"},
                  {".b8 1", ".b8 2"},
                  {"entry k(", "entry other("},
                  {"wait:", "again:"},
                  {"bra wait", "bra again"}}),
            "");
}

TEST(PtxDiff, ReadsCodeThatSharesALineWithALocation) {
  const std::string place = ".loc 1 2 3, function_name $L__info+4, inlined_at 1 5 6 ";
  EXPECT_EQ(marks("ptx", place + "add.u32 %r1, %r1, 5;", place + "add.u32 %r1, %r1, 6;"),
            place + "add.u32 %r1, %r1, «6»;");
  EXPECT_EQ(marks("ptx", place + "ret;", "ret; .file 1 \"a.cu\", 17, 4"), "");
}

TEST(PtxDiff, KnowsParametersByPlaceAndSpecialRegistersByName) {
  EXPECT_EQ(edit("ptx", kPtx, {{"[k_param_0]", "[k_param_1]"}}), "ld.param.u64 %rd1, [«k_param_1»]; // a comment");
  EXPECT_EQ(edit("ptx", kPtx, {{"k_param_1\n", "k_param_0\n"}, {"k_param_0,", "k_param_1,"}}),
            "ld.param.u64 %rd1, [«k_param_0»]; // a comment");
  EXPECT_EQ(edit("ptx", kPtx, {{"%tid.x", "%tid.y"}}), "mov.u32 %r1, «%tid.y»;");
}

TEST(MlirDiff, FollowsAliasesResultsAndRegions) {
  const std::string code = R"(#a = #triton_gpu.blocked<{order = [0]}>
#b = #triton_gpu.blocked<{order = [1]}>
#loc = loc("a.py":1:2)
tt.func @k(%x: i32 loc("x"(#loc)), %y: i32) {
  %0:2 = scf.for %i = %x to %y step %x iter_args(%p = %x, %q = %y) -> (i32, i32) {
    %1 = arith.subi %p, %i : i32 loc(#loc)
    scf.yield %1, %q : i32, i32
  }
  %1 = tt.splat %0#0 : i32 -> tensor<4xi32, #a>
  %2 = triton_gpu.convert_layout %1 : tensor<4xi32, #b>
})";
  EXPECT_EQ(edit("ttgir", code,
                 {{"#a = #triton_gpu.blocked<{order = [0]}>\n#b = #triton_gpu.blocked<{order = [1]}>",
                   "#a = #ttg.blocked<{order = [1]}>\n#b = #ttg.blocked<{order = [0]}>"},
                  {"#a>", "#B>"},
                  {"#b>", "#a>"},
                  {"#B>", "#b>"},
                  {"triton_gpu.c", "ttg.c"},
                  {":1:2", ":9:9"},
                  {"@k", "@other"}}),
            "");
  EXPECT_EQ(edit("ttgir", code, {{"%0#0", "%0#1"}}), "%1 = tt.splat «%0#1» : i32 -> tensor<4xi32, #a>");
  EXPECT_EQ(edit("ttgir", code, {{"#a>", "#b>"}}), "%1 = tt.splat %0#0 : i32 -> tensor<4xi32, «#b»>");
  EXPECT_EQ(edit("ttgir", code, {{"[1]", "[2]"}}), "#b = #triton_gpu.blocked<{order = [«2»]}>");
  EXPECT_EQ(edit("ttgir", code, {{"%p = %x, %q = %y", "%q = %x, %p = %y"}}),
            "%1 = arith.subi «%p», %i : i32 loc(#loc)\nscf.yield %1, «%q» : i32, i32");
  EXPECT_EQ(edit("ttgir", code, {{"(%x: i32", "(%new: f32, %x: i32"}}),
            "tt.func @k(%new: «f32, %x:» i32 loc(\"x\"(#loc)), %y: i32) {");
}

TEST(TileDiff, ShowsWhatLeavesALoopAndKnowsParametersByPlace) {
  const std::string code =
      "kernel k(\n %x: i32,\n %y: i32,\n %z: i32) {\n for %x, %y, %x (%i: i32) {\n  %0 = sub %x, %y : i32\n  store %0, "
      "%i\n }\n}";
  EXPECT_EQ(edit("tile", code, {{"  %0 = sub %x, %y : i32\n", ""}, {" for", " %0 = sub %x, %y : i32\n for"}}),
            "> %0 = sub %x, %y : i32");
  EXPECT_EQ(edit("tile", code, {{"%x: i32,\n %y: i32,", "%y: i32,\n %x: i32,"}}),
            "for «%x», «%y», «%x» (%i: i32) {\n%0 = sub «%x», «%y» : i32");
}

TEST(LlvmDiff, FollowsLabelsAttributesAndMetadataButNotExternalNames) {
  const std::string code = R"(define void @k(i1 %0) #0 {
  br i1 %0, label %2, label %3, !dbg !7
2:  ; preds = %1
  call void @f(), !range !4
  br label %3
3:
  %4 = phi i32 [ 0, %1 ], [ 1, %2 ]
  ret void
}
declare void @f()
declare void @g()
attributes #0 = { nounwind }
!4 = !{i32 0})";
  EXPECT_EQ(edit("llvm", code,
                 {{") #0", ") #5"},
                  {"s #0", "s #5"},
                  {"e !4", "e !9"},
                  {"!4 =", "!9 ="},
                  {", !dbg !7", ""},
                  {"declare void @f()\ndeclare void @g()", "declare void @g()\ndeclare void @f()"}}),
            "");
  EXPECT_EQ(edit("llvm", code, {{"label %2, label %3", "label %3, label %2"}}),
            "br i1 %0, label «%3», label «%2», !dbg !7");
  EXPECT_EQ(edit("llvm", code, {{"call void @f", "call void @g"}}), "call void «@g»(), !range !4");
  EXPECT_EQ(edit("llvm", code, {{"!{i32 0}", "!{i32 1}"}}), "!4 = !{i32 «1»}");
}

TEST(ListingDiffTest, ReadsAnUnknownStageAsText) {
  EXPECT_EQ(marks("other", "a %1\nb\nc 1\nd", "a %2\nb\nd\ne"), "a %«2»\n- c 1\n+ e");
}

TEST(ListingDiffTest, MarksLittleBetweenRealVersions) {
  for (const auto& [before, after] :
       {std::pair{"triton_3.1.ttir", "triton.ttir"}, {"ptxas_12.1.sass", "triton.sass"}}) {
    const ListingDiff diff = diff_listings(real(before), real(after));
    expect_well_formed(real(before), real(after), diff);
    EXPECT_LE(diff.counts.changed_lines, diff.counts.total_lines / 10) << before;
  }
}

TEST(ListingDiffTest, TakesAnyText) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const char* file : {"embedded.layout", "triton.ttgir", "triton.llvm", "sm_90.ptx", "sm_100.sass"}) {
    const Listing whole = real(file);
    for (int turn = 0; turn < 10; ++turn) {
      Listing broken = whole;
      for (ListingLine& line : broken.lines) {
        const std::string& other = whole.lines[random() % whole.lines.size()].text;
        if (random() % 3 != 0) continue;
        line.text =
            line.text.substr(0, random() % (line.text.size() + 1)) + other.substr(random() % (other.size() + 1));
      }
      expect_well_formed(whole, broken, diff_listings(whole, broken));
      for (const char* stage : {"ttir", "llvm", "ptx", "sass"}) {
        broken.name = stage;
        EXPECT_EQ(diff_listings(broken, broken).counts.likeness, Likeness::Identical);
      }
    }
    EXPECT_EQ(diff_listings({whole.name}, whole).counts.added_lines,
              diff_listings(whole, whole).counts.total_lines / 2);
  }
}

TEST(ListingDiffTest, GathersHunksAndWordsTheCounts) {
  const ListingDiff diff =
      diff_listings(listing_of("text", "a\nb\nc\nd\ne\nf\ng\nh 1"), listing_of("text", "b\nc\na\nd\ne\nf\ng\nh 2"));
  EXPECT_EQ(hunks_of(diff, 1), (std::vector<Hunk>{{0, 5}, {7, 9}}));
  EXPECT_EQ(hunks_of(diff, 1, false), (std::vector<Hunk>{{7, 9}}));
  EXPECT_EQ(counts_text(diff.counts), "2 of 16 lines changed (12.5%), 2 moved");
}

Report build_of(const std::string& sass, int registers = 32) {
  Report build{.arch = "sm_80", .sources = {{"k.py", "x = load()\n  store(x)\n"}}, .resources = Resources{registers}};
  build.stages = {listing_of("ptx", kPtx), listing_of("sass", sass)};
  for (ListingLine& line : build.stages[1].lines)
    line.source = {"k.py", line.text.find("LD") != std::string::npos ? 1 : 2};
  return build;
}

std::string with(std::string text, const std::string& before, const std::string& after) {
  for (size_t at = text.find(before); at != std::string::npos; at = text.find(before, at + after.size()))
    text.replace(at, before.size(), after);
  return text;
}

TEST(ComparisonTest, SummarisesWhatChanged) {
  const Comparison comparison =
      compare_builds({build_of(kSassLoop), build_of(with(kSassLoop, "LDG.E.128 R4", "LDG.E R6"), 40)});
  std::vector<std::string> differing;
  for (const SummaryRow& row : summary_rows(comparison)) {
    if (row.differs)
      differing.push_back(row.name + ": " + join(row.cells, " ") + " " + row.change + (row.worse ? "!" : ""));
  }
  EXPECT_EQ(join(differing, "; "), "registers: 32 40 +8!; global load, 128-bit: 1 0 -1; global load, 32-bit: 0 1 +1");
  ASSERT_EQ(comparison.changes.size(), 2);
  EXPECT_EQ(comparison.changes[0].counts.likeness, Likeness::Identical);
  EXPECT_EQ(comparison.changes[1].counts.changed_lines, 2);
  EXPECT_EQ(comparison.source_changes, (std::vector<SourceChange>{{"k.py", 1, "x = load()", "sass", 0, 1, 2, 2, 2}}));
}

TEST(ComparisonTest, CountsTheSameAccessesInPtxAndSass) {
  const Report build{.stages = {real("triton.ptx"), real("triton.sass")}};
  const CodeSummary ptx = summarize_code(build, "ptx");
  const CodeSummary sass = summarize_code(build, "sass");
  for (const AccessCount& access : {AccessCount{"global store", 128, 1},
                                    {"global atomic", 64, 1},
                                    {"global to shared", 128, 4},
                                    {"global to shared", 64, 2}}) {
    EXPECT_EQ(std::ranges::count(ptx.accesses, access), 1) << access.kind;
    EXPECT_EQ(std::ranges::count(sass.accesses, access), 1) << access.kind;
  }
  EXPECT_EQ(sass.tensor, (std::vector<InstructionCount>{{"HMMA.16816.F32", 4}}));
  EXPECT_EQ(ptx.mix.front(), (InstructionCount{"tensor", 4}));
  EXPECT_NE(sass.mix.back().name, "other");
  EXPECT_NE(ptx.mix.back().name, "other");
}

std::vector<Report> six_builds() {
  std::vector<Report> builds{
      {.status = ExitStatus::MachineLacks},
      build_of(kSassLoop),
      build_of(with(kSassLoop, "R9", "R19")),
      build_of(with(kSassLoop, "  STS [R0], R8 ;\n  BAR.SYNC 0x0 ;", "  BAR.SYNC 0x0 ;\n  STS [R0], R8 ;"))};
  builds.push_back(builds.back());
  builds.push_back(build_of(kSassLoop, 64));
  return builds;
}

TEST(ComparisonTest, GroupsOnlyEqualCode) {
  const Comparison comparison = compare_builds(six_builds());
  EXPECT_EQ(comparison.stage_groups,
            (std::vector<StageGroups>{{"ptx", {{1, 2, 3, 4, 5}}}, {"sass", {{1, 2, 5}, {3, 4}}}}));
  EXPECT_EQ(comparison.groups, (CodeGroups{{1, 2}, {3, 4}, {5}}));
  EXPECT_EQ(group_name(comparison.groups, 4) + group_name(comparison.groups, 0), "B");
}

TEST(ComparisonTest, ReopensWholeAndRefusesADamagedOne) {
  Report report{.kind = JobKind::Diff, .variants = six_builds()};
  report.variants.push_back(build_of(with(kSassLoop, "FADD", "FMUL")));
  report.comparison = std::make_shared<Comparison>(compare_builds(report.variants));
  const std::string json = report_to_json(report);
  EXPECT_EQ(*report_from_json(json).comparison, *report.comparison);
  EXPECT_THROW(report_from_json(with(json, "\"right\":6", "\"right\":7")), InputError);
  EXPECT_THROW(report_from_json(with(json, "\"right\":6", "\"right\":0")), InputError);
}

}  // namespace
}  // namespace tilescope
