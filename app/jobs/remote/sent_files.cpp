#include "app/jobs/remote/sent_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>

#include "compiler/cache/cache.h"
#include "core/file.h"

namespace tilescope::jobs {
namespace {

/// Enough to keep a distant connection busy.
constexpr int kPiecesInFlight = 8;

/// Shows `visit` the file's pieces, at least one, and gives its hash.
std::string read_pieces(const std::string& path, const std::function<void(const std::string&)>& visit) {
  std::ifstream file(path, std::ios::binary);
  std::string hash;
  for (std::string bytes; hash.empty() || !file.eof();) {
    bytes.resize(kPieceBytes);
    file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    if (!file && !file.eof()) throw InputError("file", "cannot read " + path + "; check its permissions");
    bytes.resize(file.gcount());
    hash = cache::key_of({hash, bytes});
    visit(bytes);
  }
  return hash;
}

void add_hash(FileEntry& file) {
  static std::mutex mutex;
  static std::map<std::string, FileEntry> known;
  const std::scoped_lock lock(mutex);
  if (known[file.path].stamp != file.stamp) {
    file.hash = read_pieces(file.path, [&](const std::string& bytes) { file.size += std::ssize(bytes); });
    known[file.path] = file;
  }
  file = known[file.path];
}

void upload(Link& link, const std::vector<FileEntry>& files, const JobObserver& observer) {
  double total = 1;
  double sent = 0;
  for (const FileEntry& file : files) total += static_cast<double>(file.size);
  int in_flight = 0;
  const auto send = [&](const FilePiece& piece) {
    for (; in_flight >= kPiecesInFlight; --in_flight) link.hear<bool>("piece");
    link.tell("piece", piece);
    ++in_flight;
  };
  for (const FileEntry& file : files) {
    int64_t offset = 0;
    const std::string hash = read_pieces(file.path, [&](const std::string& bytes) {
      observer.progress({.phase = "sending " + file_name_of(file.path), .fraction = sent / total});
      send({file.hash, offset, bytes});
      offset += std::ssize(bytes);
      sent += static_cast<double>(bytes.size());
    });
    // A file that has changed meanwhile is left unfinished, and so is not kept under a hash that is not its own.
    if (hash == file.hash) send({.name = file.hash, .offset = offset, .last = true});
  }
  for (; in_flight > 0; --in_flight) link.hear<bool>("piece");
}

}  // namespace

std::string send_files(Link& link, const std::set<std::string>& paths, const JobObserver& observer) {
  if (paths.empty() || link.runner().empty()) return {};
  std::vector<FileEntry> files;
  for (const std::string& path : paths) files.push_back({path, cache::stamp_of(path)});
  if (link.ask<Shelf>("offer", files).ready) return {};

  for (FileEntry& file : files) add_hash(file);
  auto shelf = link.ask<Shelf>("offer", files);
  if (!shelf.ready) {
    std::set<std::string> wanted(shelf.wanted.begin(), shelf.wanted.end());
    std::vector<FileEntry> lacking;
    for (const FileEntry& file : files) {
      if (wanted.erase(file.hash) > 0) lacking.push_back(file);
    }
    upload(link, lacking, observer);
    shelf = link.ask<Shelf>("offer", files);
  }
  if (!shelf.ready) {
    const auto changed = std::ranges::find(files, shelf.wanted.at(0), &FileEntry::hash);
    throw InputError("file", "the file changed while it was sent; try again", {changed->path});
  }
  link.hide_root(shelf.root);
  return shelf.root;
}

void fetch_file(Link& link, const std::string& name, const std::string& path) {
  std::string bytes;
  for (bool is_whole = false; !is_whole;) {
    const int pieces = bytes.empty() ? 1 : kPiecesInFlight;
    for (int i = 0; i < pieces; ++i) {
      link.tell("fetch", FilePiece{name, static_cast<int64_t>(bytes.size() + i * kPieceBytes)});
    }
    for (int i = 0; i < pieces; ++i) {
      const auto piece = link.hear<FilePiece>("fetch");
      bytes += piece.bytes;
      is_whole = piece.last;
    }
  }
  if (!bytes.empty()) write_file(path, bytes);
}

}  // namespace tilescope::jobs
