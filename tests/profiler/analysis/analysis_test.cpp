#include <elf.h>
#include <gmock/gmock.h>

#include "core/text.h"
#include "profiler/analysis/accesses.h"
#include "profiler/analysis/analyse.h"
#include "profiler/analysis/control_bits.h"
#include "profiler/analysis/live_registers.h"
#include "profiler/analysis/occupancy.h"

namespace tilescope::profiler {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

Listing listing_of(const std::string& name, const std::string& text) {
  Listing listing{name};
  uint32_t address = 0;
  for (const std::string_view line : split_lines(text)) {
    listing.lines.push_back({std::string(line), {"k.py", static_cast<int>(listing.lines.size()) + 1}});
    if (name == "sass" && line.ends_with(';')) listing.lines.back().address = 16 * address++;
  }
  return listing;
}

Report sass_report(const std::string& text) { return {.stages = {listing_of("sass", text)}}; }

/// A kernel of one warp with the parameters (x, n), in which %x, %n and %t, the thread's number, are set.
Report ptx_report(const std::string& body, int n = 7) {
  Report report;
  report.launch = Launch{.args = {{"x", {TensorSpec{.shape = {4096}, .strides = {1}}}}}};
  report.abi = {{.name = "x", .pointer = true, .tensor = "x"}, {.name = "n", .bits = static_cast<uint32_t>(n)}};
  report.binary = Binary{.entry = "k", .arch = "sm_90a", .threads = 32};
  report.stages = {listing_of("ptx",
                              ".visible .entry k(.param .u64 k_0, .param .u32 k_1) { ld.param.u64 %x, [k_0]; "
                              "ld.param.u32 %n, [k_1]; mov.u32 %t, %tid.x;\n" +
                                  body + "\nret; }")};
  return report;
}

/// What lane 5 has in %r after `code`, seen through the address of a shared load.
std::optional<int32_t> lane_5(const std::string& code) {
  const WarpTrace trace = trace_warps(ptx_report(code + "\nld.shared.u8 %v, [%r];"));
  const auto found = trace.find(3);
  return found == trace.end() ? std::nullopt : std::optional<int32_t>(found->second.front().addresses[5]);
}

WarpAccess strided(int stride, int start = 0) {
  WarpAccess access{.lanes = kAllLanes};
  for (int lane = 0; lane < kLanes; ++lane) access.addresses[lane] = start + lane * stride;
  return access;
}

TEST(Occupancy, FollowsTheUnitsOfAllocation) {
  EXPECT_EQ(occupancy_of(90, {128, 32, 0})->blocks, 16);
  EXPECT_EQ(occupancy_of(90, {128, 33, 0})->blocks, 12);
  // Each quarter of the SM holds three such warps, though the whole has registers for 13.
  EXPECT_EQ(occupancy_of(90, {32, 152, 0})->blocks, 12);
  EXPECT_EQ(occupancy_of(90, {128, 32, 113 * 1024})->blocks, 2);
  EXPECT_EQ(occupancy_of(90, {128, 32, 113 * 1024 + 1})->blocks, 1);
  EXPECT_EQ(occupancy_of(86, {1024, 32, 0})->limiter, "warps");
  EXPECT_EQ(occupancy_of(89, {32, 32, 0})->blocks, 24);
  EXPECT_EQ(occupancy_of(80, {33, 16, 0})->warps, 64);
  EXPECT_EQ(occupancy_of(120, {128, 32, 100 * 1024})->blocks, 0);
  EXPECT_FALSE(occupancy_of(75, {128, 32, 0}));
  EXPECT_FALSE(occupancy_of(90, {0, 32, 0}));
}

TEST(Occupancy, SaysWhatWouldGainABlock) {
  EXPECT_EQ(occupancy_of(90, {128, 232, 0})->one_more_block, "at most 168 registers, from 232");
  EXPECT_EQ(occupancy_of(90, {256, 254, 147456})->one_more_block,
            "at most 128 registers, from 254, and at most 115712 bytes of shared memory, from 147456");
  EXPECT_EQ(occupancy_of(90, {256, 128, 115712})->blocks, 2);
  EXPECT_EQ(occupancy_of(90, {1024, 32, 0})->one_more_block, "");
}

TEST(Occupancy, CountsEveryBlockOfACluster) {
  Report report = ptx_report("");
  report.resources = Resources{32};
  report.launch->grid = {5, 3, 1};
  report.binary->cluster = {2, 1, 1};
  EXPECT_EQ(occupancy_of(report)->grid_blocks, 30);
}

TEST(LiveRegisters, LastRoundALoopAndCountEveryPartOfAVector) {
  const Report report = sass_report(R"(MOV R0, 0x1 ;
MOV R1, RZ ;
.L_x_0:
LDS.128 R4, [R0] ;
IADD3 R1, R1, R4, R7 ;
@P0 BRA `(.L_x_0) ;
STS [RZ], R1 ;
EXIT ;)");
  EXPECT_THAT(live_registers(read_sass_program(report)), ElementsAre(1, 2, 6, 4, 2, 1, 0));
}

TEST(LiveRegisters, AGuardedWriteKeepsOnlyAValueThatExists) {
  const Report report = sass_report("MOV R1, RZ ;\n@P0 MOV R1, 0x1 ;\n@P0 MOV R2, 0x1 ;\nSTS [R1], R2 ;\nEXIT ;");
  EXPECT_THAT(live_registers(read_sass_program(report)), ElementsAre(1, 1, 2, 2, 0));
}

TEST(LiveRegisters, StayLiveThroughASubroutine) {
  const Report report = sass_report(R"(MOV R9, RZ ;
MOV R2, 0x30 ;
CALL.REL.NOINC `($div) ;
STS [R9], R4 ;
EXIT ;
$div:
MOV R4, RZ ;
MOV R3, RZ ;
RET.REL.NODEC R2 `(k) ;)");
  EXPECT_THAT(live_registers(read_sass_program(report)), ElementsAre(1, 2, 2, 2, 0, 3, 4, 4));
}

TEST(Loops, NestAndLeaveOutWaitsAndTheClosingBranch) {
  std::vector<Missing> missing;
  const Analysis analysis = analyse(sass_report(R"(STL.64 [R1], R2 ;
.L_x_0:
SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [R3], R2 ;
@!P1 BRA `(.L_x_3) ;
.L_x_1:
FADD R0, R0, R0 ;
LDL R2, [R1] ;
@P0 BRA `(.L_x_1) ;
.L_x_4:
@P2 BRA `(.L_x_0) ;
EXIT ;
.L_x_3:
SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [R3], R2 ;
@!P1 BRA `(.L_x_3) ;
BRA `(.L_x_4) ;
.L_x_2:
BRA `(.L_x_2) ;)"),
                                    missing);
  ASSERT_EQ(analysis.loops.size(), 2);
  EXPECT_EQ(analysis.loops[0].instructions, 9);
  EXPECT_EQ(analysis.loops[0].last_address, 0x60);
  EXPECT_EQ(analysis.loops[1].depth, 1);
  EXPECT_EQ(analysis.loops[1].mix, (std::vector<InstructionCount>{{"float", 1}, {"local memory", 1}, {"control", 1}}));
  ASSERT_EQ(analysis.spills.size(), 2);
  EXPECT_EQ(analysis.spills[0].bytes, 8);
  EXPECT_FALSE(analysis.spills[0].in_loop);
  EXPECT_TRUE(analysis.spills[1].in_loop);
}

TEST(ControlBits, AreDecoded) {
  const auto text_of = [](uint64_t upper) {
    const std::array<uint64_t, 2> words{0, upper};
    return control_text({reinterpret_cast<const char*>(words.data()), sizeof words}, 0);
  };
  EXPECT_EQ(text_of(0x000fe20000000800), "stall 1");
  EXPECT_EQ(text_of(0x000ea8000c1e1d00), "stall 4, sets barrier 2 on write");
  EXPECT_EQ(text_of(0x0031ca0000000000), "stall 5, yield, sets barrier 0 on read, waits for 0 and 1");
  EXPECT_EQ(control_text("short", 0), "");
}

TEST(ControlBits, ADamagedCubinHasNone) {
  EXPECT_EQ(machine_code(ELFMAG, "k"), "");
  EXPECT_EQ(machine_code(ELFMAG + std::string(200, '\xff'), "k"), "");
}

TEST(WarpTrace, ComputesAsPtxDoes) {
  const std::vector<std::pair<std::string, int32_t>> cases{
      {"mad.lo.s32 %r, %t, %n, -40;", -5},
      {"sub.s32 %a, 0, %t; div.s32 %r, %a, 2;", -2},
      {"sub.s32 %a, 0, %t; rem.s32 %r, %a, 3;", -2},
      {"sub.s32 %a, 0, %t; shr.u32 %r, %a, 28;", 15},
      {"sub.s32 %a, 0, %t; shr.s32 %r, %a, 40;", -1},
      {"mul.hi.u32 %r, %t, 0xCCCCCCCDU;", 4},
      {"mul.wide.s32 %a, %t, -1; mov.b64 {%low, %r}, %a;", -1},
      {"bfe.s32 %r, %t, 1, 2;", -2},
      {"bfi.b32 %r, %t, 255, 4, 3;", 0xdf},
      {"lop3.b32 %r, %t, 3, 8, 0xEA;", 9},
      {"prmt.b32 %r, %t, %n, 0x1140;", 0x0705},
      {"shf.l.wrap.b32 %r, -1, %t, 2;", 23},
      {"add.s32 %a, %t, 250; cvt.s32.s8 %r, %a;", -1},
      {"setp.lt.u32 %p, -1, %t; selp.b32 %r, 1, 2, %p;", 2},
      {"setp.lt.s32 %p, -1, %t; mov.b32 %r, 3; @!%p mov.b32 %r, 4;", 3},
      {"shfl.sync.idx.b32 %r|%p, %t, 9, 31, -1;", 9},
      {"mov.b32 %r, 1; setp.gt.s32 %p, %t, 3; @%p bra END; mov.b32 %r, 2; END:", 1},
  };
  for (const auto& [code, expected] : cases) EXPECT_EQ(lane_5(code), expected) << code;
}

TEST(WarpTrace, NeverGuesses) {
  EXPECT_FALSE(lane_5("mov.b32 %r, 1; ld.global.u32 %r, [%x];"));
  EXPECT_FALSE(lane_5("cvt.rn.f32.s32 %f, %t; cvt.rzi.s32.f32 %r, %f;"));
  EXPECT_FALSE(lane_5("ld.global.u32 %a, [%x]; setp.eq.s32 %p, %a, 0; mov.b32 %r, 1; @%p mov.b32 %r, 2;"));
  EXPECT_FALSE(lane_5("mov.b32 %r, 0; L: add.s32 %r, %r, 1; setp.lt.s32 %p, %r, 1000000; @%p bra L;"));
}

TEST(WarpTrace, GetsPastLongLoopsAndIntoBothSidesOfABranchOnData) {
  const WarpTrace trace = trace_warps(ptx_report(R"(mov.b32 %i, 0;
L: setp.ge.s32 %p, %i, 1000000; @%p bra OUT; setp.ne.s32 %q, %i, 999; @%q bra NEXT;
st.global.u32 [%x+4], %i;
NEXT: add.s32 %i, %i, 1; bra L;
OUT: ld.global.u32 %v, [%x]; setp.eq.s32 %p, %v, 0; @%p bra ELSE;
st.global.u32 [%x+8], %v; ret;
ELSE: st.global.u32 [%x+12], %v; SPIN: bra SPIN;)"));
  for (const auto& [line, offset] : {std::pair{4, 4}, {7, 8}, {8, 12}}) {
    ASSERT_TRUE(trace.contains(line)) << line;
    EXPECT_EQ(trace.at(line).front().addresses[0] % 256, offset);
    EXPECT_EQ(trace.at(line).front().tensor, "x");
  }
}

TEST(WarpTrace, BlamesAnArgumentOnlyWhereItReachesTheLowBits) {
  const auto blamed = [](const std::string& code, int n) {
    return trace_warps(ptx_report(code + " cvt.s64.s32 %o, %r; add.s64 %a, %x, %o; ld.global.u8 %v, [%a];", n))
        .at(2)
        .front()
        .unaligned_by;
  };
  EXPECT_EQ(blamed("add.s32 %r, %t, %n;", 7), 2);
  EXPECT_EQ(blamed("add.s32 %r, %t, %n;", 32), 0);
  EXPECT_EQ(blamed("mad.lo.s32 %r, %n, 64, %t;", 7), 0);
}

TEST(Accesses, CountSectors) {
  EXPECT_EQ(count_sectors(strided(16), 16).touched, 16);
  EXPECT_EQ(count_sectors(strided(4, 4), 4).touched, 5);
  EXPECT_EQ(count_sectors(strided(4096), 4).touched, 32);
  EXPECT_EQ(count_sectors(strided(4096), 4).fewest, 4);
  EXPECT_EQ(count_sectors(strided(0), 4).fewest, 1);
}

TEST(Accesses, CountBankConflicts) {
  EXPECT_EQ(bank_conflicts(strided(0), 4), 1);
  EXPECT_EQ(bank_conflicts(strided(1), 1), 1);
  EXPECT_EQ(bank_conflicts(strided(8), 4), 2);
  EXPECT_EQ(bank_conflicts(strided(128), 4), 32);
  EXPECT_EQ(bank_conflicts(strided(132), 4), 1);
  EXPECT_EQ(bank_conflicts(strided(16), 16), 1);
  EXPECT_EQ(bank_conflicts(strided(128), 16), 8);
}

TEST(Analyse, SaysWhatABuildWithNoCubinLacks) {
  std::vector<Missing> missing;
  const Analysis analysis = analyse(Report{}, missing);
  EXPECT_FALSE(analysis.occupancy);
  EXPECT_THAT(analysis.instructions, IsEmpty());
  EXPECT_THAT(missing, ElementsAre(Field(&Missing::part, "occupancy"), Field(&Missing::part, "instructions")));
}

TEST(Analyse, KeepsWhatComesBeforeTheEndOfTextThatIsCutShort) {
  const std::string body =
      "ld.global.u32 %v, [%x];\n@!%p cp.async.cg.shared.global [%t+-16], [%x], 16, %n; mov.b64 {%a, %b}, %x; @%p bra "
      "L; L:";
  for (size_t size = body.find('\n') + 1; size <= body.size(); ++size) {
    EXPECT_TRUE(trace_warps(ptx_report(body.substr(0, size))).contains(2)) << size;
  }
}

}  // namespace
}  // namespace tilescope::profiler
