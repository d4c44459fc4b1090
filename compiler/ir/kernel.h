#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/opcode.h"
#include "compiler/ir/type.h"
#include "core/diagnostic.h"

namespace tilescope::ir {

/// An SSA value: an index into its kernel's tables.
enum class Value : uint32_t {};
constexpr size_t index_of(Value value) { return static_cast<size_t>(value); }

/// An index into its kernel's locations.
enum class Loc : uint32_t { Unknown = 0 };

struct Location {
  SourcePosition position;
  std::string function;       ///< The kernel or helper that holds `position`.
  Loc caller = Loc::Unknown;  ///< The call that was inlined; Unknown in the kernel's own body.
};

using AttrValue = std::variant<int64_t, double, std::string, std::vector<int64_t>>;

struct Attribute {
  Attr key;
  AttrValue value;

  bool operator==(const Attribute&) const = default;
};

struct Op;

/// Straight-line code that ends with a yield. A list, so that pointers to ops survive edits.
struct Block {
  std::vector<Value> arguments;
  std::list<Op> ops;

  /// The operands of the closing yield.
  std::vector<Value>& yielded();
  const std::vector<Value>& yielded() const;
};

struct Op {
  Opcode opcode = Opcode::Yield;
  std::vector<Value> operands;
  std::vector<Value> results;
  std::vector<Attribute> attributes;
  std::vector<Block> regions;
  Loc loc = Loc::Unknown;

  Value result() const { return results.front(); }

  const AttrValue* find(Attr key) const;
  bool has(Attr key) const { return find(key) != nullptr; }
  int64_t integer(Attr key, int64_t absent = 0) const;
  std::string_view text(Attr key) const;             ///< Empty if absent.
  const std::vector<int64_t>& list(Attr key) const;  ///< Empty if absent.
  void set(Attr key, AttrValue value);
};

/// What the compiler may assume of a kernel parameter.
struct ParameterFacts {
  int divisor = 1;        ///< Of an integer, or of a pointer's address in bytes.
  int alias_of = -1;      ///< For a pointer into the same storage as an earlier parameter: the first such parameter.
  bool negative = false;  ///< Whether an integer's value is below zero.
};

/// One kernel with its helpers inlined. `body.arguments` are its parameters, in the order of the Abi.
class Kernel {
 public:
  std::string name;
  Loc loc = Loc::Unknown;
  Block body;
  std::vector<ParameterFacts> parameters;

  Value add_value(Type type, std::string value_name = {});
  size_t value_count() const { return values_.size(); }
  /// The reference stays valid while values are added.
  const Type& type(Value value) const { return values_[index_of(value)].type; }
  /// The source variable that the value was first given to, or "". Not unique.
  const std::string& name_of(Value value) const { return values_[index_of(value)].name; }
  void set_name(Value value, std::string value_name) { values_[index_of(value)].name = std::move(value_name); }

  Loc add_location(Location location);
  const Location& location(Loc id) const { return locations_[static_cast<size_t>(id)]; }
  /// The calls through which `id` was inlined, innermost first.
  std::vector<SourcePosition> callers(Loc id) const;
  Diagnostic diagnostic_at(Loc id, std::string code, std::string message, Severity severity = Severity::Error) const;

 private:
  struct ValueInfo {
    Type type;
    std::string name;
  };
  std::deque<ValueInfo> values_;
  std::vector<Location> locations_{Location{}};
};

/// Calls `visit` on every op of a Block or const Block, in order, each before the ops of its regions.
template <typename AnyBlock, typename Visitor>
void walk(AnyBlock& block, const Visitor& visit) {
  for (auto& op : block.ops) {
    visit(op);
    for (auto& region : op.regions) walk(region, visit);
  }
}

}  // namespace tilescope::ir
