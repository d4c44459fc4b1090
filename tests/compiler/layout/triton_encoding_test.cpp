#include "compiler/layout/triton_encoding.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "compiler/layout/listed_tiles.h"
#include "core/file.h"
#include "core/layout_text.h"
#include "core/text.h"

namespace tilescope::layout {
namespace {

using testing::HasSubstr;

TileLayout read(std::string_view encoding, const std::vector<int64_t>& shape, int bytes = 2) {
  static const Aliases aliases{
      {"#mma", "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>"},
      {"#wgmma",
       "#triton_gpu.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 32, 16]}>"},
      {"#loop", "#ttg.slice<{dim = 0, parent = #loop}>"}};
  return read_triton_encoding(encoding, aliases, shape, bytes);
}

TEST(TritonEncoding, AgreesWithTritonsOwnLinearLayouts) {
  const char* more = std::getenv("TILESCOPE_TRITON_LAYOUTS");
  const std::string cases = read_file(more != nullptr ? more : "tests/compiler/layout/triton_layouts.txt");
  ASSERT_GE(split_lines(cases).size(), 100);
  for (const std::string_view line : split_lines(cases)) {
    const size_t bar = line.find(" | ");
    const ListedTiles listed = read_ttgir({"ttgir", {{"%x = ub.poison : " + std::string(line.substr(0, bar))}}});
    ASSERT_EQ(listed.tiles.size(), 1) << line;
    const TileLayout& layout = listed.layout_of(0);
    EXPECT_EQ(layout.problem + columns_text(layout), line.substr(bar + 3)) << line.substr(0, bar);
  }
}

/// Holds a layout to the PTX ISA's formula for the row and column of each lane's element `i`.
void expect_fragments(const TileLayout& layout, const std::function<std::pair<int, int>(int, int, int)>& element) {
  ASSERT_EQ(layout.problem, "");
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < layout.count(Level::Register); ++i) {
      const auto [row, column] = element(lane / 4, lane % 4, i);
      EXPECT_EQ(layout.element_at(Level::Lane, lane) ^ layout.element_at(Level::Register, i),
                row * layout.shape[1] + column);
    }
  }
}

TEST(TritonEncoding, GivesTheFragmentsOfThePtxIsa) {
  expect_fragments(read("#mma", {16, 8}),
                   [](int group, int t, int i) { return std::pair(group + i / 2 * 8, 2 * t + i % 2); });
  expect_fragments(read("#ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>", {16, 16}),
                   [](int group, int t, int i) { return std::pair(group + i / 2 % 2 * 8, 2 * t + i % 2 + i / 4 * 8); });
  expect_fragments(read("#ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>", {32, 8}, 1),
                   [](int group, int t, int i) { return std::pair(4 * t + i % 4 + i / 4 * 16, group); });
  const TileLayout accumulator = read("#wgmma", {64, 32});
  expect_fragments(accumulator,
                   [](int group, int t, int i) { return std::pair(group + i / 2 % 2 * 8, 2 * t + i % 2 + i / 4 * 8); });
  EXPECT_EQ(holders_text(accumulator, 49 * 32 + 11), "warp 3, lane 5, register 5");
}

TEST(TritonEncoding, OlderSpellingsMeanWhatTheNewerOnesDo) {
  const auto same = [](std::string_view old, std::string_view modern, const std::vector<int64_t>& shape) {
    EXPECT_EQ(read(old, shape).problem, "");
    EXPECT_EQ(columns_text(read(old, shape)), columns_text(read(modern, shape))) << old;
  };
  same("#triton_gpu.shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0], hasLeadingOffset = false}>",
       "#ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>", {64, 32});
  same("#triton_gpu.shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0], hasLeadingOffset = true}>",
       "#ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>", {64, 128});
  same("#triton_gpu.shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [0, 1], hasLeadingOffset = true}>",
       "#ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = true, elementBitWidth = 16}>", {32, 128});
  same("#triton_gpu.dot_op<{opIdx = 0, parent = #wgmma}>", "#ttg.dot_op<{opIdx = 0, parent = #wgmma, kWidth = 2}>",
       {128, 64});
  const std::string blocked =
      "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0], ";
  same(blocked + "CTAsPerCGA = [2, 2], CTASplitNum = [2, 1], CTAOrder = [1, 0]}>",
       blocked + "CGALayout = [[0, 0], [1, 0]]}>", {128, 32});
}

TEST(TritonEncoding, WhatCannotBeReadSaysWhy) {
  EXPECT_THAT(read("#ttg.amd_mfma<{version = 3}>", {32, 32}).problem, HasSubstr("'amd_mfma' is not a kind"));
  EXPECT_THAT(read("#ttng.tensor_memory_encoding<blockM = 128>", {128, 64}).problem, HasSubstr("tensor memory"));
  EXPECT_THAT(read("#ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2, packed = true}>", {16, 16}).problem,
              HasSubstr("'packed' is not known"));
  EXPECT_THAT(read("#loop", {16}).problem, HasSubstr("its own parent"));
  EXPECT_THAT(read("#mma", {16, 24}).problem, HasSubstr("powers of two"));
  EXPECT_THAT(read("#mma", {16}).problem, HasSubstr("two axes"));
  EXPECT_THAT(read("#ttg.blocked<{sizePerThread = [1], order = [3]}>", {16}).problem, HasSubstr("no order"));
  EXPECT_THAT(read("#ttg.linear<{register = [[2]], lane = [], warp = []}>", {4}).problem, HasSubstr("does not fit"));
  EXPECT_NE(read("", {4}).problem, "");
}

TEST(LayoutText, SumsALayoutUpAndNamesEveryCopy) {
  const std::string blocked =
      "#ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>";
  EXPECT_EQ(layout_summary(read(blocked, {64, 32})),
            "Each thread holds 16 elements, in 2 runs of 8 neighbouring columns. The lanes lie 8 down by 4 across, the "
            "warps 4 down.");
  const TileLayout columns = read("#ttg.slice<{dim = 0, parent = " + blocked + "}>", {32});
  EXPECT_THAT(layout_summary(columns), HasSubstr("Each element is repeated in 8 lanes of each of 4 warps."));
  EXPECT_EQ(holders_text(columns, 11), "warps 0–3, lanes 1, 5 … 29, register 3");

  const TileLayout buffer =
      read("#ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>", {64, 32});
  EXPECT_EQ(
      layout_summary(buffer),
      "4096 bytes, in pieces of 8 neighbouring columns (16 bytes). Swizzled: their order changes every 2 rows, and "
      "repeats after 8. One column lies in 8 banks.");
  EXPECT_EQ(holders_text(buffer, 2 * 32 + 1), "byte 146, bank 4");
  EXPECT_THAT(
      layout_summary(read("#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>", {32, 32}, 4)),
      HasSubstr("Not swizzled. One column lies in 1 bank."));
  EXPECT_EQ(holders_text(read("#ttg.linear<{register = [[1]], lane = [[1], [2]], warp = []}>", {4}), 3),
            "warp 0, lane 2, register 1; warp 0, lane 3, register 0");
}

}  // namespace
}  // namespace tilescope::layout
