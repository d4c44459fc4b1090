// What the emulator must refuse, each beside the nearest code that it must accept.

#include <gmock/gmock.h>

#include "tests/emulator/cases/snippet.h"

namespace tilescope::emulator {
namespace {

using testing::HasSubstr;

const std::string kWrite = "store i32 %t, ptr addrspace(3) %mine\n";
const std::string kCopy =
    "call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %mine, ptr addrspace(1) %mine.in)\n";
const std::string kCommit = "call void @llvm.nvvm.cp.async.commit.group()\n";

std::string wait(int pending) {
  return "call void @llvm.nvvm.cp.async.wait.group(i32 " + std::to_string(pending) + ")\n";
}

/// Stores the shared word of thread `t ^ flip` in %out.
std::string read_word(int flip) {
  return "%o = xor i32 %t, " + std::to_string(flip) + R"(
    %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %o
    %v = load i32, ptr addrspace(3) %theirs
    store i32 %v, ptr addrspace(1) %mine.out
  )";
}

std::string only_below(int threads, const std::string& body) { return only_if("ult", threads, body); }

TEST(Strictness, ReportsRacesBetweenWarpsAndLanes) {
  EXPECT_THAT(fault_of(kWrite + only_below(32, read_word(32))), HasSubstr("race: writes byte 128"));
  EXPECT_THAT(fault_of(kWrite + only_below(1, read_word(1))), HasSubstr("which thread 0 read"));
  EXPECT_THAT(fault_of(only_below(32, kWrite) + read_word(32)), HasSubstr("race: reads byte 0"));
  EXPECT_THAT(fault_of(kWrite + kWarpBarrier + read_word(32)), HasSubstr("race"));
  EXPECT_THAT(fault_of(kWrite + kBarrier + read_word(32) + kWrite), HasSubstr("race"));
  EXPECT_THAT(fault_of("store i32 %t, ptr addrspace(3) @shared"), HasSubstr("gave another value"));

  EXPECT_EQ(run_snippet(kWrite + kBarrier + read_word(32) + kBarrier + kWrite)[3], 35);
  EXPECT_EQ(run_snippet(kWrite + kWarpBarrier + read_word(1))[40], 41);
  EXPECT_EQ(fault_of("store i32 7, ptr addrspace(3) @shared"), "");
}

TEST(Strictness, RemembersEveryReaderNotOnlyTheLast) {
  EXPECT_THAT(fault_of(R"(
    %v = load i32, ptr addrspace(3) @shared
    %last = icmp eq i32 %t, 63
    br i1 %last, label %then, label %end
    then: store i32 1, ptr addrspace(3) @shared
    br label %end
    end:)"),
              HasSubstr("threads 0..63 read"));
}

TEST(Strictness, LandsACopyOnlyAtTheWaitThatCoversIt) {
  EXPECT_PRED1(is_garbage, run_snippet(read_word(0))[5]);
  EXPECT_PRED1(is_garbage, run_snippet(kWrite + kCopy + kCommit + read_word(0))[5]);
  EXPECT_PRED1(is_garbage, run_snippet(kCopy + wait(0) + read_word(0))[5]);
  EXPECT_PRED1(is_garbage, run_snippet(kCopy + kCommit + wait(1) + kBarrier + read_word(0))[5]);
  EXPECT_EQ(run_snippet(kCopy + kCommit + kCommit + wait(1) + read_word(0))[5], 5);
  EXPECT_EQ(run_snippet(kCopy + kCommit + wait(0) + kBarrier + read_word(32))[5], 37);

  EXPECT_THAT(fault_of(kCopy + kCommit + kBarrier + wait(0) + read_word(32)), HasSubstr("race"));
  EXPECT_THAT(fault_of(read_word(32) + kCopy), HasSubstr("race"));
  EXPECT_THAT(fault_of(kCopy + "store i32 -1, ptr addrspace(3) %mine"), HasSubstr("in flight"));
}

TEST(Strictness, ChecksBoundsAndAlignment) {
  const auto load = [](const std::string& space, const std::string& base, int offset, const std::string& type) {
    const std::string pointer = "ptr addrspace(" + space + ") ";
    return fault_of("%p = getelementptr i8, " + pointer + base + ", i32 " + std::to_string(offset) + "\n%v = load " +
                    type + ", " + pointer + "%p");
  };
  EXPECT_EQ(load("1", "%in", 4080, "<4 x i32>"), "");
  EXPECT_THAT(load("1", "%in", 4096, "i8"), HasSubstr("out of bounds: 1 bytes at byte 4096 of in"));
  EXPECT_THAT(load("1", "%out", -4, "i32"), HasSubstr("at byte -4 of out"));
  EXPECT_THAT(load("1", "%in", 8, "<4 x i32>"), HasSubstr("misaligned"));
  EXPECT_THAT(load("1", "null", 0, "i32"), HasSubstr("in no tensor"));
  EXPECT_EQ(load("3", "@shared", 1020, "i32"), "");
  EXPECT_THAT(load("3", "@shared", 1024, "i8"), HasSubstr("byte 1024 of shared memory"));
  EXPECT_THAT(load("3", "@shared", -1, "i8"), HasSubstr("out of bounds"));
  EXPECT_THAT(load("3", "@shared", 2, "i32"), HasSubstr("misaligned"));
  EXPECT_THAT(fault_of(R"(call void asm "st.global.v2.b32 [$0], {$1, $1};", "l,r"(ptr addrspace(1) %mine.out, i32 0))"),
              testing::AllOf(HasSubstr("misaligned"), HasSubstr("thread 1,")));
  EXPECT_THAT(fault_of("call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %mine)"),
              HasSubstr("misaligned"));
}

TEST(Strictness, RefusesDivergence) {
  const std::string shuffle = "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 1, i32 31)";
  EXPECT_THAT(fault_of(only_below(32, kBarrier)), HasSubstr("divergent: this thread has returned"));
  EXPECT_THAT(fault_of(only_below(32, kBarrier) + kBarrier), HasSubstr("divergent"));
  EXPECT_THAT(fault_of(only_below(16, shuffle)), HasSubstr("divergent"));
  EXPECT_EQ(fault_of(only_below(32, shuffle)), "");
}

TEST(Strictness, StopsAnEndlessLoop) { EXPECT_THAT(fault_of("br label %a\na: br label %a\nb:"), HasSubstr("endless")); }

TEST(Strictness, NamesWhatItDoesNotKnow) {
  EXPECT_THAT(fault_of("call i32 @llvm.nvvm.read.ptx.sreg.smid()"), HasSubstr("llvm.nvvm.read.ptx.sreg.smid"));
  EXPECT_THAT(fault_of("call half @llvm.nvvm.f2f16.rn.relu(float 1.0)"), HasSubstr("f2f16.rn.relu"));
  EXPECT_THAT(fault_of(R"(call void asm "trap;", ""())"), HasSubstr("`trap;`"));
  EXPECT_THAT(fault_of(R"(call i32 asm "atom.global.min.f32 $0, [$1], $2;", "=r,l,r"(ptr addrspace(1) %out, i32 0))"),
              HasSubstr("atom.global.min.f32"));
  EXPECT_THAT(fault_of("atomicrmw add ptr addrspace(1) %out, i32 1 monotonic"), HasSubstr("atomicrmw"));
}

}  // namespace
}  // namespace tilescope::emulator
