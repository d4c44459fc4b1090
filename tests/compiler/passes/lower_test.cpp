// What the passes decide together. That the decisions are right is the emulator's to show; these show they are good.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/compiler/passes/lowering.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Opcode;
using testing::HasSubstr;

TEST(VectorWidth, OfAnAtomicFollowsTheTarget) {
  const auto width = [](const std::string& statement, std::string_view target) {
    const LoweredKernel lowered = lower_body("    i = tl.arange(0, 1024)\n    " + statement + "\n", target);
    return find(lowered.kernel.body, Opcode::Atomic)[0]->integer(Attr::Vector);
  };
  EXPECT_EQ(width("tl.atomic_add(x + i, 1.0)", "sm_90"), 8);
  EXPECT_EQ(width("tl.atomic_add(x + i, 1.0)", "sm_80"), 2);
  EXPECT_EQ(width("tl.atomic_add(x + i, 1.0, mask=i < odd)", "sm_90"), 1);
  EXPECT_EQ(width("tl.atomic_add(x.to(tl.pointer_type(tl.int32)) + i, 1)", "sm_90"), 1);
}

TEST(ConstantRuns, AreMarkedOnlyWhereTheBoundIsAligned) {
  const auto runs = [](const std::string& bound) {
    const LoweredKernel lowered =
        lower_body("    i = tl.arange(0, 1024)\n    tl.store(y + i, tl.where(i < " + bound + ", 1.0, 2.0))\n");
    return find(lowered.kernel.body, Opcode::Lt)[0]->list(Attr::Constant);
  };
  EXPECT_THAT(runs("n"), testing::ElementsAre(16));
  EXPECT_THAT(runs("odd"), testing::IsEmpty());
}

TEST(SinkConversions, LetsBothOperandsOfADotBeLoadedAtOnce) {
  const LoweredKernel lowered = lower_body(
      "    i = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]\n"
      "    tl.store(y + i, tl.dot(tl.load(x + i).T, tl.load(x + 4096 + i)))\n",
      "sm_80");
  std::vector<Opcode> order;
  for (const ir::Op& op : lowered.kernel.body.ops) {
    if (op.opcode == Opcode::Load || op.opcode == Opcode::Convert) order.push_back(op.opcode);
  }
  EXPECT_THAT(order,
              testing::ElementsAre(Opcode::Load, Opcode::Load, Opcode::Convert, Opcode::Convert, Opcode::Convert));
}

TEST(VectorWidth, FollowsAlignmentContiguityAndMask) {
  const std::vector<std::pair<std::string, int>> loads{
      {"x + i", 8},
      {"x + i + n * tl.program_id(0)", 8},
      {"x + i + 4", 4},
      {"x + i + odd", 1},
      {"x + i + tl.multiple_of(odd - 1, 8)", 8},
      {"x + 2 * i", 1},
      {"x + 4096 - i", 1},
      {"x + i % n", 8},
      {"x + i % odd", 1},
      {"x + n + (i - n) % n", 1},
      {"x + (i & 3)", 4},
      {"x + i // 16 * n + i % 16", 8},
      {"x + (i + 250).to(tl.uint8)", 2},
      {"x + i, mask=i < n", 8},
      {"x + i, mask=n > i", 8},
      {"x + i, mask=i <= n", 1},
      {"x + i, mask=i < odd", 1},
      {"x + i, mask=i < n + 2", 2},
  };
  for (const auto& [arguments, width] : loads) {
    const LoweredKernel lowered =
        lower_body(fmt::format("  i = tl.arange(0, 1024)\n  tl.store(y + i, tl.load({}))\n", arguments));
    EXPECT_EQ(find(lowered.kernel.body, Opcode::Load).at(0)->integer(Attr::Vector, 1), width) << arguments;
  }
}

TEST(VectorWidth, WeakensThroughALoopThatStepsUnaligned) {
  for (const auto& [step, width] : {std::pair{"n", 8}, {"2", 2}, {"odd", 1}}) {
    const LoweredKernel lowered = lower_body(fmt::format(R"(
  p = x + tl.arange(0, 1024)
  for _ in range(n):
    tl.store(y + tl.arange(0, 1024), tl.load(p))
    p += {}
)",
                                                         step));
    EXPECT_EQ(find(lowered.kernel.body, Opcode::Load).at(0)->integer(Attr::Vector), width) << step;
  }
}

TEST(Layouts, OnlyDataIsEverConverted) {
  for (const char* name : {"add", "softmax", "rms_norm", "running_sum", "quantize_rows"}) {
    EXPECT_EQ(count(lower_bench(name), Opcode::Convert), 0) << name;
  }
  for (const char* name : {"transpose", "matmul", "matmul_descriptors", "matmul_block_scaled"}) {
    EXPECT_EQ(count(lower_bench(name, {}, "sm_100"), Opcode::Convert), 1) << name;
  }
}

TEST(Layouts, NeighbouringLanesStoreNeighbouringBytes) {
  for (const char* pointer : {"y.to(tl.pointer_type(tl.float32))", "y + 1"}) {
    const LoweredKernel lowered =
        lower_body(fmt::format("  i = tl.arange(0, 1024)\n  tl.store({} + i, tl.load(x + i))\n", pointer));
    const ir::Op& store = *find(lowered.kernel.body, Opcode::Store).at(0);
    EXPECT_EQ(lowered.layouts[store.operands[0]].lanes[0], store.integer(Attr::Vector)) << pointer;
  }
}

TEST(Layouts, SplitsAndJoinsKeepATileSpreadOverTheThreads) {
  for (const char* function : {"sort", "flip"}) {
    const LoweredKernel lowered =
        lower_body(fmt::format("  i = tl.arange(0, 1024)\n  tl.store(y + i, tl.{}(tl.load(x + i), 0))\n", function));
    for (const ir::Op* join : find(lowered.kernel.body, Opcode::Join)) {
      ASSERT_EQ(lowered.layouts[join->result()].register_count(), 1024 / 128) << function;
    }
  }
}

TEST(Pipeline, AnInnerLoopHasOneBarrierAndKeepsItsResultsInRegisters) {
  for (const char* name : {"matmul", "matmul_descriptors", "matmul_block_scaled", "attention", "attention_causal"}) {
    const LoweredKernel lowered = lower_bench(name, {}, "sm_100");
    const ir::Block& body =
        find(lowered.kernel.body, Opcode::For)[name == std::string("matmul_descriptors") ? 1 : 0]->regions[0];
    EXPECT_EQ(find(body, Opcode::AsyncCopy).size(), 2) << name;
    EXPECT_EQ(find(body, Opcode::Barrier).size(), 1) << name;
    for (const ir::Op* convert : find(body, Opcode::Convert)) EXPECT_EQ(convert->text(Attr::Via), "rename") << name;
  }
}

TEST(Pipeline, NeverReadsAheadOfTheLoopsOwnStores) {
  for (const auto& [written, copies] : {std::pair{"y", 3}, {"x", 0}}) {
    const LoweredKernel lowered = lower_body(fmt::format(R"(
  at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
  for i in range(n):
    a = tl.load(x + i * 1024 + at)
    tl.store({} + i * 1024 + 1024 + at, tl.dot(a, a))
)",
                                                         written));
    EXPECT_EQ(count(lowered, Opcode::AsyncCopy), copies) << written;
  }
}

TEST(Pipeline, AShortLoopFetchesEverythingBeforehand) {
  const LoweredKernel lowered = lower_body(R"(
  at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
  total = tl.zeros((32, 32), tl.float32)
  for i in range(odd, odd + 2):
    a = tl.load(x + i * 1024 + at)
    total += tl.dot(a, a)
  tl.store(y + at, total)
)");
  EXPECT_EQ(count(lowered, Opcode::AsyncCopy), 2);
  EXPECT_THAT(find(find(lowered.kernel.body, Opcode::For).at(0)->regions[0], Opcode::AsyncCopy), testing::IsEmpty());
}

TEST(Prefetch, OnlyOfWhatTheLoopDoesNotWrite) {
  for (const auto& [written, loads] : {std::pair{"y", 2}, {"x", 1}}) {
    const LoweredKernel lowered = lower_body(fmt::format(R"(
  at = tl.arange(0, 128)
  for i in range(n):
    tl.store({} + i * 128 + 128 + at, tl.load(x + i * 128 + at))
)",
                                                         written));
    EXPECT_EQ(count(lowered, Opcode::Load), loads) << written;
    EXPECT_EQ(find(lowered.kernel.body, Opcode::Load).back()->text(Attr::Cache), loads == 2 ? "nc" : "") << written;
  }
}

TEST(Prefetch, KeepsWithinMaxnreg) {
  frontend::Project project(R"(@triton.jit
def k(x, y, n):
  at = tl.arange(0, 1024)
  for i in range(n):
    tl.store(y + i * 1024 + at, tl.load(x + i * 1024 + at))
)",
                            R"(
    source = "k.py"
    grid = [1]
    [args]
    x = { dtype = "f32", shape = [65536] }
    y = { dtype = "f32", shape = [65536] }
    n = 64)");
  EXPECT_EQ(count(lower_program(project.load()), Opcode::Load), 2);
  EXPECT_EQ(count(lower_program(project.load({"maxnreg=24"})), Opcode::Load), 1);
}

TEST(Barriers, ReductionsInARowNeedNoneBetweenThem) { EXPECT_EQ(count(lower_bench("softmax"), Opcode::Barrier), 0); }

TEST(Barriers, OrderGlobalAccessesOnlyWhereThreadsCanMeet) {
  const std::string start = "  i = tl.arange(0, 1024)\n";
  EXPECT_EQ(count(lower_body(start + "  tl.store(x + i, tl.load(x + i) * 2)\n"), Opcode::Barrier), 0);
  EXPECT_EQ(count(lower_body(start + "  tl.store(x + i, 1)\n  tl.store(y + i, tl.load(x + 8 + i))\n"), Opcode::Barrier),
            1);
  EXPECT_EQ(count(lower_body("  tl.store(x, tl.load(x) + 1)\n"), Opcode::Barrier), 1);
}

TEST(Barriers, OnePointerIsNoProofOfOneThread) {
  const auto barriers = [](const std::string& body) {
    return count(lower_body("  i = tl.arange(0, 128)\n" + body), Opcode::Barrier);
  };
  EXPECT_EQ(barriers("  tl.store(x + i, 0)\n  tl.atomic_add(x + i, 1)\n"), 0);
  EXPECT_EQ(barriers("  tl.store(x + i % 7, 0)\n  tl.atomic_add(x + i % 7, 1)\n"), 1);
  EXPECT_EQ(barriers("  tl.store(x + i % 7, tl.load(x + i % 7) * 2)\n"), 1);
  EXPECT_EQ(barriers("  for k in range(n):\n    tl.store(x + k + i, tl.load(x + k + i) * 2)\n"), 1);
  EXPECT_EQ(barriers("  for k in range(n):\n    tl.store(x + k + i, 1)\n    tl.store(y + i, tl.load(x + k + i))\n"), 2);
}

TEST(SharedMemory, BuffersWhoseLivesDoNotOverlapShareIt) {
  EXPECT_EQ(lower_bench("attention_causal", {}, "sm_100").shared_bytes, 3 * 2 * 128 * 128 * 2);
}

TEST(SharedMemory, OneStageIsGivenUpWithAWarning) {
  const LoweredKernel lowered = lower_bench("matmul", {}, "sm_86");
  EXPECT_EQ(lowered.shared_bytes, 2 * (128 + 256) * 64 * 2);
  ASSERT_EQ(lowered.warnings.size(), 1);
  EXPECT_EQ(lowered.warnings[0].code, "shallower-pipeline");
}

TEST(SharedMemory, TooMuchNamesTheLargestBufferAndTheCure) {
  try {
    lower_bench("matmul", {"num_stages=8"});
    FAIL() << "it fitted";
  } catch (const InputError& error) {
    EXPECT_EQ(error.diagnostic().code, "shared-memory");
    EXPECT_EQ(error.diagnostic().position.line, 26);
    EXPECT_THAT(error.what(), HasSubstr("393216 bytes"));
    EXPECT_THAT(error.what(), HasSubstr("lower num_stages"));
  }
}

TEST(Limits, ATileFarTooLargeForTheRegistersIsRefused) {
  EXPECT_THAT([] { lower_body("  i = tl.arange(0, 1 << 20)\n  tl.store(y + i, 0)\n"); },
              testing::ThrowsMessage<InputError>(HasSubstr("8192 elements")));
}

}  // namespace
}  // namespace tilescope::passes
