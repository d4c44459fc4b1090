#include <gmock/gmock.h>

#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/listings.h"
#include "profiler/peaks.h"

namespace tilescope {
namespace {

TEST(OwnKernels, AssembleForEveryTargetWithNoSpills) {
  for (const Target& target : known_targets()) {
    for (const std::string& ptx : {profiler::helper_ptx(), profiler::peak_ptx(target.sm)}) {
      const toolchain::Assembly assembly =
          toolchain::assemble(toolchain::find_ptxas(target), toolchain::ptx_listing(ptx), {target.chip_name()});
      EXPECT_EQ(assembly.resources.spill_bytes, 0) << target.name();
      EXPECT_THAT(assembly.warnings, testing::IsEmpty()) << target.name();
    }
  }
}

}  // namespace
}  // namespace tilescope
