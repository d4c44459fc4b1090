#include "core/toml_edits.h"

#include <gtest/gtest.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <regex>
#include <set>

#include "core/file.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

TomlDocument parsed(const std::string& text) { return TomlDocument::parse(text).value(); }

std::string with(const std::string& text, const TomlPath& path, const std::string& value) {
  TomlDocument document = parsed(text);
  set_value(document, path, parse_toml_value(value).value());
  return document.text;
}

std::string without(const std::string& text, const TomlPath& path) {
  TomlDocument document = parsed(text);
  remove_value(document, path);
  return document.text;
}

TEST(TomlEdits, ReplaceOnlyTheValue) {
  EXPECT_EQ(with("[args]  # a\nn   =  1   # b\nm = 1", {"args", "n"}, "\"2 * m\""),
            "[args]  # a\nn   =  \"2 * m\"   # b\nm = 1");
  EXPECT_EQ(with("x = {dtype='f16',shape=[ 1,'n' ]}", {"x"}, R"({ dtype = "f16", shape = [8, "n"] })"),
            "x = {dtype='f16',shape=[ 8,'n' ]}");
  EXPECT_EQ(with("args . 'x' . dtype = 'f16'\n", {"args", "x", "dtype"}, "\"f32\""), "args . 'x' . dtype = \"f32\"\n");
}

TEST(TomlEdits, AddAKeyInTheStyleOfItsTable) {
  EXPECT_EQ(with("[a]\n  x = 1  # one\n\n# On b.\n[b]\n", {"a", "y"}, "2"),
            "[a]\n  x = 1  # one\n  y = 2\n\n# On b.\n[b]\n");
  EXPECT_EQ(with("[a]  # empty\r\n[b]\r\n", {"a", "y"}, "2"), "[a]  # empty\r\ny = 2\r\n[b]\r\n");
  EXPECT_EQ(with("x = { a = 1 }  # c\n", {"x", "b"}, "2"), "x = { a = 1, b = 2 }  # c\n");
  EXPECT_EQ(with("x = {}", {"x", "b"}, "2"), "x = { b = 2 }");
  EXPECT_EQ(with("[s]\nx.a = 1\nn = 1\n", {"s", "x", "b"}, "2"), "[s]\nx.a = 1\nx.b = 2\nn = 1\n");
  EXPECT_EQ(with("[s]\nn = 1\n[s.x]\na = 1\n", {"s", "m"}, "2"), "[s]\nn = 1\nm = 2\n[s.x]\na = 1\n");
  EXPECT_EQ(with("grid = [1]\n\n[s]\n", {"block"}, "[32]"), "grid = [1]\nblock = [32]\n\n[s]\n");
  EXPECT_EQ(with("[s]\n", {"s", "a b", "c"}, "1"), "[s]\n\"a b\" = { c = 1 }\n");
}

TEST(TomlEdits, AddAMissingSectionAtTheEnd) {
  EXPECT_EQ(with("a = 1\r\nb = 2  # c", {"let", "n"}, "1"), "a = 1\r\nb = 2  # c\r\n\r\n[let]\r\nn = 1\r\n");
  EXPECT_EQ(with("[args.x]\na = 1\n", {"args", "n"}, "1"), "[args.x]\na = 1\n\n[args]\nn = 1\n");
  EXPECT_EQ(with("", {"let", "n"}, "1"), "[let]\nn = 1\n");
}

TEST(TomlEdits, KeepTheLinesOfAList) {
  const std::string list = "g = [\n  1,  # rows\n  2,  # cols\n]\n";
  EXPECT_EQ(with(list, {"g"}, "[1, 5]"), "g = [\n  1,  # rows\n  5,  # cols\n]\n");
  EXPECT_EQ(with(list, {"g"}, "[1, 2, 3]"), "g = [\n  1,  # rows\n  2,  # cols\n  3,\n]\n");
  EXPECT_EQ(with(list, {"g"}, "[1]"), "g = [\n  1,  # rows\n  # cols\n]\n");
  EXPECT_EQ(with(list, {"g"}, "7"), "# rows\n# cols\ng = 7\n");
  EXPECT_EQ(with("g = [\n  1  # rows\n]", {"g"}, "[1, 2]"), "g = [\n  1,  # rows\n  2\n]");
  EXPECT_EQ(with("g = [1, 2, 3]", {"g"}, "[1]"), "g = [1]");
}

TEST(TomlEdits, RemoveAValueButNotItsComment) {
  EXPECT_EQ(without("a = 1\r\nb = 2\r\nc = 3\r\n", {"b"}), "a = 1\r\nc = 3\r\n");
  EXPECT_EQ(without("  a = 1  # why\n", {"a"}), "  # why\n");
  EXPECT_EQ(without("x = { a = 1, b = 2 }", {"x", "a"}), "x = { b = 2 }");
  EXPECT_EQ(without("x = { a = 1, b = 2 }", {"x", "b"}), "x = { a = 1 }");
  EXPECT_EQ(without("x = { a = 1 }", {"x", "a"}), "x = {}");
  EXPECT_EQ(without("[s.x]  # x\na = 1\n[t]\n", {"s", "x"}), "# x\n[t]\n");
}

TEST(TomlEdits, RefuseAFieldOfWhatIsNoTable) {
  TomlDocument document = parsed("args = 3\n");
  EXPECT_THROW(set_value(document, {"args", "n"}, parse_toml_value("1").value()), InputError);
  EXPECT_EQ(document.text, "args = 3\n");
}

TEST(TomlEdits, RemoveOnlyTheGuessMark) {
  TomlDocument document = parsed("a = 1  # guessed \r\nb = 2  # small # guessed\r\nc = '''# guessed\r\n'''\r\n");
  EXPECT_TRUE(has_guess_mark(document, {"a"}));
  EXPECT_FALSE(has_guess_mark(document, {"c"}));
  for (const char* name : {"a", "b", "c", "d"}) remove_guess_mark(document, {name});
  EXPECT_EQ(document.text, "a = 1\r\nb = 2  # small\r\nc = '''# guessed\r\n'''\r\n");
}

TEST(TomlDocuments, FindTheEntryAtAPlace) {
  const TomlDocument document = parsed("[args]\nx = { file = 'ééé', shape = [\n  1] }\n[args.y]\n");
  EXPECT_EQ(document.path_at(1, 1), (TomlPath{"args"}));
  EXPECT_EQ(document.path_at(2, 5), (TomlPath{"args", "x"}));
  EXPECT_EQ(document.path_at(2, 21), (TomlPath{"args", "x", "shape"}));
  EXPECT_EQ(document.path_at(3, 3), (TomlPath{"args", "x", "shape"}));
  EXPECT_EQ(document.path_at(4, 1), (TomlPath{"args", "y"}));
  EXPECT_EQ(document.path_at(9, 1), TomlPath{});
}

TEST(TomlDocuments, RefuseWhatIsNotToml) {
  for (const char* text : {"a = ", "a = 1\na = 2", "[a", "a = 'b"}) EXPECT_FALSE(TomlDocument::parse(text)) << text;
  for (const char* text : {"", "1 # c", "1\nb = 2", "1\n[value2]", "n"}) EXPECT_FALSE(parse_toml_value(text)) << text;
}

// Every comment here has a tag of its own, and no string has one.
const char* const kLayouts[] = {
    R"(# @1
format = 1 # @2
grid = [ # @3
  "a#b", # @4
  # @5
  2 # @6
  , 3,
] # @7
[args] # @8
	x = {dtype="f16",shape=[1,
   2 # @9
  ], deep.a.b = 1, deep.c = {}, e = []}
y.dtype = 'c:\'   # @10
n = -1_000
y . "sha.pe" = [[1, 2], [ ], [{ a = 1 }]]
# @11
[args.z] # @12
text = """a ""\""" [b] # c
d = 1""""
raw = '''it's'' '''' # @13
"" = 1979-05-27 07:32:00Z # @14
"é\u00e9" = 0x1F
[ let . 'q r' . s ]
[[args.items]] # @15
a = inf
[args.items.more]
b = 1
[[args.items]]
[options]
last = true # @16)",
    "args.x.dtype = 'f16' # @1\nlet = { a = 1, b = { c = [1,] } }\nargs.n = 1\n[args.w]\n# @2\n",
    "\xEF\xBB\xBF[args.x.y] # @1\n[let]\n[args]\nn = 1",
    "# @1",
};

std::multiset<std::string> tags_of(const std::string& text) {
  static const std::regex tag("# @[0-9]+");
  return {std::sregex_token_iterator(text.begin(), text.end(), tag), {}};
}

void collect_paths(const toml::table& table, const TomlPath& above, std::vector<TomlPath>& paths) {
  paths.push_back(above);
  paths.back().emplace_back(table.contains("new") ? "other new" : "new");
  for (const auto& [key, member] : table) {
    TomlPath path = above;
    path.emplace_back(key.str());
    paths.push_back(path);
    if (member.is_table()) collect_paths(*member.as_table(), path, paths);
  }
}

/// A table that only its keys made goes with the last of them.
void drop_empty_tables(toml::table& table) {
  for (auto member = table.begin(); member != table.end();) {
    toml::table* inner = member->second.as_table();
    if (inner != nullptr) drop_empty_tables(*inner);
    member = inner != nullptr && inner->empty() ? table.erase(member) : std::next(member);
  }
}

/// Holds the edit of the text against the same edit of toml++'s tree. An empty value removes.
void edit_and_check(TomlDocument& document, const TomlPath& path, const std::string& value) {
  const std::string before = document.text;
  SCOPED_TRACE(join(path, ".") + " = " + value + " in\n" + before);
  toml::table expected = toml::parse(before);
  toml::table* parent = &expected;
  for (size_t i = 0; i + 1 < path.size(); ++i) parent = parent->emplace<toml::table>(path[i]).first->second.as_table();
  if (value.empty()) {
    parent->erase(path.back());
    remove_value(document, path);
  } else {
    toml::parse("v = " + value).at("v").visit([&](const auto& node) { parent->insert_or_assign(path.back(), node); });
    set_value(document, path, parse_toml_value(value).value());
  }
  toml::table found = toml::parse(document.text);
  ASSERT_TRUE(found == toml::parse("v = " + document.root.spelled())["v"].ref<toml::table>()) << document.text;
  if (value.empty()) {
    drop_empty_tables(expected);
    drop_empty_tables(found);
  }
  ASSERT_TRUE(found == expected) << document.text;
  ASSERT_EQ(tags_of(document.text), tags_of(before)) << document.text;
  if (before.find('\r') != std::string::npos && document.text.find('\r') != std::string::npos) {
    ASSERT_EQ(std::ranges::count(document.text, '\r'), std::ranges::count(document.text, '\n')) << document.text;
  }
}

const std::string kValues[] = {"",    "7",           R"("a \"#\" \\ é")", "[]",
                               "[9]", "[1, 'x', 3]", "[1, 2, [3], 4, 5]", "{ dtype = 'f32', shape = [4], deep = 1 }",
                               "{}"};

std::vector<TomlPath> paths_of(const TomlDocument& document) {
  std::vector<TomlPath> paths;
  if (document.find({"absent"}) == nullptr) paths = {{"absent", "n"}, {"absent", "x", "dtype"}};
  collect_paths(toml::parse(document.text), {}, paths);
  return paths;
}

std::vector<std::string> layouts() {
  std::vector<std::string> texts;
  for (const char* layout : kLayouts) {
    texts.insert(texts.end(), {layout, std::regex_replace(layout, std::regex("\n"), "\r\n")});
  }
  return texts;
}

TEST(TomlEdits, EveryEditOfEveryLayoutChangesNothingElse) {
  for (const std::string& text : layouts()) {
    for (const TomlPath& path : paths_of(parsed(text))) {
      for (const std::string& value : kValues) {
        TomlDocument document = parsed(text);
        ASSERT_NO_FATAL_FAILURE(edit_and_check(document, path, value));
      }
    }
  }
}

TEST(TomlEdits, NorDoLongRunsOfEdits) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (const std::string& text : layouts()) {
    for (int run = 0; run < 10; ++run) {
      TomlDocument document = parsed(text);
      for (int step = 0; step < 30; ++step) {
        const std::vector<TomlPath> paths = paths_of(document);
        const TomlPath& path = paths[random() % paths.size()];
        ASSERT_NO_FATAL_FAILURE(edit_and_check(document, path, kValues[random() % std::size(kValues)]));
      }
    }
  }
}

TEST(TomlEdits, AnEditOfARealLaunchFileCanBeTakenBackToTheByte) {
  int edits = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("resources/examples")) {
    if (entry.path().extension() != ".toml") continue;
    const std::string text = read_file(entry.path());
    const TomlDocument original = parsed(text);
    for (const TomlPath& path : paths_of(original)) {
      const TomlValue* old = original.find(path);
      if (path.front() == "absent" || (old != nullptr && old->kind != TomlValue::Kind::String)) continue;
      const std::string changed = with(text, path, "1");
      ASSERT_EQ(old != nullptr ? with(changed, path, old->spelled()) : without(changed, path), text) << entry;
      ++edits;
    }
  }
  EXPECT_GT(edits, 500);
}

}  // namespace
}  // namespace tilescope::gui
