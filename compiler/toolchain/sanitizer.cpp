#include "compiler/toolchain/sanitizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/disk.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/missing_part.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr double kVersionSeconds = 30;
constexpr std::string_view kPrefix = "=========";

std::optional<Tool> ask_version(const std::string& path) {
  try {
    const ProcessResult result = run_process({{path, "--version"}}, {}, deadline_in(kVersionSeconds));
    const std::string_view version = after(result.out, "Version ");
    if (result.succeeded() && !version.empty()) return tool_of(path, version);
    return std::nullopt;
  } catch (const MachineError&) {
    return std::nullopt;
  }
}

/// Wheels before 13.4.92 scatter its libraries and leave its helpers out: it answers --version, and can start nothing.
bool is_incomplete_wheel(const std::string& root) {
  return is_file(root + "/lib/libTreeLauncherPlaceholder.so") && !is_folder(root + "/compute-sanitizer");
}

std::optional<uint64_t> hexadecimal_after(std::string_view text, std::string_view marker) {
  text = after(text, marker);
  uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value, 16).ec != std::errc()) return std::nullopt;
  return value;
}

/// The "(1,0,0)" that follows `marker`, or "".
std::string coordinates_after(std::string_view text, std::string_view marker) {
  text = trim(after(text, marker));
  if (!text.starts_with('(')) return {};
  std::string coordinates(text.substr(0, text.find(')') + 1));
  std::erase(coordinates, ' ');
  return coordinates;
}

/// Reads "f(int *)+0x90 in k.cu:41", and from before CUDA 12.3 "0x90 in /a/k.cu:41:f(int *)" and
/// "/a/k.cu:41:f(int *) [0x90]".
SanitizerFrame read_frame(std::string_view text) {
  SanitizerFrame frame;
  text = trim(text);
  size_t at = text.starts_with("0x") ? 0 : std::string_view::npos;
  for (const char* marker : {"+0x", ":0x"}) at = std::min(at, text.find(marker));
  frame.offset =
      at != std::string_view::npos ? hexadecimal_after(text.substr(at), "0x") : hexadecimal_after(text, "[0x");
  const std::string_view place = at != std::string_view::npos ? after(text.substr(at), " in ") : text;
  for (size_t colon = place.find(':'); colon != std::string_view::npos; colon = place.find(':', colon + 1)) {
    std::string_view rest = place.substr(colon + 1);
    const std::optional<int> line = take_number(rest);
    if (!line || !(rest.empty() || rest.starts_with(':') || rest.starts_with(" ["))) continue;
    frame.file = place.substr(0, colon);
    frame.line = *line;
    break;
  }
  return frame;
}

/// For a line of a race: "... Write access at PLACE" or "Read Thread (3,0,0) at PLACE".
void add_racing_access(std::string_view line, SanitizerRecord& record) {
  const std::string_view who = line.substr(0, line.find(" at "));
  record.accesses.push_back(
      {contains(who, "Write") ? "write" : "read", coordinates_after(who, "Thread"), {read_frame(after(line, " at "))}});
}

void read_title(std::string_view line, SanitizerRecord& record) {
  for (const std::string_view label : {"Error:", "ERROR:", "Warning:", "WARNING:", "WARN:"}) {
    if (!line.starts_with(label)) continue;
    if (label.starts_with('W')) record.severity = Severity::Warning;
    line = trim(line.substr(label.size()));
  }
  record.title = line;
  record.block = coordinates_after(line, "in block");
  if (line.starts_with("Race reported")) add_racing_access(line, record);
  if (contains(line, "hazard detected")) record.address = hexadecimal_after(line, "__shared__ 0x");
  if (line.starts_with("Deadlock detected")) {
    record.title = line.substr(0, line.find(" called by"));
    record.accesses.push_back(
        {"", coordinates_after(line, "starting at"), {read_frame(line.substr(line.rfind(" at ") + 4))}});
  }
}

void read_continuation(std::string_view line, SanitizerRecord& record) {
  const bool is_race = line.starts_with("Write Thread") || line.starts_with("Read Thread") ||
                       (line.starts_with("and ") && contains(line, " access at "));
  if (is_race) {
    add_racing_access(line, record);
  } else if (line.starts_with("at ")) {
    record.accesses.push_back({.frames = {read_frame(line.substr(3))}});
  } else if (line.starts_with("by thread")) {
    if (record.accesses.empty()) record.accesses.emplace_back();
    record.accesses.back().thread = coordinates_after(line, "by thread");
    record.block = coordinates_after(line, "in block");
  } else if (line.starts_with("Device Frame:") && !record.accesses.empty()) {
    record.accesses.back().frames.push_back(read_frame(after(line, "Device Frame:")));
  } else if (line.starts_with("Address ") || line.starts_with("Access ")) {
    record.detail = line;
    record.address = hexadecimal_after(line, "0x");
  }
}

/// Lines that cast no doubt on its checks. The caller knows better whether the launch failed.
bool is_aside(std::string_view title) {
  constexpr std::array<std::string_view, 3> kStarts{"COMPUTE-SANITIZER", "Program hit",
                                                    "Target application returned an error"};
  return contains(title, "SUMMARY") || contains(title, "clearing it before") ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return title.starts_with(start); });
}

}  // namespace

Tool find_sanitizer() {
  std::string broken;
  const auto search = [&](const std::vector<Place>& places) -> std::optional<Tool> {
    for (const Place& place : places) {
      for (const std::string& folder : {place.programs, folder_of(place.programs) + "/compute-sanitizer"}) {
        const std::string path = folder + "/compute-sanitizer";
        if (place.is_bystander || !is_file(path)) continue;
        if (auto tool = is_incomplete_wheel(folder_of(place.programs)) ? std::nullopt : ask_version(path)) return tool;
        broken = path;
      }
    }
    return std::nullopt;
  };
  const std::optional<std::string> only = only_toolkits();
  std::optional<Tool> tool = search(toolkit_places());
  if (!tool && !only) tool = search(other_places());
  if (tool) return *tool;
  const std::string cause = !broken.empty() ? broken + " does not run"
                            : only ? fmt::format("compute-sanitizer was not found in TILESCOPE_CUDA_PATH ({})", *only)
                                   : "compute-sanitizer was not found in CUDA_HOME, PATH or /usr/local/cuda";
  throw MachineError("missing-tool",
                     cause + "; install the CUDA toolkit" +
                         (only ? " there, or unset TILESCOPE_CUDA_PATH" : ", or " + install_cure("sanitizer")));
}

SanitizerLog read_sanitizer_log(std::string_view text) {
  std::vector<SanitizerRecord> all;
  SanitizerLog log;
  for (const std::string_view raw : split_lines(text)) {
    const std::string_view line = after(raw, kPrefix);
    if (trim(line).empty()) continue;
    if (!line.starts_with("  ")) {
      read_title(trim(line), all.emplace_back());
      if (!log.total && contains(line, "SUMMARY:")) log.total = number_after(line, "SUMMARY:");
    } else if (!all.empty()) {
      read_continuation(trim(line), all.back());
    }
  }
  for (SanitizerRecord& record : all) {
    if (!record.accesses.empty()) {
      log.records.push_back(std::move(record));
    } else if (!is_aside(record.title) && std::ranges::count(log.problems, record.title) == 0) {
      log.problems.push_back(std::move(record.title));
    }
  }
  return log;
}

}  // namespace tilescope::toolchain
