#include "compiler/python/evaluator.h"

#include <gtest/gtest.h>

#include "compiler/python/operations.h"
#include "compiler/python/probes.h"

namespace tilescope::python {
namespace {

/// A main file, on line 2 of which the test's source starts, in a small project.
struct Project {
  explicit Project(const std::string& source)
      : sources(
            {{"/unsaved/main.py", "import os, enum, math, torch, triton, triton.language as tl\n" + source},
             {"/unsaved/config.py", "N = 8\nM = N * 2\n_hidden = 1\nTABLE = [1]\n"},
             {"/unsaved/broken.py", "def (\n"},
             {"/unsaved/loop.py", "from main import X\nfrom main import *\n"},
             {"/unsaved/pkg/__init__.py", "from .inner import K as KK\nfrom . import inner\n"},
             {"/unsaved/own/__init__.py", "import own.part\nfrom own import part, other as second\nQ = own.part.P\n"},
             {"/unsaved/own/part.py", "P = 2\n"},
             {"/unsaved/own/other.py", "from own import part\nP = part.P + 1\n"},
             {"/unsaved/fast.py", "import flash\nN = 1\n"},
             {"/unsaved/settings.py", "import os\nD = '/unsaved/extra'\ndef put(k, v): os.environ[k] = v\n"},
             {"/unsaved/lazy.py", "def __getattr__(name): return len(name)\n"},
             {"/unsaved/extra/config.py", "N = 100\n"},
             {"/unsaved/extra/tools.py", "T = 5\n"},
             {"/unsaved/pkg/inner.py", "from config import M\nK = M + 1\n"}}),
        main(evaluator.load("/unsaved/main.py")) {}

  /// The value of X, or "code line: message".
  std::string x() {
    try {
      const std::optional<Value> value = evaluator.find_global(main, "X");
      return value ? repr(*value) : "unbound";
    } catch (const InputError& error) {
      return error.diagnostic().code + " " + std::to_string(error.diagnostic().position.line) + ": " + error.what();
    }
  }

  SourceProvider sources;
  Evaluator evaluator{sources};
  Module& main;
};

using Cases = std::initializer_list<std::pair<const char*, std::string>>;

TEST(Evaluator, FindsWhatAnImportWouldLeave) {
  for (const auto& [source, expected] : Cases{
           {"X = 1\nY = X\nX = 5\nX += Y\nZ = launch()", "6"},
           {"a, (X, *b) = 1, (2, 3)\nX: int = X + b[0]", "5"},
           {"X = triton.runtime.driver.active.get_current_target().backend", "'cuda'"},
           {"X = 1\ndel X", "unbound"},
           {"def f(): return N\nN = 1\nX = f()\nN = 2", "1"},
           {"N = 1\ndef f(a=N): return a\nN = 2\nX = f()", "1"},
           {"X = 1\nif __name__ == '__main__':\n  X = 2\nelif X:\n  Y = g()\n  X = 3", "3"},
           {"if os.getpid():\n  X = 4", "4"},
           {"try:\n  import triton\n  X = 1\nexcept ImportError:\n  X = 2", "1"},
           {"X = 0\nfor i in range(5):\n  if i == 3: break\n  X += i", "3"},
           {"def f(k):\n  try: return {}[k]\n  except KeyError: return k\nX = f(2)", "2"},
           {"def f(k):\n  match k:\n    case 1 | 2: return 'a'\n    case _: return 'b'\nX = f(2), f(3)", "('a', 'b')"},
           {"X = 1\ndef f():\n  global X\n  X += 1\nf()\nf()", "3"},
           {"X = []\nY = X\nY.append(1)\ndef f(): X.append(2)\nf()", "[1, 2]"},
           {"L = [1]\nn = len(L)\nL += [2]\nL[0] = 7\nX = L[:], n", "([7, 2], 1)"},
           {"def f(seen=[]):\n  seen.append(0)\n  return len(seen)\nf()\nX = f()", "2"},
           {"def g(n):\n  def f():\n    nonlocal n\n    n += 1\n    return n\n  return f\nf = g(0)\nf()\nX = f()", "2"},
           {"X = [1]\nprint(X, unknown())", "[1]"},
           {"def f(t):\n  i = torch.finfo(t)\n  return tl.constexpr(i.min), i.max\nX = f(torch.float8_e4m3fn)",
            "(-448.0, 448.0)"},
           {"import numpy as np\nX = np.iinfo(np.uint64).max, tl.constexpr(3).value", "(18446744073709551615, 3)"},
           {"X = triton.cdiv(9, 4), triton.next_power_of_2(33), tl.bfloat16, tl.int8.is_int_signed()",
            "(3, 64, bf16, True)"},
           {"from triton.language.core import load as X", "triton.language.load"},
           {"X = tl.core.get_int_dtype(16, False), tl.dtype('fp16'), tl.standard._log2(64)", "(uint16, fp16, 6)"},
           {"from math import *\nX = floor(pi)", "3"},
           {"class E(enum.IntEnum):\n  A = 4\n  B = enum.auto()\nX = E.B + 1, E(4).name, E.A == 4", "(6, 'A', True)"},
           {"class C:\n  A = g()\n  B = 2\nX = C.B", "2"},
           {"from pkg import KK, inner\nimport pkg.inner\nX = KK, inner.K, pkg.inner.M", "(17, 17, 16)"},
           {"_hidden = N = 0\nfrom config import *\nX = N, _hidden", "(8, 0)"},
           {"from loop import *\nX = abs(-1)", "1"},
       }) {
    EXPECT_EQ(Project(source).x(), expected) << source;
  }
}

TEST(Evaluator, TakesTheBranchOfATryThatPythonWould) {
  for (const auto& [source, expected] : Cases{
           {"try:\n  X = 1\n  {}[0]\n  X = 2\nexcept IndexError:\n  X = 3\nexcept KeyError:\n  X += 10", "11"},
           {"try:\n  X = 1\nexcept KeyError:\n  X = 2\nelse:\n  X += 2\nfinally:\n  X *= 2", "6"},
           {"try:\n  try:\n    1 // 0\n  except KeyError:\n    X = 1\nexcept ArithmeticError:\n  X = 2", "2"},
           {"X = 0\ntry:\n  for i in range(5):\n    X += 1\n    1 // (3 - i)\nexcept ZeroDivisionError: pass", "4"},
           {"X = 1\ntry:\n  try: {}[0]\n  finally: X = 50\nexcept KeyError:\n  X += 100", "unknown-value"},
           {"from contextlib import suppress as quiet\nX = 1\nwith quiet(KeyError):\n  {}[0]\n  X = 3", "1"},
           {"try:\n  from config import N as X\nexcept ImportError:\n  X = 3", "8"},
           {"try:\n  from fast import N as X\nexcept ImportError:\n  X = 3", "unknown-value 1: whether 'flash'"},
           {"def f(): return tl.math.tanh\ntry:\n  X = f()\nexcept AttributeError:\n  X = 2", "2"},
           {"try:\n  X = tl.exp10\nexcept AttributeError:\n  X = 2", "2"},
           {"try:\n  from triton.language.math import tanh as X\nexcept ImportError:\n  X = 2", "2"},
           {"try:\n  from triton.language.math import exp2\n  X = 1\nexcept ImportError:\n  X = 2", "1"},
           {"def f():\n  try: return tl.exp10\n  except AttributeError: return 2\nX = f()", "2"},
           {"X = 0\ntry:\n  import flash\n  X = 1\nexcept ImportError:\n  pass", "unknown-value 4"},
           {"import contextlib\nX = 0\nwith contextlib.suppress(ImportError):\n  import flash\n  X = 1",
            "unknown-value 5"},
           {"if os.getpid():\n  import triton.language as tl\n  X = 1\nelse:\n  tl = None\n  X = 2", "1"},
       }) {
    EXPECT_EQ(Project(source).x().substr(0, expected.size()), expected) << source;
  }
}

TEST(Evaluator, ImportsFromWherePythonWould) {
  for (const auto& [source, expected] : Cases{
           {"sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'extra'))\nfrom config import N as X", "100"},
           {"sys.path.append(str(Path(__file__).resolve().parent / 'extra'))\n"
            "from config import N\nfrom tools import T\nX = N, T",
            "(8, 5)"},
           {"from config import N as X\nsys.path.insert(0, '/unsaved/extra')", "8"},
           {"from own import part, second, Q\nX = part.P, second.P, Q", "(2, 3, 2)"},
           {"sys.path.insert(1, '/unsaved/extra')\nfrom config import N as X", "8"},
           {"def f():\n  import settings\n  return settings.D\nsys.path.insert(0, f())\nsys.path.insert(0, f())\n"
            "from tools import T as X",
            "5"},
           {"X = [os.path.normpath(p) for p in ('a/../b/', '/a//b/.', '')]", "['b', '/a/b', '.']"},
           {"from lazy import abc as X", "3"},
       }) {
    EXPECT_EQ(Project(std::string("import sys\nfrom pathlib import Path\n") + source).x(), expected) << source;
  }
}

TEST(Evaluator, ReadsTheEnvironmentUnlessTheProgramMayChangeIt) {
  setenv("TILE_SIZE", "32", 1);
  unsetenv("TILE_MODE");
  for (const auto& [source, expected] : Cases{
           {"X = int(os.environ.get('TILE_SIZE', 8)), os.getenv('TILE_MODE', default='a')", "(32, 'a')"},
           {"from os import environ\nX = environ['TILE_SIZE'], environ.get('TILE_MODE')", "('32', None)"},
           {"X = 'TILE_SIZE' in os.environ, 'TILE_MODE' not in os.environ", "(True, True)"},
           {"os.environ['OTHER'] = '1'\nX = os.getenv('TILE_SIZE')", "'32'"},
           {"from settings import put, D\nput('OTHER', '1')\nX = D and os.getenv('TILE_SIZE')", "'32'"},
           {"from settings import put, D\nput('TILE_SIZE', '1')\nX = D and os.getenv('TILE_SIZE')", "unknown-value"},
           {"X = os.environ['TILE_MODE']", "evaluation 2"},
           {"os.environ['TILE_SIZE'] = '1'\nX = os.getenv('TILE_SIZE')", "unknown-value 3"},
           {"os.environ.setdefault('TILE_MODE', '1')\nX = os.getenv('TILE_MODE')", "unknown-value 3"},
           {"os.environ.update(TILE_MODE='1')\nX = os.getenv('TILE_MODE')", "unknown-value 3"},
       }) {
    EXPECT_EQ(Project(source).x().substr(0, expected.size()), expected) << source;
  }
}

TEST(Evaluator, AnswersProbesForTheTarget) {
  for (const auto& [source, expected] : Cases{
           {"X = torch.cuda.is_available(), torch.version.hip, getattr(torch.version, 'hip', 1)", "(True, None, None)"},
           {"X = torch.cuda.get_device_capability(0), torch.cuda.get_device_properties(0).major", "((8, 9), 8)"},
           {"X = triton.runtime.driver.active.get_current_target().arch", "89"},
           {"X = hasattr(tl, 'gather'), hasattr(tl, '_experimental_make_tensor_descriptor')", "(True, False)"},
           {"X = getattr(tl, 'exp10', tl.exp)", "triton.language.exp"},
           {"X = V(triton.__version__) >= V('3.10'), V('3.6') == V('3.6.0'), V('3.6.0+git1').minor",
            "(False, True, 6)"},
           {"X = V('3.6.0rc1') < V('3.6') < V('3.6+local') < V('3.7.dev0')", "True"},
           {"X = importlib.util.find_spec('triton') is not None", "True"},
           {"X = importlib.import_module('triton').__version__", "'3.6.0'"},
           {"if os.getpid():\n  from triton.language.extra.intel.libdevice import tanh as X\n"
            "else:\n  from triton.language.extra.libdevice import tanh as X",
            "triton.language.extra.libdevice.tanh"},
           {"X = importlib.util.find_spec('flash')", "unknown-value"},
           {"X = V(torch.__version__)", "unknown-value"},
           {"X = V('3.6a1') < V('3.6b1')", "unknown-value"},
           {"X = hasattr(torch, 'npu')", "unknown-value"},
           {"X = getattr(torch.cuda.get_device_properties(0), 'multi_processor_count', 1)", "unknown-value"},
       }) {
    Project project(std::string("import importlib\nfrom packaging.version import Version as V\n") + source);
    set_target(project.main, 89);
    EXPECT_EQ(project.x().substr(0, expected.size()), expected) << source;
  }
}

TEST(Evaluator, RefusesWhatItCannotKnow) {
  for (const auto& [source, expected] : Cases{
           {"N = int(os.getpid())\nX = N",
            "unknown-value 2: the result of 'os.getpid()' cannot be known without running Python; 'X' depends on it, "
            "so "
            "give a value with --set X=... or under [globals], or record it with `tilescope capture`"},
           {"X = triton.runtime.driver.active.get_current_target().arch >= 90", "unknown-value 2"},
           {"X = torch.version.cuda is None", "unknown-value 2: the value of 'torch.version.cuda'"},
           {"X = 1\nif torch.cuda.is_initialized():\n  X = 2", "unknown-value 3"},
           {"try:\n  import flash\n  X = 1\nexcept ImportError:\n  X = 2",
            "unknown-value 3: whether 'flash' is installed"},
           {"X = [1]\nY = X\nY.append(os.getpid())", "unknown-value 4: what this statement does to 'X'"},
           {"X = {}\nif os.name:\n  X[1] = 2", "unknown-value 4"},
           {"import random\nX = [1, 2]\nrandom.shuffle(X)", "unknown-value 4"},
           {"import config\nconfig.N = 3\nfrom config import N as X", "unknown-value 3"},
           {"X = 1\nglobals()['X'] = 2", "unknown-value 3"},
           {"X = list({8, 1})", "unknown-value 2: the order of a set"},
           {"BLOCK = 1\nX = BLOK", "undefined-name 3: name 'BLOK' is not defined; did you mean 'BLOCK'?"},
           {"def f():\n  return 1 // 0\nX = f()", "evaluation 3: division by zero"},
           {"from loop import X", "import 1: cannot import 'X'"},
           {"from broken import X", "syntax 1"},
           {"X = 2 ** 200", "limit 2: the integer does not fit"},
           {"X = [0] * 10**9", "limit 2: a container"},
           {"def f(): return f()\nX = f()", "limit 2: evaluation recurses"},
           {"X = ()\nwhile True: X = (X,)", "limit 3: evaluation takes more than"},
       }) {
    EXPECT_EQ(Project(source).x().substr(0, expected.size()), expected) << source;
  }
}

TEST(Evaluator, FollowsOverridesAndReadsOnlyWhatItNeeds) {
  Project project("import broken\nfrom config import M\nA = os.getpid()\nX = A + M");
  EXPECT_TRUE(project.x().starts_with("unknown-value 4"));
  project.evaluator.override_global(project.main, "A", 1);
  project.evaluator.override_global(project.main, "N", 50);
  EXPECT_EQ(project.x(), "101");
  EXPECT_EQ(project.sources.files_read().size(), 2);
}

TEST(Evaluator, ResolvesDecoratorsAndClosures) {
  Project project(R"(
from triton import jit as j
@triton.autotune(configs=unknown(), key=[])
@mystery
@j(debug=True)
def a(N: tl.constexpr, x): pass
def b(): pass
c = triton.heuristics({})(triton.jit(b))
def make(n):
  @triton.jit
  def inner(): return n
  return inner
d = make(4)
)");
  std::string kernels;
  const std::vector<NamedFunction> functions = project.evaluator.functions(project.main);
  for (const NamedFunction& entry : functions) kernels += entry.function().is_jit() ? entry.name : "";
  ASSERT_EQ(kernels, "acd");
  const Function& first = functions[0].function();
  EXPECT_NE(first.find_decorator("triton.autotune"), nullptr);
  EXPECT_TRUE(is_constexpr(first, *first.definition->parameters[0]));
  EXPECT_FALSE(is_constexpr(first, *first.definition->parameters[1]));
  EXPECT_EQ(repr(*find_name(functions.back().function(), "n")), "4");
}

TEST(Evaluator, RefusesAFileThatIsNotThere) {
  try {
    Project("").evaluator.load("/unsaved/absent.py");
    ADD_FAILURE() << "it was loaded";
  } catch (const InputError& error) {
    EXPECT_EQ(error.diagnostic().code, "file-not-found");
  }
}

}  // namespace
}  // namespace tilescope::python
