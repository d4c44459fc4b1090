#include "core/missing_part.h"

namespace tilescope {
namespace {

constexpr std::string_view kCure = "run `tilescope toolchains install ";

}  // namespace

std::string install_cure(std::string_view part) { return std::string(kCure).append(part) + '`'; }

std::optional<std::string> missing_part(const Diagnostic& diagnostic) {
  const bool is_stopped_by_it = diagnostic.severity == Severity::Error &&
                                (diagnostic.code == "missing-tool" || diagnostic.code == "missing-toolchain");
  if (!is_stopped_by_it && diagnostic.code != "no-cupti") return std::nullopt;
  const size_t cure = diagnostic.message.find(kCure);
  if (cure == std::string::npos) return std::nullopt;
  const std::string rest = diagnostic.message.substr(cure + kCure.size());
  return rest.substr(0, rest.find('`'));
}

}  // namespace tilescope
