#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json_archive.h"
#include "profiler/devices.h"

// What the two ends of a link say besides the requests and messages of core/job_protocol.h: lines of the form
// "tilescope-link VERB BODY". An answer has its question's verb, or "failed" and a text.
//
//   ping                       answered at once, even during a job
//   quit                       ends the worker, even during a job
//   gpus                       -> DeviceList
//   cores                      -> a number
//   offer   [FileEntry]        -> Shelf
//   piece   FilePiece          -> true
//   scratch                    -> the path of an empty folder, which lasts until the next is asked for
//   fetch   FilePiece          -> FilePiece with the bytes at that offset; none at the end
//   scan    ScanOrder          -> ScanOutcome, in any order (app/jobs/scan_kernel.h)

namespace tilescope::profiler {
void transfer(JsonArchive& json, DeviceInfo& device);
void transfer(JsonArchive& json, DeviceList& list);
}  // namespace tilescope::profiler

namespace tilescope::jobs {

/// Both ends must give the same: "tilescope 0.1.0 link 1".
std::string link_identity();

constexpr std::string_view kLinkMark = "tilescope-link ";
constexpr size_t kPieceBytes = size_t{1} << 20;

struct LinkLine {
  std::string verb;
  std::string body;
};

/// With its newline.
std::string link_line(std::string_view verb, std::string_view body = {});
std::optional<LinkLine> parse_link_line(std::string_view line);

struct FileEntry {
  std::string path;
  std::string stamp;  ///< Equal on both sides only where they share the file.
  std::string hash;   ///< "" in a first offer, which only asks whether the files are shared.
  int64_t size = 0;
};

struct Shelf {
  bool ready = false;               ///< The files are at their paths, under `root`.
  std::string root;                 ///< "" where they are shared.
  std::vector<std::string> wanted;  ///< The hashes of those that must be sent first.
};

struct FilePiece {
  std::string name;  ///< Piece: a hash. Fetch: a path inside the scratch folder.
  int64_t offset = 0;
  std::string bytes;
  bool last = false;
};

void transfer(JsonArchive& json, FileEntry& file);
void transfer(JsonArchive& json, Shelf& shelf);
void transfer(JsonArchive& json, FilePiece& piece);

}  // namespace tilescope::jobs
