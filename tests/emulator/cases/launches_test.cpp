// The generated code of whole launches, against the interpreter.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/file.h"
#include "core/paths.h"
#include "tests/emulator/launch_check.h"

namespace tilescope::emulator {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string name;
  frontend::Request request;
  CheckOptions options;

  friend std::ostream& operator<<(std::ostream& out, const Case& launch) { return out << launch.name; }
};

fs::path tree() { return paths::checkout().value_or("."); }

/// sm_80 has no fp8 instructions, so launches with fp8 take another path there.
void add_case(std::vector<Case>& cases, Case launch) {
  std::ranges::replace_if(launch.name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  cases.push_back(launch);
  const std::string text = read_file(launch.request.file);
  const auto mentions = [&](const char* word) { return text.find(word) != std::string::npos; };
  if (!mentions("f8e") && !mentions("fp8") && !mentions("float8")) return;
  launch.name += "_sm_80";
  launch.options.arch = "sm_80";
  cases.push_back(launch);
}

std::vector<Case> corpus() {
  const fs::path folder = tree() / "tests/kernels";
  std::vector<Case> cases;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() != ".toml") continue;
    add_case(cases, {file.lexically_relative(folder).replace_extension(), {file}});
  }
  std::ranges::sort(cases, {}, &Case::name);
  return cases;
}

/// The tiles keep their sizes, so this is the code that is timed. The loops outlast the pipeline's stages.
std::vector<Case> benchmarks() {
  const std::vector<std::pair<std::string, std::vector<std::string>>> shrunk{
      {"add", {"n=5008"}},
      {"softmax", {"rows=3"}},
      {"rms_norm", {"rows=3"}},
      {"transpose", {"rows=144", "cols=80"}},
      {"running_sum", {"rows=3"}},
      {"quantize_rows", {"rows=3"}},
      {"matmul", {"M=144", "N=272", "K=304"}},
      {"matmul_descriptors", {"M=272", "N=208", "K=304", "programs=2"}},
      {"matmul_block_scaled", {"M=128", "N=256", "K=640"}},
      {"attention", {"heads=2", "length=384"}},
      {"attention_causal", {"heads=1", "length=512"}},
  };
  std::vector<Case> cases;
  for (const auto& [name, settings] : shrunk) {
    const fs::path file = tree() / "resources/examples/bench" / (name + ".toml");
    add_case(cases, {name, {.file = file, .settings = settings}, {.own_reference = true}});
  }
  return cases;
}

class Emulated : public testing::TestWithParam<Case> {};

TEST_P(Emulated, Agrees) {
  const auto& [name, request, options] = GetParam();
  std::string command = "build/tests/bin/emulate " + paths::for_display(request.file) + " --arch " + options.arch;
  for (const std::string& setting : request.settings) command += " --set " + setting;
  if (options.own_reference) command += " --reference";
  for (const std::string& failure : check_launch(request, options).failures) {
    ADD_FAILURE() << failure << "\n  to repeat: " << command;
  }
}

INSTANTIATE_TEST_SUITE_P(Corpus, Emulated, testing::ValuesIn(corpus()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Bench, Emulated, testing::ValuesIn(benchmarks()), testing::PrintToStringParamName());

}  // namespace
}  // namespace tilescope::emulator
