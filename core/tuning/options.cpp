#include "core/tuning/options.h"

#include <algorithm>

#include "core/diagnostic.h"
#include "core/json_archive.h"
#include "core/split_list.h"
#include "core/text.h"

namespace tilescope {

TuneAxis parse_axis(std::string_view text) {
  const size_t equals = text.find('=');
  TuneAxis axis{std::string(trim(text.substr(0, equals)))};
  if (equals != text.npos) axis.values = split_list(text.substr(equals + 1));
  if (axis.name.empty() || axis.values.empty() || std::ranges::count(axis.values, "") > 0) {
    throw InputError("usage", "values to try are written as in BLOCK=64,128, not '" + std::string(text) + "'");
  }
  return axis;
}

Settings parse_size(std::string_view text) {
  Settings size = split_list(text);
  if (size.empty() || std::ranges::any_of(size, [](const std::string& part) { return part.find('=') == part.npos; })) {
    throw InputError("usage", "a size is written as in M=512,N=512, not '" + std::string(text) + "'");
  }
  return size;
}

static void transfer(JsonArchive& json, TuneAxis& axis) {
  json.required("name", axis.name);
  json.required("values", axis.values);
}

void transfer(JsonArchive& json, TuneOptions& options) {
  json.field("space", options.space);
  json.field("varied", options.varied);
  json.field("toolchains", options.toolchains);
  json.field("sizes", options.sizes);
  json.field("restart", options.restart);
}

void transfer(JsonArchive& json, TrialOptions& options) {
  json.member("step", [&] { transfer_enum(json, options.step, {"prepare", "try", "race", "confirm"}); }, true);
  json.field("best_us", options.best_us);
}

}  // namespace tilescope
