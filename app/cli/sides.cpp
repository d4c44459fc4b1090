#include "app/cli/sides.h"

#include <algorithm>

#include "core/diagnostic.h"
#include "core/paths.h"
#include "core/split_list.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kMostSides = 64;

bool is_saved(const std::string& file) { return file.ends_with(".json"); }

/// The values of one list, each as a side that has only that field.
using Axis = std::vector<Side>;

Axis axis_of(const std::vector<std::string>& values, std::string Side::* field) {
  Axis axis;
  for (const std::string& value : values) {
    axis.emplace_back().*field = value;
    if (values.size() > 1) axis.back().label = value;
  }
  return axis;
}

Axis varied_axis(const std::string& varied) {
  const size_t equals = varied.find('=');
  const std::string name(trim(varied.substr(0, equals)));
  std::vector<std::string> values;
  if (equals != std::string::npos) values = split_list(varied.substr(equals + 1));
  if (name.empty() || values.size() < 2 || std::ranges::count(values, "") > 0) {
    throw InputError("usage", "--vary takes a name and two or more values, as in BLOCK=64,128, not '" + varied + "'");
  }
  Axis axis;
  for (const std::string& value : values) axis.push_back({.label = name + "=" + value, .sets = {name + "=" + value}});
  return axis;
}

Side merged(Side side, const Side& more) {
  side.label += (side.label.empty() || more.label.empty() ? "" : " ") + more.label;
  side.toolchain += more.toolchain;
  side.arch += more.arch;
  side.sets.insert(side.sets.end(), more.sets.begin(), more.sets.end());
  return side;
}

void multiply(std::vector<Side>& sides, const Axis& axis) {
  if (axis.empty()) return;
  if (sides.size() * axis.size() > kMostSides) {
    throw InputError("usage", "these lists multiply to more than " + std::to_string(kMostSides) + " sides; vary less");
  }
  std::vector<Side> product;
  for (const Side& side : sides) {
    for (const Side& value : axis) product.push_back(merged(side, value));
  }
  sides = std::move(product);
}

}  // namespace

std::vector<Side> combine_sides(const SideChoices& choices) {
  const size_t sources = choices.files.size() - std::ranges::count_if(choices.files, is_saved);
  const std::vector<Axis> pairable{axis_of(choices.toolchains, &Side::toolchain), axis_of(choices.archs, &Side::arch)};
  if (sources == 0 && !(choices.toolchains.empty() && choices.archs.empty() && choices.varied.empty())) {
    throw InputError("usage",
                     "a saved report is used as it is, so --toolchain, --arch and --vary need a source or a launch "
                     "file beside it");
  }
  std::vector<Side> all;
  size_t source_index = 0;
  for (const std::string& file : choices.files) {
    std::vector<Side> sides{{.label = choices.files.size() > 1 ? paths::for_display(file) : "", .file = file}};
    if (!is_saved(file)) {
      for (const Axis& axis : pairable) multiply(sides, axis.size() == sources ? Axis{axis[source_index]} : axis);
      for (const std::string& varied : choices.varied) multiply(sides, varied_axis(varied));
      ++source_index;
    }
    all.insert(all.end(), sides.begin(), sides.end());
  }
  return all;
}

}  // namespace tilescope::cli
