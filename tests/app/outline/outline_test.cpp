#include "core/outline.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "app/jobs/dispatch.h"
#include "core/file.h"
#include "core/job_protocol.h"

namespace tilescope {
namespace {

using testing::HasSubstr;

class OutlineTest : public testing::Test {
 protected:
  /// Through the protocol, both ways.
  Outline ask(OutlineQuery query) {
    const JobRequest request{.kind = JobKind::Outline, .unsaved = unsaved, .outline = std::move(query)};
    const Report sent = jobs::execute(decode_request(encode_request(request)), {});
    const Report report = report_from_json(report_to_json(sent), "");
    return report.outline != nullptr ? *report.outline : Outline{.why_undefined = report.diagnostics.at(0).message};
  }

  /// Where the name after the "|" of an unsaved text leads: "file:line:column", or why it leads nowhere.
  std::string follow(std::string text, const std::string& name = "k.py") {
    const size_t caret = text.find('|');
    const int line = 1 + static_cast<int>(std::count(text.begin(), text.begin() + caret, '\n'));
    const int column = static_cast<int>(caret - text.rfind('\n', caret));
    unsaved[folder.file(name)] = text.erase(caret, 1);
    const Outline found = ask({.name = {folder.file(name), line, column}});
    const SourcePosition& place = found.definition;
    if (place.file.empty()) return found.why_undefined;
    return fmt::format("{}:{}:{}", place.file.substr(folder.path().size() + 1), place.line, place.column);
  }

  TemporaryDirectory folder;
  std::map<std::string, std::string> unsaved;
};

TEST_F(OutlineTest, ListsKernelsWithoutHelpersAndExecutesNothing) {
  const std::string python = folder.write("k.py", "open('" + folder.file("ran") + R"(', 'w')
from triton import jit as compiled
import cuda.tile as ct
@compiled
def helper(x):
    return x
@compiled
def first(x):
    helper(x)
@ct.kernel
def second(x):
    x = = 1
)");
  const std::string cuda = folder.write("k.cu", "__device__ void f() {}\nnamespace a {\n__global__ void g() {}\n}\n");
  const Outline outline = ask({.files = {python, cuda, folder.file("gone.py"), folder.write("\xff.py", "")}});
  ASSERT_EQ(outline.files.size(), 4);
  EXPECT_EQ(outline.files[0].kernels, (std::vector<OutlinedKernel>{{"first", 8}, {"second", 11}}));
  EXPECT_THAT(outline.files[0].problem, HasSubstr("line 12"));
  EXPECT_EQ(outline.files[1].kernels, (std::vector<OutlinedKernel>{{"a::g", 3}}));
  EXPECT_THAT(outline.files[2].problem, HasSubstr("gone.py"));
  EXPECT_EQ(outline.files[3], FileOutline{folder.file("\xff.py")});
  EXPECT_FALSE(is_file(folder.file("ran")));
}

TEST_F(OutlineTest, FollowsPythonsScopes) {
  EXPECT_EQ(follow("x = 1\ndef f(x):\n  return |x"), "k.py:2:7");
  EXPECT_EQ(follow("x = 1\ndef f(x=|x): pass"), "k.py:1:1");
  EXPECT_EQ(follow("def f():\n  return x|\nx = 1"), "k.py:3:1");
  EXPECT_EQ(follow("def f(v):\n  v = 1\n  v += 2\n  v = |v * 3\n  v = 4"), "k.py:2:3");
  EXPECT_EQ(follow("def f(v, c):\n  if c:\n    v = 1\n  else:\n    g(|v)"), "k.py:1:7");
  EXPECT_EQ(follow("def f():\n  for a, (b, c) in z:\n    g(|c)"), "k.py:2:14");
  EXPECT_EQ(follow("i = 0\ny = [|i for i in z]"), "k.py:2:12");
  EXPECT_EQ(follow("m = 0\ng = lambda m: |m['a']"), "k.py:2:12");
  EXPECT_EQ(follow("n = 0\ndef f():\n  global n\n  n = 1\n  g(|n)"), "k.py:1:1");
  EXPECT_EQ(follow("n = 0\nclass C:\n  n = 1\n  def f(self): return |n"), "k.py:1:1");
  EXPECT_EQ(follow("class B:\n  def g(self): pass\nclass C(B):\n  def f(self): self.|g()"), "k.py:2:7");
  EXPECT_EQ(follow("def k(x, BLOCK): pass\nk[(1,)](0, |BLOCK=4)"), "k.py:1:10");
  EXPECT_EQ(follow("if True:\n  def f(): pass\nelse:\n  def f(): pass\ndef g(): |f()"), "k.py:2:7");
}

TEST_F(OutlineTest, FollowsImportsAndReExportsIntoUnsavedTexts) {
  folder.write("lib/__init__.py", "from .inner.math import smooth as soft\nfrom .star import *\nfrom . import star\n");
  folder.write("lib/star.py", "from . import *\nLIMIT = 3\n");
  unsaved[folder.write("lib/inner/math.py", "def smooth(): pass\n")] = "\n\ndef smooth(): pass\n";
  EXPECT_EQ(follow("from lib import soft\n|soft()"), "lib/inner/math.py:3:5");
  EXPECT_EQ(follow("from lib import |soft"), "lib/inner/math.py:3:5");
  EXPECT_EQ(follow("import lib.inner.math as m\nalias = m\nalias.|smooth()"), "lib/inner/math.py:3:5");
  EXPECT_EQ(follow("import lib.inner.math\nlib.inner.math.|smooth()"), "lib/inner/math.py:3:5");
  EXPECT_EQ(follow("import lib\nlib.|LIMIT"), "lib/star.py:2:1");
  EXPECT_EQ(follow("import lib\nlib.|star"), "lib/star.py:0:0");
  EXPECT_EQ(follow("import |lib.star"), "lib/__init__.py:0:0");
  EXPECT_EQ(follow("from lib.|star import LIMIT"), "lib/star.py:0:0");
  EXPECT_EQ(follow("from ..star import LIMIT\n|LIMIT", "lib/inner/k.py"), "lib/star.py:2:1");
  EXPECT_EQ(follow("try:\n  from lib import LIMIT\nexcept E:\n  LIMIT = 0\n|LIMIT"), "lib/star.py:2:1");
  EXPECT_THAT(follow("from lib import *\n|absent"), HasSubstr("No definition of 'absent'"));
}

TEST_F(OutlineTest, SaysWhyANameLeadsNowhere) {
  EXPECT_THAT(follow("import triton.language as tl\ntl.|load"), HasSubstr("triton.language.load"));
  EXPECT_THAT(follow("|range(3)"), HasSubstr("built into Python"));
  EXPECT_THAT(follow("x = 1  # |x"), HasSubstr("no name"));
  EXPECT_THAT(follow("def to(): pass\ndef f(x): x.|to()"), HasSubstr("No definition of 'to'"));
  EXPECT_THAT(follow("a = b\nb = a\ndef f(): a.|c"), HasSubstr("No definition of 'c'"));
  EXPECT_THAT(follow("class A(A): pass\nA.|c"), HasSubstr("No definition of 'c'"));
  EXPECT_THAT(follow("def f(x):\n  |x = = 1"), HasSubstr("syntax error on line 2"));
  EXPECT_THAT(follow("from .absent import f\n|f"), HasSubstr("'absent' is not in"));
  EXPECT_EQ(follow("def f(x):\n  x = = 1\ndef g(): |f()"), "k.py:1:5");
}

TEST_F(OutlineTest, LeadsFromALaunchFileAndAnInclude) {
  folder.write("s.py", "import triton\nG = 1\n@triton.jit\ndef add(x, n): pass\n");
  folder.write("r.py", "\ndef expected(): pass\n");
  const auto from = [&](const std::string& word) {
    std::string text = R"(source = "s.py"
kernel = "add"
grid = ["rows + n", "other"]
[let]
rows = 2
[globals]
G = 2
[args]
n = 4
[reference]
python = "r.py:expected"
)";
    return follow(text.insert(text.find(word), "|"), "launch.toml");
  };
  EXPECT_EQ(from("s.py"), "s.py:0:0");
  EXPECT_EQ(from("add"), "s.py:4:5");
  EXPECT_EQ(from("rows"), "launch.toml:5:1");
  EXPECT_EQ(from("n\","), "launch.toml:9:1");
  EXPECT_EQ(from("n = 4"), "s.py:4:12");
  EXPECT_EQ(from("G ="), "s.py:2:1");
  EXPECT_EQ(from("expected"), "r.py:2:5");
  EXPECT_THAT(from("other"), HasSubstr("does not define 'other'"));

  folder.write("sum.cuh", "");
  folder.write("k.cu", "\ntemplate <int N> __global__ void norm() {}\n");
  EXPECT_EQ(follow("kernel = \"|norm<4>\"\nsource = \"k.cu\"\ngrid = [1]", "launch.toml"), "k.cu:2:0");
  EXPECT_EQ(follow("#include \"|sum.cuh\"", "k.cu"), "sum.cuh:0:0");
  EXPECT_THAT(follow("#include \"|gone.cuh\"", "k.cu"), HasSubstr("There is no file"));
}

}  // namespace
}  // namespace tilescope
