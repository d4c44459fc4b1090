// triton.language.extra.libdevice: one symbol of NVIDIA's library for each exact list of operand dtypes.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "core/text.h"

namespace tilescope::triton {
namespace {

using enum DType;

struct Overload {
  std::string symbol;  ///< Without __nv_.
  std::vector<DType> operands;
  DType result;
};
using Table = std::map<std::string, std::vector<Overload>, std::less<>>;

constexpr const char* kUnary[] = {
    "acos",  "acosh", "asin",      "asinh",         "atan",          "atanh",  "cbrt", "ceil",    "cos",        "cosh",
    "cospi", "erf",   "erfc",      "erfcx",         "erfcinv",       "erfinv", "exp",  "exp10",   "exp2",       "expm1",
    "floor", "j0",    "j1",        "cyl_bessel_i0", "cyl_bessel_i1", "lgamma", "log",  "log10",   "log1p",      "log2",
    "logb",  "rcbrt", "nearbyint", "rint",          "round",         "rsqrt",  "sin",  "normcdf", "normcdfinv", "sinh",
    "sinpi", "sqrt",  "tan",       "tanh",          "tgamma",        "trunc",  "y0",   "y1"};
constexpr const char* kBinary[] = {"atan2",     "copysign", "fdim",      "fmod",  "hypot",
                                   "nextafter", "pow",      "remainder", "rhypot"};
constexpr const char* kRoundings[] = {"_rn", "_rz", "_rd", "_ru"};
constexpr const char* kSingleOnly[] = {"fast_cosf", "fast_exp10f", "fast_expf", "fast_log10f", "fast_log2f",
                                       "fast_logf", "fast_sinf",   "fast_tanf", "saturatef"};

/// A function's f32 and f64 forms. In `operands` and `result`, F32 stands for either.
void add_floats(Table& table, const std::string& name, const std::string& single, const std::string& wide,
                std::vector<DType> operands, DType result = F32) {
  table[name].push_back({single, operands, result});
  std::ranges::replace(operands, F32, F64);
  table[name].push_back({wide, operands, result == F32 ? F64 : result});
}

void add_float_functions(Table& table) {
  const auto add = [&](const std::string& name, std::vector<DType> operands, DType result = F32) {
    add_floats(table, name, name + "f", name, std::move(operands), result);
  };
  for (const char* name : kUnary) add(name, {F32});
  for (const char* name : kBinary) add(name, {F32, F32});
  for (const char* name : {"fma", "norm3d", "rnorm3d"}) add(name, {F32, F32, F32});
  for (const char* name : {"norm4d", "rnorm4d"}) add(name, {F32, F32, F32, F32});
  for (const char* name : {"ldexp", "scalbn"}) add(name, {F32, I32});
  for (const char* name : {"jn", "yn"}) add(name, {I32, F32});
  for (const char* name : {"llrint", "llround"}) add(name, {F32}, I64);
  add("ilogb", {F32}, I32);
  for (const std::string name : {"isnan", "isinf", "signbit"})
    add_floats(table, name, name + "f", name + "d", {F32}, I32);
  for (const std::string mode : kRoundings) {
    for (const std::string verb : {"add", "sub", "mul", "div", "rcp", "sqrt"}) {
      const std::string name = verb + mode;
      add_floats(table, name, "f" + name, "d" + name, std::vector(verb == "rcp" || verb == "sqrt" ? 1 : 2, F32));
    }
    add_floats(table, "fma" + mode, "fmaf" + mode, "fma" + mode, {F32, F32, F32});
  }
  for (const char* name : {"fmin", "fmax"}) add(name, {F32, F32});
  add_floats(table, "pow", "powif", "powi", {F32, I32});
  add_floats(table, "abs", "fabsf", "fabs", {F32});
  table["rsqrt_rn"] = {{"frsqrt_rn", {F32}, F32}};
  table["fast_dividef"] = {{"fast_fdividef", {F32, F32}, F32}};
}

void add_integer_functions(Table& table) {
  table["abs"].insert(table["abs"].end(), {{"abs", {I32}, I32}, {"llabs", {I64}, I64}});
  for (const std::string name : {"clz", "popc", "ffs"}) table[name] = {{name, {I32}, I32}, {name + "ll", {I64}, I32}};
  for (const std::string name : {"hadd", "rhadd", "mulhi", "mul24"}) {
    table[name] = {{name, {I32, I32}, I32}, {"u" + name, {U32, U32}, U32}};
  }
  table["mulhi"].insert(table["mulhi"].end(), {{"mul64hi", {I64, I64}, I64}, {"umul64hi", {U64, U64}, U64}});
  table["brev"] = {{"brev", {I32}, I32}, {"brevll", {I64}, I64}};
  table["sad"] = {{"sad", {I32, I32, U32}, I32}, {"usad", {U32, U32, U32}, U32}};
}

void add_single_forms(Table& table) {
  const auto add = [&](const std::string& name, std::vector<DType> operands, DType result) {
    table[name] = {{name, std::move(operands), result}};
  };
  for (const char* name : kSingleOnly) add(name, {F32}, F32);
  using Named = std::pair<std::string, DType>;
  for (const std::string mode : kRoundings) {
    for (const auto& [real, real_dtype] : {Named{"float", F32}, Named{"double", F64}}) {
      for (const auto& [whole, dtype] : {Named{"int", I32}, Named{"uint", U32}, Named{"ll", I64}, Named{"ull", U64}}) {
        add(real + "2" + whole + mode, {real_dtype}, dtype);
        const bool is_exact = bit_width(dtype) < bit_width(real_dtype);
        if (!is_exact || mode == "_rn") add(whole + "2" + real + mode, {dtype}, real_dtype);
      }
    }
    add("double2float" + mode, {F64}, F32);
  }
  add("rcp64h", {F64}, F64);
  add("fast_powf", {F32, F32}, F32);
  add("finitef", {F32}, I32);
  add("isfinited", {F64}, I32);
  add("byte_perm", {I32, I32, I32}, I32);
  add("int_as_float", {I32}, F32);
  add("uint_as_float", {U32}, F32);
  add("float_as_int", {F32}, I32);
  add("float_as_uint", {F32}, U32);
  add("longlong_as_double", {I64}, F64);
  add("double_as_longlong", {F64}, I64);
  add("hiloint2double", {I32, I32}, F64);
  add("double2hiint", {F64}, I32);
  add("double2loint", {F64}, I32);
}

const Table& functions() {
  static const Table table = [] {
    Table all;
    add_float_functions(all);
    add_integer_functions(all);
    add_single_forms(all);
    return all;
  }();
  return table;
}

std::string describe(const std::vector<DType>& dtypes) {
  std::vector<std::string> names;
  for (DType dtype : dtypes) names.emplace_back(triton_name(dtype));
  return "(" + join(names, ", ") + ")";
}

}  // namespace

std::optional<Value> call_libdevice(Emitter& e, std::string_view name, const python::Arguments& arguments) {
  const auto found = functions().find(name);
  if (found == functions().end()) return std::nullopt;
  const std::vector<Overload>& overloads = found->second;
  const std::vector<std::string> parameters{"arg0", "arg1", "arg2", "arg3"};
  const std::string signature = join({parameters.begin(), parameters.begin() + overloads[0].operands.size()}, ", ");
  const Call call(e, fmt::format("libdevice.{}", name), signature, arguments);

  std::vector<ir::Value> operands(overloads[0].operands.size());
  std::vector<ir::Value*> stretched;
  std::vector<DType> dtypes;
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = call.numbers(parameters[i]);
    stretched.push_back(&operands[i]);
    dtypes.push_back(e.dtype(operands[i]));
  }
  const auto overload = std::ranges::find(overloads, dtypes, &Overload::operands);
  if (overload == overloads.end()) {
    std::vector<std::string> accepted;
    for (const Overload& other : overloads) accepted.push_back(describe(other.operands));
    e.fail("type", fmt::format("{} takes {}, not {}; convert with .to()", call.function(), join(accepted, " or "),
                               describe(dtypes)));
  }
  broadcast_together(e, stretched);
  const ir::Value result = e.emit(ir::Opcode::Libdevice, operands, e.type(operands[0]).with_dtype(overload->result),
                                  {{ir::Attr::Function, "__nv_" + overload->symbol}});
  const bool is_test = name == "isnan" || name == "isinf" || name == "finitef" || name == "isfinited";
  return wrap(e, is_test ? cast(e, result, Bool) : result);
}

Value call_extern(Call& call) {
  Emitter& e = call.e;
  const std::vector<ir::Value> operands = call.broadcast_items("args");
  python::Values key;
  std::vector<DType> dtypes;
  for (ir::Value operand : operands) {
    key.push_back(wrap_type(e.type(operand).with_shape({})));
    dtypes.push_back(e.type(operand).pointer ? Bool : e.dtype(operand));
  }
  const Value entry = python::subscript(call.value("arg_type_symbol_dict"), Value::tuple(key));
  const python::Values* pair = entry.items();
  if (pair == nullptr || pair->size() != 2 || !pair->back().is<DType>()) {
    call.reject("arg_type_symbol_dict", "from dtypes to a symbol and a dtype", entry);
  }
  const std::string symbol = python::str(pair->front());
  const DType result = pair->back().as<DType>();
  const auto alike = [](DType a, DType b) {
    return a == b || (!is_float(a) && !is_float(b) && bit_width(a) == bit_width(b));
  };
  for (const auto& function : functions()) {
    for (const Overload& overload : function.second) {
      if ("__nv_" + overload.symbol != symbol || !alike(overload.result, result)) continue;
      if (!std::ranges::equal(overload.operands, dtypes, alike)) continue;
      std::vector<ir::Value> converted = operands;
      for (size_t i = 0; i < operands.size(); ++i) converted[i] = cast(e, operands[i], overload.operands[i]);
      const ir::Type type = e.type(operands[0]).with_dtype(overload.result);
      return wrap(e, cast(e, e.emit(ir::Opcode::Libdevice, converted, type, {{ir::Attr::Function, symbol}}), result));
    }
  }
  e.fail("unsupported", fmt::format("{}{} giving {} is not a function of libdevice that the embedded compiler knows",
                                    symbol, describe(dtypes), triton_name(result)));
}

std::vector<std::string> libdevice_names() {
  std::vector<std::string> names;
  for (const auto& function : functions()) names.push_back(function.first);
  return names;
}

}  // namespace tilescope::triton
