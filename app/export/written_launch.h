#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/launch_scope.h"
#include "core/report.h"

namespace tilescope::exporting {

/// A report's launch, with the expressions that its values came from: those of the launch file and of the kernel's
/// heuristics, read again from the report's sources.
class WrittenLaunch {
 public:
  /// A value of [args], [let], [options] or [globals], or an item of a tuple there, such as "sizes.0".
  struct Entry {
    std::string name;
    LaunchValue value;
    bool is_argument = false;
    const frontend::Node* node = nullptr;         ///< Null where the launch file does not spell it.
    const python::Function* heuristic = nullptr;  ///< What the source computes it with.
    std::string tuple;                            ///< The entry of which it is an item, or "".
    size_t index = 0;
  };

  /// `settings` are the `--set`s that the report was built with.
  WrittenLaunch(const Report& report, const std::vector<std::string>& settings);

  const Launch& launch() const { return launch_; }
  const frontend::LaunchFile& file() const { return file_; }
  /// The arguments first, in the kernel's order.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(const std::string& name) const;

  /// Why the expressions do not tell what would hold at other sizes; "" if they do.
  const std::string& doubt() const { return doubt_; }

  /// The syntax of a string of the launch file.
  const python::Node& parse(const frontend::Node& node);
  /// The value in this launch of part of an expression, or of part of `heuristic`. Nothing if it has none.
  std::optional<python::Value> evaluate(const python::Node& expression, const python::Function* heuristic);

 private:
  void read_file(const Report& report, const std::vector<std::string>& settings);
  void read_heuristics(const Report& report);
  void add_entry(Entry entry);
  void check_agreement();

  const Launch& launch_;
  frontend::LaunchFile file_;
  std::vector<Entry> entries_;
  std::string doubt_;

  python::SourceProvider sources_;
  python::Evaluator evaluator_;
  std::map<std::string, python::Value> heuristics_;
  std::map<const frontend::Node*, python::SyntaxTree> trees_;
  frontend::LaunchFile no_file_;
  frontend::Fallbacks values_;
  frontend::LaunchScope scope_{no_file_, values_, evaluator_};  ///< Each name has its value in the launch.
};

}  // namespace tilescope::exporting
