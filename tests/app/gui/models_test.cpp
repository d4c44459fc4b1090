#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "app/gui/models/comparer.h"
#include "app/gui/models/document.h"
#include "app/gui/models/line_links.h"
#include "app/gui/models/options.h"
#include "app/gui/models/syntax.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/models/trust.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using Lines = std::vector<int>;

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.diagnostic().code + ": " + error.what();
  }
  return "nothing was refused";
}

TEST(Document, SavesInTheEncodingAndLineEndsThatItCameIn) {
  const TemporaryDirectory folder;
  for (const std::string bytes : {"a\nb\n", "a\r\nb\nc\r\n", "\xEF\xBB\xBF# \xC3\xA9\n", "# caf\xE9\n", "no end", ""}) {
    const std::string path = folder.write("k.py", bytes);
    Document document = Document::load(path);
    document.set_text(document.text() + "x");
    EXPECT_TRUE(document.modified());
    document.save();
    EXPECT_FALSE(document.modified());
    EXPECT_FALSE(document.changed_on_disk());
    EXPECT_EQ(read_file(path), bytes + "x");
  }
}

TEST(Document, FollowsACodingLine) {
  const TemporaryDirectory folder;
  const std::string path = folder.write("k.py", "# coding: gbk\n# \xB1\xED\n");
  Document document = Document::load(path);
  EXPECT_EQ(document.text(), "# coding: gbk\n# 表\n");
  document.set_text(document.text() + "# 示");
  document.save();
  EXPECT_EQ(read_file(path), "# coding: gbk\n# \xB1\xED\n# \xCA\xBE");
  document.set_text("# coding: gbk\n# 🙂");
  EXPECT_THAT(refusal_of([&] { document.save(); }), HasSubstr("does not fit gbk"));
  document.set_text("# 🙂");
  document.save();
  EXPECT_EQ(read_file(path), "# 🙂");
}

TEST(Document, RefusesWhatItCannotKeep) {
  const TemporaryDirectory folder;
  const std::string path = folder.write("k.py", "# caf\xE9\n");
  Document document = Document::load(path);
  EXPECT_EQ(document.text(), "# café\n");
  document.set_text("# café\n# λ\n");
  EXPECT_THAT(refusal_of([&] { document.save(); }), HasSubstr("line 2 has a character that Latin-1 lacks"));
  EXPECT_EQ(read_file(path), "# caf\xE9\n");
  EXPECT_TRUE(document.modified());
  EXPECT_THAT(refusal_of([&] { Document::load(folder.write("k.bin", {"a\0b", 3})); }), HasSubstr("is not text"));
}

TEST(LineLinks, FollowCallsAndTellFilesApart) {
  const Listing listing{"sass",
                        {{"own line", {"k.py", 5}},
                         {"same number elsewhere", {"lib.py", 5}, {{"k.py", 7}}},
                         {"second call", {"lib.py", 5}, {{"k.py", 8}}},
                         {"nested", {"lib.py", 2}, {{"lib.py", 5}, {"k.py", 7}}},
                         {"directive"}}};
  EXPECT_EQ(lines_from(listing, {{"k.py", 5}}), Lines{0});
  EXPECT_EQ(lines_from(listing, {{"k.py", 7}}), (Lines{1, 3}));
  EXPECT_EQ(lines_from(listing, {{"lib.py", 5}}), (Lines{1, 2, 3}));
  EXPECT_EQ(lines_from(listing, chain_of(listing.lines[2])), Lines{2});
  EXPECT_EQ(lines_from(listing, chain_of(listing.lines[4])), Lines{});
  EXPECT_EQ(lines_from(listing, {{"", 0}}), Lines{});
}

TEST(LineLinks, LinesAreFollowedThroughEditsOrGivenUp) {
  const std::vector<std::pair<std::string, Lines>> cases{
      {"a\nb\nc\nd\n", {1, 2, 3, 4}},       {"new\na\nb\nc\nd\n", {2, 3, 4, 5}}, {"a\nd\n", {1, 0, 0, 2}},
      {"a\nb typed\nc\nd\n", {1, 2, 3, 4}}, {"new\na\nb\nc\n", {2, 3, 4, 0}},    {"", {0, 0, 0, 0}}};
  for (const auto& [edited, expected] : cases) {
    for (int line = 1; line <= 4; ++line) {
      EXPECT_EQ(follow_line("a\nb\nc\nd\n", edited, line), expected[line - 1]) << edited << line;
    }
  }
}

TEST(Syntax, ClassifiesEachLanguage) {
  struct Case {
    Syntax syntax;
    std::string text;
    std::string tokens;
  };
  const std::vector<Case> cases{
      {Syntax::Sass, "00a0 @!P0 LDG.E R4, [UR2+0x10] ;", "cccc pppp ooomm rr   rrr nnnn   "},
      {Syntax::Ptx, "@%p1 ld.L2::64B %f1, [%rd2+4]; // x", "pppp oommmmmmmm rrr   rrrr n   cccc"},
      {Syntax::Ptx, "$L__BB0_1:", "lllllllll "},
      {Syntax::Llvm, "%3 = fadd float %1, 1.0, !dbg !7", "rr   oooo ttttt rr  nnn  cccc cc"},
      {Syntax::TileIr, "%x = load %p : f16[64]", "rr   oooo rr   ttt nn "},
      {Syntax::Toml, "n = \"a#b\" # c", "r   sssss ccc"},
      {Syntax::Toml, "x = \"open", "r   sssss"}};
  for (const Case& each : cases) {
    std::string letters = classify(each.syntax, each.text);
    for (char& token : letters) token = " ckomrnstlp"[static_cast<unsigned char>(token)];
    EXPECT_EQ(letters, each.tokens) << each.text;
  }
}

TEST(Syntax, AListingLineIsOneLineBehindItsAddress) {
  const Listing listing{"sass", {{".L_x_0:"}, {"  NOP ;", {}, {}, 0x10}, {"@P0 EXIT ;", {}, {}, 0x20}, {"a\nb"}}};
  EXPECT_EQ(display_text(listing), ".L_x_0:\n0010      NOP ;\n0020  @P0 EXIT ;\na b");
}

TEST(Trust, BelongsToTheRealFolderOfTheReference) {
  const TemporaryDirectory home;
  setenv("TILESCOPE_HOME", home.path().c_str(), 1);
  const auto launch_with = [](const std::string& file) {
    return Launch{.reference = {.kind = ReferenceSpec::Kind::Python, .python_file = file}};
  };
  const std::string root = std::filesystem::canonical(home.path());
  EXPECT_FALSE(folder_needing_trust(Launch()));
  EXPECT_FALSE(folder_needing_trust(launch_with(paths::resources() + "/examples/softmax_reference.py")));
  EXPECT_EQ(folder_needing_trust(launch_with(home.write("a/ref.py", ""))), root + "/a");

  trust_folder(root + "/a");
  EXPECT_FALSE(folder_needing_trust(launch_with(home.file("a/ref.py"))));
  EXPECT_EQ(folder_needing_trust(launch_with(home.write("a/inner/ref.py", ""))), root + "/a/inner");
  std::filesystem::create_symlink(home.write("b/ref.py", ""), home.file("a/link.py"));
  EXPECT_EQ(folder_needing_trust(launch_with(home.file("a/link.py"))), root + "/b");
}

TEST(ToolchainId, IsTakenApartAndNeverLeftToAFrontEndThatExecutes) {
  EXPECT_EQ(front_end_of("triton@3.0.0+dedb7bd+ptxas@12.4"), "triton@3.0.0+dedb7bd");
  EXPECT_EQ(assembler_of("triton@3.0.0+dedb7bd+ptxas@12.4"), "ptxas@12.4");
  EXPECT_EQ(assembler_of("triton@3.0.0+dedb7bd"), "");
  EXPECT_EQ(completed("", Language::CuTile), "embedded");
  EXPECT_EQ(completed("ptxas@12", Language::CuTile), "embedded+ptxas@12");
  EXPECT_EQ(completed("", Language::Cuda), "nvrtc");
  EXPECT_TRUE(executes_source("cutile+ptxas@13"));
  EXPECT_FALSE(executes_source("nvrtc@13+ptxas@13"));
  EXPECT_EQ(counterpart_of("layout", stages_made("triton@3", Language::Triton)), "ttgir");
  EXPECT_EQ(counterpart_of("layout", stages_made("cutile", Language::CuTile)), "");
}

TEST(KernelSource, IsWhatTheLaunchFileReallyNames) {
  const TemporaryDirectory folder;
  const std::string tile = folder.write("other/t.py", "import cuda.tile as ct\n");
  const std::string launch = folder.write("k.toml", "kernel = '''\nsource = 'k.cu'\n'''\n'source' = 'other/t.py'\n");
  EXPECT_EQ(kernel_source_of(launch, {}), (KernelSource{tile, Language::CuTile}));
  EXPECT_EQ(kernel_source_of(launch, {{launch, "source = 'k.CU'"}}),
            (KernelSource{folder.file("k.CU"), Language::Cuda}));
  EXPECT_EQ(kernel_source_of(launch, {{launch, "grid = [1]"}}).file, folder.file("k.py"));
  EXPECT_EQ(kernel_source_of(launch, {{launch, "source = "}}).file, "");
}

TEST(Sides, AreVariedAtCommasOutsideBrackets) {
  const std::vector<Side> sides = varied_sides({.arch = "sm_80", .sets = {"B=1", "n=2"}}, " B = min(1, 2), 'a,b' ");
  EXPECT_EQ(sides, (std::vector<Side>{{.arch = "sm_80", .sets = {"n=2", "B=min(1, 2)"}},
                                      {.arch = "sm_80", .sets = {"n=2", "B='a,b'"}}}));
  EXPECT_THAT(refusal_of([] { varied_sides({}, "B=1"); }), HasSubstr("two or more values"));
  EXPECT_THAT(refusal_of([] { parse_settings("B=1; 8"); }), HasSubstr("NAME=EXPR"));
}

TEST(Alignment, MarksTheChangedTokenBehindItsAddress) {
  const auto half = [](const char* operand, uint32_t address) {
    return Alignment::Half{.listing = {"sass", {{std::string("  FMUL R0, R0, ") + operand + " ;", {}, {}, address}}}};
  };
  const Alignment aligned = align(half("3", 0x10), half("7.25", 0x12340));
  ASSERT_EQ(aligned.halves[1].marks.size(), 1);
  const TextSpan mark = aligned.halves[1].marks.front();
  EXPECT_EQ(aligned.halves[1].text.substr(mark.begin, mark.end - mark.begin), "7.25");
}

TEST(Options, AreReadOrRefusedWithTheirForm) {
  const Options options =
      parse_options({"gui", "k.py", "--set", "a=b==1", "--arch=sm_90a", "--select", "sass:4", "--size", "800x600"});
  EXPECT_EQ(options.file, "k.py");
  EXPECT_EQ(options.choices, (Choices{.arch = "sm_90", .overrides = {{"a", "b==1"}}}));
  EXPECT_EQ(options.select_stage + " " + std::to_string(options.select_line), "sass 4");
  EXPECT_EQ(options.height, 600);
  for (const std::string bad :
       {"--size=big", "--select=0", "--select=cubin:1", "--set=a", "--timeout=-1", "--view=sass"}) {
    EXPECT_THAT(refusal_of([&] { parse_options({"gui", bad}); }),
                HasSubstr("usage: " + bad.substr(0, bad.find('=')) + " takes"));
  }
  EXPECT_THAT(refusal_of([] { parse_options({"gui", "--colour"}); }), HasSubstr("'colour'"));
}

}  // namespace
}  // namespace tilescope::gui
