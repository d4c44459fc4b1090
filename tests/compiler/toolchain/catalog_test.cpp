#include "compiler/toolchain/catalog.h"

#include <gtest/gtest.h>

#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/file.h"
#include "core/process.h"

namespace tilescope::toolchain {
namespace {

TEST(Version, OrdersAsPipDoes) {
  const std::vector<std::string> rising{
      "unknown",     "2.3.1",        "3.0.0.dev1",     "3.0.0.dev20250101", "3.0.0a1.dev2", "3.0.0a1",
      "3.0.0b2",     "3.0.0rc1",     "3.0.0rc1.post1", "3.0.0rc10",         "3.0.0",        "3.0.0+dedb7bd",
      "3.0.0+git.9", "3.0.0+git.10", "3.0.0+7",        "3.0.0.post1.dev0",  "3.0.0.post1",  "3.0.1",
      "3.9.0",       "3.10",         "1!0.1"};
  for (size_t i = 0; i < rising.size(); ++i) {
    for (size_t j = 0; j < rising.size(); ++j) {
      EXPECT_TRUE(compare_versions(rising[i], rising[j]) == (i <=> j)) << rising[i] << " and " << rising[j];
    }
  }
  EXPECT_TRUE(compare_versions("v3.4-RC.1", "3.4.0c1") == 0);
  EXPECT_TRUE(compare_versions("3.4-2", "3.4.post2") == 0);
  for (const char* text : {"", "mine", "3.", "3..1", "3.1+", "3.1+a..b", "3.1 ", "-3", "3.99999999999999999999"}) {
    EXPECT_FALSE(Version::parse(text)) << text;
  }
}

TEST(Version, MatchesByWholeComponents) {
  for (const char* prefix : {"", "3", "3.1", "3.1.0", "3.1.0+abc"}) EXPECT_TRUE(version_matches("3.1.0+abc", prefix));
  for (const char* prefix : {"3.10", "3.1.1", "3.1.0+ab", "3.1rc1", "abc"})
    EXPECT_FALSE(version_matches("3.1.0+abc", prefix));
  EXPECT_FALSE(version_matches("3.10.0", "3.1"));
  EXPECT_TRUE(version_matches("3.4.0rc1+cu12", "3.4rc1"));
  EXPECT_FALSE(version_matches("3.4.1rc1", "3.4rc1"));
}

TEST(Ids, TellALocalVersionFromAnAssembler) {
  const ToolchainSpec spec = parse_toolchain("triton@3.0.0+dedb7bd+ptxas@12.4");
  EXPECT_EQ(spec.front_end->text(), "triton@3.0.0+dedb7bd");
  EXPECT_EQ(spec.ptxas->text(), "ptxas@12.4");
  EXPECT_FALSE(parse_toolchain("ptxas").front_end);
  for (const char* id :
       {"", "triton@", "embedded@1", "ptxas+ptxas", "triton+nvrtc", "triton@3+nvrtc@12", "embedded+"}) {
    EXPECT_THROW(parse_toolchain(id), InputError) << id;
  }
}

TEST(Ids, AFrontEndMustReadTheLanguage) {
  EXPECT_EQ(resolve("", Language::Triton).front_end.id, "embedded");
  EXPECT_EQ(resolve("ptxas@12.1", Language::Cuda).front_end.kind, PartKind::Nvrtc);
  EXPECT_EQ(resolve("ptxas@12.1", Language::Ptx).ptxas->release[1], 1);
  EXPECT_THROW(resolve("triton", Language::Cuda), InputError);
  EXPECT_EQ(resolve("", Language::CuTile).front_end.id, "embedded");
  EXPECT_THROW(resolve("triton", Language::CuTile), InputError);
  EXPECT_THROW(resolve("embedded+ptxas@1.2", Language::Triton), MachineError);
}

TEST(Compatibility, TheTablesAgreeWithEachRealPtxas) {
  const TemporaryDirectory folder;
  for (const char* version : {"12.1", "12.4", "12.8", "12.9", "13.0", "13.5"}) {
    const Tool ptxas = *resolve(std::string("ptxas@") + version, Language::Ptx).ptxas;
    EXPECT_EQ(read_release(ptxas.path)->release, ask_release(ptxas.path)->release);
    const std::string help = run_process({{ptxas.path, "--help"}}).out;
    for (const std::string arch :
         {"sm_70", "sm_88", "sm_90a", "sm_100a", "sm_101", "sm_101f", "sm_107", "sm_110a", "sm_120f"}) {
      EXPECT_EQ(!why_ptxas_refuses(ptxas, arch, 0), contains(help, "'" + arch + "'")) << version << " " << arch;
    }
    for (const int ptx : {newest_ptx_version(ptxas), newest_ptx_version(ptxas) + 1}) {
      const std::string file =
          folder.write("k.ptx", ".version " + std::to_string(ptx / 10) + "." + std::to_string(ptx % 10) +
                                    "\n.target sm_80\n.address_size 64\n");
      const bool is_taken = run_process({{ptxas.path, "-arch=sm_80", file, "-o", folder.file("k.cubin")}}).succeeded();
      EXPECT_EQ(!why_ptxas_refuses(ptxas, "sm_80", ptx), is_taken) << version << " " << ptx;
    }
  }
}

TEST(Compatibility, ADriverLoadsItsOwnMajorVersionAndOlderOnes) {
  EXPECT_FALSE(why_driver_refuses(12020, "12.9.86", "sm_89"));
  EXPECT_FALSE(why_driver_refuses(13000, "11.8.89", "sm_89"));
  EXPECT_TRUE(contains(why_driver_refuses(12090, "13.0.88", "sm_89").value(), "`+ptxas@12.9."));
  // No ptxas of CUDA 11 knows sm_90a, so only the driver can change.
  EXPECT_TRUE(contains(why_driver_refuses(11080, "12.1.105", "sm_90a").value(), "12.1.105; update the driver"));
  EXPECT_EQ(fitting_release("sm_89", 11040, "13.0"), "11.8");
  EXPECT_EQ(fitting_release("sm_121a", std::nullopt, "12.4"), "12.9");
}

TEST(Compatibility, AGpuRunsCubinsOfItsOwnFamily) {
  for (const char* arch : {"sm_100", "sm_100f", "sm_103", "sm_103a"}) EXPECT_FALSE(why_gpu_refuses(103, arch)) << arch;
  for (const char* arch : {"sm_90", "sm_100a", "sm_107", "sm_120f"}) EXPECT_TRUE(why_gpu_refuses(103, arch)) << arch;
  EXPECT_FALSE(why_gpu_refuses(89, "sm_80"));
  EXPECT_TRUE(contains(why_gpu_refuses(90, "sm_89").value(), "--arch sm_90"));
}

}  // namespace
}  // namespace tilescope::toolchain
