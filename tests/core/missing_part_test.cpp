#include "core/missing_part.h"

#include <gtest/gtest.h>

namespace tilescope {
namespace {

std::optional<std::string> part_for(const char* code, const char* message) {
  return missing_part(MachineError(code, message).diagnostic());
}

TEST(MissingPart, IsWhatTheCureInstalls) {
  EXPECT_EQ(part_for("missing-tool", "no nvdisasm; run `tilescope toolchains install ptxas@13.0`, or `x`"),
            "ptxas@13.0");
  EXPECT_EQ(part_for("missing-toolchain", "no nvrtc; run `tilescope toolchains install nvrtc`"), "nvrtc");
}

TEST(MissingPart, IsNoneWhereInstallingAloneDoesNotHelp) {
  EXPECT_FALSE(part_for("missing-tool", "no ptxas; install the CUDA toolkit there, or unset TILESCOPE_CUDA_PATH"));
  EXPECT_FALSE(part_for("missing-toolchain", "no triton@mine; run `tilescope toolchains add PATH --name mine`"));
  EXPECT_FALSE(part_for("toolchain-mismatch", "run `tilescope toolchains install ptxas@12.9` and end the id in it"));
}

}  // namespace
}  // namespace tilescope
