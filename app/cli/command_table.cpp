#include "app/cli/command_table.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <nlohmann/json.hpp>

namespace tilescope::cli {
namespace {

nlohmann::json describe(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  std::string value = option.get_expected_max() == 0 ? "" : option.get_type_name();
  if (names.empty()) value = option.get_name(true);
  return {{"names", names},
          {"value", value},
          {"help", option.get_description()},
          {"is_required", option.get_required()},
          {"takes_many", option.get_expected_max() > 1}};
}

nlohmann::json describe(const CLI::App& command) {
  nlohmann::json options = nlohmann::json::array();
  nlohmann::json commands = nlohmann::json::array();
  for (const CLI::Option* option : command.get_options()) options.push_back(describe(*option));
  for (const CLI::App* under : command.get_subcommands({})) {
    if (!under->get_group().empty()) commands.push_back(describe(*under));
  }
  return {{"name", command.get_name()},
          {"help", command.get_description()},
          {"footer", command.get_footer()},
          {"options", options},
          {"commands", commands}};
}

}  // namespace

std::string command_table(const CLI::App& command) { return describe(command).dump() + '\n'; }

}  // namespace tilescope::cli
