#include "app/cli/saved_launch.h"

#include "core/file.h"
#include "core/launch_file_text.h"

namespace tilescope::cli {

std::string save_launch(const Report& report, const std::string& path) {
  if (!report.launch) throw InputError("usage", "this report holds no launch to save; compile its source instead");
  const std::string target = path.empty() ? launch_file_beside(report.launch->source) : absolute_path(path);
  if (!target.ends_with(".toml")) throw InputError("usage", "the name of a launch file must end with .toml", {target});
  if (is_name_taken(target)) {
    throw InputError("file", "this file exists; remove it, or name another with --save-launch PATH", {target});
  }
  write_file(target, launch_file_text(*report.launch, target));
  return target;
}

}  // namespace tilescope::cli
