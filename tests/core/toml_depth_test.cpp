#include "core/toml_depth.h"

#include <gtest/gtest.h>

#include <string>

namespace tilescope {
namespace {

std::string repeated(const std::string& part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

TEST(TomlDepth, CountsKeysThatNestAcrossLines) {
  EXPECT_EQ(line_too_deep_for_toml("x = 1\n[" + repeated("a.", 1001) + "a]\n"), 2);
  EXPECT_EQ(line_too_deep_for_toml("x = [\n" + repeated("{" + repeated("a.", 900) + "a = [\n", 100)), 6);
}

TEST(TomlDepth, LeavesManyFloatsAndShortKeysAlone) {
  EXPECT_FALSE(line_too_deep_for_toml(repeated("x = [" + repeated("0.5, ", 900) + "]\n", 100)));
  EXPECT_FALSE(line_too_deep_for_toml(repeated("x.y = { init = \"rand(0.5, 1.5)\", role = \"in\" }\n", 10'000)));
}

}  // namespace
}  // namespace tilescope
