#include "core/report.h"

#include <gmock/gmock.h>

#include <csignal>
#include <limits>

#include "core/job_watch.h"
#include "core/report_text.h"

namespace tilescope {
namespace {

using testing::HasSubstr;
using Kind = WorkerMessage::Kind;

Launch full_launch() {
  const TensorSpec tensor{
      DType::BF16,      {4, 8}, {8, 1},      3,   "y", Initializer{Initializer::Kind::Uniform, -1, 0.1},
      "/a.safetensors", "key",  Role::InOut, true};
  Launch launch{"/k.toml",
                "/k.py",
                Language::Cuda,
                "k",
                {2, 3, 4},
                {{32, 4, 1}},
                256,
                {8, 2, 1, 64, false, {"-O1"}, {"-x"}, {{"debug", {true}}}}};
  const LaunchValue::Tuple scalars{{},
                                   {INT64_MIN},
                                   {2.0},
                                   {-std::numeric_limits<double>::infinity()},
                                   {std::string("gelu")},
                                   {DType::F8E4M3},
                                   {ScalarSpec{DType::U64, UINT64_MAX}}};
  launch.args = {{"x", {tensor}, {"/k.toml", 3, 1}}, {"t", {scalars}}, {"d", {DescriptorSpec{"x", {4, 4}}}}};
  launch.lets = launch.globals = {{"N", {int64_t{5}}}};
  launch.reference = {ReferenceSpec::Kind::Files, "/r.py", "f", true, {{"x", "/x.npy", "k"}}, "id", 0.0, 1e-3};
  launch.guesses = {{"N", "5"}};
  return launch;
}

Report full_report() {
  Report report{.kind = JobKind::Run, .status = ExitStatus::CheckFailed, .kernel = "k", .arch = "sm_90a"};
  report.diagnostics = {{Severity::Warning, "race", "two \"stores\"\n", {"/k.py", 3, 4}, {{"/k.py", 9, 1}}}};
  report.guesses = {{"N", "5"}};
  report.sources = {{"/k.py", "π = 3\n"}};
  report.launch = full_launch();
  report.abi = {{"x", DType::F16, true, "x", 0, 16}, {"n", DType::I64, false, "", UINT64_MAX, 1}};
  report.abi.push_back({.pointer = true, .scratch = Scratch{128, 64}});
  report.abi.push_back({.tensor = "x", .tensor_map = TensorMap{{4, 8}, 32, 6, true}});
  report.binary = Binary{std::string("\177ELF\0\377\200", 7), "k", "sm_90a", 128, 64, {{32, 4, 1}}, {2, 1, 1}, true};
  report.stages = {{"sass", {{"k:"}, {"EXIT ;", {"/k.py", 3, 4}, {{"/k.py", 9, 1}}, 0, 12}}}};
  report.resources = Resources{32, 4, 64};
  report.timings = {{"ptx", 1.25}};
  report.run = RunResult{Verdict::Fail, "wrong", "cuda:0", "H100", 7, ReferenceKind::Python, {24, 8}};
  report.run->outputs = {{"x", DType::F16, false, 32, 16, 2, 0.5, 0.1, 3, {1e-3, 1e-5, "given", "in the file"}}};
  report.run->time_us = 94.25;
  return report;
}

TEST(ReportJson, RoundTrips) {
  const Report report = full_report();
  const Report read = report_from_json(report_to_json(report));
  EXPECT_TRUE(read.launch == report.launch);
  EXPECT_TRUE(read.diagnostics == report.diagnostics && read.stages == report.stages && read.sources == report.sources);
  EXPECT_TRUE(read.binary == report.binary && read.abi == report.abi && read.resources == report.resources);
  EXPECT_TRUE(read.run == report.run && read.timings == report.timings && read.guesses == report.guesses);
  EXPECT_EQ(report_to_json(read), report_to_json(report));
}

TEST(ReportJson, UsesTheDocumentedNames) {
  const std::string json = report_to_json(full_report());
  for (const char* part :
       {R"({"format":1,)", R"("guessed":["N"])", R"({"text":"k:","file":null,"line":null})",
        R"("address":0,"ptx_line":12)", R"("timings_ms":{"ptx":1.25})", R"("reference":{"kind":"python"})",
        R"("coverage":{"programs":24,"checked":8})", R"("time_us":94.25)", R"("cubin":"f0VMRgD/gA==")"}) {
    EXPECT_THAT(json, HasSubstr(part));
  }
}

TEST(ReportJson, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(report_from_json(report_to_json({.kernel = "a\377b"})).kernel, "a\uFFFDb");
}

TEST(ReportJson, KeepsEveryCharacterBesideEveryOther) {
  std::vector<std::string> characters{"é", "→", "𝑥"};
  for (int code = 0; code < 128; ++code) characters.emplace_back(1, static_cast<char>(code));
  std::string text;
  for (const std::string& first : characters) {
    for (const std::string& second : characters) text += first + second;
  }
  EXPECT_EQ(report_from_json(report_to_json({.kernel = text})).kernel, text);
}

TEST(ReportJson, SaysWhatIsMalformed) {
  const auto edited = [](const std::string& from, const std::string& to) {
    std::string json = report_to_json(full_report());
    return json.replace(json.find(from), from.size(), to);
  };
  const auto profile = [](const std::string& members) {
    return R"({"format":1,"command":"profile","diagnostics":[],)" + members + "}";
  };
  std::string nested = R"({"kind":"none"})";
  for (int depth = 0; depth < 200; ++depth) nested = R"({"kind":"tuple","value":[)" + nested + "]}";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "parse error"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "it should be an object"},
      {"{}", "should have the field 'format'"},
      {R"({"format":2})", "has format 2, and this Tilescope reads format 1"},
      {edited("[2,3,4]", "[2,3]"), "launch.grid should have three extents"},
      {edited("[8,1]", "[8]"), "launch.args[0] should have one stride for each axis"},
      {edited(R"("threads":128)", R"("threads":99999999999)"), "binary.threads should be a smaller number"},
      {edited("f0VM", "f0V!"), "binary.cubin should be base64"},
      {edited(R"("bf16")", R"("f7")"), "should name a dtype"},
      {edited(R"("warning")", R"("loud")"), "should be one of note, warning, error"},
      {edited(R"("ptx_line":12)", R"("ptx_line":-2147483648)"), "should count lines of PTX from 1"},
      {profile(R"("sampling":{"reasons":["wait"],"instructions":[{"address":0,"counts":[9223372036854775807]}]},)"
               R"("analysis":{})"),
       "should have counts in range"},
      {profile(R"("analysis":{"loops":[{"mix":[{"name":"float","count":-2147483648}]}]})"), "no negative count"},
      {edited(R"({"kind":"none"})", nested), "nested too deeply"}};
  for (const auto& [text, words] : cases) {
    EXPECT_THAT([&] { report_from_json(text); }, testing::ThrowsMessage<InputError>(HasSubstr(words)));
  }
}

TEST(Protocol, RequestsRoundTripWithAnyPath) {
  const JobRequest request{JobKind::Run,
                           7,
                           "/caf\351/k.py",
                           "k",
                           "sm_80",
                           "embedded",
                           {"N=1"},
                           {{"/k.py", "a\nb"}},
                           true,
                           "ptx",
                           true,
                           "cpu",
                           9,
                           true,
                           true,
                           "/out",
                           "python3",
                           0.5,
                           {{{"a", "/a.py", "triton", "sm_89", {"B=2"}}}, true, {"spills"}},
                           {"triton@3.0", "triton@3.6", "code"},
                           {"add", "/venv", "mine"}};
  std::string buffer = encode_request(request) + "{";
  EXPECT_TRUE(decode_request(*take_line(buffer)) == request);
  EXPECT_FALSE(take_line(buffer));
}

TEST(Protocol, SkipsBannersButNotDamage) {
  EXPECT_FALSE(decode_message("Welcome to the cluster"));
  EXPECT_EQ(decode_message("$ " + encode_message({.protocol = 5}))->protocol, 5);
  EXPECT_EQ(JobWatch({}).observe(*decode_message(R"({"message":"stage","gen)"))->status, ExitStatus::Internal);
}

TEST(JobWatch, TakesOnlyItsOwnGeneration) {
  JobWatch watch({.generation = 2});
  EXPECT_FALSE(watch.observe({.kind = Kind::Hello, .protocol = kProtocolVersion}));
  EXPECT_FALSE(watch.observe({.kind = Kind::Report, .generation = 1}));
  EXPECT_EQ(watch.observe({.kind = Kind::Report, .generation = 2, .report = {.kernel = "k"}})->kernel, "k");
  EXPECT_EQ(watch.observe({.kind = Kind::Hello, .protocol = 99})->diagnostics[0].code, "worker-version");
}

TEST(JobWatch, ADeadlineThatIsNoLengthOfTimeHasJustPassed) {
  for (const double seconds : {-1e308, std::numeric_limits<double>::quiet_NaN()}) {
    JobWatch watch({.kind = JobKind::Run});
    const Deadline before = deadline_in(0);
    watch.observe({.kind = Kind::Progress, .progress = {"running", seconds}});
    EXPECT_TRUE(watch.deadline() >= before && watch.deadline() <= deadline_in(0));
  }
}

TEST(JobWatch, AnEndlessKernelIsAFailedRun) {
  JobWatch watch({.kind = JobKind::Run});
  watch.observe({.kind = Kind::Stage, .stage = {"tile", {{"kernel k() {", {"/k.py", 6}}}}});
  watch.observe({.kind = Kind::Progress, .progress = {"running", 10}});
  EXPECT_TRUE(watch.deadline());
  const Report report = watch.overdue_report();
  EXPECT_EQ(report.status, ExitStatus::CheckFailed);
  EXPECT_EQ(report.run->verdict, Verdict::Fail);
  EXPECT_THAT(report.diagnostics[0].message, HasSubstr("--timeout"));
  EXPECT_EQ(report.diagnostics[0].position.line, 6);
  watch.observe({.kind = Kind::Progress, .progress = {"comparing"}});
  EXPECT_FALSE(watch.deadline());
}

TEST(JobWatch, ACrashKeepsItsStagesAndLastWords) {
  JobWatch watch({});
  watch.observe({.kind = Kind::Stage, .stage = {"tile"}});
  watch.observe({.kind = Kind::Progress, .progress = {"generating code"}});
  const Report report = watch.crash_report({0, SIGABRT}, "LLVM ERROR: Cannot select\n");
  EXPECT_EQ(report.status, ExitStatus::Internal);
  EXPECT_NE(report.stage("tile"), nullptr);
  EXPECT_THAT(report.diagnostics[0].message, AllOf(HasSubstr("while generating code"), HasSubstr("Cannot select")));
}

TEST(ReportText, FitsOnOneLine) {
  EXPECT_EQ(diagnostic_text({Severity::Error, "syntax", "no\nmore", {"/k.py", 3, 4}}), "/k.py:3:4: error: no [syntax]");
  EXPECT_EQ(resources_text({32, 0, 1536}), "32 registers, no spills, 1.5 KiB shared");
  EXPECT_EQ(verdict_text(full_report()), "fail on H100, 94.2 µs: wrong");
  EXPECT_EQ(duration_text(999.7), "1.00 ms");
}

}  // namespace
}  // namespace tilescope
