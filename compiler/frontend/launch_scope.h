#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/launch_file.h"
#include "compiler/python/evaluator.h"
#include "compiler/python/parser.h"
#include "core/launch.h"

namespace tilescope::frontend {

class LaunchScope;

/// The value of a parameter or an option that the launch file does not give.
struct Fallback {
  std::function<LaunchValue(LaunchScope&)> compute;
  SourcePosition position;

  static Fallback fixed(LaunchValue value, SourcePosition position);
};

using Fallbacks = std::map<std::string, Fallback>;

/// The names of a launch file, each evaluated when it is first needed, so that their order does not matter.
/// Every method throws InputError at the value that is wrong.
class LaunchScope {
 public:
  /// Keeps references to its arguments.
  LaunchScope(const LaunchFile& file, const Fallbacks& fallbacks, python::Evaluator& evaluator)
      : file_(file), fallbacks_(fallbacks), evaluator_(evaluator) {}

  const LaunchFile& file() const { return file_; }

  /// Looks in [args], [let], [options], [globals], then the fallbacks. Null if none has the name.
  const NamedValue* find(const std::string& name);
  /// The value of one entry of those sections.
  const NamedValue& entry(const Node& node);
  std::vector<std::string> names() const;
  /// Whether anything has looked for `name`.
  bool was_used(const std::string& name) const { return used_.contains(name); }

  /// Any value. `name` is what a tensor there is called.
  LaunchValue value(const Node& node, const std::string& name);

  /// A number, a boolean, an expression, or a list of those.
  python::Value expression(const Node& node);
  /// The expression in a string, in which `functions` are also defined.
  python::Value expression(const Node& node, const python::NameLookup& functions);

  /// `what` names the value in messages: "the offset of 'x'".
  int64_t integer(const Node& node, std::string_view what);
  double number(const Node& node, std::string_view what);
  bool boolean(const Node& node, std::string_view what);
  DType dtype(const Node& node);
  /// A list, or an expression that gives a tuple.
  std::vector<int64_t> integers(const Node& node, std::string_view what);

 private:
  const NamedValue& resolve(const void* key, const Node& place, const std::function<LaunchValue()>& compute);
  std::optional<python::Value> look_up(const std::string& name, const Node& user);

  const LaunchFile& file_;
  const Fallbacks& fallbacks_;
  python::Evaluator& evaluator_;
  std::map<const void*, NamedValue> values_;                  ///< By the address of the node or fallback.
  std::vector<std::pair<const void*, std::string>> pending_;  ///< The entries being evaluated, outermost first.
  std::set<std::string> used_;
  std::vector<python::SyntaxTree> trees_;
};

/// Element `index` of a list, to place an error at; the node itself if it is an expression.
const Node& element_of(const Node& node, size_t index);

}  // namespace tilescope::frontend
