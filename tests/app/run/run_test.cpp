#include <gmock/gmock.h>

#include <algorithm>
#include <deque>

#include "app/jobs/compile.h"
#include "app/jobs/dispatch.h"
#include "app/jobs/running/sides.h"
#include "core/file.h"
#include "core/json_archive.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::jobs {
namespace {

using testing::HasSubstr;

constexpr std::string_view kKernels = R"(import triton
import triton.language as tl

@triton.jit
def twice(x, out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)

@triton.jit
def total(x, out, n):
    i = tl.program_id(0) % 2 * 128 + tl.arange(0, 128)
    tl.atomic_add(out, tl.sum(tl.load(x + i, mask=i < n, other=0.0)))
)";

constexpr std::string_view kReferences = R"(import os, time
def right(x, n, unused=3):
    print("noise")
    assert x.dtype == "float64" and n == 200
    return {"out": 2 * x}
def scaled(x): return {"out": 2.0001 * x}
def raises(x):
    return {"out": x / unknown}
def hangs(x): time.sleep(1000)
def dies(x): os._exit(7)
def bare(x): return 2 * x
def misnamed(x): return {"otu": 2 * x}
def short(x): return {"out": 2 * x[1:]}
def omits(x): return {"x": x}
def nothing(x): return {"out": None}
def wants(xx): return {}
def imports(x): import not_a_package
def both(x): return {"x": 2 * x, "out": 2 * x}
)";

std::string findings(const Report& report) {
  std::string text;
  for (const Diagnostic& diagnostic : report.diagnostics) text += diagnostic_text(diagnostic) + "\n";
  return text;
}

void expect_error(const Report& report, ExitStatus status, std::string_view code, std::string_view file, int line,
                  const char* words) {
  EXPECT_EQ(report.status, status) << findings(report);
  EXPECT_EQ(report.run && report.run->verdict == Verdict::Fail, status == ExitStatus::CheckFailed);
  const auto found = std::ranges::find(report.diagnostics, code, &Diagnostic::code);
  ASSERT_NE(found, report.diagnostics.end()) << "no " << code << " in " << findings(report);
  EXPECT_EQ(file_name_of(found->position.file), file) << found->message;
  EXPECT_EQ(found->position.line, line) << found->message;
  EXPECT_THAT(found->message, HasSubstr(words));
}

void expect_verdict(const Report& report, Verdict verdict, const char* words) {
  ASSERT_TRUE(report.run) << findings(report);
  EXPECT_EQ(report.run->verdict, verdict) << findings(report);
  EXPECT_EQ(report.status, ExitStatus::Success);
  EXPECT_THAT(report.run->summary, HasSubstr(words));
}

Report run_file(const std::string& file, std::vector<std::string> sets = {}, const char* device = "cpu") {
  return execute({.kind = JobKind::Run, .file = absolute_path(file), .sets = std::move(sets), .device = device});
}

class RunLaunch : public testing::Test {
 public:
  /// `ending` starts on line 11. `x` and `out` are added to those tensors' keys.
  std::string launch(const std::string& ending = "", const std::string& x = "", const std::string& out = "") const {
    folder.write("kernels.py", kKernels);
    folder.write("references.py", kReferences);
    return folder.write("launch.toml", "format = 1\nsource = 'kernels.py'\nkernel = '" + kernel +
                                           "'\ngrid = ['programs']\n[let]\nprograms = 2\n[args]\nn = 200\n"
                                           "x = { dtype = 'f32', shape = [200]" +
                                           x +
                                           " }\n"
                                           "out = { dtype = 'f32', shape = [200]" +
                                           out + " }\n" + ending);
  }

  static std::string python(const std::string& function) {
    return "[reference]\npython = 'references.py:" + function + "'\n";
  }

  /// A saved report of `file` whose binary is the fake driver's `entry`.
  std::string saved(const std::string& file, const char* entry, std::vector<std::string> sets = {},
                    bool tile_ir = true) const {
    Report report;
    build({.file = file, .sets = std::move(sets)}, {"tile"}, report, {});
    report.binary = fake_binary(entry);
    if (!tile_ir) report.stages.clear();
    return folder.write("saved.json", report_to_json(report));
  }

  /// Builds `file` as one more side of `run_together`.
  Report& add_side(const std::string& file, const char* entry, std::vector<std::string> sets = {}) {
    Report& report = reports.emplace_back();
    kernels.push_back(build({.file = file, .sets = std::move(sets)}, {"tile"}, report, {}).value());
    report.binary = fake_binary(entry);
    report.label = entry;
    sides.push_back({&report, &kernels.back(), file});
    return report;
  }

  RunComparison run_together(const char* device = "cuda") const { return run_sides(sides, {.device = device}, {}); }

  /// Makes the saved report one of an installed toolchain, whose binary has a hidden parameter.
  std::string as_installed(const std::string& saved_file) const {
    Report report = report_from_json(read_file(saved_file));
    report.toolchain = "triton@3.3.1+ptxas@13.0.88";
    report.versions = {{"ptxas", "13.0.88"}};
    report.model = {*report.stage("tile"), report.abi};
    report.stages.clear();
    report.abi.push_back({.name = "scratch", .pointer = true, .scratch = Scratch{}});
    report.binary = fake_binary(report.binary->entry, "sm_90a", {8, 8, 4, 8});
    return folder.write("installed.json", report_to_json(report));
  }

  std::deque<Report> reports;
  std::deque<ir::Kernel> kernels;
  std::vector<BuiltSide> sides;
  TemporaryDirectory folder;
  std::string kernel = "twice";
};

TEST_F(RunLaunch, SaysWhenItCheckedOnlyAgainstTheSource) {
  const FakeDriver driver("no-device");
  const Report report = run_file(launch(), {}, "");
  expect_verdict(report, Verdict::Pass, "only against its own source");
  EXPECT_EQ(report.run->device, "cpu");
  EXPECT_EQ(report.run->reference, ReferenceKind::Interpreter);
  EXPECT_EQ(report.run->coverage, (Coverage{2, 2}));
  EXPECT_FALSE(report.run->time_us);
}

TEST_F(RunLaunch, SaysWhenTheLaunchWasGuessed) {
  const Report report = run_file(folder.write("alone.py", kKernels.substr(0, kKernels.rfind("@triton"))));
  ASSERT_TRUE(report.run) << findings(report);
  EXPECT_THAT(report.run->summary, HasSubstr("guessed"));
}

TEST_F(RunLaunch, ComparesWithAPythonReference) {
  expect_verdict(run_file(launch(python("right"))), Verdict::Pass, "references.py:right");
  expect_error(run_file(launch(python("scaled"))), ExitStatus::CheckFailed, "mismatch", "kernels.py", 7, "out[");
  expect_verdict(run_file(launch(python("scaled") + "rtol = 1e-3")), Verdict::Pass, "references.py:scaled");
}

TEST_F(RunLaunch, BlamesABrokenReferenceAndNotTheKernel) {
  const int line = run_file(launch(python("bare"))).launch.value().reference.position.line;
  const std::pair<const char*, const char*> cases[] = {
      {"dies", "exited with status 7"},  {"bare", "return a dict"}, {"misnamed", "did you mean 'out'"},
      {"short", "the shape [199]"},      {"omits", "omits 'out'"},  {"nothing", "NoneType for 'out'"},
      {"rigth", "did you mean 'right'"},
  };
  for (const auto& [function, words] : cases) {
    expect_error(run_file(launch(python(function))), ExitStatus::BadInput, "reference", "launch.toml", line, words);
  }
  expect_error(run_file(launch(python("raises"))), ExitStatus::BadInput, "reference", "references.py", 8, "NameError");
  expect_error(run_file(launch(python("wants"))), ExitStatus::BadInput, "reference", "references.py", 16, "takes 'xx'");
  expect_error(run_file(launch(python("imports"))), ExitStatus::MachineLacks, "no-python", "", 0, "'not_a_package'");
  setenv("TILESCOPE_REFERENCE_TIMEOUT", "0.5", 1);
  expect_error(run_file(launch(python("hangs"))), ExitStatus::BadInput, "reference", "launch.toml", line, "not return");
  unsetenv("TILESCOPE_REFERENCE_TIMEOUT");
}

TEST_F(RunLaunch, SavedTensorsServeAsInputsAndReference) {
  execute({.kind = JobKind::Run, .file = launch(), .device = "cpu", .seed = 5, .save = folder.path()});
  const std::string files = "[reference]\nfiles = { out = 'out/out.npy' }";
  expect_verdict(run_file(launch(files, ", file = 'in/x.npy'")), Verdict::Pass, "out.npy");
  expect_error(run_file(launch(files)), ExitStatus::CheckFailed, "mismatch", "kernels.py", 7, "200 mismatches");
}

TEST_F(RunLaunch, AnOutputMustBeWrittenWholeUnlessPartial) {
  expect_error(run_file(launch(), {"programs=1"}), ExitStatus::CheckFailed, "unwritten", "kernels.py", 7, "out[128]");
  const Report partial = run_file(launch(python("right"), "", ", partial = true"), {"programs=1"});
  expect_verdict(partial, Verdict::Pass, "right");
  EXPECT_EQ(partial.run.value().outputs.at(0).compared, 128);
}

TEST_F(RunLaunch, AnInputMustStayAsItWas) {
  expect_error(run_file(launch("", "", ", role = 'in'")), ExitStatus::CheckFailed, "mismatch", "kernels.py", 7,
               "inout");
}

TEST_F(RunLaunch, ASampleIsHonestAboutItsCoverage) {
  setenv("TILESCOPE_SAMPLE_SECONDS", "0", 1);
  const Report sample = run_file(launch(python("right")), {"programs=1000"});
  expect_verdict(sample, Verdict::Pass, "on 2 of 1000 programs");
  EXPECT_EQ(sample.run.value().outputs.at(0).compared, 128);
  kernel = "total";
  const std::string atomic = launch("", "", ", init = 'zeros'");
  expect_verdict(run_file(atomic, {"programs=1000"}), Verdict::Unchecked, "say nothing about 'out'");
  expect_verdict(
      execute({.kind = JobKind::Run, .file = atomic, .sets = {"programs=1000"}, .device = "cpu", .full = true}),
      Verdict::Pass, "own source");
  unsetenv("TILESCOPE_SAMPLE_SECONDS");
}

TEST_F(RunLaunch, RefusesWhatThisMachineLacks) {
  const FakeDriver driver("no-device");
  expect_error(run_file(launch(), {}, "cuda"), ExitStatus::MachineLacks, "no-gpu", "", 0, "--device cpu");
  expect_error(run_file(launch(), {}, "cuda:x"), ExitStatus::BadInput, "usage", "", 0, "cuda:N");
  expect_error(execute({.kind = JobKind::Run, .file = launch(python("right")), .python = "/missing/python"}),
               ExitStatus::MachineLacks, "no-python", "", 0, "/missing/python");
  EXPECT_THAT(findings(run_file(paths::resources() + "/examples/bench/add.toml", {"n=2**37"})), HasSubstr("[limit]"));
}

TEST_F(RunLaunch, RunsAndTimesASavedBinaryOnTheFirstGpu) {
  const FakeDriver driver;
  int kernels_in_flight = 0;
  const Report report = execute(
      {.kind = JobKind::Run, .file = saved(launch(), "twice")},
      {.progress = [&](const Progress& progress) { kernels_in_flight += progress.kernel_deadline_seconds ? 1 : 0; }});
  expect_verdict(report, Verdict::Pass, "own source");
  EXPECT_EQ(report.run->device, "cuda:0");
  EXPECT_NEAR(report.run->time_us.value_or(0), 500, 0.01);
  EXPECT_GE(kernels_in_flight, 2);
}

TEST_F(RunLaunch, CatchesWhatAGpuGetsWrong) {
  const FakeDriver driver;
  const auto on_gpu = [&](const char* entry, const std::vector<std::string>& sets = {}) {
    return run_file(saved(launch(), entry, sets), {}, "cuda:0");
  };
  expect_error(on_gpu("crash"), ExitStatus::CheckFailed, "gpu-fault", "kernels.py", 5, "crashed");
  expect_error(on_gpu("twice", {"programs=1"}), ExitStatus::CheckFailed, "unwritten", "kernels.py", 7, "72 of the 200");
  expect_error(on_gpu("clobber"), ExitStatus::CheckFailed, "mismatch", "launch.toml", 9, "changed 'x'");
  expect_error(run_file(saved(launch("", ", init = 'full(0.5)'", ", init = 'full(0.25)'"), "accumulate"), {}, "cuda"),
               ExitStatus::CheckFailed, "mismatch", "kernels.py", 7, "the GPU disagrees");
}

TEST_F(RunLaunch, AFalseHintIsBlamedBeforeTheCompiler) {
  const FakeDriver driver;
  const std::string file = launch(python("right"));
  std::string source(kKernels);
  source.insert(source.find("\n    tl.store"), "; i = tl.max_constancy(i, 4)");
  folder.write("kernels.py", source);
  EXPECT_EQ(findings(run_file(saved(file, "twice"), {}, "cuda")), "");
  const Report wrong = run_file(saved(file, "thrice"), {}, "cuda");
  expect_error(wrong, ExitStatus::CheckFailed, "false-hint", "kernels.py", 6, "equal in runs of 4");
  EXPECT_EQ(wrong.run.value().outputs.at(0).cause, "fault");
}

TEST_F(RunLaunch, WrongLogicOnAGpuIsNotTheCompilersFault) {
  const FakeDriver driver;
  const Report report = run_file(saved(launch(python("scaled")), "twice"), {}, "cuda");
  expect_error(report, ExitStatus::CheckFailed, "mismatch", "kernels.py", 7, "logic differs from your reference");
  EXPECT_EQ(report.run.value().outputs.at(0).cause, "logic");
}

TEST_F(RunLaunch, ABinaryAloneNeedsAReferenceToPass) {
  const FakeDriver driver("no-memory");
  const Report alone = run_file(saved(launch(), "twice", {}, false), {}, "cuda");
  expect_verdict(alone, Verdict::Unchecked, "nothing was compared");
  EXPECT_EQ(alone.run->reference, ReferenceKind::None);
  const Report checked = run_file(saved(launch(python("right")), "twice", {}, false), {}, "cuda");
  expect_verdict(checked, Verdict::Pass, "right");
  EXPECT_EQ(checked.run->outputs.at(0).tolerance.origin, "a-priori");
  EXPECT_THAT(findings(checked), HasSubstr("not timed"));
}

TEST_F(RunLaunch, WithNoTileIrARunShowsTheRoles) {
  const FakeDriver driver;
  const Report short_grid = run_file(saved(launch(), "twice", {"programs=1"}, false), {}, "cuda");
  expect_error(short_grid, ExitStatus::CheckFailed, "unwritten", "launch.toml", 10, "72 of the 200");

  // Neither tensor has an `init`, but poison in `x` would spoil the result.
  const Report in_place = run_file(saved(launch(python("both")), "clobber", {}, false), {}, "cuda");
  expect_verdict(in_place, Verdict::Pass, "both");
  EXPECT_EQ(in_place.run->outputs.size(), 2);

  // This one crashes unless `out` is restored before each timed launch.
  const Report restored =
      run_file(saved(launch("", ", init = 'ones'", ", init = 'zeros'"), "accumulate", {}, false), {}, "cuda");
  expect_verdict(restored, Verdict::Unchecked, "nothing was compared");
  EXPECT_GT(restored.run->timed_launches, 2);
}

TEST_F(RunLaunch, WithNoTileIrOnlyTensorCoresInThePtxWidenTheTolerance) {
  const FakeDriver driver("no-memory");
  Report report = report_from_json(read_file(saved(launch(python("right")), "twice", {}, false)));
  const auto rtol_with = [&](const char* instruction) {
    report.stages = {{"ptx", {{instruction}}}};
    return run_file(folder.write("saved.json", report_to_json(report)), {}, "cuda")
        .run.value()
        .outputs.at(0)
        .tolerance.rtol;
  };
  EXPECT_NEAR(rtol_with("wgmma.mma_async") - rtol_with("fma.rn.f32"), 100 * 0x1p-24, 1e-12);
  EXPECT_EQ(rtol_with("ld.param.u64 %rd1, [gamma_param_0]; // summary"), rtol_with("fma.rn.f32"));
}

TEST_F(RunLaunch, AnInstalledToolchainsBinaryIsHeldAgainstItsModel) {
  const FakeDriver driver;
  expect_verdict(run_file(as_installed(saved(launch(), "twice")), {}, "cuda"), Verdict::Pass, "own source");
  expect_error(run_file(as_installed(saved(launch(), "thrice")), {}, "cuda"), ExitStatus::CheckFailed, "mismatch",
               "kernels.py", 7, "the GPU disagrees");
}

TEST_F(RunLaunch, TheInterpreterNeverPassesForAnInstalledToolchain) {
  const FakeDriver driver("no-device");
  const std::string wrong = as_installed(saved(launch(), "thrice"));
  expect_error(run_file(wrong, {}, ""), ExitStatus::MachineLacks, "no-gpu", "", 0, "triton@3.3.1");
  expect_verdict(run_file(wrong), Verdict::Unchecked, "triton@3.3.1+ptxas@13.0.88 was not run");
  expect_error(run_file(launch("[reference]\ntoolchain = 'embedded'")), ExitStatus::MachineLacks, "no-gpu", "", 0,
               "needs a GPU");
}

TEST_F(RunLaunch, AnotherToolchainCanBeTheReference) {
  const FakeDriver driver("cuda13");
  const std::string file = launch("[reference]\ntoolchain = 'embedded'");
  const auto on_gpu = [&](const char* entry) { return run_file(saved(file, entry, {"programs=3"}), {}, "cuda"); };
  const Report near = on_gpu("nearly");
  expect_verdict(near, Verdict::Pass, "the build by embedded+ptxas@");
  EXPECT_EQ(near.run->reference, ReferenceKind::Toolchain);
  expect_error(on_gpu("thrice"), ExitStatus::CheckFailed, "mismatch", "kernels.py", 7, "embedded miscompiles it");
  EXPECT_EQ(on_gpu("thrice").run.value().outputs.at(0).cause, "toolchain");
  expect_verdict(run_file(file, {}, "cuda"), Verdict::Unchecked, "this very build");
  EXPECT_THAT(findings(run_file(launch("[reference]\ntoolchain = 'triton@0.1'"), {}, "cuda")),
              HasSubstr("error: in the reference, triton@0.1: "));
}

TEST_F(RunLaunch, SaysWhyTheDriverRefusesABinary) {
  const FakeDriver driver("old");
  expect_error(run_file(as_installed(saved(launch(), "twice")), {}, "cuda"), ExitStatus::MachineLacks,
               "toolchain-mismatch", "", 0, "12.8");
}

TEST_F(RunLaunch, ASavedReportFindsItsFilesOnAnotherMachine) {
  const FakeDriver driver;
  execute({.kind = JobKind::Run, .file = launch(), .device = "cpu", .save = folder.path()});
  std::string text = read_file(saved(launch(python("right"), ", file = 'in/x.npy'"), "twice"));
  for (size_t at = 0; (at = text.find(folder.path())) != std::string::npos;)
    text.replace(at, folder.path().size(), "/gone/away");
  const Report report = run_file(folder.write("moved.json", text), {}, "cuda");
  expect_verdict(report, Verdict::Pass, "right");
  EXPECT_THAT(findings(report), HasSubstr("/gone/away/in/x.npy does not exist"));
  expect_error(run_file(folder.write("deeper/moved.json", text), {}, "cuda"), ExitStatus::BadInput, "reference",
               "launch.toml", report.launch->reference.position.line, "does not exist");
}

TEST_F(RunLaunch, SidesDifferInOutputsAndTime) {
  const FakeDriver driver;
  for (const char* entry : {"twice", "twice", "slow", "nearly", "varying", "thrice"})
    add_side(launch(python("right")), entry);
  const RunComparison run = run_together();
  const auto verdicts = [&](size_t side) {
    return std::tuple(reports[side].run.value().verdict, run.sides[side].outputs_verdict(),
                      run.sides[side].time.value().verdict);
  };
  using enum OutputsVerdict;
  EXPECT_EQ(verdicts(1), std::tuple(Verdict::Pass, Identical, TimeVerdict::NoDifference));
  EXPECT_EQ(verdicts(2), std::tuple(Verdict::Pass, Identical, TimeVerdict::Slower));
  EXPECT_EQ(verdicts(3), std::tuple(Verdict::Pass, WithinTolerance, TimeVerdict::NoDifference));
  EXPECT_EQ(verdicts(5), std::tuple(Verdict::Fail, Different, TimeVerdict::NoDifference));
  EXPECT_THAT(difference_text(*run.sides[2].time),
              testing::StartsWith("500 µs to 550 µs: 10.0% slower (+9.4% to +10.6%)"));
  EXPECT_EQ(run.sides[3].outputs.at(0).differing, 1);
  EXPECT_TRUE(run.sides[3].outputs.at(0).repeatable);
  EXPECT_FALSE(run.sides[4].outputs.at(0).repeatable);
  EXPECT_NEAR(run.sides[5].outputs.at(0).max_rel_difference, 1.0 / 3, 1e-6);
  EXPECT_EQ(from_json<RunComparison>(to_json(run)), run);
}

TEST_F(RunLaunch, ASideThatCannotBeComparedLeavesTheOthers) {
  const FakeDriver driver;
  add_side(launch(), "twice").binary = fake_binary("twice", "sm_80");
  add_side(launch(), "twice");
  add_side(launch("", ", init = 'ones'"), "twice");
  add_side(launch("", ", strides = [3]"), "idle", {"n=0"});
  add_side(launch(), "clobber");
  add_side(launch("", "", ", init = 'zeros'"), "twice");
  const RunComparison run = run_together();
  EXPECT_EQ(run.baseline, 1);
  EXPECT_THAT(run.sides[0].problem, HasSubstr("sm_80"));
  EXPECT_EQ(reports[0].status, ExitStatus::MachineLacks);
  EXPECT_THAT(run.sides[2].problem, HasSubstr("'x' starts with other values"));
  EXPECT_EQ(run.sides[2].outputs_verdict(), OutputsVerdict::Unknown);
  EXPECT_TRUE(run.sides[2].time);
  EXPECT_EQ(run.sides[3].outputs_verdict(), OutputsVerdict::Different);
  EXPECT_EQ(run.sides[4].outputs_verdict(), OutputsVerdict::Different);
  EXPECT_EQ(run.sides[5].outputs_verdict(), OutputsVerdict::Identical);
}

TEST_F(RunLaunch, ASideThatCrashesIsNamed) {
  const FakeDriver driver;
  for (const char* entry : {"twice", "slow", "crash", "twice"}) add_side(launch(), entry);
  const RunComparison run = run_together();
  EXPECT_EQ(run.interrupted_by, 2);
  EXPECT_EQ(run.sides[1].outputs_verdict(), OutputsVerdict::Identical);
  expect_error(reports[2], ExitStatus::CheckFailed, "gpu-fault", "kernels.py", 5, "crashed");
  EXPECT_THAT(run.sides[3].problem, HasSubstr("crash had crashed"));
}

TEST_F(RunLaunch, OnTheCpuSidesDifferOnlyInTheirSource) {
  add_side(launch(), "twice");
  add_side(launch(), "twice", {"num_warps=8"});
  add_side(launch(), "twice", {"n=199"});
  const RunComparison run = run_together("cpu");
  EXPECT_THAT(run.sides[1].problem, HasSubstr("same tile IR"));
  EXPECT_EQ(run.sides[2].outputs.at(0).differing, 1);
  EXPECT_FALSE(run.sides[2].time);
  Report& installed = add_side(launch(), "twice");
  installed.model = {*installed.stage("tile"), installed.abi};
  EXPECT_THROW(run_together("cpu"), MachineError);
}

TEST(RunExamples, PassAgainstTheirReferences) {
  const std::pair<std::string, std::vector<std::string>> launches[] = {
      {"add", {"n=5000"}},
      {"softmax", {"rows=8"}},
      {"rms_norm", {"rows=4"}},
      {"transpose", {"rows=100", "cols=70"}},
      {"running_sum", {"rows=8"}},
      {"quantize_rows", {"rows=8"}},
      {"matmul", {"M=100", "N=70", "K=1000"}},
      {"matmul_descriptors", {"M=128", "N=256", "K=512"}},
      {"matmul_block_scaled", {"M=128", "N=128", "K=512"}},
      {"attention", {"heads=1", "length=256"}},
      {"attention_causal", {"heads=1", "length=256"}},
  };
  for (const auto& [name, sets] : launches) {
    SCOPED_TRACE(name);
    expect_verdict(run_file(paths::resources() + "/examples/bench/" + name + ".toml", sets), Verdict::Pass,
                   "references.py");
  }
}

TEST(RunFaults, Fail) {
  const struct {
    std::string name;
    const char* code;
    int line;
    const char* words;
  } faults[] = {
      {"unmasked_tail", "out-of-bounds", 10, "'x'"},
      {"wrapping_offset", "offset-overflow", 17, "program 4 computes 2147483648 here, which wraps to -2147483648"},
      {"half_accumulator", "non-finite", 26, "64000 + 1600 overflows f16"},
      {"silent_tf32", "reduced-precision", 33, "tf32"},
      {"short_grid", "unwritten", 40, "232 of the 1000"},
      {"dropped_element", "mismatch", 53, "logic differs from your reference"},
      {"cancelling_variance", "reduced-precision", 61, "nearly equal values cancel"},
      {"shared_total", "race", 46, "program 511 loads it"},
  };
  for (const auto& fault : faults) {
    SCOPED_TRACE(fault.name);
    expect_error(run_file("tests/app/run/faults/" + fault.name + ".toml"), ExitStatus::CheckFailed, fault.code,
                 "kernels.py", fault.line, fault.words);
  }
}

}  // namespace
}  // namespace tilescope::jobs
