#include "app/gui/models/completion.h"

#include <gmock/gmock.h>

#include "app/gui/models/api_catalog.h"
#include "app/gui/models/python_text.h"
#include "app/gui/models/text_search.h"
#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/builtins.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

/// The caret is at the "|".
std::pair<std::string, size_t> with_caret(std::string text) {
  const size_t caret = text.find('|');
  return {text.erase(caret, 1), caret};
}

std::vector<std::string> offered(const std::string& marked) {
  const auto [text, caret] = with_caret(marked);
  const Completions found = completions_at(text, caret);
  std::vector<std::string> names;
  for (const Completion* item : matching(found.items, text.substr(found.start, caret - found.start), false)) {
    names.push_back(item->text);
  }
  return names;
}

/// "name:current parameter".
std::string call(const std::string& marked) {
  const auto [text, caret] = with_caret(marked);
  const std::optional<CallHelp> help = call_at(text, caret);
  return !help ? "none" : help->name + ":" + (help->current < 0 ? "" : help->parameters[help->current]);
}

size_t indentation(const std::string& marked) {
  const auto [text, caret] = with_caret(marked);
  return PythonText(text, caret).next_indentation("    ").size();
}

/// Every parameter that is offered must be one that the front end takes, in the same order.
void expect_listed(const std::string& dotted, std::string_view signature, bool is_method) {
  const ApiEntry* entry = find_api(dotted);
  ASSERT_NE(entry, nullptr) << dotted;
  EXPECT_TRUE(entry->is_function) << dotted;
  size_t at = 0;
  for (size_t i = is_method ? 1 : 0; i < entry->parameters.size(); ++i) {
    at = signature.find(leading_name(entry->parameters[i]), at);
    ASSERT_NE(at, std::string_view::npos) << dotted << " has no " << entry->parameters[i];
  }
}

TEST(ApiCatalog, WorksInTheStringThatHoldsAnInductorKernel) {
  const std::string wrapper =
      "k = async_compile.triton('k', '''\nimport triton.language as tl\n@triton.jit\ndef k(xnumel):\n";
  EXPECT_THAT(offered(wrapper + "    tl.lo|\n''')\n"), Contains("load"));
  EXPECT_THAT(offered(wrapper + "    xn|\n''')\n"), Contains("xnumel"));
  EXPECT_THAT(offered(wrapper + "    pass\n''')\ntext = '''\ntl.lo|'''"), IsEmpty());
  EXPECT_EQ(indentation(wrapper + "    if xnumel:|\n''')\n"), 8);
}

TEST(ApiCatalog, CoversWhatTheEmbeddedFrontEndsImplement) {
  for (const auto family :
       {triton::core_builtins(), triton::shape_builtins(), triton::math_builtins(), triton::collective_builtins(),
        triton::dot_builtins(), triton::device_builtins(), triton::memory_builtins(), triton::random_builtins()}) {
    for (const triton::Builtin& builtin : family) {
      if (builtin.name.starts_with('_')) continue;
      const bool is_method = builtin.name.starts_with("logical_");
      expect_listed((is_method ? "triton.language.tensor." : "triton.language.") + std::string(builtin.name),
                    builtin.signature, is_method);
    }
  }
  for (const triton::Builtin& method : triton::descriptor_methods()) {
    expect_listed("triton.language.tensor_descriptor." + std::string(method.name), method.signature, true);
  }
  for (const std::string& name : triton::libdevice_names()) {
    EXPECT_NE(find_api("triton.language.extra.cuda.libdevice." + name), nullptr) << name;
  }
  const std::map<std::string_view, std::string> classes{
      {"tile", "Tile"}, {"array", "Array"}, {"view", "TiledView"}, {"memory", "_stub.RawArrayMemory"}};
  for (const auto family : {cutile::tile_builtins(), cutile::math_builtins(), cutile::collective_builtins(),
                            cutile::memory_builtins(), cutile::program_builtins()}) {
    for (const cutile::Builtin& builtin : family) {
      std::string name(builtin.name);
      const size_t dot = name.find('.');
      if (dot != std::string::npos) name.replace(0, dot, classes.at(builtin.name.substr(0, dot)));
      expect_listed("cuda.tile." + name, builtin.signature, dot != std::string::npos);
    }
  }
}

TEST(ApiCatalog, EveryLineLeadsToADescription) {
  for (const std::string name : {"triton", "libdevice", "cutile"}) {
    const std::string text = read_file(paths::resources() + "/completion/" + name + ".txt");
    std::string owner;
    for (const std::string_view line : split_lines(text)) {
      if (line.starts_with('[')) owner = line == "[]" ? "" : std::string(line.substr(1, line.size() - 2)) + ".";
      if (leading_name(line).empty()) continue;
      const ApiEntry* entry = find_api(owner + std::string(leading_name(line)));
      ASSERT_NE(entry, nullptr) << line;
      EXPECT_THAT(entry->description, testing::EndsWith(".")) << line;
    }
  }
}

TEST(Completion, FollowsWhateverNamesTheImportsGive) {
  EXPECT_THAT(offered("tl.program_|"), ElementsAre("program_id"));
  EXPECT_THAT(offered("import triton.language as L\nL.math.exp|"), ElementsAre("exp", "exp2"));
  EXPECT_THAT(offered("import triton\ntriton.language.ara|"), ElementsAre("arange"));
  EXPECT_THAT(offered("from triton.language.extra import (\n  cuda,\n  libdevice as ld)\nld.tanh|"), Contains("tanh"));
  EXPECT_THAT(offered("from cuda import tile\ntile.PaddingMode.ZE|"), ElementsAre("ZERO"));
  EXPECT_THAT(offered("import torch as tl\ntl.|"), IsEmpty());
}

TEST(Completion, OffersTheNamesInScopeAndTheMethodsOfTiles) {
  const std::string head =
      "LIMIT = 4\ndef other(unseen):\n  hidden = 1\n@triton.jit\ndef k(x,\n  N: tl.constexpr = 2):\n";
  const std::vector<std::string> names = offered(head + "  a, (b, c) = f(key=1)\n  for i in z:\n    w = g(|");
  EXPECT_THAT(names, IsSupersetOf({"x", "N", "a", "b", "c", "i", "w", "LIMIT", "other", "k", "range"}));
  for (const char* absent : {"unseen", "hidden", "key", "z"}) EXPECT_THAT(names, Not(Contains(absent)));
  EXPECT_THAT(offered(head + "  tl.load(x).to|"), ElementsAre("to"));
  EXPECT_THAT(offered(head + "  d = tl.make_tensor_descriptor()\n  d.lo|"), ElementsAre("load"));
  EXPECT_THAT(offered(head + "  tl.load(x, m, other=0, |"),
              testing::AllOf(Contains("volatile="), Not(Contains("mask=")), Not(Contains("other="))));
  EXPECT_THAT(offered("def host(x):\n  x.|"), IsEmpty());
}

TEST(Completion, StaysOutOfCommentsStringsAndNumbers) {
  for (const char* text :
       {"# tl.|", "x = 'tl.|", "x = \"a\\\" tl.|\"", "'''\ntl.|\n'''", "@jit\ndef k():\n  x = 1.|"}) {
    EXPECT_THAT(offered(text), IsEmpty()) << text;
  }
  EXPECT_THAT(offered("x = '#' + tl.dot|"), Contains("dot"));
}

TEST(Completion, KnowsWhichParameterAnArgumentIsFor) {
  EXPECT_EQ(call("tl.load(|"), "tl.load:pointer");
  EXPECT_EQ(call("tl.load(p + f(a, b), # a, b\n  x[1, 2] == |)"), "tl.load:mask=None");
  EXPECT_EQ(call("tl.load(p, cache_modifier='a,b|'"), "tl.load:cache_modifier=\"\"");
  EXPECT_EQ(call("tl.store(p, tl.zeros((1, |"), "tl.zeros:shape");
  EXPECT_EQ(call("tl.store(p, unknown(1, |"), "tl.store:value");
  EXPECT_EQ(call("tl.reshape(x, 1, 2, |"), "tl.reshape:*shape");
  EXPECT_EQ(call("ct.load(a, i, |"), "ct.load:shape");
  EXPECT_EQ(call("ct.load(a, i, s, |"), "ct.load:");
  EXPECT_EQ(call("@jit\ndef k(x):\n  x.to(|"), "x.to:dtype");
  EXPECT_EQ(call("def k(x, N: int = 'a'): pass\nk[(1, g[0])](a, |"), "k:N: int = 'a'");
  EXPECT_EQ(call("def k(x, |"), "none");
  EXPECT_EQ(call("tl.load(p)|"), "none");
  EXPECT_EQ(call("tl.load(p\ndef g():\n  x = |"), "none");
}

TEST(PythonText, IndentsANewLine) {
  EXPECT_EQ(indentation("|"), 0);
  EXPECT_EQ(indentation("def f(a,\n      b):  # c|"), 4);
  EXPECT_EQ(indentation("    x = f(a,|"), 10);
  EXPECT_EQ(indentation("    x = f(|"), 8);
  EXPECT_EQ(indentation("    x = f(\n        a,|"), 8);
  EXPECT_EQ(indentation("    x = f(a,\n          b)|"), 4);
  EXPECT_EQ(indentation("        return x|"), 4);
  EXPECT_EQ(indentation("    # see:|"), 4);
  EXPECT_EQ(indentation("    '''a:|"), 4);
  EXPECT_EQ(indentation("if a:\n    b\n  |"), 2);
}

std::string replaced(const std::string& text, const SearchQuery& query) {
  const SearchResult result = search_text(text, query, false);
  if (result.matches.empty()) return result.error;
  return text.substr(0, result.matches.front().start) + replaced_span(text, result) +
         text.substr(result.matches.back().end);
}

TEST(TextSearch, HonoursCaseWordsAndPatterns) {
  EXPECT_EQ(replaced("n N n_1", {.text = "n", .replacement = "$1"}), "$1 $1 $1_1");
  EXPECT_EQ(replaced("n N n_1", {.text = "N", .replacement = "x"}), "n x n_1");
  EXPECT_EQ(replaced("n N n_1 én", {"n", true, true, false, "x"}), "x N n_1 én");
  EXPECT_EQ(replaced("😀É é", {.text = "é", .replacement = "e"}), "😀e e");
  EXPECT_EQ(replaced("é f(a, b)", {"(\\w), (\\w)", false, false, true, "$2,\\n\\1"}), "é f(b,\na)");
  EXPECT_EQ(replaced("a\r\nb", {"$", false, false, true, ";"}), "a;\r\nb;");
  EXPECT_THAT(replaced("a", {"(", false, false, true, ""}), testing::HasSubstr("parenthesis"));
  EXPECT_THAT(replaced("a", {"a", false, false, true, "$1"}), testing::HasSubstr("group"));
  EXPECT_THAT(replaced(std::string(60, 'a') + "b", {"(a|aa)+$", false, false, true, ""}),
              testing::HasSubstr("backtracks"));
}

}  // namespace
}  // namespace tilescope::gui
