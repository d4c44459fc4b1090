#include "core/file.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

namespace tilescope {
namespace {

namespace fs = std::filesystem;

TEST(File, WritesThroughLinksAndKeepsPermissions) {
  const TemporaryDirectory folder;
  const std::string path = folder.write("new/a.bin", std::string("a\0b", 3));
  EXPECT_EQ(read_file(path), std::string("a\0b", 3));
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, folder.file("link"));
  write_file(folder.file("link"), "c");
  EXPECT_EQ(read_file(path), "c");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.file("new")), {}), 1);
}

TEST(File, SaysWhyItCannotRead) {
  const TemporaryDirectory folder;
  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  for (const auto& [name, words] : {std::pair{"gone", "No such file"}, {".", "name a file"}, {"pipe", "a pipe"}}) {
    try {
      read_file(folder.file(name), {"k.toml", 2, 3});
      ADD_FAILURE() << name;
    } catch (const InputError& error) {
      EXPECT_EQ(error.diagnostic().code, "file");
      EXPECT_EQ(error.diagnostic().position.line, 2);
      EXPECT_THAT(error.what(), testing::HasSubstr(words));
    }
  }
}

TEST(File, ATemporaryDirectoryGoesWithItsContents) {
  const std::string path = TemporaryDirectory().write("a/b", "text");
  EXPECT_FALSE(fs::exists(folder_of(folder_of(path))));
}

TEST(File, MakesPathsAbsolute) {
  EXPECT_EQ(absolute_path("../b/./c.py", "/x/y"), "/x/b/c.py");
  EXPECT_EQ(absolute_path("/c.py", "/x"), "/c.py");
  EXPECT_EQ(absolute_path("c.py"), (fs::current_path() / "c.py").string());
}

}  // namespace
}  // namespace tilescope
