#include "app/jobs/tuning/contest.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "core/tuning/tuning_text.h"

namespace tilescope::jobs {
namespace {

using Step = TrialOptions::Step;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

Ranking passed_in(const std::vector<double>& times) {
  Ranking ranking{.device_name = "GPU"};
  for (const double time : times) ranking.candidates.push_back({.outcome = TrialOutcome::Pass, .time_us = time});
  return ranking;
}

/// A GPU on which the candidates have other times than their brief trials showed.
struct Finals {
  std::map<size_t, double> true_us;
  std::set<size_t> wrong;
  std::set<size_t> crashing;
  std::vector<std::vector<size_t>> races;
  std::vector<size_t> confirmed;

  Ranking hold(Ranking ranking) {
    const Ranking before = ranking;
    hold_finals(ranking, [&](Step step, const std::vector<size_t>& members) {
      Report report{.run = RunResult{.verdict = Verdict::Pass}};
      step == Step::Race ? races.push_back(members) : confirmed.push_back(members.front());
      for (const size_t member : members) {
        if (crashing.contains(member)) report.fail({ExitStatus::CheckFailed, {.code = "gpu-fault"}});
        if (step == Step::Confirm && wrong.contains(member)) report.fail({ExitStatus::CheckFailed, {.code = "race"}});
        report.variants.emplace_back().run = {.time_us = true_us.contains(member) ? true_us[member]
                                                                                  : before.candidates[member].time_us};
      }
      return report;
    });
    return ranking;
  }
};

TEST(Finals, CarefulTimesDecideAmongTheClose) {
  Finals finals{.true_us = {{1, 108}, {2, 101}}};
  const Ranking ranking = finals.hold(passed_in({500, 100, 104, 130}));
  EXPECT_EQ(ranking.best, 2);
  EXPECT_THAT(finals.races, ElementsAre(UnorderedElementsAre(0, 1, 2)));
  EXPECT_THAT(finals.confirmed, ElementsAre(2));
  EXPECT_THAT(ranked_order(ranking), ElementsAre(2, 1, 0, 3));
}

TEST(Finals, BriefTimesNeverBeatCarefulOnes) {
  Finals finals{.true_us = {{0, 150}}};
  EXPECT_EQ(finals.hold(passed_in({100, 120})).best, 0);
}

TEST(Finals, AWinnerThatFailsItsCheckMakesRoomForThoseThatItKeptOut) {
  Finals finals{.wrong = {1}};
  const Ranking ranking = finals.hold(passed_in({500, 100, 200}));
  EXPECT_EQ(ranking.best, 2);
  EXPECT_EQ(ranking.candidates[1].outcome, TrialOutcome::Wrong);
  EXPECT_FALSE(ranking.candidates[1].time_us);
}

TEST(Finals, ACrashInARaceIsTracedToItsCandidate) {
  Finals finals{.crashing = {1}};
  const Ranking ranking = finals.hold(passed_in({500, 100, 105, 114}));
  EXPECT_EQ(ranking.best, 2);
  EXPECT_EQ(ranking.candidates[1].outcome, TrialOutcome::Crashed);
  EXPECT_THAT(finals.races.back(), UnorderedElementsAre(0, 2, 3));
}

TEST(Finals, NobodyWinsIfAllFail) {
  Finals finals{.wrong = {0, 1}};
  EXPECT_FALSE(finals.hold(passed_in({100, 100})).best);
}

TEST(Contest, EqualCodeIsTriedOnceAndFallsTogether) {
  Contest contest({.candidates = std::vector<Candidate>(3)});
  while (contest.take_unbuilt()) {
  }
  contest.set_built(2, "same");
  EXPECT_FALSE(contest.first_built());
  EXPECT_FALSE(contest.take_untried());
  contest.set_built(0, "");
  EXPECT_EQ(contest.take_untried(), 2);
  contest.set_built(1, "same");
  EXPECT_EQ(contest.first_built(), 1);
  EXPECT_FALSE(contest.take_untried());
  contest.put_back(2);
  EXPECT_EQ(contest.take_untried(), 1);
  contest.ranking.candidates[1] = {.outcome = TrialOutcome::Pass, .time_us = 7};
  contest.set_tried(1);
  EXPECT_FALSE(contest.take_untried());
  ASSERT_TRUE(contest.all_done());
  EXPECT_EQ(contest.ranking.candidates[2].time_us, 7);

  contest.mark_twins();
  Finals finals{.wrong = {1}};
  EXPECT_EQ(finals.hold(contest.ranking).candidates[2].outcome, TrialOutcome::Wrong);
  EXPECT_THAT(finals.confirmed, ElementsAre(1));
}

TEST(LaunchText, ValuesKeepTheirMeaningAndCommentsTheirPlace) {
  const Tuning tuning{.names = {{"A", "args"}, {"act", "args"}, {"on", "let"}, {"B", "args"}, {"block", ""}}};
  const Candidate candidate{.sets = {"A=64", "act='gelu'", "on=True", "B=2048-10-10", "block=[64, 2]"}};
  EXPECT_EQ(
      with_candidate("block = [1]\n[let]\non = false\n[args]\nA = 8  # rows\nB = 1 # guessed\n", tuning, candidate),
      "block = [64, 2]\n[let]\non = true\n[args]\nA = 64  # rows\nB = \"2048-10-10\"\nact = \"'gelu'\"\n");
}

}  // namespace
}  // namespace tilescope::jobs
