#include "core/missing_part.h"

#include <string_view>

namespace tilescope {

std::optional<std::string> missing_part(const Diagnostic& diagnostic) {
  constexpr std::string_view kCure = "run `tilescope toolchains install ";
  if (diagnostic.severity != Severity::Error) return std::nullopt;
  if (diagnostic.code != "missing-tool" && diagnostic.code != "missing-toolchain") return std::nullopt;
  const size_t cure = diagnostic.message.find(kCure);
  if (cure == std::string::npos) return std::nullopt;
  const std::string rest = diagnostic.message.substr(cure + kCure.size());
  return rest.substr(0, rest.find('`'));
}

}  // namespace tilescope
