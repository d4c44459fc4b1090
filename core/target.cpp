#include "core/target.h"

#include <array>
#include <vector>

#include "core/diagnostic.h"
#include "core/text.h"

namespace tilescope {
namespace {

constexpr int kKiB = 1024;
constexpr std::array<Target, 10> kTargets{{
    {80, 163 * kKiB, 70},
    {86, 99 * kKiB, 71},
    {87, 163 * kKiB, 74},
    {89, 99 * kKiB, 78},
    {90, 227 * kKiB, 80},
    {100, 227 * kKiB, 86},
    {103, 227 * kKiB, 88},
    {110, 227 * kKiB, 90},
    {120, 99 * kKiB, 87},
    {121, 99 * kKiB, 88},
}};

}  // namespace

std::string Target::name() const { return "sm_" + std::to_string(sm); }

std::string Target::chip_name() const { return sm >= 90 ? name() + "a" : name(); }

std::span<const Target> known_targets() { return kTargets; }

Target parse_target(std::string_view name) {
  std::string spelled = "sm_";
  for (const char c : name.substr(name.starts_with("sm_") ? 3 : name.starts_with("sm") ? 2 : 0)) {
    if (c != '.') spelled += c;
  }
  std::vector<std::string> names;
  for (const Target& target : kTargets) {
    if (spelled == target.name() || spelled == target.chip_name()) return target;
    names.push_back(target.name());
  }
  throw InputError("usage", "unknown target '" + std::string(name) + "'; use one of " + join(names, ", "));
}

}  // namespace tilescope
