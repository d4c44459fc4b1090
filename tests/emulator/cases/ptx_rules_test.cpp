// Rules of the PTX ISA that one GPU and one ptxas would not show.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "compiler/codegen/backend.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/listings.h"
#include "tests/compiler/frontend/project.h"
#include "tests/emulator/launch_check.h"

namespace tilescope::emulator {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// `body` is the lines of a kernel on the tensors x and out, where i counts its 128 threads.
frontend::Project kernel_of(const std::string& body, const std::string& name = "k") {
  return frontend::Project(fmt::format("@triton.jit\ndef {}(x, out):\n  i = tl.arange(0, 128)\n{}\n", name, body), R"(
    source = "k.py"
    grid = [1]
    [args]
    x = { dtype = "f32", shape = [4096] }
    out = { dtype = "i32", shape = [4096], partial = true })");
}

/// ptxas holds the code to the version that it declares.
std::string assembled_ptx(frontend::Project project, const Target& target, int ptx_version) {
  const frontend::Program program = project.load();
  const codegen::DeviceCode code = codegen::compile_to_ptx(
      program.kernel, {.target = target, .compile = program.launch.options, .ptx_version = ptx_version});
  toolchain::assemble(toolchain::find_ptxas(target), toolchain::ptx_listing(code.ptx),
                      {.arch = target.chip_name(), .flags = {"-O0"}});
  return code.ptx;
}

std::string assembled_ptx(frontend::Project project) {
  return assembled_ptx(std::move(project), parse_target("sm_90"), 80);
}

frontend::Project optional_instructions() {
  return kernel_of(R"(
  at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
  a = tl.load(x + at, eviction_policy="evict_first").to(tl.float8e4nv)
  few = tl.arange(0, 16)[:, None] * 64 + tl.arange(0, 64)[None, :]
  tl.store(out + few, tl.dot(tl.load(x + few).to(tl.float8e5), a).to(tl.int32).to(tl.bfloat16))
  tl.atomic_add(x + at, tl.dot(a, a) + a.to(tl.float32)))");
}

TEST(PtxRules, EachTargetBuildsWithItsOldestVersion) {
  for (const Target& target : known_targets()) {
    EXPECT_NO_THROW(assembled_ptx(optional_instructions(), target, target.min_ptx_version)) << target.name();
  }
}

TEST(PtxRules, AnInstructionIsUsedFromTheVersionThatBroughtIt) {
  const std::vector<std::tuple<const char*, int, const char*>> firsts{{"sm_80", 74, "evict_first"},
                                                                      {"sm_89", 81, "cvt.rn.satfinite.e4m3x2"},
                                                                      {"sm_89", 84, "m16n8k32"},
                                                                      {"sm_90", 81, "add.v4.f32"},
                                                                      {"sm_90", 84, "m16n8k32"}};
  for (const auto& [arch, version, instruction] : firsts) {
    EXPECT_THAT(assembled_ptx(optional_instructions(), parse_target(arch), version), HasSubstr(instruction));
    EXPECT_THAT(assembled_ptx(optional_instructions(), parse_target(arch), version - 1), Not(HasSubstr(instruction)));
  }
  EXPECT_THAT(assembled_ptx(optional_instructions()), HasSubstr("m64n64k32.f32.e4m3.e4m3"));
}

TEST(PtxRules, AKernelMayHaveANameThatIsTaken) {
  for (const char* name : {"A7", "__assertfail", "WARP_SZ"}) {
    EXPECT_THAT(assembled_ptx(kernel_of("  tl.store(out + i, i)", name)),
                HasSubstr(std::string(".entry kernel_") + name));
  }
}

// Threads that differ in a scalar could take different ways to an aligned barrier.
TEST(PtxRules, NoLaneKeepsItsOwnProductUnroundedInASum) {
  EXPECT_THAT(assembled_ptx(kernel_of("  tl.store(x, tl.sum(tl.load(x + i) * tl.load(x + 128 + i)))")),
              Not(HasSubstr("fma")));
}

TEST(PtxRules, OneThreadReadsAVolatileScalarForAll) {
  EXPECT_THAT(assembled_ptx(kernel_of("  tl.store(out + i, tl.load(x, volatile=True))")),
              testing::ContainsRegex("@%p[0-9]+ ld.volatile.*st.shared.*bar.sync.*ld.shared"));
}

// Each value lies just off a tie between two bf16, by less than f32 can tell.
TEST(PtxRules, AnIntegerIsRoundedOnceToBf16) {
  for (const char* dtype : {"int32", "uint32", "int64", "uint64"}) {
    const frontend::Project project = kernel_of(fmt::format(R"(
  place = 16 + (i // 2) % (tl.{0}.primitive_bitwidth - 24)
  value = ((257 + i % 2 * 2).to(tl.{0}) << place.to(tl.{0})) + (1 - i % 2 * 2).to(tl.{0})
  tl.store(out + i, value.to(tl.bfloat16).to(tl.int16, bitcast=True))
  tl.store(out + 128 + i, (0 - value).to(tl.bfloat16).to(tl.int16, bitcast=True)))",
                                                            dtype));
    EXPECT_THAT(check_launch(project.request, {.arch = "sm_80"}).failures, IsEmpty()) << dtype;
  }
}

}  // namespace
}  // namespace tilescope::emulator
