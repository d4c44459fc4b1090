#include "app/jobs/remote/received_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

#include "compiler/cache/cache.h"
#include "core/paths.h"

namespace tilescope::jobs {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kKeptFor(7);

void note_use(const std::string& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

bool has_size(const std::string& path, int64_t size) {
  std::error_code ignored;
  return fs::file_size(path, ignored) == static_cast<uintmax_t>(size);
}

}  // namespace

ReceivedFiles::ReceivedFiles() : folder_(paths::cache_folder() + "/received") {}

Shelf ReceivedFiles::offer(const std::vector<FileEntry>& files) {
  const auto is_shared = [](const FileEntry& file) { return cache::stamp_of(file.path) == file.stamp; };
  if (files.empty() || files.front().hash.empty()) return {.ready = std::ranges::all_of(files, is_shared)};

  std::vector<std::string_view> names;
  for (const FileEntry& file : files) names.insert(names.end(), {file.path, file.hash});
  Shelf shelf{.root = folder_ + "/trees/" + cache::key_of(names)};
  const auto is_planted = [&](const FileEntry& file) { return has_size(shelf.root + file.path, file.size); };
  if (!std::ranges::all_of(files, is_planted)) {
    for (const FileEntry& file : files) {
      if (!has_size(content_path(file.hash), file.size)) shelf.wanted.push_back(file.hash);
    }
    if (!shelf.wanted.empty()) return shelf;
    plant_tree(files, shelf.root);
    note_use(shelf.root);
    remove_unused();
  }
  note_use(shelf.root);
  shelf.ready = true;
  return shelf;
}

std::string ReceivedFiles::new_draft() const {
  fs::create_directories(folder_ + "/contents");
  fs::permissions(folder_, fs::perms::owner_all);
  std::random_device random;
  return fmt::format("{}/contents/draft-{:x}-{:x}", folder_, random(), random());
}

void ReceivedFiles::receive(const FilePiece& piece) {
  if (piece.offset == 0) incoming_ = std::ofstream(draft_ = draft_.empty() ? new_draft() : draft_, std::ios::binary);
  incoming_.write(piece.bytes.data(), std::ssize(piece.bytes));
  if (piece.last) incoming_.close();
  if (!incoming_) {
    throw MachineError("file", fmt::format("cannot write in {}: {}; make room there, or set TILESCOPE_HOME", folder_,
                                           std::strerror(errno)));
  }
  if (!piece.last) return;
  fs::permissions(draft_, fs::perms::owner_read);
  fs::rename(draft_, content_path(file_name_of(piece.name)));
}

/// Each file appears whole, so workers may plant one tree together.
void ReceivedFiles::plant_tree(const std::vector<FileEntry>& files, const std::string& root) const {
  for (const FileEntry& file : files) {
    const std::string path = root + file.path;
    if (has_size(path, file.size)) continue;
    fs::create_directories(folder_of(path));
    const std::string draft = new_draft();
    std::error_code no_links;
    fs::create_hard_link(content_path(file.hash), draft, no_links);
    if (no_links) fs::copy_file(content_path(file.hash), draft);
    fs::rename(draft, path);
  }
}

void ReceivedFiles::remove_unused() const {
  const auto long_ago = fs::file_time_type::clock::now() - kKeptFor;
  std::error_code ignored;
  for (const char* part : {"/trees", "/contents"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_ + part, ignored)) {
      const bool is_in_a_tree = entry.is_regular_file(ignored) && entry.hard_link_count(ignored) > 1;
      if (!is_in_a_tree && entry.last_write_time(ignored) < long_ago) fs::remove_all(entry, ignored);
    }
  }
}

std::string ReceivedFiles::new_scratch() { return scratch_.emplace().path(); }

FilePiece ReceivedFiles::fetch(FilePiece wanted) const {
  std::ifstream file(scratch_.value().file(wanted.name), std::ios::binary);
  wanted.bytes.resize(kPieceBytes);
  file.seekg(wanted.offset).read(wanted.bytes.data(), kPieceBytes);
  if (file.bad()) throw MachineError("file", "cannot read back " + wanted.name + "; check the disk of TMPDIR");
  wanted.bytes.resize(file.gcount());
  wanted.last = wanted.bytes.size() < kPieceBytes;
  return wanted;
}

}  // namespace tilescope::jobs
