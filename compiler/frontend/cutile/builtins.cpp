#include "compiler/frontend/cutile/builtins.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "compiler/frontend/triton/shapes.h"
#include "core/text.h"

namespace tilescope::cutile {
namespace {

constexpr std::string_view kPackage = "cuda.tile.";
constexpr std::string_view kUnsupported[] = {"float4_e2m1fn", "float8_e5m3fnu", "foreign_pointer_dtype"};
/// The names of cuda.tile that a kernel may use, besides the builtins and the dtypes that the evaluator knows.
constexpr std::string_view kOtherNames[] = {"Array",       "Constant",  "DType",    "MemoryOrder",
                                            "MemoryScope", "Tile",      "Scalar",   "RoundingMode",
                                            "PaddingMode", "TiledView", "tfloat32", "float8_e8m0fnu"};

const std::map<std::string_view, const Builtin*>& builtins() {
  static const auto table = [] {
    std::map<std::string_view, const Builtin*> all;
    for (const auto family :
         {tile_builtins(), math_builtins(), collective_builtins(), memory_builtins(), program_builtins()}) {
      for (const Builtin& builtin : family) all.emplace(builtin.name, &builtin);
    }
    return all;
  }();
  return table;
}

[[noreturn]] void fail_unsupported(Emitter& e, std::string_view what) {
  e.fail("unsupported", fmt::format("{} is not supported by the embedded compiler; use --toolchain cutile", what));
}

Value make_range(Emitter& e, const python::Arguments& arguments) {
  const Call call(e, "range", "first, second?, third?", arguments);
  DType dtype = DType::I32;
  for (const Value& bound : arguments.positional) {
    if (bit_width(element_of(e, bound).dtype) == 64) dtype = DType::I64;
  }
  const auto bound = [&](const Value& argument) -> triton::Operand {
    if (const auto constant = argument.as_integer()) return *constant;
    return call.index_of(argument, "bound", dtype);
  };
  triton::LoopRange range;
  range.start = bound(call.has("second") ? call.value("first") : Value(0));
  range.stop = bound(call.value(call.has("second") ? "second" : "first"));
  range.step = bound(call.has("third") ? call.value("third") : Value(1));
  return python::make_object<triton::LoopRange>(std::move(range));
}

/// Python's own functions that take run-time values in a kernel.
std::optional<Value> call_redefined(Emitter& e, std::string_view name, const python::Arguments& arguments) {
  if (name == "print") return call_builtin(e, name, arguments);
  const python::Values& given = arguments.positional;
  if (std::ranges::none_of(given, &Value::is<Tile>)) return std::nullopt;
  if (name == "range") return make_range(e, arguments);
  if (name == "abs" || name == "divmod" || name == "pow") return call_builtin(e, name, arguments);
  if (name == "bool" && given.size() == 1) return make_tile(e, convert(e, given[0], {DType::Bool}));
  if (name == "int" || name == "float") {
    const Value number = as_constant(e, given[0]);
    if (number.as_number()) return python::call(python::External{fmt::format("builtins.{}", name)}, {{number}});
    e.fail("type", fmt::format("{}() takes a constant; convert a run-time value with ct.astype", name));
  }
  if ((name != "min" && name != "max") || given.size() < 2 || !arguments.keywords.empty()) return std::nullopt;
  Value best = given[0];
  for (const Value& next : std::span(given).subspan(1)) {
    best = extremum(e, name == "min" ? ir::Opcode::Min : ir::Opcode::Max, best, next);
  }
  return best;
}

}  // namespace

const Value& Call::numeric(std::string_view name) const {
  if (!is_numeric(value(name))) {
    reject(name, "a tile or a number", value(name), value(name).is<Array>() ? "read it with ct.load" : "");
  }
  return value(name);
}

Tile Call::tile(std::string_view name) const { return cutile::materialize(e, numeric(name)).as<Tile>(); }

const Array& Call::array(std::string_view name, Array::View view) const {
  const auto* found = value(name).get_if<Array>();
  if (found == nullptr || found->view != view) {
    reject(name, "an array", value(name), "pass a tensor for the kernel parameter that it comes from");
  }
  return *found;
}

Element Call::element(std::string_view name) const {
  const std::optional<Element> found = as_element(value(name));
  if (const auto* external = value(name).get_if<python::External>()) check_external(e, external->name);
  if (!found) reject(name, "a dtype such as ct.float32", value(name));
  return *found;
}

int64_t Call::integer_of(const Value& argument, std::string_view name) const {
  if (argument.as_integer()) return python::to_int64(argument, name);
  const auto* given = argument.get_if<Tile>();
  if (given != nullptr && given->shape().empty() && e.integer_of(given->value)) return *e.integer_of(given->value);
  reject(name, "a compile-time integer", argument,
         given != nullptr ? "annotate the parameter that it comes from with ct.Constant" : "");
}

std::vector<int64_t> Call::integers(std::string_view name) const {
  std::vector<int64_t> numbers;
  for (const Value& item : items(name)) numbers.push_back(integer_of(item, name));
  return numbers;
}

ir::Shape Call::shape(std::string_view name) const {
  ir::Shape extents = integers(name);
  for (int64_t extent : extents) {
    if (extent > 0 && std::has_single_bit(static_cast<uint64_t>(extent))) continue;
    e.fail("shape",
           fmt::format("the extent {} in shape {} is not a power of two; round it up", extent, describe(extents)));
  }
  triton::check_shape(e, extents);
  return extents;
}

std::string Call::member(std::string_view name, std::string_view type,
                         std::initializer_list<std::string_view> members) const {
  if (!has(name)) return "";
  const auto* external = value(name).get_if<python::External>();
  for (std::string_view one : members) {
    if (external != nullptr && external->name.ends_with(fmt::format(".{}.{}", type, one))) return std::string(one);
  }
  reject(name, fmt::format("one of ct.{}'s {}", type, join({members.begin(), members.end()}, ", ")), value(name));
}

python::Values Call::indices(std::string_view name, size_t rank) const {
  python::Values entries = items(name);
  if (entries.size() != rank) {
    reject(name, fmt::format("{} {}, one for each axis", rank, rank == 1 ? "index" : "indices"), value(name));
  }
  for (const Value& entry : entries) {
    if (!is_numeric(entry) || !is_integer(element_of(e, entry))) reject(name, "integers", entry);
  }
  return entries;
}

ir::Value Call::index_of(const Value& argument, std::string_view name, DType dtype) const {
  const bool is_tile = argument.is<Tile>() && !argument.as<Tile>().shape().empty();
  if (!is_numeric(argument) || is_tile || !is_integer(element_of(e, argument))) {
    reject(name, "an integer scalar", argument, is_tile ? ".item() makes one of a tile of one element" : "");
  }
  return convert(e, argument, {dtype});
}

void Call::fail_unsupported(std::string_view what) const {
  cutile::fail_unsupported(e, fmt::format("{} {}", function(), what));
}

Value call_builtin(Emitter& e, std::string_view name, const python::Arguments& arguments) {
  const Builtin& builtin = *builtins().at(name);
  const bool is_method = name.find('.') != std::string_view::npos;
  Call call(e, fmt::format("{}{}", is_method ? "" : "ct.", name), builtin.signature, arguments);
  return builtin.body(call);
}

Value call_external(Emitter& e, const std::string& name, const python::Arguments& arguments) {
  const std::string_view last = std::string_view(name).substr(name.rfind('.') + 1);
  if (name.starts_with("builtins.")) {
    if (std::optional<Value> result = call_redefined(e, last, arguments)) return *result;
  }
  if (name == fmt::format("{}{}", kPackage, last) && builtins().contains(last)) return call_builtin(e, last, arguments);
  if (python::is_pure_function(name)) {
    python::Arguments plain = arguments;
    // Python's builtins may pass their arguments on, which must keep their dtypes.
    if (!name.starts_with("builtins.")) plain.positional = *as_constant(e, Value::tuple(plain.positional)).items();
    return python::call(python::External{name}, plain);
  }
  check_external(e, name);
  fail_unsupported(e, name);
}

void check_external(Emitter& e, const std::string& name) {
  if (!name.starts_with(kPackage)) return;
  const std::string member = name.substr(kPackage.size(), name.find('.', kPackage.size()) - kPackage.size());
  if (builtins().contains(member) || std::ranges::count(kOtherNames, member) > 0 || member.starts_with('_')) return;
  if (std::ranges::count(kUnsupported, member) > 0 || member.starts_with("multicast_")) {
    fail_unsupported(e, "ct." + member);
  }
  std::vector<std::string> names(std::begin(kOtherNames), std::end(kOtherNames));
  for (const auto& entry : builtins()) names.emplace_back(entry.first);
  for (int i = 0; i <= static_cast<int>(DType::F64); ++i) names.push_back(cutile_name({static_cast<DType>(i)}));
  e.fail("undefined-name", fmt::format("cuda.tile has no '{}' for kernels{}", member, suggest_nearest(member, names)));
}

Value find_method(Emitter& e, const Value& self, std::string_view name) {
  const auto* array = self.get_if<Array>();
  const std::string owner = array == nullptr                    ? "tile."
                            : array->view == Array::View::Whole ? "array."
                            : array->view == Array::View::Tiled ? "view."
                                                                : "memory.";
  const std::string method = owner + std::string(name);
  if (builtins().contains(method)) {
    return python::native_function(method, [&e, self, method](python::Arguments arguments) {
      arguments.positional.insert(arguments.positional.begin(), self);
      return call_builtin(e, method, arguments);
    });
  }
  if (name == "foreign_pointer") fail_unsupported(e, method);
  std::vector<std::string> names{"dtype", "shape", "ndim"};
  for (const auto& entry : builtins()) {
    if (entry.first.starts_with(owner)) names.emplace_back(entry.first.substr(owner.size()));
  }
  e.fail("undefined-name",
         fmt::format("this {} has no attribute '{}'{}", python::type_name(self), name,
                     builtins().contains(name) ? fmt::format("; call ct.{}", name) : suggest_nearest(name, names)));
}

}  // namespace tilescope::cutile
