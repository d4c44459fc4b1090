#include "app/jobs/remote/link_messages.h"

#include <fmt/core.h>

#include "core/job_protocol.h"

namespace tilescope::profiler {

void transfer(JsonArchive& json, DeviceInfo& device) {
  json.field("index", device.index);
  json.field("name", device.name);
  json.field("sm", device.sm);
  json.field("memory_bytes", device.memory_bytes);
  json.field("multiprocessors", device.multiprocessors);
  json.field("max_shared_bytes", device.max_shared_bytes);
  json.field("l2_bytes", device.l2_bytes);
}

void transfer(JsonArchive& json, DeviceList& list) {
  json.field("devices", list.devices);
  json.field("driver_version", list.driver_version);
  json.field("problem", list.problem);
}

}  // namespace tilescope::profiler

namespace tilescope::jobs {

std::string link_identity() { return fmt::format("tilescope {} link {}", tilescope_version(), kProtocolVersion); }

std::string link_line(std::string_view verb, std::string_view body) {
  return fmt::format("{}{} {}\n", kLinkMark, verb, body);
}

std::optional<LinkLine> parse_link_line(std::string_view line) {
  if (!line.starts_with(kLinkMark)) return std::nullopt;
  line.remove_prefix(kLinkMark.size());
  const size_t space = line.find(' ');
  return LinkLine{std::string(line.substr(0, space)), space == line.npos ? "" : std::string(line.substr(space + 1))};
}

void transfer(JsonArchive& json, FileEntry& file) {
  json.member("path", [&] { json.exact(file.path); });
  json.field("stamp", file.stamp);
  json.field("hash", file.hash);
  json.field("size", file.size);
}

void transfer(JsonArchive& json, Shelf& shelf) {
  json.field("ready", shelf.ready);
  json.field("root", shelf.root);
  json.field("wanted", shelf.wanted);
}

void transfer(JsonArchive& json, FilePiece& piece) {
  json.field("name", piece.name);
  json.field("offset", piece.offset);
  json.member("bytes", [&] { json.base64(piece.bytes); });
  json.field("last", piece.last);
}

}  // namespace tilescope::jobs
