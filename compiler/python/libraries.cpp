// What is known of the libraries that kernels' files import: their canonical names, constants and pure functions.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "compiler/python/paths.h"
#include "compiler/python/probes.h"
#include "compiler/python/runtime.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

using Op = BinaryOperator;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr std::string_view kKnownLibraries =
    " __future__ abc argparse builtins collections contextlib copy dataclasses enum functools importlib inspect "
    "itertools"
    " json logging math numpy operator os packaging pathlib platform random re struct sys time torch triton types "
    "typing warnings ";

/// Other spellings of a module or name, and the canonical one.
constexpr std::pair<std::string_view, std::string_view> kAliases[]{
    {"triton.language.core", "triton.language"},
    {"triton.language.standard", "triton.language"},
    {"triton.language.libdevice", "triton.language.extra.libdevice"},
    {"triton.runtime.jit.jit", "triton.jit"},
    {"triton.runtime.jit.constexpr_function", "triton.constexpr_function"},
    {"triton.runtime.autotuner", "triton"},
    {"triton.runtime.autotune", "triton.autotune"},
    {"triton.runtime.heuristics", "triton.heuristics"},
    {"triton.runtime.Config", "triton.Config"},
    {"torch._inductor.runtime.triton_helpers.libdevice", "triton.language.extra.libdevice"},
    {"torch._inductor.runtime.triton_helpers.math", "triton.language.math"},
    {"torch._inductor.utils.ceildiv", "triton.cdiv"},
    {"torch._inductor.runtime.runtime_utils.ceildiv", "triton.cdiv"},
    {"cuda.tile._datatype", "cuda.tile"},
    {"cuda.tile._memory_model", "cuda.tile"},
    {"cuda.tile._numeric_semantics", "cuda.tile"},
    {"cuda.tile._stub", "cuda.tile"},
    {"typing_extensions", "typing"},
};

std::optional<Value> find_constant(std::string_view package, std::string_view name) {
  if (package == "math" || package == "numpy" || package == "torch") {
    if (name == "pi") return std::numbers::pi;
    if (name == "e") return std::numbers::e;
    if (name == "tau") return 2 * std::numbers::pi;
    if (name == "inf") return kInfinity;
    if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  }
  if (package == "numpy" || package == "torch" || package == "triton.language") {
    // Triton has only the long names, and launch files' short ones belong to no library.
    const bool is_long =
        name.starts_with("int") || name.starts_with("uint") || name.starts_with("float") || name == "bfloat16";
    const bool has_width = name.find_first_of("123468") != std::string_view::npos;
    if (has_width ? is_long : package != "triton.language") {
      if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
    }
  }
  if (package == "cuda.tile" && (name == "bool_" || name.find_first_of("123468") != std::string_view::npos)) {
    if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  }
  if (package == "typing" && name == "TYPE_CHECKING") return false;
  if (package == "sys" && name == "maxsize") return std::numeric_limits<int64_t>::max();
  if (package == "sys.float_info" && name == "max") return std::numeric_limits<double>::max();
  if (package == "sys.float_info" && name == "min") return std::numeric_limits<double>::min();
  if (package == "sys.float_info" && name == "epsilon") return std::numeric_limits<double>::epsilon();
  return find_probed_constant(package, name);
}

/// Python raises where C returns NaN or an infinity for finite arguments.
Value in_domain(double result, double x, double y = 0) {
  if (std::isfinite(x) && std::isfinite(y) && !std::isfinite(result)) {
    raise(std::isnan(result) || std::abs(x) <= 1 ? "ValueError" : "OverflowError", "math domain or range error");
  }
  return result;
}

template <double (*Function)(double)>
Value real(const Given& a) {
  return in_domain(Function(a.number(0)), a.number(0));
}

template <double (*Function)(double, double)>
Value real_pair(const Given& a) {
  return in_domain(Function(a.number(0), a.number(1)), a.number(0), a.number(1));
}

template <double (*Function)(double)>
Value whole(const Given& a) {
  return a[0].is<double>() ? float_to_integer(Function(a.number(0))) : a.integer(0);
}

template <BinaryOperator Operator>
Value operate(const Given& a) {
  return binary(Operator, a[0], a[1]);
}

Int magnitude(Int value) { return value < 0 ? unary(UnaryOperator::Minus, value).as<Int>() : value; }

Value fold_divisors(const Given& a, bool least_multiple) {
  Int result = least_multiple ? 1 : 0;
  for (const Value& item : *a[0].items()) {
    const Int next = magnitude(to_integer(item, "the argument"));
    Int divisor = result;
    for (Int rest = next; rest != 0;) divisor = std::exchange(rest, divisor % rest);
    result = least_multiple && divisor != 0 ? binary(Op::Mult, result / divisor, next).as<Int>() : divisor;
  }
  return result;
}

Int natural(const Given& a, size_t index) {
  if (a.integer(index) < 0) raise("ValueError", "the argument must not be negative");
  return a.integer(index);
}

Value integer_root(const Given& a) {
  const Int square = natural(a, 0);
  Int root = 0;
  for (Int bit = Int{1} << 63; bit > 0; bit >>= 1) root += root + bit <= square / (root + bit) ? bit : 0;
  return root;
}

Value next_power_of_2(const Given& a) {
  if (a.integer(0) <= 0) return 0;
  Int power = 1;
  while (power < a.integer(0)) power = binary(Op::Mult, power, 2).as<Int>();
  return power;
}

Value divide_up(const Given& a) { return binary(Op::FloorDiv, binary(Op::Sub, binary(Op::Add, a[0], a[1]), 1), a[1]); }

DType dtype_argument(const Value& value, bool floating) {
  if (value.is_external("builtins.float")) return DType::F64;
  if (value.is_external("builtins.int")) return DType::I64;
  if (value.is<External>()) fail_unknown(fmt::format("the range of '{}'", type_name(value)));
  const std::optional<DType> dtype = value.is<DType>() ? value.as<DType>() : parse_dtype(str(value));
  if (!dtype || is_float(*dtype) != floating || dtype == DType::Bool) {
    fail_type(fmt::format("{} takes {} dtype, not {}", floating ? "finfo" : "iinfo",
                          floating ? "a floating" : "an integer", repr(value)));
  }
  return *dtype;
}

Value float_info(const Given& a) {
  const DType dtype = dtype_argument(a.get(0, DType::F32), true);
  const FloatFormat& format = float_format(dtype);
  const double tiny = std::ldexp(1.0, 1 - format.exponent_bias);
  const double eps = std::ldexp(1.0, -format.mantissa_bits);
  return make_record("finfo", {{"bits", bit_width(dtype)},
                               {"dtype", dtype},
                               {"max", format.max},
                               {"min", -format.max},
                               {"eps", eps},
                               {"tiny", tiny},
                               {"smallest_normal", tiny},
                               {"smallest_subnormal", tiny * eps},
                               {"nmant", format.mantissa_bits}});
}

Value integer_info(const Given& a) {
  const DType dtype = dtype_argument(a[0], false);
  const auto bound = [&](std::string_view method) { return call(attribute(dtype, method), {}); };
  return make_record("iinfo", {{"bits", bit_width(dtype)},
                               {"dtype", dtype},
                               {"min", bound("get_int_min_value")},
                               {"max", bound("get_int_max_value")}});
}

Value named_tuple(const Given& a) {
  Value names = a[1];
  if (names.is<std::string>()) names = call(attribute(call(attribute(names, "replace"), {{",", " "}}), "split"), {});
  std::vector<std::string> fields;
  for (const Value& name : iterate(names)) {
    fields.push_back(to_string(name, "a field's name"));
    if (fields.back().empty() || fields.back().find_first_of(",*? ") != std::string::npos) {
      raise("ValueError", fmt::format("{} cannot name a field", repr(name)));
    }
  }
  return make_tuple_type(a.text(0), fields, a.get(2).is_none() ? Values{} : iterate(a[2]));
}

Value product(const Given& a) {
  Values rows{Value::tuple({})};
  for (const Value& iterable : *a[0].items()) {
    const Values items = iterate(iterable);
    reserve_items(rows.size() * items.size());
    Values longer;
    for (const Value& row : rows) {
      for (const Value& item : items) longer.push_back(binary(Op::Add, row, Value::tuple({item})));
    }
    rows = std::move(longer);
  }
  return Value::list(std::move(rows));
}

Value reduce(const Given& a) {
  std::optional<Value> total = a.has(2) ? std::optional(a[2]) : std::nullopt;
  for (const Value& item : iterate(a[1])) total = total ? call(a[0], {{*total, item}}) : item;
  if (!total) fail_type("reduce() of an empty iterable with no initial value");
  return *total;
}

template <CompareOperator Operator>
Value ordered(const Given& a) {
  return compare(Operator, a[0], a[1]);
}

Value floor_log2(const Given& a) {
  int exponent = 0;
  for (Int rest = a.integer(0); rest > 1; rest >>= 1) ++exponent;
  return exponent;
}

Value integer_dtype(const Given& a) {
  const std::string name = fmt::format("{}{}", truth(a[1]) ? 'i' : 'u', a.integer(0));
  const std::optional<DType> dtype = a.integer(0) == 1 ? DType::Bool : parse_dtype(name);
  if (!dtype) raise("ValueError", fmt::format("there is no integer dtype of {} bits", a.integer(0)));
  return *dtype;
}

Value named_dtype(const Given& a) {
  const std::optional<DType> dtype = parse_dtype(a.text(0));
  if (!dtype || triton_name_of(*dtype) != a.text(0)) fail_unsupported(fmt::format("the dtype '{}'", a.text(0)));
  return *dtype;
}

constexpr Native kFunctions[]{
    {"math.sqrt", "x", real<std::sqrt>},
    {"math.cbrt", "x", real<std::cbrt>},
    {"math.exp", "x", real<std::exp>},
    {"math.exp2", "x", real<std::exp2>},
    {"math.expm1", "x", real<std::expm1>},
    {"math.log2", "x", real<std::log2>},
    {"math.log10", "x", real<std::log10>},
    {"math.log1p", "x", real<std::log1p>},
    {"math.sin", "x", real<std::sin>},
    {"math.cos", "x", real<std::cos>},
    {"math.tan", "x", real<std::tan>},
    {"math.asin", "x", real<std::asin>},
    {"math.acos", "x", real<std::acos>},
    {"math.atan", "x", real<std::atan>},
    {"math.sinh", "x", real<std::sinh>},
    {"math.cosh", "x", real<std::cosh>},
    {"math.tanh", "x", real<std::tanh>},
    {"math.erf", "x", real<std::erf>},
    {"math.erfc", "x", real<std::erfc>},
    {"math.gamma", "x", real<std::tgamma>},
    {"math.fabs", "x", real<std::fabs>},
    {"math.pow", "x, y", real_pair<std::pow>},
    {"math.atan2", "y, x", real_pair<std::atan2>},
    {"math.hypot", "x, y", real_pair<std::hypot>},
    {"math.fmod", "x, y", real_pair<std::fmod>},
    {"math.copysign", "x, y", real_pair<std::copysign>},
    {"math.floor", "x", whole<std::floor>},
    {"math.ceil", "x", whole<std::ceil>},
    {"math.trunc", "x", whole<std::trunc>},
    {"math.isnan", "x", [](const Given& a) { return Value(std::isnan(a.number(0))); }},
    {"math.isinf", "x", [](const Given& a) { return Value(std::isinf(a.number(0))); }},
    {"math.isfinite", "x", [](const Given& a) { return Value(std::isfinite(a.number(0))); }},
    {"math.radians", "x", [](const Given& a) { return Value(a.number(0) * (std::numbers::pi / 180)); }},
    {"math.degrees", "x", [](const Given& a) { return Value(a.number(0) * (180 / std::numbers::pi)); }},
    {"math.gcd", "*integers", [](const Given& a) { return fold_divisors(a, false); }},
    {"math.lcm", "*integers", [](const Given& a) { return fold_divisors(a, true); }},
    {"math.isqrt", "n", integer_root},
    {"math.log", "x, base?",
     [](const Given& a) {
       const auto log = [&](size_t i) { return in_domain(std::log(a.number(i)), a.number(i)); };
       return a.has(1) ? binary(Op::Div, log(0), log(1)) : log(0);
     }},
    {"math.ldexp", "x, i",
     [](const Given& a) {
       return in_domain(std::ldexp(a.number(0), static_cast<int>(std::clamp<Int>(a.integer(1), -9999, 9999))),
                        a.number(0));
     }},
    {"math.prod", "iterable, *, start?",
     [](const Given& a) {
       Value total = a.get(1, 1);
       for (const Value& item : members_of(a[0])) total = binary(Op::Mult, total, item);
       return total;
     }},
    {"math.factorial", "n",
     [](const Given& a) {
       Value total = 1;
       for (Int i = natural(a, 0); i > 1; --i) total = binary(Op::Mult, total, i);
       return total;
     }},
    {"numpy.sqrt", "x", real<std::sqrt>},
    {"numpy.exp", "x", real<std::exp>},
    {"numpy.log", "x", real<std::log>},
    {"numpy.log2", "x", real<std::log2>},
    {"numpy.finfo", "dtype", float_info},
    {"numpy.iinfo", "dtype", integer_info},
    {"torch.finfo", "type?", float_info},
    {"torch.iinfo", "type", integer_info},
    {"triton.next_power_of_2", "n", next_power_of_2},
    {"triton.language._unwrap_if_constexpr", "o", [](const Given& a) { return a[0]; }},
    {"triton.language._log2", "i", floor_log2},
    {"triton.language.get_int_dtype", "bitwidth, signed", integer_dtype},
    {"triton.language.dtype", "name", named_dtype},
    {"triton.cdiv", "x, y", divide_up},
    {"cuda.tile.cdiv", "x, y", divide_up},
    {"triton.language.constexpr", "value", [](const Given& a) { return a[0]; }},
    {"triton.Config", "kwargs, num_warps?, num_stages?, num_ctas?, maxnreg?, **others",
     [](const Given& a) {
       return make_record("triton.Config", {{"kwargs", a[0]},
                                            {"num_warps", a.get(1, 4)},
                                            {"num_stages", a.get(2, 3)},
                                            {"num_ctas", a.get(3, 1)},
                                            {"maxnreg", a.get(4)}});
     }},
    {"operator.add", "a, b", operate<Op::Add>},
    {"operator.mul", "a, b", operate<Op::Mult>},
    {"operator.lt", "a, b", ordered<CompareOperator::Lt>},
    {"operator.le", "a, b", ordered<CompareOperator::LtE>},
    {"operator.eq", "a, b", ordered<CompareOperator::Eq>},
    {"operator.ne", "a, b", ordered<CompareOperator::NotEq>},
    {"operator.ge", "a, b", ordered<CompareOperator::GtE>},
    {"operator.gt", "a, b", ordered<CompareOperator::Gt>},
    {"functools.reduce", "function, iterable, initial?", reduce},
    {"itertools.product", "*iterables", product},
    {"collections.namedtuple", "typename, field_names, *, defaults?", named_tuple},
    {"typing.cast", "typ, val", [](const Given& a) { return a[1]; }},
    {"typing.TypeVar", "name, *constraints, **others", [](const Given&) { return make_record("TypeVar", {}); }},
    {"cuda.tile.ConstantAnnotation", "", [](const Given&) { return make_record("ConstantAnnotation", {}); }},
    {"cuda.tile.ScalarAnnotation", "*, dtype",
     [](const Given& a) { return make_record("ScalarAnnotation", {{"dtype", a[0]}}); }},
    {"cuda.tile.ListAnnotation", "*, element",
     [](const Given& a) { return make_record("ListAnnotation", {{"element", a[0]}}); }},
    {"cuda.tile.ArrayAnnotation", "*, index_dtype?, static_shape_dims?, static_stride_dims?",
     [](const Given& a) {
       return make_record("ArrayAnnotation", {{"index_dtype", a.get(0, DType::I32)},
                                              {"static_shape_dims", a.get(1, Value::tuple({}))},
                                              {"static_stride_dims", a.get(2, Value::tuple({}))}});
     }},
    {"cuda.tile.ByTarget", "*, default?, **by_target",
     [](const Given& a) { return make_record("ByTarget", {{"default", a.get(0)}, {"by_target", a[1]}}); }},
};

const Native* find_function(std::string_view name) {
  constexpr std::string_view kPrefix = "builtins.";
  if (name.starts_with(kPrefix)) return find_native(builtin_functions(), name.substr(kPrefix.size()));
  const bool is_about_paths = name.starts_with("os.") || name.starts_with("pathlib.");
  return find_native(is_about_paths ? path_functions() : kFunctions, name);
}

}  // namespace

bool is_known_library(std::string_view package) { return is_listed(kKnownLibraries, package); }

Value external(std::string name) {
  for (const auto& [alias, canonical] : kAliases) {
    if (name.starts_with(alias) && (name.size() == alias.size() || name[alias.size()] == '.')) {
      name.replace(0, alias.size(), canonical);
    }
  }
  if (const size_t dot = name.rfind('.'); dot != std::string::npos) {
    if (std::optional<Value> constant = find_constant(name.substr(0, dot), name.substr(dot + 1))) return *constant;
  }
  return External{std::move(name)};
}

bool is_opaque(const External& external) {
  for (const char* prefix :
       {"builtins.", "triton.language", "torch.float", "torch.complex", "cuda.tile.tfloat", "cuda.tile.float",
        "cuda.tile.PaddingMode.", "cuda.tile.RoundingMode.", "cuda.tile.MemoryOrder.", "cuda.tile.MemoryScope."}) {
    if (external.name.starts_with(prefix)) return false;
  }
  return !is_known_library(external.name) && !is_pure_function(external.name);
}

bool is_pure_function(std::string_view name) { return find_function(name) != nullptr; }

std::optional<Value> call_library(std::string_view name, const Arguments& arguments) {
  const Native* function = find_function(name);
  return function == nullptr ? std::nullopt : std::optional(call_native(*function, arguments));
}

}  // namespace tilescope::python
