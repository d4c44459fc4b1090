#pragma once

#include "compiler/frontend/cutile/objects.h"
#include "compiler/frontend/triton/function.h"

namespace tilescope::cutile {

/// Lowers one call of one function by cuTile's rules: a constant stays one until run-time control flow chooses its
/// value, any function is tile code, and loops may be left early. The members are in function.cpp and loops.cpp.
class Frame : public triton::Frame {
 public:
  /// The variables of a call, for the functions that are defined in it.
  struct Environment {
    const Variables* live = nullptr;  ///< Null once the call has returned.
    Variables last;
    const Environment* outer = nullptr;
  };

  Frame(Emitter& emitter, const python::Function& function, const Environment* outer = nullptr)
      : triton::Frame(emitter, function), outer_(outer) {}
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() override;

 private:
  /// How a loop's body ends. To its scope each is a return, of this code and the values that the loop carries.
  enum class Exit : uint8_t { Continue, Break, Return };
  struct Loop {
    Variables carried;  ///< As they are at the top of the body.
    bool is_unrolled = false;
  };

  Value stored(const Value& value) override { return value; }
  void reconcile(Branch& branch, Value& first, Value& second) override;
  bool fixes_types() const override { return false; }
  ir::Value scalar_condition(const Value& condition) override;

  Value evaluate_here(const Node& node) override;
  Value read_name(const python::ast::Name& name);
  Value read_item(const python::ast::Subscript& node);
  Value call(const python::ast::Call& node);
  Value short_circuit(bool is_and, std::span<const Node* const> operands);
  /// From the operator at `index` on, whose left operand is `left`.
  Value compare_chain(const python::ast::Compare& node, const Value& left, size_t index);
  Value format_text(const python::ast::Sequence& node);
  Value define(const python::ast::FunctionDef& definition);

  void execute_here(const Node& node) override;
  [[noreturn]] void execute_raise(const python::ast::Raise& node);

  void run_for(const python::ast::For& node);
  void run_unrolled(const python::ast::For& node, const python::Values& items);
  void run_counted(const python::ast::For& node, const Handles& bounds);
  /// A loop with a hidden variable that says how its body ended. `start` runs at the top of the body.
  void run_until_exit(const python::Nodes& body, std::set<std::string> assigned, const std::function<Value()>& test,
                      const std::function<void()>& start);
  /// Makes run-time values of the variables that a loop may change.
  void prepare_loop(const std::set<std::string>& assigned);
  /// Gives the Exit, as a scalar.
  Value run_body(const python::Nodes& body, const std::set<std::string>& assigned, const std::function<void()>& start);
  /// What the innermost scope gives when it is left in this way.
  Value leave(Exit exit);

  const Environment* outer_;
  Environment* environment_ = nullptr;  ///< Kept by the emitter, since a function may be returned.
  const Loop* loop_ = nullptr;
  std::list<Node> implied_continues_;
  int hidden_variables_ = 0;
  bool is_static_ = false;  ///< Inside ct.static_eval and its kin, where functions are plain Python.
};

}  // namespace tilescope::cutile
