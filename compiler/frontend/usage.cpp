#include "compiler/frontend/usage.h"

#include <algorithm>

#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/python/evaluator.h"
#include "compiler/python/operations.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;
using python::BinaryOperator;
using python::CompareOperator;
using python::Kind;
using python::Node;

constexpr int kMaxDepth = 400;
constexpr int kMaxSteps = 100'000;

/// What is known of where a value comes from.
struct Flow {
  int parameter = -1;       ///< The parameter that the value is, unchanged.
  ParameterSet heads;       ///< The parameters that would be its base if it were an address.
  ParameterSet plain;       ///< Those whose values it is computed from, other than through memory.
  ParameterSet loaded;      ///< The pointers whose data it is, still in their own kind of dtype.
  ParameterSet all;         ///< Every parameter that it depends on in any way.
  bool data = false;        ///< It depends on memory.
  bool product = false;     ///< It depends on a dot.
  int range = -1;           ///< The extent of the `arange` that it steps with.
  bool unit = false;        ///< It holds a range that nothing multiplies.
  bool shifted = false;     ///< Something was added to that range.
  int step = -1;            ///< The parameter that it was last made a multiple of.
  int axis = -1;            ///< The grid axis that it depends on.
  bool is_program = false;  ///< It is the program's number itself.
  bool is_mask = false;     ///< It is the outcome of comparisons.
  bool is_one = false;      ///< It is the literal 1.
  bool tiled = false;       ///< It holds that number, or part of it, times a tile extent.
  bool is_empty = false;    ///< It is the tuple ().
  std::vector<Flow> items;  ///< Of a tuple. These have no items of their own.
};

/// A value computed from both.
Flow combine(const Flow& a, const Flow& b) {
  return {.plain = a.plain | b.plain,
          .loaded = a.loaded | b.loaded,
          .all = a.all | b.all,
          .data = a.data || b.data,
          .product = a.product || b.product,
          .axis = std::max(a.axis, b.axis)};
}

/// A value that is one or the other.
Flow either(const Flow& a, const Flow& b) {
  Flow result = a.all.none() ? b : a;
  const Flow both = combine(a, b);
  result.heads = a.heads | b.heads;
  result.plain = both.plain;
  result.loaded = both.loaded;
  result.all = both.all;
  return result;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// The arguments of a call, with a method's receiver first.
struct Operands {
  std::vector<Flow> positional;
  std::map<std::string, Flow> keywords;

  Flow get(size_t index, const std::string& keyword = {}) const {
    if (const auto found = keywords.find(keyword); found != keywords.end()) return found->second;
    return index < positional.size() ? positional[index] : Flow{};
  }

  Flow combined() const {
    Flow result;
    for (const Flow& flow : positional) result = combine(result, flow);
    for (const auto& [name, flow] : keywords) result = combine(result, flow);
    return result;
  }
};

class Analysis {
 public:
  Analysis(const python::Function& kernel, const Usage& earlier)
      : is_cutile_(cutile_decorator(kernel) != nullptr), integers_(earlier.integers) {
    Frame frame{&kernel};
    const auto& parameters = kernel.definition->parameters;
    for (size_t i = 0; i < std::min(parameters.size(), integers_.size()); ++i) {
      Flow& flow = frame.locals[parameters[i]->name];
      flow.parameter = static_cast<int>(i);
      flow.plain[i] = flow.all[i] = true;
      named_pointers_[i] = is_pointer_name(parameters[i]->name);
      flow.heads[i] = !python::is_constexpr(kernel, *parameters[i]) && (named_pointers_[i] || !earlier.numbers[i]);
    }
    run(frame);
  }

  Usage usage;

 private:
  struct Frame {
    const python::Function* function;
    std::map<std::string, Flow> locals;
    Flow result;
  };

  static void mark(ParameterSet& set, const Flow& flow) {
    if (flow.parameter >= 0) set[flow.parameter] = true;
  }

  void run(Frame& frame) {
    frames_.push_back(&frame);
    block(frame.function->definition->body);
    frames_.pop_back();
  }

  void block(const python::Nodes& statements) {
    for (const Node* node : statements) statement(*node);
  }

  void bind(const Node& target, const Flow& value) {
    if (const auto* name = target.get_if<ast::Name>()) frames_.back()->locals[name->id] = value;
    const auto* sequence = target.get_if<ast::Sequence>();
    const bool unpacks = sequence != nullptr && note_tuple(value, sequence->elements.size());
    for (size_t i = 0; sequence != nullptr && i < sequence->elements.size(); ++i) {
      bind(*sequence->elements[i], i < value.items.size() ? value.items[i] : unpacks ? value : combine(value, {}));
    }
  }

  /// Whether `value` is a parameter, which is then taken for a tuple.
  bool note_tuple(const Flow& value, size_t least) {
    if (value.parameter < 0) return false;
    int& items = usage.tuples[value.parameter];
    items = std::max(items, static_cast<int>(least));
    return true;
  }

  void statement(const Node& node) {
    if (const auto* assign = node.get_if<ast::Assign>()) {
      const Flow value = visit(assign->value);
      for (const Node* target : assign->targets) bind(*target, value);
    } else if (const auto* annotated = node.get_if<ast::AnnAssign>()) {
      bind(*annotated->target, visit(annotated->value));
    } else if (const auto* update = node.get_if<ast::AugAssign>()) {
      bind(*update->target, arithmetic(update->op, visit(update->target), visit(update->value)));
    } else if (const auto* branch = node.get_if<ast::If>()) {
      branches(*branch);
    } else if (const auto* loop = node.get_if<ast::For>()) {
      bind(*loop->target, visit(loop->iter));
      block(loop->body);
    } else if (const auto* repeat = node.get_if<ast::While>()) {
      visit(repeat->test);
      block(repeat->body);
    } else if (node.kind == Kind::Return) {
      const Flow value = visit(node.as<ast::Wrapper>().value);
      frames_.back()->result = either(frames_.back()->result, value);
    } else if (node.kind == Kind::Expr || node.kind == Kind::Assert) {
      visit(python::children_of(node).front());
    }
  }

  void branches(const ast::If& node) {
    if (depth_ > kMaxDepth) return;
    const ParameterSet outer = conditions_;
    conditions_ |= test(node.test).all;
    ++depth_;
    auto& locals = frames_.back()->locals;
    auto taken = locals;
    block(node.body);
    std::swap(taken, locals);
    block(node.orelse);
    for (const auto& [name, flow] : taken) locals[name] = either(flow, locals[name]);
    --depth_;
    conditions_ = outer;
  }

  Flow test(const Node* node) {
    const Flow flow = visit(node);
    mark(usage.flags, flow);
    return {.all = flow.all};
  }

  Flow visit(const Node* node) {
    if (node == nullptr || depth_ > kMaxDepth || --steps_left_ < 0) return {};
    ++depth_;
    Flow flow = expression(*node);
    --depth_;
    usage.lines[{*node->file, node->start.line}] |= flow.all | conditions_;
    return flow;
  }

  Flow expression(const Node& node) {
    if (const auto* name = node.get_if<ast::Name>()) {
      const auto found = frames_.back()->locals.find(name->id);
      return found == frames_.back()->locals.end() ? Flow{} : found->second;
    }
    if (const auto* literal = node.get_if<ast::Constant>()) return {.is_one = literal->integer == 1};
    if (const auto* op = node.get_if<ast::BinOp>()) return binary(*op);
    if (const auto* compared = node.get_if<ast::Compare>()) return comparison(*compared);
    if (const auto* called = node.get_if<ast::Call>()) return call(*called);
    if (const auto* indexed = node.get_if<ast::Subscript>()) return subscript(*indexed);
    if (const auto* attribute = node.get_if<ast::Attribute>()) {
      Flow value = visit(attribute->value);
      if (attribute->attr == "element_ty") usage.pointers |= value.heads;
      if (is_cutile_ && is_one_of(attribute->attr, {"shape", "strides", "dtype", "ndim"})) mark(usage.pointers, value);
      if (attribute->attr == "T") return value;
      return {.heads = is_one_of(attribute->attr, {"dtype", "type"}) ? value.heads : ParameterSet(), .all = value.all};
    }
    if (const auto* choice = node.get_if<ast::IfExp>()) {
      Flow result = either(visit(choice->body), visit(choice->orelse));
      result.all |= test(choice->test).all;
      return result;
    }
    const auto* unary = node.get_if<ast::UnaryOp>();
    const bool logical = node.kind == Kind::BoolOp || (unary != nullptr && unary->op == python::UnaryOperator::Not);
    Flow result;
    std::vector<Flow> items;
    for (const Node* child : python::children_of(node)) {
      items.push_back(logical ? test(child) : visit(child));
      items.back().items.clear();
      result = combine(result, items.back());
    }
    result.is_empty = node.kind == Kind::Tuple && items.empty();
    if (node.kind == Kind::Tuple || node.kind == Kind::List) result.items = std::move(items);
    return result;
  }

  Flow subscript(const ast::Subscript& node) {
    Flow value = visit(node.value);
    if (const auto* axes = node.index->get_if<ast::Sequence>()) {
      usage.rank = std::max(usage.rank, static_cast<int>(axes->elements.size()));
    }
    const auto* index = node.index->get_if<ast::Constant>();
    const auto* extents = node.value->get_if<ast::Attribute>();
    if (is_cutile_ && index != nullptr && index->integer < 8 && extents != nullptr && extents->attr == "shape") {
      note_rank(visit(extents->value), static_cast<size_t>(index->integer) + 1);
    }
    if (index != nullptr && index->integer < value.items.size()) return value.items[index->integer];
    const bool is_literal = index != nullptr && index->type == ast::Constant::Type::Integer && index->integer < 64;
    const bool is_computed = node.index->kind == Kind::Name || node.index->kind == Kind::BinOp;
    if ((is_literal || is_computed) && note_tuple(value, is_literal ? index->integer + 1 : 2)) {
      if (is_computed) mark(usage.walked, value);
      return value;
    }
    value.parameter = -1;
    return value;
  }

  Flow binary(const ast::BinOp& node) {
    const Flow left = visit(node.left);
    const auto* mask = node.right->get_if<ast::Constant>();
    if (node.op == BinaryOperator::BitAnd && left.parameter >= 0 && mask != nullptr && mask->integer < 256) {
      usage.bits[left.parameter] |= static_cast<int64_t>(mask->integer);
    }
    return arithmetic(node.op, left, visit(node.right));
  }

  bool may_be_real(const Flow& value) const {
    return value.data && (value.loaded.none() || (value.loaded & ~integers_).any());
  }

  Flow arithmetic(BinaryOperator op, const Flow& a, const Flow& b) {
    Flow result = combine(a, b);
    if ((op == BinaryOperator::BitAnd || op == BinaryOperator::BitOr) && (a.is_mask || b.is_mask)) {
      mark(usage.flags, a);
      mark(usage.flags, b);
      usage.conditions |= result.loaded;
      return {.all = result.all, .is_mask = true};
    }
    if (may_be_real(a) && !b.data) usage.factors |= b.plain;
    if (may_be_real(b) && !a.data) usage.factors |= a.plain;
    if (op == BinaryOperator::Add || op == BinaryOperator::Sub) {
      const bool right_is_base =
          a.heads.none() || ((b.heads & named_pointers_).any() && (a.heads & named_pointers_).none());
      result.heads = right_is_base && op == BinaryOperator::Add ? b.heads : a.heads;
      result.range = std::max(a.range, b.range);
      result.unit = a.unit || b.unit;
      result.shifted = true;
      result.step = b.step >= 0 ? b.step : a.step;
      result.tiled = a.tiled || b.tiled;
      return result;
    }
    mark(usage.numbers, a);
    mark(usage.numbers, b);
    if (op == BinaryOperator::Mult) {
      result.step = b.parameter >= 0 ? b.parameter : a.parameter;
      result.tiled = result.axis >= 0 && result.step >= 0;
    }
    if (op == BinaryOperator::FloorDiv || op == BinaryOperator::Mod) {
      if (a.is_program && op == BinaryOperator::FloorDiv) usage.axes[a.axis].divided = true;
      if (op == BinaryOperator::FloorDiv && !is_cutile_) usage.integers |= result.loaded;
      result.unit = a.unit && op == BinaryOperator::Mod;
    }
    if (op >= BinaryOperator::LShift) usage.integers |= result.loaded;
    return result;
  }

  Flow comparison(const ast::Compare& node) {
    Flow left = visit(node.left);
    const Node* left_node = node.left;
    Flow result{.all = left.all, .is_mask = true};
    for (size_t i = 0; i < node.ops.size(); ++i) {
      const Flow right = visit(node.comparators[i]);
      const CompareOperator op = node.ops[i];
      if (op >= CompareOperator::Lt && op <= CompareOperator::GtE) {
        ordered(left, right);
        ordered(right, left);
      } else {
        note_literals(left, *node.comparators[i]);
        note_literals(right, *left_node);
      }
      result.all |= right.all;
      left = right;
      left_node = node.comparators[i];
    }
    return result;
  }

  void ordered(const Flow& index, const Flow& limit) {
    mark(usage.numbers, limit);
    if (may_be_real(index) && !limit.data) usage.factors |= limit.plain;
    if (index.data || (index.range < 0 && index.axis < 0)) return;
    usage.sizes |= limit.plain;
    usage.integers |= limit.loaded;
    if (limit.parameter < 0) return;
    if (index.is_program) usage.axes[index.axis].limit = limit.parameter;
    if (index.range >= 0 && index.range != limit.parameter) {
      usage.bounds.push_back({limit.parameter, index.range, index.tiled ? index.axis : -1, !index.shifted});
    }
  }

  /// The value of an expression that mentions no local.
  std::optional<python::Value> constant(const Node& node) {
    bool local = false;
    python::walk(node, [&](const Node& part) {
      local = local || (part.kind == Kind::Name && frames_.back()->locals.contains(part.as<ast::Name>().id));
      return !local;
    });
    if (local) return std::nullopt;
    try {
      const python::Function& function = *frames_.back()->function;
      if (const auto* name = node.get_if<ast::Name>()) return python::find_name(function, name->id);
      return python::evaluate_at_definition(function, node);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  void note_literals(const Flow& subject, const Node& other) {
    const std::optional<python::Value> value = subject.parameter < 0 ? std::nullopt : constant(other);
    if (!value) return;
    for (const python::Value& item : value->items() != nullptr ? *value->items() : python::Values{*value}) {
      if (item.is_none()) {
        mark(usage.optional, subject);
      } else if (item.as_number() || item.is<std::string>() || item.is<DType>()) {
        if (std::abs(item.as_number().value_or(0)) < 1e18)
          usage.literals[subject.parameter].push_back(from_python(item));
      }
    }
  }

  Flow call(const ast::Call& node) {
    const std::optional<python::Value> callee = constant(*node.func);
    const auto* method = node.func->get_if<ast::Attribute>();
    Operands operands;
    if (!callee && method != nullptr) operands.positional.push_back(visit(method->value));
    for (const Node* argument : node.args) operands.positional.push_back(visit(argument));
    for (const ast::Keyword* keyword : node.keywords) operands.keywords[keyword->name] = visit(keyword->value);
    if (callee && callee->is<python::Function>()) return inline_call(callee->as<python::Function>(), operands);

    std::string name = method != nullptr ? method->attr : python::dotted_name(*node.func);
    if (const auto* external = callee ? callee->get_if<python::External>() : nullptr) {
      name = external->name.substr(external->name.rfind('.') + 1);
    }
    note_options(operands);
    if (auto result = is_cutile_ ? cutile_call(name, node, operands) : std::nullopt) return *result;
    const bool takes_descriptor = is_one_of(name, {"load_tensor_descriptor", "store_tensor_descriptor"});
    if (takes_descriptor) name.resize(name.find('_'));
    if ((takes_descriptor || !callee) && operands.get(0).parameter >= 0 && is_one_of(name, {"load", "store"})) {
      note_descriptor(operands);
    }
    if (name == "len" && note_tuple(operands.get(0), 2)) return {.all = operands.get(0).all};
    if (name == "program_id") return program(node);
    if (name == "to" || name == "cast") return cast(node, operands);
    if (auto result = memory_call(name, operands)) return *result;
    return value_call(name, operands);
  }

  ArrayUsage* note_rank(const Flow& array, size_t rank) {
    if (array.parameter < 0) return nullptr;
    mark(usage.pointers, array);
    ArrayUsage& use = usage.arrays[array.parameter];
    use.ranks.insert(rank);
    use.tiles.resize(std::max(use.tiles.size(), rank), -1);
    use.programs.resize(use.tiles.size(), -1);
    return &use;
  }

  /// `shape` is that of the tile, if the access names it.
  Flow array_access(const Flow& array, const Flow& index, const Flow& shape, const Operands& operands) {
    const auto axes = [](const Flow& flow) { return flow.items.empty() ? std::vector{flow} : flow.items; };
    const std::vector<Flow> indices = axes(index);
    const std::vector<Flow> extents = axes(shape);
    note_shape(shape);
    usage.integers |= index.loaded;
    usage.sizes |= index.plain;
    ArrayUsage* use = note_rank(array, index.is_empty ? 0 : std::max(indices.size(), extents.size()));
    for (size_t axis = 0; use != nullptr && axis < extents.size() && extents.size() == use->tiles.size(); ++axis) {
      use->tiles[axis] = std::max(use->tiles[axis], extents[axis].parameter);
      if (axis >= indices.size() || !indices[axis].is_program || (extents[axis].parameter < 0 && !extents[axis].is_one))
        continue;
      use->programs[axis] = indices[axis].axis;
    }
    return {.loaded = array.heads, .all = operands.combined().all, .data = true};
  }

  /// What cuTile spells or means otherwise than Triton.
  std::optional<Flow> cutile_call(const std::string& name, const ast::Call& node, const Operands& operands) {
    Flow first = operands.get(0, "array");
    if (name == "bid") return program(node);
    if (name == "astype") return cast(node, operands);
    if (name == "load") return array_access(first, operands.get(1, "index"), operands.get(2, "shape"), operands);
    if (name == "store") return array_access(first, operands.get(1, "index"), {}, operands);
    if (name.ends_with("_offset")) return array_access(first, operands.get(1, "offset"), {}, operands);
    if (is_one_of(name, {"gather", "scatter"}) || name.starts_with("atomic_") || name.ends_with("_indexing")) {
      return array_access(first, operands.get(1, "indices"), {}, operands);
    }
    if (name == "num_tiles") return Flow{.all = array_access(first, {}, operands.get(2, "shape"), operands).all};
    if (name == "tiled_view") array_access(first, {}, operands.get(1, "tile_shape"), operands);
    if (is_one_of(name, {"tiled_view", "slice", "get_raw_memory", "transpose", "item"})) return first;
    if (is_one_of(name, {"mma", "matmul"})) {
      usage.dot_operands |= operands.get(0, "x").loaded | operands.get(1, "y").loaded;
      return Flow{.all = operands.combined().all, .data = true};
    }
    if (name == "ones") return value_call("zeros", operands);
    if (name != "arange") return std::nullopt;
    const Flow size = operands.get(0, "size");
    note_shape(size);
    return Flow{.plain = size.plain, .all = size.all, .range = size.parameter, .unit = true};
  }

  Flow inline_call(const python::Function& function, const Operands& operands) {
    const auto same = [&](const Frame* frame) { return frame->function->definition == function.definition; };
    if (std::ranges::any_of(frames_, same)) return operands.combined();
    Frame frame{&function};
    const auto& parameters = function.definition->parameters;
    for (size_t i = 0; i < parameters.size(); ++i)
      frame.locals[parameters[i]->name] = operands.get(i, parameters[i]->name);
    run(frame);
    return frame.result;
  }

  void note_options(const Operands& operands) {
    mark(usage.dtypes, operands.get(SIZE_MAX, "dtype"));
    mark(usage.dtypes, operands.get(SIZE_MAX, "out_dtype"));
    mark(usage.flags, operands.get(SIZE_MAX, "allow_tf32"));
    mark(usage.flags, operands.get(SIZE_MAX, "reverse"));
    mark(usage.flags, operands.get(SIZE_MAX, "flatten"));
    mark(usage.flags, operands.get(SIZE_MAX, "warp_specialize"));
    mark(usage.unrolled, operands.get(SIZE_MAX, "num_stages"));
    mark(usage.unrolled, operands.get(SIZE_MAX, "loop_unroll_factor"));
    for (const auto& [keyword, value] :
         {std::pair{"input_precision", "ieee"}, {"cache_modifier", ""}, {"eviction_policy", ""}}) {
      const int parameter = operands.get(SIZE_MAX, keyword).parameter;
      if (parameter >= 0) usage.literals[parameter].push_back({std::string(value)});
    }
  }

  void note_descriptor(const Operands& operands) {
    const Flow descriptor = operands.get(0);
    mark(usage.descriptors, descriptor);
    std::vector<int>& block = usage.blocks[descriptor.parameter];
    if (!block.empty()) return;
    for (const Flow& offset : operands.get(1, "offsets").items) block.push_back(offset.step);
  }

  Flow program(const ast::Call& node) {
    const Node* argument = !node.args.empty()       ? node.args[0]
                           : !node.keywords.empty() ? node.keywords[0]->value
                                                    : nullptr;
    const auto* literal = argument == nullptr ? nullptr : argument->get_if<ast::Constant>();
    const int axis = literal != nullptr && literal->integer < 3 ? static_cast<int>(literal->integer) : 0;
    usage.axes[axis].used = true;
    return {.axis = axis, .is_program = true};
  }

  Flow cast(const ast::Call& node, const Operands& operands) {
    Flow value = operands.get(0, "input");
    const Flow dtype = operands.get(1, "dtype");
    mark(usage.dtypes, dtype);
    value.all |= dtype.all;
    const std::optional<python::Value> target = node.args.empty() ? std::nullopt : constant(*node.args.back());
    if (target && target->is<DType>() && (is_float(target->as<DType>()) || target->as<DType>() == DType::Bool)) {
      value.loaded.reset();
    }
    const auto* made = node.args.empty() ? nullptr : node.args.back()->get_if<ast::Call>();
    if (made != nullptr && python::dotted_name(*made->func).ends_with("pointer_type")) usage.addresses |= value.loaded;
    if (operands.keywords.contains("bitcast")) value.loaded.reset();
    return value;
  }

  void note_address(const Flow& address) {
    usage.pointers |= address.heads;
    usage.integers |= address.loaded;
    usage.sizes |= address.plain & ~address.heads;
    if (address.unit) usage.contiguous |= address.heads;
    for (size_t i = 0; i < address.heads.size(); ++i) {
      if (address.heads[i]) usage.offsets[static_cast<int>(i)] |= address.plain;
    }
  }

  void note_shape(const Flow& shape) {
    usage.extents |= shape.plain;
    usage.numbers |= shape.plain;
    usage.rank = std::max(usage.rank, static_cast<int>(shape.items.size()));
  }

  std::optional<Flow> memory_call(const std::string& name, const Operands& operands) {
    const ParameterSet all = operands.combined().all;
    if (name == "load" || name == "store" || name.starts_with("atomic_")) {
      const Flow address = operands.get(0, "pointer");
      note_address(address);
      usage.conditions |= operands.get(SIZE_MAX, "mask").loaded;
      if (name == "store" && operands.combined().product) usage.dot_results |= address.heads;
      if (is_one_of(name, {"atomic_cas", "atomic_xchg", "atomic_and", "atomic_or", "atomic_xor"})) {
        usage.integers |= address.heads;
      }
      return Flow{.loaded = address.heads, .all = all, .data = true};
    }
    if (name == "advance") return operands.get(0, "base");
    if (name != "make_block_ptr" && !name.ends_with("make_tensor_descriptor")) return std::nullopt;
    Flow address = operands.get(0, "base");
    const Flow strides = operands.get(2, "strides");
    const Flow shape = operands.get(1, "shape");
    address.parameter = -1;
    address.all = all;
    address.plain |= strides.plain;
    address.unit = std::ranges::any_of(strides.items, [](const Flow& stride) { return stride.plain.none(); });
    note_address(address);
    usage.sizes |= shape.plain;
    usage.integers |= shape.loaded;
    note_shape(operands.get(name == "make_block_ptr" ? 4 : 3, "block_shape"));
    return address;
  }

  Flow value_call(const std::string& name, const Operands& operands) {
    Flow result = operands.combined();
    if (name == "arange") {
      note_shape(result);
      return {.plain = result.plain, .all = result.all, .range = operands.get(1, "end").parameter, .unit = true};
    }
    if (is_one_of(name, {"range", "static_range", "cdiv"})) {
      for (const Flow& operand : operands.positional) {
        mark(usage.numbers, operand);
        usage.sizes |= operand.plain;
        usage.integers |= operand.loaded;
      }
      if (name == "static_range") usage.unrolled |= result.plain;
      return {.plain = result.plain, .all = result.all, .step = operands.get(2, "step").parameter};
    }
    if (is_one_of(name, {"zeros", "full"})) {
      note_shape(operands.get(0, "shape"));
      mark(usage.dtypes, operands.get(name == "full" ? 2 : 1));
      return {.all = result.all};
    }
    if (is_one_of(name, {"multiple_of", "max_contiguous", "max_constancy", "trans", "permute", "reshape", "view",
                         "broadcast_to", "expand_dims", "constexpr"})) {
      if (is_one_of(name, {"reshape", "view", "broadcast_to"})) note_shape(operands.get(1, "shape"));
      Flow value = operands.get(0, "input");
      value.all = result.all;
      return value;
    }
    if (name == "histogram") usage.integers |= operands.get(0, "input").loaded;
    if (name == "gather") {
      usage.integers |= operands.get(1, "index").loaded;
      result.loaded = operands.get(0, "src").loaded;
    } else if (name == "where") {
      usage.conditions |= operands.get(0, "condition").loaded;
      const Flow x = operands.get(1, "x");
      const Flow y = operands.get(2, "y");
      result.heads = x.heads | y.heads;
      result.loaded = x.loaded | y.loaded;
    } else if (name == "dot") {
      usage.dot_operands |= operands.get(0, "input").loaded | operands.get(1, "other").loaded;
      result = {.all = result.all, .data = true, .product = true};
    } else if (name.starts_with("rand") || name == "philox") {
      usage.integers |= result.loaded;
      usage.sizes |= result.plain;
      result = {.all = result.all, .data = true};
    } else if (!is_one_of(name, {"minimum", "maximum", "min", "max", "sum", "cumsum", "abs"})) {
      result.loaded.reset();
    }
    return result;
  }

  bool is_cutile_;
  ParameterSet integers_;  ///< The pointers to integers that an earlier pass found.
  std::vector<Frame*> frames_;
  ParameterSet named_pointers_;
  ParameterSet conditions_;
  int depth_ = 0;
  int steps_left_ = kMaxSteps;
};

}  // namespace

bool is_pointer_name(const std::string& name) {
  std::string lower = name;
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  return (has("ptr") || has("pointer")) && !has("stride");
}

Usage analyse_usage(const python::Function& kernel) {
  // In `start + x`, the base can be told only once the first pass has seen `start` used as a number.
  const Usage first = Analysis(kernel, {}).usage;
  Usage usage = Analysis(kernel, first).usage;
  usage.accessed = first.pointers | usage.pointers;
  return usage;
}

}  // namespace tilescope::frontend
