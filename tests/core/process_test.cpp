#include "core/process.h"

#include <gmock/gmock.h>

#include "core/diagnostic.h"

namespace tilescope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Process, PassesArgumentsUntouched) {
  EXPECT_EQ(run_process({{"printf", "%s|", "a b", "$HOME", "*", "; exit 1"}}).out, "a b|$HOME|*|; exit 1|");
}

TEST(Process, MovesMoreThanAPipeHoldsInBothDirections) {
  const std::string input(3'000'000, 'x');
  const ProcessResult result = run_process({{"cat"}}, input);
  EXPECT_TRUE(result.succeeded());
  EXPECT_TRUE(result.out == input);
}

TEST(Process, SurvivesAChildThatDoesNotRead) {
  EXPECT_TRUE(run_process({{"true"}}, std::string(3'000'000, 'x')).succeeded());
}

TEST(Process, KeepsStreamsAndStatusApart) {
  const ProcessResult result = run_process({{"sh", "-c", "echo $HOME; echo oops >&2; exit 7"}, {"HOME=/elsewhere"}});
  EXPECT_EQ(result.out, "/elsewhere\n");
  EXPECT_EQ(result.err, "oops\n");
  EXPECT_EQ(result.exit.describe(), "exited with status 7");
  EXPECT_THAT(run_process({{"sh", "-c", "kill -TERM $$"}}).exit.describe(), HasSubstr("signal 15"));
}

TEST(Process, KillsAtTheDeadlineEvenAChildThatKeepsTalking) {
  EXPECT_TRUE(run_process({{"sleep", "1000"}}, {}, deadline_in(0.01)).timed_out);
  EXPECT_TRUE(run_process({{"yes"}}, {}, deadline_in(0.01)).timed_out);
}

TEST(Process, StopsAChildBeforeItsOutputFillsTheMemory) {
  EXPECT_THAT([] { run_process({{"cat", "/dev/zero"}}); },
              testing::ThrowsMessage<MachineError>(HasSubstr("'cat' was stopped after printing 512 MiB")));
}

TEST(Process, DoesNotWaitForADescendantThatHoldsThePipes) {
  EXPECT_EQ(run_process({{"sh", "-c", "sleep 1000 & echo done"}}).out, "done\n");
}

TEST(Process, SaysWhyAProgramCannotStart) {
  for (const auto& [program, reason] : {std::pair{"no-such-program", "not in PATH"}, {"/dev/null", "denied"}}) {
    EXPECT_THAT([&] { run_process({{program}}); }, testing::ThrowsMessage<MachineError>(HasSubstr(reason)));
  }
}

TEST(Process, SplitsACommandLineAsAShellWould) {
  EXPECT_THAT(split_command_line(R"( ssh  -o "A B" 'c\d'e\ f '' $X)"),
              ElementsAre("ssh", "-o", "A B", "c\\de f", "", "$X"));
  EXPECT_THROW(split_command_line("ssh 'host"), InputError);
}

}  // namespace
}  // namespace tilescope
