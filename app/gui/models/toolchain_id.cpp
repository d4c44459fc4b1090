#include "app/gui/models/toolchain_id.h"

#include <algorithm>
#include <cctype>

namespace tilescope::gui {
namespace {

/// Not every "+" is a joint: "triton@3.0.0+dedb7bd".
size_t assembler_start(std::string_view id) {
  if (id.starts_with("ptxas")) return 0;
  const size_t joint = id.find("+ptxas");
  return joint == std::string_view::npos ? id.size() : joint + 1;
}

std::string_view part_played_by(std::string_view stage) {
  if (stage == "ttir" || stage == "tileir") return "tile";
  return stage == "ttgir" ? "layout" : stage;
}

}  // namespace

std::string front_end_of(std::string_view id) {
  const size_t start = assembler_start(id);
  return std::string(start == 0 || start == id.size() ? id.substr(0, start) : id.substr(0, start - 1));
}

std::string assembler_of(std::string_view id) { return std::string(id.substr(assembler_start(id))); }

std::string toolchain_id(const std::string& front_end, const std::string& assembler) {
  return front_end.empty() || assembler.empty() ? front_end + assembler : front_end + "+" + assembler;
}

std::string kind_of(std::string_view id) { return std::string(id.substr(0, id.find_first_of("@+"))); }

std::string completed(std::string_view id, Language language) {
  if (!front_end_of(id).empty()) return std::string(id);
  return toolchain_id(language == Language::Cuda ? "nvrtc" : "embedded", assembler_of(id));
}

bool executes_source(std::string_view id) {
  // However it is spelt: to ask once too often costs little.
  std::string lower = front_end_of(id);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower.find("triton") != std::string::npos || lower.find("cutile") != std::string::npos;
}

bool reads(std::string_view kind, Language language) {
  if (language == Language::Cuda) return kind == "nvrtc";
  if (kind == "cutile") return language == Language::CuTile;
  return kind == "embedded" || (kind == "triton" && language == Language::Triton);
}

std::vector<std::string> stages_made(std::string_view id, Language language) {
  if (language == Language::CuTile && kind_of(id) == "cutile") return {"tileir", "ptx", "sass"};
  if (language == Language::Llvm) return {"llvm", "ptx", "sass"};
  if (language != Language::Triton && language != Language::CuTile) return {"ptx", "sass"};
  if (kind_of(id) == "triton") return {"ttir", "ttgir", "llvm", "ptx", "sass"};
  return {"tile", "layout", "llvm", "ptx", "sass"};
}

std::string counterpart_of(std::string_view stage, const std::vector<std::string>& stages) {
  const auto found = std::ranges::find(stages, part_played_by(stage), part_played_by);
  return found != stages.end() ? *found : "";
}

std::string stage_title(std::string_view stage) {
  if (stage == "tile") return "Tile IR";
  if (stage == "layout") return "Tile IR with layouts";
  if (stage == "tileir") return "CUDA Tile IR";
  if (stage == "llvm") return "LLVM IR";
  std::string title(stage);
  std::ranges::transform(title, title.begin(), [](unsigned char c) { return std::toupper(c); });
  return title;
}

}  // namespace tilescope::gui
