#include "core/text.h"

#include <gtest/gtest.h>

namespace tilescope {
namespace {

TEST(Text, SuggestsNothingForAnEnormousName) {
  const std::string enormous(1 << 20, 'x');
  EXPECT_EQ(suggest_nearest(enormous + "y", {enormous}), "");
  EXPECT_EQ(suggest_nearest("BLOK", {enormous, "BLOCK"}), "; did you mean 'BLOCK'?");
}

}  // namespace
}  // namespace tilescope
