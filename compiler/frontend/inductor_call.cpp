#include "compiler/frontend/inductor_call.h"

#include <algorithm>

#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;
using python::Arguments;
using python::BinaryOperator;
using python::Value;

constexpr int64_t kMaxSpan = int64_t{1} << 40;

/// What only running the wrapper would tell, such as the result of a library's kernel.
class Unknown : public python::Object {
 public:
  std::string type_name() const override { return "unknown"; }
  bool truth() const override { throw InputError("unknown-value", "the value is known only at run time"); }
};

[[noreturn]] void fail_unreadable() { throw InputError("unknown-value", "this is no tensor of a known layout"); }

std::vector<int64_t> integers_of(const Value& list) {
  std::vector<int64_t> numbers;
  for (const Value& item : python::iterate(list)) numbers.push_back(python::to_int64(item, "an extent"));
  return numbers;
}

std::optional<TensorSpec> tensor_of(const Value& value) {
  if (python::type_name(value) != "tensor") return std::nullopt;
  return std::get<TensorSpec>(from_python(value).data);
}

Value cdiv(const Value& a, const Value& b) { return python::call(python::external("triton.cdiv"), {{a, b}}); }
Value times(const Value& a, const Value& b) { return python::binary(BinaryOperator::Mult, a, b); }

/// The grids of Inductor's own templates, which older wrappers leave to functions in PyTorch.
std::optional<Value> template_grid(const std::string& function, const python::Values& a) {
  const auto tiles = [&](const Value& size, const char* block) {
    return cdiv(size, python::subscript(a.back(), block));
  };
  if (function == "mm_grid" && a.size() == 3) {
    return Value::tuple({times(tiles(a[0], "BLOCK_M"), tiles(a[1], "BLOCK_N"))});
  }
  if (function == "bmm_grid" && a.size() == 4) {
    return Value::tuple({times(tiles(a[1], "BLOCK_M"), tiles(a[2], "BLOCK_N")), a[0]});
  }
  if ((function == "conv_grid" || function == "conv2d_grid") && a.size() == 5) {
    return Value::tuple({tiles(times(a[0], times(a[2], a[3])), "BLOCK_M"), tiles(a[1], "BLOCK_N"),
                         python::subscript(a.back(), "GROUPS")});
  }
  if (function == "flex_attention_grid" && a.size() == 5)
    return Value::tuple({tiles(a[2], "BLOCK_M"), times(a[0], a[1])});
  return std::nullopt;
}

/// Follows a wrapper's straight-line host code. Its functions call a buffer by one name, so they share their locals.
class Host {
 public:
  Host(python::Evaluator& evaluator, python::Module& wrapper) : evaluator_(evaluator), wrapper_(wrapper) {}

  /// Runs the statements of a function or block that come before `stop`.
  void follow(const python::Node& block, const python::Node& stop) {
    bool stopped = false;
    python::walk(block, [&](const python::Node& node) {
      stopped = stopped || &node == &stop;
      if (stopped || &node == &block) return !stopped;
      if (const auto* assign = node.get_if<ast::Assign>()) bind(*assign->targets.front(), evaluate(*assign->value));
      if (const auto* call = node.get_if<ast::Call>()) note_assertion(*call);
      if (node.kind == python::Kind::Return) result = evaluate(node);
      const auto* inner = node.get_if<ast::FunctionDef>();
      // A grid function returns one grid for each configuration, in their order.
      if (inner != nullptr) locals_[inner->name] = first_result(*inner);
      return inner == nullptr;
    });
  }

  void set(const std::string& name, const Value& value) { locals_[name] = value; }

  Value evaluate(const python::Node& node) {
    try {
      if (node.kind == python::Kind::Return) {
        const python::Node* value = node.as<ast::Wrapper>().value;
        return value == nullptr ? Value() : evaluate(*value);
      }
      return evaluator_.evaluate(node, wrapper_, [&](const std::string& name) { return look_up(name); });
    } catch (const InputError&) {
      return python::make_object<Unknown>();
    }
  }

  InductorCall::Argument argument(const Value& value) const {
    try {
      return from_python(value);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  Value grid(const python::Node& node) {
    const auto* call = node.get_if<ast::Call>();
    const std::string function = call == nullptr ? "" : python::dotted_name(*call->func);
    if (!function.starts_with("torch._inductor.")) return evaluate(node);
    python::Values arguments;
    for (const python::Node* given : call->args) arguments.push_back(evaluate(*given));
    try {
      return template_grid(function.substr(function.rfind('.') + 1), arguments).value_or(evaluate(node));
    } catch (const InputError&) {
      return python::make_object<Unknown>();
    }
  }

  Value result;  ///< What the last function returned.

 private:
  Value first_result(const ast::FunctionDef& function) {
    const python::Node* first = nullptr;
    python::walk(function, [&](const python::Node& node) {
      if (first == nullptr && node.kind == python::Kind::Return) first = &node;
      return first == nullptr;
    });
    return first == nullptr ? Value() : evaluate(*first);
  }

  void bind(const python::Node& target, const Value& value) {
    if (const auto* name = target.get_if<ast::Name>()) locals_[name->id] = value;
    const auto* names = target.get_if<ast::Sequence>();
    if (names == nullptr) return;
    const bool fits = value.items() != nullptr && value.items()->size() == names->elements.size();
    for (size_t i = 0; i < names->elements.size(); ++i) {
      // `a, b = args` keeps the examples of those names.
      locals_.try_emplace(python::dotted_name(*names->elements[i]), python::make_object<Unknown>());
      if (fits) bind(*names->elements[i], (*value.items())[i]);
    }
  }

  Value make_tensor(const Value& shape, const std::optional<Value>& strides, const std::optional<TensorSpec>& base,
                    int64_t offset) {
    TensorSpec tensor{.shape = integers_of(shape)};
    double span = 1;
    for (const int64_t extent : tensor.shape) span *= std::max<double>(extent, 1);
    if (span > kMaxSpan || offset < 0 || offset > kMaxSpan) fail_unreadable();
    tensor.strides = strides ? integers_of(*strides) : row_major_strides(tensor.shape);
    if (tensor.strides.size() != tensor.shape.size()) fail_unreadable();
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      const double reach = static_cast<double>(tensor.shape[axis]) * static_cast<double>(tensor.strides[axis]);
      if (tensor.shape[axis] < 0 || tensor.strides[axis] < 0 || reach > kMaxSpan) fail_unreadable();
    }
    tensor.offset = offset + (base ? base->offset : 0);
    return to_python({tensor}, base ? base->view_of : std::to_string(++buffers_));
  }

  void assert_layout(const python::Node& subject, const Value& shape, const Value& strides) {
    const std::string name = python::dotted_name(subject);
    locals_[name] = make_tensor(shape, strides, locals_.contains(name) ? tensor_of(locals_[name]) : std::nullopt, 0);
  }

  void note_assertion(const ast::Call& call) {
    const std::string function = python::dotted_name(*call.func);
    if (!function.starts_with("assert_size_stride") || call.args.size() < 3) return;
    const Value shape = evaluate(*call.args[1]);
    const Value strides = evaluate(*call.args[2]);
    try {
      const auto* group = call.args[0]->get_if<ast::Sequence>();
      if (group == nullptr) return assert_layout(*call.args[0], shape, strides);
      for (size_t i = 0; i < group->elements.size(); ++i) {
        assert_layout(*group->elements[i], python::subscript(shape, i), python::subscript(strides, i));
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the tensor's size is then guessed
    }
  }

  std::optional<Value> look_up(const std::string& name) {
    if (const auto local = locals_.find(name); local != locals_.end()) return local->second;
    const auto function = [&](std::string_view signature,
                              const std::function<Value(const python::BoundArguments&)>& body) {
      return python::native_function(
          name, [=](const Arguments& arguments) { return body(python::bind_arguments(name, signature, arguments)); });
    };
    if (name.starts_with("empty_strided") || name == "rand_strided") {
      return function("size, stride, *more, **options",
                      [this](const auto& a) { return make_tensor(*a[0], a[1], {}, 0); });
    }
    if (name == "empty")
      return function("size, **options", [this](const auto& a) { return make_tensor(*a[0], {}, {}, 0); });
    if (name == "reinterpret_tensor" || name == "as_strided") {
      return function("input, size, stride, offset?", [this](const auto& a) {
        return make_tensor(*a[1], a[2], tensor_of(*a[0]), python::to_int64(a[3].value_or(0), "the offset"));
      });
    }
    if (name == "alloc_from_pool") {
      return function("pool, offset, dtype, size, stride",
                      [this](const auto& a) { return make_tensor(*a[3], a[4], {}, 0); });
    }
    if (name == "copy_if_misaligned") return function("input", [](const auto& a) { return *a[0]; });
    return std::nullopt;
  }

  python::Evaluator& evaluator_;
  python::Module& wrapper_;
  std::map<std::string, Value> locals_;
  int buffers_ = 0;
};

}  // namespace

std::optional<InductorCall> read_inductor_call(const std::string& kernel, python::Evaluator& evaluator,
                                               python::Module& wrapper) {
  std::vector<const ast::FunctionDef*> functions;
  const ast::FunctionDef* caller = nullptr;
  const ast::Call* run = nullptr;
  python::walk(python::syntax_of(wrapper), [&](const python::Node& node) {
    if (node.kind == python::Kind::FunctionDef) functions.push_back(&node.as<ast::FunctionDef>());
    const auto* call = node.get_if<ast::Call>();
    if (run != nullptr || call == nullptr || python::dotted_name(*call->func) != kernel + ".run") return true;
    run = call;
    const auto around =
        std::ranges::find_if(functions, [&](auto* function) { return function->end.line >= node.start.line; });
    caller = around == functions.end() ? nullptr : *around;
    return false;
  });
  if (caller == nullptr) return std::nullopt;

  Host host(evaluator, wrapper);
  // The examples first, which the oldest wrappers keep under `if __name__`; then `call`, which makes the inputs of its
  // partitions.
  for (const python::Node* statement : python::syntax_of(wrapper).body) {
    if (statement->kind == python::Kind::If) host.follow(*statement, *run);
  }
  for (const std::string_view name : {"benchmark_compiled_module", "get_args", "call"}) {
    const auto function = std::ranges::find(functions, name, &ast::FunctionDef::name);
    if (function == functions.end() || *function == caller) continue;
    host.follow(**function, *run);
    // A file of one kernel passes these on as they are; a wrapper unpacks them by the same names.
    if (name == "get_args" && caller->name == "call") host.set("args", host.result);
  }
  host.follow(*caller, *run);

  InductorCall call{.position = run->position()};
  for (const python::Node* node : run->args) {
    if (node->kind != python::Kind::Starred) {
      call.positional.push_back(host.argument(host.evaluate(*node)));
      continue;
    }
    const Value spread = host.evaluate(*node->as<ast::Wrapper>().value);
    if (spread.items() == nullptr) return std::nullopt;
    for (const Value& item : *spread.items()) call.positional.push_back(host.argument(item));
  }
  for (const ast::Keyword* keyword : run->keywords) {
    const Value value = keyword->name == "grid" ? host.grid(*keyword->value) : host.evaluate(*keyword->value);
    call.keywords[keyword->name] = host.argument(value);
  }
  return call;
}

}  // namespace tilescope::frontend
