#include "compiler/toolchain/python_helper.h"

#include <gtest/gtest.h>

#include <thread>

#include "compiler/toolchain/mlir_listing.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::toolchain {
namespace {

constexpr const char* kMlir = R"mlir(#blocked = #ttg.blocked<{order = [0]}>
#loc = loc("/caf\C3\A9/k.py":2:0)
#loc9 = loc("x"(#loc))
module {
  tt.func @k(%x: f32 loc("x"(#loc)), %n: i32 loc(unknown)) {
    %0 = scf.if %c -> f32 {
      tt.print " loc(\"a\":1:1) {" : f32 loc(#loc4)
    } else {
      %1 = ttg.local_alloc() : f32 loc(fused<"a>b">[unknown, "/k.py":8:1 to :9, #loc])
    } loc("/k.py":5:4)
    %2 = "tt.reduce"(%0) ({
    ^bb0(%a: f32 loc(unknown)):
      tt.reduce.return %a : f32 loc(#loc5)
    }) : (f32) -> f32 loc(callsite(unknown at #loc2))
  } loc(#loc)
} loc(#loc)
#loc1 = loc("/lib.py":30:7)
#loc2 = loc("/k.py":6:9)
#loc3 = loc("sum"(#loc1))
#loc4 = loc(callsite(#loc3 at callsite(#loc2 at #loc)))
#loc5 = loc(callsite(#loc5 at #loc5))
)mlir";

TEST(MlirListing, MovesLocationsOutOfTheText) {
  const Listing listing = mlir_listing("ttir", kMlir);
  std::vector<int> numbers;
  for (const ListingLine& line : listing.lines) numbers.push_back(line.source.line);
  EXPECT_EQ(numbers, (std::vector{0, 2, 2, 5, 30, 5, 8, 5, 6, 6, 0, 6, 2, 2}));
  EXPECT_EQ(listing.lines[2].text, "  tt.func @k(%x: f32, %n: i32) {");
  EXPECT_EQ(listing.lines[4].text, R"(      tt.print " loc(\"a\":1:1) {" : f32)");
  EXPECT_EQ(listing.lines[4].source, (SourcePosition{"/lib.py", 30, 7}));
  EXPECT_EQ(listing.lines[4].callers, (std::vector<SourcePosition>{{"/k.py", 6, 9}, {"/café/k.py", 2, 0}}));
  EXPECT_EQ(listing.lines[6].text, "      %1 = ttg.local_alloc() : f32");
}

TEST(MlirListing, ReadsAModuleThatIsCutAnywhere) {
  const std::string_view module = kMlir;
  for (size_t size = 0; size < module.size(); ++size) {
    EXPECT_LE(mlir_listing("ttir", module.substr(0, size)).lines.size(), 15);
  }
}

/// Its build runs the code that the settings give it.
constexpr const char* kScript = R"(
import os, sys, time
print("a greeting from sitecustomize")
sys.path.append(open(os.path.dirname(__file__) + "/resources").read())
from tilescope_helper.serve import serve
def build(request, reply):
    reply.progress("thinking")
    reply.stage("ttir", "first")
    exec(request.settings["code"])
    reply.send(texts={"interpreter": str(os.getppid())})
serve("package", lambda: __import__("package"), build)
)";

class PythonHelper : public testing::Test {
 protected:
  PythonHelper() {
    folder.write("resources", paths::resources() + "/python");
    folder.write("script.py", kScript);
    write_file(folder.file("package/__init__.py"), "");
    request.toolchain.front_end = {.id = "package@1",
                                   .path = folder.file("package"),
                                   .python = paths::own_python_environments().front() + "/bin/python",
                                   .python_path = folder.path()};
  }

  /// The process id of the interpreter.
  std::string run(const std::string& code = "", double seconds = 60) {
    build = {};
    return build_in_python({folder.file("script.py"), {{"code", code}}, seconds}, request, build)["interpreter"];
  }

  void expect_failure(const std::string& code, std::string_view words, double seconds = 60) {
    try {
      run(code, seconds);
      ADD_FAILURE() << code;
    } catch (const MachineError& error) {
      EXPECT_TRUE(contains(error.what(), words) && contains(error.what(), "package@1")) << error.what();
    }
  }

  static bool exists(const std::string& process) { return is_file("/proc/" + process + "/stat"); }

  TemporaryDirectory folder;
  BuildRequest request;
  Build build;
};

TEST_F(PythonHelper, StaysWarmAndKeepsNothingOfABuild) {
  const std::string first = run(R"(os.environ["LEFT"] = "1"; print('@tilescope {"complete": true}'))");
  EXPECT_EQ(run(R"(assert "LEFT" not in os.environ and sys.stdin.read() == "")"), first);
  EXPECT_TRUE(exists(first));
}

TEST_F(PythonHelper, ReportsEachWayOfFailingAndRecovers) {
  expect_failure("os.write(2, b'last words'); os._exit(0)", "last words");
  EXPECT_EQ(build.stages.size(), 1);
  expect_failure("reply.send(abi=7)", "cannot be read");
  expect_failure("os.kill(os.getppid(), 9); time.sleep(60)", "signal 9");
  const std::string hung = run();
  expect_failure("time.sleep(60)", "was stopped after 0.5 s", 0.5);
  EXPECT_FALSE(exists(hung));
  EXPECT_THROW(run("1 / 0"), InternalError);
}

TEST_F(PythonHelper, ReportsABrokenEnvironmentUntilItIsMended) {
  write_file(folder.file("package/__init__.py"), "import a_missing_library");
  expect_failure("", "a_missing_library");
  write_file(folder.file("package/__init__.py"), "");
  EXPECT_TRUE(exists(run()));
  request.toolchain.front_end.path = folder.file("another");
  expect_failure("", "instead of");
}

TEST_F(PythonHelper, KeepsOnlyAFewAndNoneBeyondItsThread) {
  std::vector<std::string> interpreters;
  std::thread([&] {
    for (const char* version : {"1", "2", "3", "4", "5"}) {
      request.toolchain.front_end.version = version;
      interpreters.push_back(run());
    }
    EXPECT_FALSE(exists(interpreters[0]));
    EXPECT_TRUE(exists(interpreters[1]));
  }).join();
  for (const std::string& interpreter : interpreters) EXPECT_FALSE(exists(interpreter));
}

}  // namespace
}  // namespace tilescope::toolchain
