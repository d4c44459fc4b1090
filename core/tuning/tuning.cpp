#include "core/tuning/tuning.h"

#include <array>

#include "core/report_json.h"
#include "core/text.h"

namespace tilescope {
namespace {

constexpr std::array<std::string_view, 8> kOutcomeNames{"pass", "unchecked", "wrong",  "crashed",
                                                        "hung", "too-large", "failed", "untried"};

}  // namespace

std::string_view name_of(TrialOutcome outcome) { return kOutcomeNames[static_cast<size_t>(outcome)]; }

std::string setting_name(std::string_view setting) { return std::string(trim(setting.substr(0, setting.find('=')))); }

std::string setting_value(std::string_view setting) { return std::string(trim(setting.substr(setting.find('=') + 1))); }

std::string value_in(const Settings& sets, std::string_view name) {
  std::string value;
  for (const std::string& setting : sets) {
    if (setting_name(setting) == name) value = setting_value(setting);
  }
  return value;
}

void transfer(JsonArchive& json, Candidate& candidate) {
  json.field("sets", candidate.sets);
  json.field("toolchain", candidate.toolchain);
  json.field("as_written", candidate.as_written);
  json.member("outcome", [&] {
    auto index = static_cast<size_t>(candidate.outcome);
    json.choice(index, kOutcomeNames);
    if (json.reading()) candidate.outcome = static_cast<TrialOutcome>(index);
  });
  json.field("detail", candidate.detail);
  json.field("resources", candidate.resources);
  json.field("time_us", candidate.time_us);
  json.field("timed_launches", candidate.timed_launches);
  json.field("finalist", candidate.finalist);
  json.field("resumed", candidate.resumed);
  json.field("same_as", candidate.same_as);
  transfer_nullable(json, "triton_config", candidate.triton_config);
}

static void transfer(JsonArchive& json, Ranking& ranking) {
  json.field("size", ranking.size);
  transfer_nullable(json, "device_name", ranking.device_name);
  json.field("arch", ranking.arch);
  json.field("devices", ranking.devices);
  json.field("reference", ranking.reference);
  json.field("candidates", ranking.candidates);
  json.field("best", ranking.best);
  json.expect(!ranking.best || (*ranking.best < ranking.candidates.size() && ranking.candidates[*ranking.best].time_us),
              "name a timed candidate as the best");
}

static void transfer(JsonArchive& json, TunedName& tuned) {
  json.required("name", tuned.name);
  json.field("section", tuned.section);
}

void transfer(JsonArchive& json, Tuning& tuning) {
  json.field("space", tuning.space);
  json.field("names", tuning.names);
  transfer_nullable(json, "launch_file", tuning.launch_file);
  json.field("rankings", tuning.rankings);
}

}  // namespace tilescope
