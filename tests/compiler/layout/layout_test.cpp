#include "compiler/layout/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "compiler/layout/conversion.h"
#include "compiler/layout/dot_layout.h"
#include "compiler/layout/shared_access.h"
#include "compiler/layout/swizzle.h"

namespace tilescope::layout {
namespace {

Bits element_at(const Layout& layout, Bits reg, Bits thread) {
  return multiply(layout.registers, reg) ^ multiply(layout.threads(), thread);
}

/// Counts conflicts as the hardware meets them, address by address, to check the algebra against.
size_t simulated_conflicts(const SharedAccess& access, int element_bytes) {
  const int bytes = access.kind == SharedAccess::Kind::Vector ? element_bytes << access.data.size() : 16;
  std::map<int, std::set<int>> words_by_bank;
  for (int lane = 0; lane < std::min(kWarpSize, kBankRowBytes / bytes); ++lane) {
    for (int byte = 0; byte < bytes; ++byte) {
      const int word = (static_cast<int>(multiply(access.address.lanes, lane)) * element_bytes + byte) / kWordBytes;
      words_by_bank[word % 32].insert(word);
    }
  }
  size_t worst = 0;
  for (const auto& [bank, words] : words_by_bank) worst = std::max(worst, words.size());
  return worst;
}

Layout random_layout(std::mt19937& random, int tile_bits) {
  Columns bits = unit_columns(bit(tile_bits) - 1);
  std::ranges::shuffle(bits, random);
  return {slice(bits, 7, bits.size()), slice(bits, 0, 5), slice(bits, 5, 7)};
}

TEST(BitMatrix, SolvesAndRanks) {
  const Columns matrix{0b011, 0b110, 0b101};
  EXPECT_EQ(rank(matrix), 2);
  EXPECT_EQ(multiply(matrix, *solve(matrix, 0b101)), 0b101);
  EXPECT_EQ(solve(matrix, 0b001), std::nullopt);
  EXPECT_EQ(squeeze_out(0b101101, 0b001010), 0b1011);
}

TEST(Layout, BlockedGivesEachThreadARunAndRepeatsSmallTiles) {
  EXPECT_EQ(to_string(blocked({1024}, 0, 4, 4), {1024}), "register [1 2 512] lane [4 8 16 32 64] warp [128 256]");
  EXPECT_EQ(to_string(blocked({8}, 0, 4, 2), {8}), "register [] lane [1 2 4 0 0] warp [0]");
  EXPECT_EQ(to_string(blocked({16, 4}, 0, 2, 1), {16, 4}),
            "register [(1,0)] lane [(2,0) (4,0) (8,0) (0,1) (0,2)] warp []");
}

TEST(Layout, PermutingTwiceComesBack) {
  const Layout layout = blocked({4, 8, 16}, 2, 4, 2);
  EXPECT_EQ(permute(permute(layout, {4, 8, 16}, {2, 0, 1}), {16, 4, 8}, {1, 2, 0}), layout);
}

// The formulas are those of the PTX ISA's fragments for mma.m16n8k16.
TEST(DotLayout, FragmentsAreWhereTheInstructionExpectsThem) {
  const DotLayouts layouts = mma_layouts({16, 16}, {16, 8}, 2, 1, WarpSpread::Square);
  for (Bits lane = 0; lane < kWarpSize; ++lane) {
    const Bits group = lane / 4;
    const Bits pair = lane % 4 * 2;
    for (Bits i = 0; i < 8; ++i) {
      EXPECT_EQ(element_at(layouts.a, i, lane), (group + (i & 2) * 4) * 16 + pair + (i & 1) + (i & 4) * 2);
    }
    for (Bits i = 0; i < 4; ++i) {
      EXPECT_EQ(element_at(layouts.b, i, lane), (pair + (i & 1) + (i & 2) * 4) * 8 + group);
      EXPECT_EQ(element_at(layouts.c, i, lane), (group + (i & 2) * 4) * 8 + pair + (i & 1));
    }
  }
}

TEST(Conversion, TakesTheCheapestWay) {
  const Layout scores = mma_layouts({128, 64}, {64, 64}, 2, 4, WarpSpread::Rows).c;
  EXPECT_EQ(plan_conversion(scores, mma_layouts({128, 64}, {64, 128}, 2, 4, WarpSpread::Rows).a, 2).kind,
            Conversion::Kind::Rename);
  EXPECT_EQ(plan_conversion(blocked({4, 8}, 1, 1, 1), blocked({4, 8}, 0, 1, 1), 4).kind, Conversion::Kind::Shuffle);
  EXPECT_EQ(plan_conversion(scores, blocked({128, 64}, 1, 8, 4), 2).shared_bytes, 128 * 64 * 2);
}

TEST(Conversion, ALargeTileCrossesInRounds) {
  const Conversion conversion =
      plan_conversion(mma_layouts({128, 64}, {64, 256}, 2, 8, WarpSpread::Square).c, blocked({128, 256}, 1, 4, 8), 4);
  EXPECT_EQ(conversion.shared_bytes, 32 * 1024);
  EXPECT_EQ(std::popcount(conversion.round_bits), 2);
}

TEST(Swizzle, DotOperandsUseLdmatrixWithoutConflicts) {
  for (int64_t depth : {32, 64, 128}) {
    for (int axis : {0, 1}) {
      const DotLayouts layouts = mma_layouts({128, depth}, {depth, 128}, 2, 4, WarpSpread::Square);
      for (const auto& [shape, reader] : {std::pair{ir::Shape{128, depth}, layouts.a}, {{depth, 128}, layouts.b}}) {
        const Layout writer = blocked(shape, axis, 8, 4);
        const Layout shared = choose_shared_layout(writer, {reader}, 2, 8);
        const SharedAccess load = plan_load(reader, shared, 2);
        EXPECT_NE(load.kind, SharedAccess::Kind::Vector);
        EXPECT_EQ(simulated_conflicts(load, 2), 1) << to_string(shared, shape);
        EXPECT_EQ(simulated_conflicts(plan_vector_access(writer, shared, 2), 2), 1) << to_string(shared, shape);
      }
    }
  }
}

TEST(Swizzle, AnAccumulatorLeavesByStmatrixWithoutConflicts) {
  const Layout accumulator = mma_layouts({128, 64}, {64, 128}, 2, 8, WarpSpread::Square).c;
  for (int axis : {0, 1}) {
    const Layout stored = blocked({128, 128}, axis, 8, 8);
    const Layout shared = plan_conversion(accumulator, stored, 2, true).shared;
    const SharedAccess store = plan_store(accumulator, shared, 2, true);
    EXPECT_EQ(store.kind, axis == 1 ? SharedAccess::Kind::Matrix : SharedAccess::Kind::TransposedMatrix);
    EXPECT_EQ(store.data.size(), 3);
    EXPECT_EQ(simulated_conflicts(store, 2), 1);
    const SharedAccess load = plan_load(stored, shared, 2);
    EXPECT_EQ(load.data.size(), 3);
    EXPECT_EQ(simulated_conflicts(load, 2), 1);
    EXPECT_EQ(plan_store(accumulator, shared, 2, false).kind, SharedAccess::Kind::Vector);
  }
}

TEST(SharedAccess, LanesThatHoldCopiesDoNotUseStmatrix) {
  const Layout held{.registers = {1, 32, 64}, .lanes = {2, 4, 8, 16, 0}};
  const Layout plain{.offsets = unit_columns(127)};
  ASSERT_EQ(plan_load(held, plain, 2).kind, SharedAccess::Kind::Matrix);
  EXPECT_EQ(plan_store(held, plain, 2, true).kind, SharedAccess::Kind::Vector);
}

TEST(Swizzle, AnyPairOfLayoutsGetsAnInvertibleOneWhoseConflictsAreCountedRight) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 300; ++round) {
    const int tile_bits = 7 + round % 6;
    const int element_bytes = 1 << (round / 6 % 4);
    const Layout writer = random_layout(random, tile_bits);
    const Layout reader = random_layout(random, tile_bits);
    const Layout shared = choose_shared_layout(writer, {reader}, element_bytes);
    ASSERT_EQ(shared.offsets.size(), tile_bits);
    ASSERT_EQ(rank(shared.offsets), tile_bits);
    for (const SharedAccess& access :
         {plan_vector_access(writer, shared, element_bytes), plan_load(reader, shared, element_bytes)}) {
      ASSERT_EQ(access.conflicts, simulated_conflicts(access, element_bytes));
    }
  }
}

TEST(SharedAccess, AColumnOfAPlainTileConflictsInEveryLane) {
  const Layout plain{.offsets = unit_columns(32 * 32 - 1)};
  EXPECT_EQ(plan_vector_access(blocked({32, 32}, 0, 1, 1), plain, 4, 4).conflicts, 32);
}

}  // namespace
}  // namespace tilescope::layout
