#pragma once

#include <array>
#include <functional>
#include <list>
#include <map>
#include <set>

#include "compiler/frontend/triton/objects.h"

namespace tilescope::triton {

/// Calls anything callable from a kernel. A jit function is inlined at the emitter's location.
Value call_value(Emitter& e, const Value& callee, const python::Arguments& arguments);

/// Fails if the call of `function` that is being inlined lies too deep.
void check_call_depth(Emitter& e, const python::Function& function);

/// Every variable that the statements of a loop's body may bind.
std::set<std::string> names_assigned_in(const python::Nodes& body);

/// Lowers one call of one jit function, by running its statements: compile-time values are computed, and run-time ones
/// emit ops. The members are spread over expressions.cpp, statements.cpp, branches.cpp and loops.cpp.
///
/// Another tile language overrides the virtual members, in which its rules may differ from Triton's.
///
/// On an exception, the emitter's location is left at the innermost expression, for the caller to blame.
class Frame {
 public:
  /// The emitter's location is that of the call, or Unknown for the kernel.
  Frame(Emitter& emitter, const python::Function& function) : e_(emitter), function_(function), caller_(emitter.loc) {}
  virtual ~Frame() = default;

  /// Takes one value for each parameter, and gives what the function returns.
  Value run(const python::Values& arguments);

 protected:
  using Node = python::Node;
  using Variables = std::map<std::string, Value>;

  /// How a run of statements ends.
  struct Outcome {
    std::optional<Variables> variables;  ///< If it may go on to the next statement.
    std::optional<Value> result;         ///< If it may return.
    ir::Value has_returned{};            ///< If it may do either.
  };

  /// A run-time `if` whose op is not made yet. The IR has no early exit, so when one side returns, the other side stays
  /// open and takes the statements that follow.
  struct Branch {
    ir::Value condition{};
    ir::Block* parent = nullptr;
    ir::Loc loc = ir::Loc::Unknown;
    size_t first_inner_value = 0;  ///< Values from this index on are made inside the regions.
    std::array<ir::Block, 2> regions;
    std::array<Outcome, 2> outcomes;
    int open_side = 0;
  };
  class Merge;
  class Carry;

  /// What a variable or a result holds when it is given `value`.
  virtual Value stored(const Value& value) { return materialize(e_, value); }
  /// May convert what the sides of a branch give, each in its region, so that they have one type.
  virtual void reconcile(Branch& /*branch*/, Value& /*first*/, Value& /*second*/) {}
  /// Whether a run-time `if` must leave each variable's type as it is. If not, a conflict only drops the variable.
  virtual bool fixes_types() const { return true; }

  ir::Loc location_of(const Node& node);
  /// Runs `action` with the emitter at `node`.
  template <typename Action>
  Value at(const Node& node, const Action& action) {
    const ir::Loc outer = enter(node);
    Value value = action();
    --e_.nesting;
    e_.loc = outer;
    return value;
  }
  ir::Loc enter(const Node& node);
  [[noreturn]] void reject(const Node& node);

  Value evaluate(const Node& node);
  virtual Value evaluate_here(const Node& node);
  Value read_global(const python::ast::Name& name);
  Value read_attribute(const python::ast::Attribute& node);
  python::Values evaluate_all(const python::Nodes& nodes);
  python::Arguments evaluate_arguments(const python::ast::Call& node);
  Value evaluate_call(const python::ast::Call& node);
  Value evaluate_logic(const python::ast::BoolOp& node);
  Value evaluate_comparison(const python::ast::Compare& node);
  Value evaluate_text(const python::ast::Sequence& node);
  Value evaluate_comprehension(const python::ast::Comprehension& node);

  /// Stops early once `result_` is set.
  void execute(const python::Nodes& statements);
  virtual void execute_here(const Node& node);
  void execute_expression(const Node& expression);
  void execute_annotated(const python::ast::AnnAssign& node);
  void execute_return(const python::ast::Wrapper& node);
  void assign(const Node& target, const Value& value);
  void bind(const std::string& name, const Value& value);
  /// Drops a variable, remembering why for when it is read.
  void forget(const std::string& name, std::string reason);
  [[noreturn]] void fail_changed_type(const std::string& name, const Value& before, const Value& after,
                                      std::string_view where);

  Outcome execute_scope(const python::Nodes& statements, bool ends_function = false);
  virtual ir::Value scalar_condition(const Value& condition);
  Branch begin_branch(ir::Value condition);
  void leave_open(Branch branch, int side);
  void execute_if(const python::ast::If& node);
  Value evaluate_conditional(const python::ast::IfExp& node);
  /// What `side(0)` gives where the condition holds, and else `side(1)`.
  Value choose(ir::Value condition, const std::function<Value(int)>& side);

  void execute_for(const python::ast::For& node);
  void execute_counted(const python::ast::For& node, const LoopRange& range);
  void execute_while(const python::ast::While& node);
  /// These make a loop that carries those of the variables `assigned` that exist. `bounds` are start, stop and step.
  ir::Op& emit_for(const std::set<std::string>& assigned, std::vector<ir::Value> bounds,
                   const std::function<void(ir::Value index)>& body);
  void emit_while(const std::set<std::string>& assigned, const std::function<ir::Value()>& test,
                  const std::function<void()>& body);

  Emitter& e_;
  const python::Function& function_;
  ir::Loc caller_;
  std::unordered_map<const Node*, ir::Loc> locations_;

  Variables variables_;
  std::map<std::string, ir::Loc> assigned_at_;
  std::map<std::string, std::string> forgotten_;
  bool in_loop_ = false;

  // Of the innermost scope: the function's body, or a side of a run-time `if`.
  std::optional<Value> result_;
  std::list<Branch> open_branches_;
};

}  // namespace tilescope::triton
