#include "core/file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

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

TEST(FileDeathTest, AKillInTheMiddleOfAWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryDirectory folder;
  const std::string path = folder.write("kernel.py", "old");
  const auto die_while_writing = [&] {
    std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
    const rlimit size{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &size);
    write_file(path, std::string(2000, 'x'));
  };
  EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(path), "old");
  const int nameless = open(folder.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), nameless >= 0 ? 1 : 2);
  close(nameless);
}

TEST(File, AReaderSeesOneOfSeveralWritersWhole) {
  const TemporaryDirectory folder;
  const std::string path = folder.write("shared", std::string(100'000, 'a'));
  const auto take_turns = [&](char letter) {
    for (int turn = 0; turn < 10; ++turn) {
      write_file(path, std::string(100'000, letter));
      const std::string seen = read_file(path);
      EXPECT_EQ(std::ranges::count(seen, seen.at(0)), 100'000);
    }
  };
  const std::jthread other(take_turns, 'b');
  take_turns('c');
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
