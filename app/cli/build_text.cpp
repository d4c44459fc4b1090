#include "app/cli/build_text.h"

#include <fmt/core.h>

#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

/// "128 x 2", without the trailing ones.
template <class Extent>
std::string extents_text(const std::array<Extent, 3>& extents) {
  std::vector<std::string> parts;
  for (const Extent extent : extents) parts.push_back(std::to_string(extent));
  while (parts.size() > 1 && parts.back() == "1") parts.pop_back();
  return join(parts, " x ");
}

/// Only what the language lets its user choose, or what its compiler chose instead.
std::string launch_text(const Launch& launch, const std::optional<Binary>& binary) {
  std::string text = "grid " + extents_text(launch.grid);
  if (launch.language == Language::Triton) {
    text += fmt::format(", num_warps {}, num_stages {}", launch.options.num_warps, launch.options.num_stages);
  } else if (launch.block) {
    text += ", block " + extents_text(*launch.block);
  } else if (binary && launch.language != Language::CuTile) {  // The driver chooses a tile kernel's block.
    // A cuTile kernel is launched with a block of one thread, which the driver replaces.
    const bool has_shape = binary->block && *binary->block != std::array{1, 1, 1};
    text += ", block " + extents_text(has_shape ? *binary->block : std::array{binary->threads, 1, 1});
  }
  if (binary && extents_text(binary->cluster) != "1") text += ", cluster " + extents_text(binary->cluster);
  if (launch.shared_bytes > 0) text += ", " + bytes_text(launch.shared_bytes) + " dynamic shared";
  return text;
}

}  // namespace

std::string heading_text(const Report& report) {
  std::string details = " in " + paths::for_display(report.source_file);
  if (report.binary) details += ", for " + report.arch + (report.arch_from_gpu ? " (the local GPU)" : "");
  if (!report.toolchain.empty()) details += ", by " + report.toolchain;
  return out().paint(Style::Bold, printable(report.kernel)) + printable(details) + '\n';
}

std::string guesses_text(const Report& report, const Stream& stream) {
  if (report.guesses.empty()) return {};
  std::vector<std::vector<std::string>> rows;
  for (const Guess& guess : report.guesses) rows.push_back({printable(guess.name), "= " + printable(guess.value)});
  return stream.paint(Style::Caution, "guessed") + " (change with --set NAME=EXPR, or in a launch file):\n" +
         table_text(rows);
}

std::vector<std::vector<std::string>> build_rows(const Report& report) {
  std::vector<std::vector<std::string>> rows;
  if (report.launch) rows.push_back({"launch", launch_text(*report.launch, report.binary)});
  if (report.resources) {
    const std::string text = resources_text(*report.resources);
    rows.push_back({"resources", report.resources->spill_bytes > 0 ? out().paint(Style::Caution, text) : text});
  }
  return rows;
}

}  // namespace tilescope::cli
