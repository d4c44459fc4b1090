#include "app/jobs/running/sanitizer_findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/running/sass.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/same_line.h"
#include "profiler/tensor_place.h"

namespace tilescope::jobs {
namespace {

using toolchain::contains;
using toolchain::SanitizerAccess;
using toolchain::SanitizerRecord;

/// An address further than this from every tensor says nothing about which one was meant.
constexpr int64_t kNearBytes = int64_t{1} << 19;

std::string thread_text(const SanitizerAccess& access, const std::string& block) {
  if (access.thread.empty()) return {};
  return fmt::format(" by thread {}{}", access.thread, block.empty() ? "" : " of block " + block);
}

/// "invalid global read of size 4 bytes".
std::string plain_title(std::string title) {
  for (size_t at = 0; (at = title.find("__")) != std::string::npos;) title.erase(at, 2);
  if (title.ends_with('.')) title.pop_back();
  for (char& letter : title) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (const size_t at = title.find(" detected. "); at != std::string::npos) title = title.replace(at, 11, " (") + ")";
  return title;
}

}  // namespace

std::vector<SourcePosition> SanitizerFindings::places_of(const SanitizerAccess& access) {
  std::vector<SourcePosition> places;
  for (const toolchain::SanitizerFrame& frame : access.frames) {
    auto source = std::ranges::find(report_.sources, frame.file, &SourceText::file);
    if (source == report_.sources.end() && !frame.file.empty()) {
      source = std::ranges::find(report_.sources, file_name_of(frame.file),
                                 [](const SourceText& text) { return file_name_of(text.file); });
    }
    if (source == report_.sources.end() || frame.line == 0) continue;
    if (const SourcePosition place{source->file, frame.line}; places.empty() || places.back() != place) {
      places.push_back(place);
    }
  }
  // The listing has columns and callers, and knows who called a library's line. But an offset may count from another
  // function, so it may not contradict a line that the sanitizer names.
  if (!sass_) sass_ = sass_of(report_, request_);
  const bool is_named = !places.empty();
  if (!access.frames.empty()) {
    const std::optional<uint32_t> offset = (is_named ? access.frames.front() : access.frames.back()).offset;
    const auto line = offset ? std::ranges::find(sass_->lines, offset, &ListingLine::address) : sass_->lines.end();
    if (line != sass_->lines.end() && line->source.line != 0 &&
        (!is_named || (same_line(line->source, places.front()) && line->callers.size() + 1 >= places.size()))) {
      places = line->callers;
      places.insert(places.begin(), line->source);
    }
  }
  if (places.empty()) places.push_back({report_.source_file});
  return places;
}

Diagnostic SanitizerFindings::finding_at(const SanitizerAccess& access, Severity severity, std::string code,
                                         std::string message) {
  const std::vector<SourcePosition> places = places_of(access);
  const Language language = report_.launch->language;
  if ((code == "race" || code == "barrier") && (language == Language::Triton || language == Language::CuTile)) {
    severity = Severity::Warning;
    message = message.substr(0, message.rfind("; ")) +
              "; shared memory and barriers are the compiler's work here, so it or the sanitizer errs: try another "
              "toolchain";
  }
  if (places.front().line == 0 && !access.frames.empty() && access.frames.front().offset) {
    message += fmt::format(" (the instruction at {:#x} has no source line)", *access.frames.front().offset);
  }
  return {
      severity, std::move(code), "compute-sanitizer: " + message, places.front(), {places.begin() + 1, places.end()}};
}

std::string SanitizerFindings::describe_address(const SanitizerRecord& record,
                                                const std::vector<uint64_t>& addresses) const {
  if (!record.address) return {};
  const uint64_t address = *record.address;
  if (!contains(record.title, "__global__") || addresses.empty()) return fmt::format(", at address {:#x}", address);
  const auto byte_in = [&](const Tensor& tensor) {
    return std::clamp(static_cast<int64_t>(address - addresses.at(tensor.storage)), INT64_MIN / 2, INT64_MAX / 2);
  };
  const auto distance = [&](const Tensor& tensor) { return profiler::distance_from(tensor, byte_in(tensor)); };
  const Tensor& nearest = *std::ranges::min_element(inputs_.tensors(), {}, distance);
  if (distance(nearest) > kNearBytes) return fmt::format(", at address {:#x}, far from every tensor", address);
  const std::string place = profiler::describe_place(nearest, byte_in(nearest));
  if (distance(nearest) > 0 || contains(record.detail, "misaligned")) return ", " + place;
  return fmt::format(", which starts {} and runs past its end", place);
}

Diagnostic SanitizerFindings::describe(const SanitizerRecord& record, const std::vector<uint64_t>& addresses) {
  if (record.accesses.size() > 1 && !record.accesses.front().kind.empty()) return describe_race(record);
  const SanitizerAccess& access = record.accesses.front();
  const std::string what = plain_title(record.title) + thread_text(access, record.block);
  const auto finding = [&](const char* code, const std::string& rest) {
    return finding_at(access, record.severity, code, what + rest);
  };
  if (contains(record.detail, "misaligned") || contains(record.title, "isaligned")) {
    return finding("misaligned", describe_address(record, addresses) +
                                     ", is misaligned; check pointer casts, offsets and alignment hints");
  }
  if (contains(record.detail, "out of bounds") || contains(record.title, "Out-of-range")) {
    return finding("out-of-bounds", describe_address(record, addresses) + "; check the index, its mask and the grid");
  }
  if (contains(record.title, "Barrier error") || contains(record.title, "Deadlock")) {
    return finding("barrier", "; every thread that a barrier or a mask names must reach it");
  }
  return finding("sanitizer", record.detail.empty() ? "" : ": " + record.detail);
}

Diagnostic SanitizerFindings::describe_race(const SanitizerRecord& record) {
  const bool first_writes = record.accesses[0].kind == "write";
  const SanitizerAccess& write = record.accesses[first_writes ? 0 : 1];
  const SanitizerAccess& other = record.accesses[first_writes ? 1 : 0];
  const SourcePosition there = places_of(other).front();
  return finding_at(write, record.severity, "race",
                    fmt::format("this write to shared memory{} races with a {}{}{}; put {} between them",
                                thread_text(write, record.block), other.kind, thread_text(other, ""),
                                there.line == 0 ? "" : fmt::format(" at {}:{}", file_name_of(there.file), there.line),
                                record.severity == Severity::Warning ? "__syncwarp()" : "__syncthreads()"));
}

void SanitizerFindings::add(const std::vector<SanitizerRecord>& records, const std::vector<uint64_t>& addresses,
                            std::vector<Diagnostic>& findings) {
  for (const SanitizerRecord& record : records) {
    const Diagnostic finding = describe(record, addresses);
    const auto is_twin = [&](const Diagnostic& other) {
      return other.code == finding.code && same_line(other.position, finding.position);
    };
    const auto says_it = [&](const Diagnostic& other) { return is_twin(other) && other.severity >= finding.severity; };
    if (std::ranges::any_of(added_, says_it)) continue;
    std::erase_if(findings,
                  [&](const Diagnostic& other) { return is_twin(other) && other.severity <= finding.severity; });
    findings.push_back(finding);
    added_.push_back(finding);
  }
}

}  // namespace tilescope::jobs
