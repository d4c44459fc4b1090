// When wgmma and the TMA are used, and how much they are left to overlap.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/compiler/passes/lowering.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Opcode;
using testing::ElementsAre;
using testing::IsEmpty;

const ir::Block& loop_with_dot(const LoweredKernel& lowered) {
  for (const ir::Op* loop : find(lowered.kernel.body, Opcode::For)) {
    if (find(loop->regions[0], Opcode::For).empty()) return loop->regions[0];
  }
  throw std::logic_error("there is no loop");
}

std::vector<int64_t> pending_at_waits(const ir::Block& body) {
  std::vector<int64_t> counts;
  for (const ir::Op* wait : find(body, Opcode::DotWait)) counts.push_back(wait->integer(Attr::Pending));
  return counts;
}

/// A loop of dots on 128 x 128 tiles from `load`, which may use r and c, the indices of rows and columns, and i.
LoweredKernel lower_loop(const std::string& load, const std::string& bounds = "n", const std::string& after = "") {
  return lower_body(fmt::format(R"(
  r, c = tl.arange(0, 128)[:, None], tl.arange(0, 128)[None, :]
  total = tl.zeros((128, 128), tl.float32)
  for i in range({}):
    a = tl.load({})
    total = tl.dot(a, a, total)
  tl.store(y + r * 128 + c, total)
  {}
)",
                                bounds, load, after));
}

TEST(Wgmma, IsForWholeWarpgroupsOnHopperAlone) {
  const auto via = [](const LoweredKernel& lowered) {
    return std::string(find(lowered.kernel.body, Opcode::Dot).at(0)->text(Attr::Via));
  };
  EXPECT_EQ(via(lower_bench("matmul")), "wgmma");
  EXPECT_EQ(via(lower_bench("matmul", {"BM=32"})), "mma");
  EXPECT_EQ(via(lower_bench("matmul", {"BM=64", "BN=64", "num_warps=2"})), "mma");
  for (const char* target : {"sm_89", "sm_100", "sm_120"}) EXPECT_EQ(via(lower_bench("matmul", {}, target)), "mma");
}

TEST(Wgmma, AProductStaysInFlightAcrossTurns) {
  for (const char* name : {"matmul", "matmul_descriptors"}) {
    EXPECT_THAT(pending_at_waits(loop_with_dot(lower_bench(name))), ElementsAre(1)) << name;
  }
}

TEST(Wgmma, ASoftmaxRunsUnderTheDotOfTheTurnBefore) {
  const LoweredKernel lowered = lower_bench("attention_causal");
  std::vector<Opcode> order;
  for (const ir::Op& op : loop_with_dot(lowered).ops) {
    if (op.opcode == Opcode::Dot || op.opcode == Opcode::DotWait || op.opcode == Opcode::Exp2)
      order.push_back(op.opcode);
  }
  using enum Opcode;
  EXPECT_THAT(order, ElementsAre(Dot, Dot, DotWait, Exp2, Exp2, DotWait));
  EXPECT_THAT(pending_at_waits(loop_with_dot(lowered)), ElementsAre(1, 0));
}

TEST(Wgmma, AnFp8SumThatIsToBePreciseStaysOutOfTheTensorCores) {
  const auto additions = [](const std::string& accumulate) {
    const LoweredKernel lowered = lower_body(fmt::format(R"(
  at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
  a = tl.load(x + at).to(tl.float8e4nv)
  total = tl.load(y + at).to(tl.float32)
  tl.store(y + at, {})
)",
                                                         accumulate));
    return std::ranges::count_if(find(lowered.kernel.body, Opcode::Add),
                                 [&](const ir::Op* op) { return is_float(lowered.kernel.type(op->result()).dtype); });
  };
  EXPECT_EQ(additions("tl.dot(a, a, total)"), 0);
  EXPECT_EQ(additions("tl.dot(a, a, total, max_num_imprecise_acc=64)"), 1);
  EXPECT_EQ(additions("total + tl.dot(a, a)"), 1);
}

TEST(Tma, APipelineHasNoBarrierAndMovesNoTileThroughRegisters) {
  for (const char* name : {"matmul", "matmul_descriptors", "attention", "attention_causal"}) {
    const LoweredKernel lowered = lower_bench(name);
    const ir::Block& body = loop_with_dot(lowered);
    EXPECT_EQ(find(body, Opcode::BulkCopy).size(), 2) << name;
    for (const Opcode opcode : {Opcode::Barrier, Opcode::SharedLoad, Opcode::SharedStore}) {
      EXPECT_THAT(find(body, opcode), IsEmpty()) << name;
    }
    EXPECT_EQ(lowered.scratch_bytes, count(lowered, Opcode::TensorMap) * kTensorMapBytes) << name;
  }
}

TEST(Tma, TakesOnlyPointersThatAreProvedAffineAndAligned) {
  const std::vector<std::pair<std::string, bool>> loads{
      {"x + r * n + c + i * 128", true},
      {"x + (r + i * 128) * n + c, mask=(r + i * 128 < odd) & (odd > c)", true},
      {"x + r + c * n + i * n * n", true},
      {"x + r * odd + c + i * 128", false},
      {"x + r * n + c + i * 4", false},
      {"x + (r % odd) * n + c + i * 128", false},
      {"x + r * n + c + i * i * 128", false},
      {"x + r * n + c + (n - i) * 128", false},
      {"x + r * (n - 128) + c + i * 128", false},
      {"x + r * (4096 // n * 128) + c + i * 128", true},
      {"x + r * (n // tl.load(x).to(tl.int32) * 128) + c + i * 128", false},
      {"x + r * n + c + i * (n // (odd - 66) * 128)", false},
      {"tl.make_block_ptr(x, (n, n), (4096 // n * 128, 1), (0, i * 128), (128, 128), (1, 0))", true},
      {"tl.make_block_ptr(x, (n, n), (n // tl.load(x).to(tl.int32) * 128, 1), (0, i * 128), (128, 128), (1, 0))",
       false},
      {"x + r * n + c + i * 128, mask=r < c", false},
      {"x + r * n + c + i * 128, mask=r > odd", false},
      {"x + r * n + c + i * 128, mask=r < odd, other=1.0", false},
  };
  for (const auto& [load, expected] : loads) EXPECT_EQ(count(lower_loop(load), Opcode::BulkCopy) > 0, expected) << load;
}

TEST(Tma, IsNotForShortLoopsOrTensorsThatTheKernelWrites) {
  const std::string load = "x + r * n + c + i * 128";
  EXPECT_GT(count(lower_loop(load, "8"), Opcode::BulkCopy), 0);
  EXPECT_EQ(count(lower_loop(load, "7"), Opcode::BulkCopy), 0);
  EXPECT_EQ(count(lower_loop(load, "n", "tl.store(x, 0.0)"), Opcode::BulkCopy), 0);
}

TEST(Tma, NeedsAnAssemblerThatMakesSoundMaps) {
  frontend::Findings findings;
  const frontend::Program program = frontend::load_program({.file = "resources/examples/bench/matmul.toml"}, findings);
  const LoweredKernel lowered = lower(program.kernel, parse_target("sm_90"), program.launch.options, 85);
  EXPECT_EQ(lowered.scratch_bytes, 0);
  EXPECT_EQ(find(lowered.kernel.body, Opcode::Dot).at(0)->text(Attr::Via), "wgmma");
}

TEST(Tma, LeavesAloneAStoreThatAnAtomicAnnounces) {
  frontend::Findings findings;
  const LoweredKernel lowered =
      lower_program(frontend::load_program({.file = "tests/kernels/hopper/announced.toml"}, findings));
  EXPECT_GT(count(lowered, Opcode::BulkCopy), 0);
  EXPECT_EQ(count(lowered, Opcode::BulkStore), 0);
}

TEST(Tma, APersistentLoopKeepsOnePipelineIfThereIsRoom) {
  const auto restarts = [](const LoweredKernel& lowered) {
    return !find(find(lowered.kernel.body, Opcode::For).at(0)->regions[0], Opcode::Signals).empty();
  };
  const LoweredKernel roomy = lower_bench("matmul_descriptors");
  EXPECT_FALSE(restarts(roomy));
  EXPECT_EQ(count(roomy, Opcode::BulkStore), 1);

  const LoweredKernel tight = lower_bench("matmul_descriptors", {"num_stages=4"});
  EXPECT_TRUE(restarts(tight));
  EXPECT_EQ(count(tight, Opcode::BulkStore), 0);
  EXPECT_THAT(tight.warnings, IsEmpty());
}

}  // namespace
}  // namespace tilescope::passes
