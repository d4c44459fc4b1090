#include <gmock/gmock.h>

#include "core/file.h"
#include "core/profile/figures.h"
#include "core/profile/heat.h"
#include "profiler/advice/advise.h"
#include "profiler/analysis/analyse.h"

// The measured side of the rules, on profiles from a real GPU.

namespace tilescope::profiler {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Recorded {
  Report report;
  Profile profile;  ///< A copy, to change.

  explicit Recorded(const std::string& name)
      : report(report_from_json(read_file("tests/recorded/" + name + ".json"))), profile(*report.profile) {
    profile.analysis = analyse(report, profile.missing);
    profile.analysis.occupancy->multiprocessors = profile.device->multiprocessors;
  }

  std::vector<Advice> advice() {
    report.profile = std::make_shared<const Profile>(profile);
    return advise(report);
  }

  /// Multiplies the counters whose names contain `part`.
  void scale_counters(std::string_view part, double factor) {
    for (auto& [name, value] : profile.counters) {
      if (value && name.find(part) != std::string::npos) *value *= factor;
    }
  }

  /// Makes all samples those of warps that issue, at the last sampled instruction.
  void remove_stalls() {
    Sampling& sampling = *profile.sampling;
    sampling = {.reasons = {"selected"}, .instructions = {{sampling.instructions.back().address, {1000}}}};
  }
};

auto has_code(const std::string& code) { return Field(&Advice::code, code); }

TEST(MeasuredAdvice, FastKernelsGetNone) {
  for (const char* name : {"partial_wave_fixed", "small_grid_fixed", "uncoalesced_fixed", "softmax_triton"}) {
    EXPECT_THAT(Recorded(name).advice(), IsEmpty()) << name;
  }
}

TEST(MeasuredAdvice, WavesFollowTheGpusOwnSize) {
  Recorded recorded("partial_wave");
  const std::vector<Advice> advice = recorded.advice();
  ASSERT_THAT(advice, ElementsAre(has_code("partial-wave")));
  EXPECT_THAT(advice[0].evidence, HasSubstr("4 of the grid's 136"));
  EXPECT_THAT(advice[0].evidence, Not(HasSubstr("assumed")));
  recorded.profile.analysis.occupancy->multiprocessors = 148;
  EXPECT_THAT(recorded.advice(), IsEmpty());
  recorded.profile.analysis.occupancy->multiprocessors = 16;
  EXPECT_THAT(recorded.advice(), IsEmpty());
}

TEST(MeasuredAdvice, ASmallGridIsFineForAShortKernel) {
  Recorded recorded("small_grid");
  EXPECT_THAT(recorded.advice(), ElementsAre(has_code("small-grid")));
  recorded.profile.timing->median_us = 4;
  EXPECT_THAT(recorded.advice(), IsEmpty());
}

TEST(MeasuredAdvice, AnAccessCountsOnlyIfWarpsWaitForIt) {
  Recorded recorded("uncoalesced");
  const std::vector<Advice> advice = recorded.advice();
  ASSERT_THAT(advice, ElementsAre(has_code("uncoalesced"), has_code("uncoalesced")));
  EXPECT_THAT(advice[0].problem, HasSubstr("load of x"));
  EXPECT_THAT(advice[0].evidence, HasSubstr("of the samples"));
  recorded.remove_stalls();
  EXPECT_THAT(recorded.advice(), IsEmpty());
  recorded.profile.sampling.reset();
  EXPECT_EQ(recorded.advice().size(), 2);
}

TEST(MeasuredAdvice, TheMemoryRoofSilencesItUnlessTheTrafficIsWaste) {
  Recorded recorded("uncoalesced");
  recorded.scale_counters("dram__throughput", 90 / *figure(recorded.profile, "dram"));
  EXPECT_THAT(recorded.advice(), IsEmpty());
  recorded.scale_counters("dram__bytes", 8);
  EXPECT_THAT(recorded.advice(), Not(IsEmpty()));
}

TEST(MeasuredAdvice, TwoStagesAreTooFewOnlyIfTheLoopWaitsAndAThirdFits) {
  const auto advice_with = [](int stage_bytes, int64_t waiting, const char* copy = "LDGSTS.E.128 [R0], [R2.64] ;") {
    Report report;
    report.launch = Launch{.options = {.num_stages = 2}};
    report.binary = Binary{.arch = "sm_90a", .threads = 128};
    report.resources = Resources{.registers = 128, .shared_bytes = 2 * stage_bytes};
    const std::string ring =
        "%ring = shared_ring {slots=2, shared_bytes=" + std::to_string(2 * stage_bytes) + "} : f16[64,64]";
    report.stages = {{"layout", {{ring}}},
                     {"sass",
                      {{.text = copy, .address = 0},
                       {.text = "HMMA.16816.F32 R4, R8, R12, R4 ;", .address = 16},
                       {.text = "@P0 BRA 0x0 ;", .source = {"k.py", 7}, .address = 32}}}};
    Profile profile;
    profile.analysis = analyse(report, profile.missing);
    profile.sampling = Sampling{{"long_scoreboard", "selected"}, {{16, {waiting, 100 - waiting}}}};
    report.profile = std::make_shared<const Profile>(profile);
    return advise(report);
  };
  const std::vector<Advice> advice = advice_with(8192, 50);
  ASSERT_THAT(advice, ElementsAre(has_code("shallow-pipeline")));
  EXPECT_EQ(advice[0].position.line, 7);
  EXPECT_EQ(advice[0].change, "raise num_stages to 3");
  EXPECT_THAT(advice_with(8192, 10), IsEmpty());
  EXPECT_THAT(advice_with(8192, 50, "UTMALDG.2D [UR16], [UR40] ;"), ElementsAre(has_code("shallow-pipeline")));
  EXPECT_THAT(advice_with(8192, 10, "UTMALDG.2D [UR16], [UR40] ;"), IsEmpty());
  EXPECT_THAT(advice_with(100 * 1024, 50), IsEmpty());
}

TEST(Heat, HoppersInstructionsWarmTheirOwnOps) {
  const std::vector<std::pair<std::string, std::string>> pairs{
      {"SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [UR16], R6 ;", "slot_wait %signals, %slot, %phase"},
      {"STS.128 [R0], R4 ;", "shared_store %ring, %0, %x"},
      {"HGMMA.64x256x16.F32.BF16 R24, gdesc[UR32], R24 ;", "%sum = dot %a, %b, %c {via=wgmma}"},
      {"WARPGROUP.DEPBAR.LE gsb0, 0x1 ;", "dot_wait %ring {pending=1}"},
      {"UTMALDG.2D [UR16], [UR40] ;", "bulk_copy %ring, %slot, %signals, %map, %1, %2"},
      {"UTMASTG.2D [UR28], [UR42] ;", "bulk_store %ring, %0, %map, %1, %2"},
      {"LDS.128 R4, [R0] ;", "%y = shared_load %ring, %0"}};
  Report report;
  report.stages = {{"layout"}, {"sass"}};
  Profile profile;
  profile.sampling = Sampling{{"selected"}};
  for (uint32_t i = 0; i < pairs.size(); ++i) {
    report.stages[0].lines.push_back({pairs[i].second, {"k.py", 7}});
    report.stages[1].lines.push_back({.text = pairs[i].first, .source = {"k.py", 7}, .address = 16 * i});
    profile.sampling->instructions.push_back({16 * i, {i + 1}});
  }
  report.profile = std::make_shared<const Profile>(profile);
  const std::vector<Heat> heat = listing_heat(report, report.stages[0]);
  for (size_t i = 0; i < pairs.size(); ++i) EXPECT_EQ(heat.at(i).samples, i + 1) << pairs[i].second;
}

}  // namespace
}  // namespace tilescope::profiler
