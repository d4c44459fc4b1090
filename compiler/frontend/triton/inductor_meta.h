#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/value.h"

namespace tilescope::triton {

/// What PyTorch's Inductor says of a kernel in its `triton_heuristics` decorator, in any release from 2.0 on.
class InductorMeta {
 public:
  struct Parameter {
    std::string type;        ///< "*fp16", "i32", "constexpr", or "" if the signature leaves it out.
    bool divisible = false;  ///< By 16.
    std::optional<python::Value> constant;
  };

  /// Nullopt if the function has no such decorator. The result refers to `kernel`.
  static std::optional<InductorMeta> read(const python::Function& kernel);

  std::string heuristic;              ///< "pointwise", "reduction", "template", ...
  std::vector<Parameter> parameters;  ///< One for each of the function's.
  SourcePosition position;

  /// A keyword of the decorator, or an entry of one of its dictionaries. Nullopt if absent or not constant.
  std::optional<python::Value> find(std::string_view name) const;

 private:
  const python::Node* find_node(std::string_view name) const;
  std::optional<python::Value> evaluate(const python::Node* node) const;
  Parameter* parameter_at(const python::Value& key);
  void read_facts(const python::Node& facts);

  const python::Function* kernel_ = nullptr;
  const python::Decorator* decorator_ = nullptr;
};

/// The entry of a dictionary, or nullopt if there is none or `table` is something else.
std::optional<python::Value> entry_of(const std::optional<python::Value>& table, const python::Value& key);

}  // namespace tilescope::triton
