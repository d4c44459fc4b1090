#include <gtest/gtest.h>

#include <algorithm>

#include "core/diff/bisection.h"
#include "core/diff/limits.h"
#include "core/report.h"
#include "core/run_comparison.h"

namespace tilescope {
namespace {

struct Searched {
  Step step;
  std::vector<size_t> asked;
};

/// A letter for each version: good, bad or skipped, in capitals if it is cheap.
Searched search(const std::string& history) {
  Searched searched;
  const auto judge = [&](size_t i) {
    EXPECT_EQ(std::ranges::count(searched.asked, i), 0) << history;
    EXPECT_TRUE(i > 0 && i + 1 < history.size()) << history;
    searched.asked.push_back(i);
    const int letter = std::tolower(history[i]);
    return letter == 'g' ? Outcome::Good : letter == 'b' ? Outcome::Bad : Outcome::Skipped;
  };
  searched.step = find_step(history.size(), judge, [&](size_t i) { return std::isupper(history[i]) != 0; });
  return searched;
}

TEST(Bisection, FindsEveryStepByHalving) {
  for (size_t good = 1; good < 33; ++good) {
    const Searched searched = search(std::string(good, 'g') + std::string(33 - good, 'b'));
    EXPECT_EQ(searched.step, (Step{good - 1, good}));
    EXPECT_LE(searched.asked.size(), 5);
  }
  EXPECT_TRUE(search("gb").asked.empty());
}

TEST(Bisection, LeavesOnlySkippedVersionsInsideTheStep) {
  for (int code = 0; code < 6 * 6 * 6 * 6 * 6; ++code) {
    std::string history = "g";
    for (int i = 0, rest = code; i < 5; ++i, rest /= 6) history += "gbsGBS"[rest % 6];
    history += 'b';
    const auto [low, high] = search(history).step;
    ASSERT_EQ(std::tolower(history[low]), 'g') << history;
    ASSERT_EQ(std::tolower(history[high]), 'b') << history;
    ASSERT_EQ(history.find_first_not_of("sS", low + 1), high) << history;
    ASSERT_GE(history.find('B'), high) << history;
  }
}

TEST(Bisection, InstallsNoMoreThanItMust) {
  const Searched searched = search("ggggggggGgBbbb");
  EXPECT_EQ(searched.step, (Step{9, 10}));
  EXPECT_EQ(searched.asked, (std::vector<size_t>{8, 10, 9}));
}

TEST(Bisection, BlamesOnlyWhatTheSwapsShow) {
  EXPECT_EQ(find_culprit(Outcome::Bad, Outcome::Good), Culprit::FrontEnd);
  EXPECT_EQ(find_culprit(Outcome::Good, Outcome::Bad), Culprit::Assembler);
  EXPECT_EQ(find_culprit(Outcome::Bad, Outcome::Bad), Culprit::Either);
  EXPECT_EQ(find_culprit(Outcome::Good, Outcome::Good), Culprit::Both);
  EXPECT_EQ(find_culprit(Outcome::Skipped, Outcome::Bad), Culprit::Assembler);
  EXPECT_EQ(find_culprit(Outcome::Skipped, Outcome::Good), Culprit::Unknown);
  EXPECT_EQ(find_culprit(Outcome::Skipped, Outcome::Skipped), Culprit::Unknown);
}

Report build_with(Resources resources) { return {.stages = {{"ptx", {{"ret;"}}}}, .resources = resources}; }

Shift shift(const std::string& limit, Resources before, Resources after) {
  return measure(parse_limit(limit, "--fail-on"), build_with(before), build_with(after), nullptr).shift;
}

Shift shift(const std::string& limit, const SideDifference& run) {
  return measure(parse_limit(limit, "--fail-on"), build_with({}), build_with({}), &run).shift;
}

TEST(Limits, AllowResourcesUpToTheAllowance) {
  EXPECT_EQ(shift("registers", {100}, {100}), Shift::None);
  EXPECT_EQ(shift("registers", {100}, {101}), Shift::Worse);
  EXPECT_EQ(shift("registers", {100}, {99}), Shift::Better);
  EXPECT_EQ(shift("registers=8", {100}, {108}), Shift::None);
  EXPECT_EQ(shift("registers=8", {100}, {109}), Shift::Worse);
  EXPECT_EQ(shift("registers=10%", {200}, {220}), Shift::None);
  EXPECT_EQ(shift("registers=10%", {200}, {221}), Shift::Worse);
  EXPECT_EQ(shift("spills=50%", {32, 0}, {32, 4}), Shift::Worse);
  EXPECT_EQ(shift("shared=1KiB", {32, 0, 0}, {64, 8, 1024}), Shift::None);
}

TEST(Limits, CountTimeOnlyBeyondItsUncertainty) {
  const auto timed = [](double low, double high) {
    return SideDifference{
        .time = TimeDifference{.baseline_us = 200, .ratio = (low + high) / 2, .ratio_low = low, .ratio_high = high}};
  };
  EXPECT_EQ(shift("time", timed(0.99, 1.20)), Shift::None);
  EXPECT_EQ(shift("time", timed(1.01, 1.02)), Shift::Worse);
  EXPECT_EQ(shift("time=5%", timed(1.04, 1.10)), Shift::None);
  EXPECT_EQ(shift("time=5%", timed(1.06, 1.07)), Shift::Worse);
  EXPECT_EQ(shift("time=5%", timed(0.80, 0.90)), Shift::Better);
  EXPECT_EQ(shift("time=15us", timed(1.06, 1.07)), Shift::None);
  EXPECT_EQ(shift("time=0.01ms", timed(1.06, 1.07)), Shift::Worse);
  EXPECT_EQ(shift("time", SideDifference()), Shift::Unmeasured);
}

TEST(Limits, NeverTakeUnseenResultsForEqualOnes) {
  const auto with = [](const OutputDifference& output) { return SideDifference{.outputs = {output}}; };
  const OutputDifference rounded{.elements = 8, .compared = 8, .differing = 2};
  EXPECT_EQ(shift("results", with(rounded)), Shift::None);
  EXPECT_EQ(shift("results=exact", with(rounded)), Shift::Worse);
  EXPECT_EQ(shift("results", with({.elements = 8, .compared = 8, .differing = 2, .beyond_tolerance = 1})),
            Shift::Worse);
  EXPECT_EQ(shift("results=exact", with({.elements = 8, .compared = 8})), Shift::None);
  EXPECT_EQ(shift("results=exact", with({.elements = 8, .compared = 4})), Shift::Unmeasured);
  EXPECT_EQ(shift("results=exact", with({.elements = 8, .compared = 8, .differing = 2, .repeatable = false})),
            Shift::Unmeasured);
  EXPECT_EQ(shift("results", with({.elements = 8})), Shift::Unmeasured);
  EXPECT_EQ(shift("results", SideDifference{.problem = "other tensors"}), Shift::Unmeasured);
}

TEST(Limits, AreNotMeasuredAgainstAnotherBaseline) {
  const std::vector<Limit> limits{parse_limit("registers", ""), parse_limit("results", "")};
  const RunComparison run{.baseline = 1, .sides = {{}, {}, {.outputs = {{.elements = 8, .compared = 8}}}}};
  const std::vector<Report> variants{{.status = ExitStatus::BadInput}, build_with({}), build_with({})};
  EXPECT_EQ(std::ranges::count(check_limits(limits, variants, &run), LimitCheck::State::Unmeasured, &LimitCheck::state),
            4);
}

TEST(Limits, RefuseWhatTheyCannotRead) {
  for (const char* text : {"", "regs", "registers=", "registers=-1", "registers=4KiB", "registers=nan", "time=5",
                           "time=%", "code=1", "results=5%"}) {
    EXPECT_THROW(parse_limit(text, "--fail-on"), InputError) << text;
  }
}

}  // namespace
}  // namespace tilescope
