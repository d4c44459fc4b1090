#include "app/gui/models/history_table.h"

#include "core/profile/cells.h"

namespace tilescope::gui {

Table history_table(const ProfileHistory& history) {
  Table table{"history", "Profiles", {"profile", "median", "mode", "registers", "toolchain", "GPU", "what changed"}};
  for (auto record = history.records().rbegin(); record != history.records().rend(); ++record) {
    const Report& report = (*record)->report;
    const std::optional<Timing>& timing = report.profile->timing;
    const int number = (*record)->number;
    table.rows.push_back({{{std::to_string(number) + (*record == history.baseline() ? ", the baseline" : ""), number},
                           timing ? number_cell(timing->median_us, "µs") : number_cell(std::nullopt),
                           {timing ? timing->mode : ""},
                           report.resources ? number_cell(report.resources->registers) : number_cell(std::nullopt),
                           {report.toolchain},
                           {report.profile->device ? report.profile->device->name : "none"},
                           {(*record)->change}}});
  }
  return table;
}

}  // namespace tilescope::gui
