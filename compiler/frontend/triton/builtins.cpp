#include "compiler/frontend/triton/builtins.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.h"

namespace tilescope::triton {
namespace {

// Lists of names, each with a space on both sides.
constexpr std::string_view kTensorMethods =
    " abs argmax argmin associative_scan atomic_add atomic_and atomic_cas atomic_max atomic_min atomic_or atomic_xchg"
    " atomic_load atomic_poll atomic_store atomic_xor broadcast_to cast cdiv ceil cos cumprod cumsum erf exp exp2 "
    "expand_dims flip floor gather histogram"
    " item log log2 logical_and logical_or max min permute ravel reduce reduce_or reshape rsqrt sigmoid sin softmax"
    " sort split sqrt sqrt_rn squeeze store sum to trans unsqueeze view xor_sum ";
constexpr std::string_view kBlockPointerMethods = " advance store ";
constexpr std::string_view kUnsupported =
    " aggregate_replace float8e4b15 float8e4b8 float8e5b16 nv_tma_desc_type tensor_descriptor_type tuple_type ";
/// The names of triton.language that are not in the tables of builtins.
constexpr std::string_view kOtherNames =
    " PropagateNan TRITON_MAX_TENSOR_NUMEL bfloat16 const constexpr constexpr_type core dtype extra float16 float32"
    " float64 float8e4nv float8e5 int1 int16 int32 int64 int8 libdevice math pi32_t random slice standard target_info"
    " tensor tensor_descriptor tensor_descriptor_base uint16 uint32 uint64 uint8 void ";

constexpr std::string_view kLanguage = "triton.language.";

void append_names(std::string_view list, std::vector<std::string>& names) {
  for (size_t at = 1; at < list.size(); at = list.find(' ', at) + 1) {
    names.emplace_back(list.substr(at, list.find(' ', at) - at));
  }
}

const std::map<std::string_view, const Builtin*>& language() {
  static const auto table = [] {
    std::map<std::string_view, const Builtin*> builtins;
    for (const auto family : {core_builtins(), shape_builtins(), math_builtins(), collective_builtins(), dot_builtins(),
                              device_builtins(), memory_builtins(), random_builtins()}) {
      for (const Builtin& builtin : family) builtins.emplace(builtin.name, &builtin);
    }
    return builtins;
  }();
  return table;
}

/// What follows the first of `prefixes` that `name` starts with.
std::optional<std::string_view> member_of(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  for (std::string_view prefix : prefixes) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return std::nullopt;
}

[[noreturn]] void fail_unsupported(Emitter& e, std::string_view name, std::string_view suggestion = {}) {
  e.fail("unsupported", fmt::format("{} is not supported by the embedded compiler{}", name,
                                    suggestion.empty() ? "; write the kernel without it" : suggestion));
}

Value invoke(Emitter& e, std::string function, const Builtin& builtin, const python::Arguments& arguments) {
  Call call(e, std::move(function), builtin.signature, arguments);
  return builtin.body(call);
}

Value call_language(Emitter& e, std::string_view name, const python::Arguments& arguments) {
  const auto found = language().find(name);
  if (found == language().end()) fail_unsupported(e, fmt::format("tl.{}", name));
  return invoke(e, fmt::format("tl.{}", name), *found->second, arguments);
}

/// Python's own functions that Triton redefines for kernels.
std::optional<Value> call_redefined(Emitter& e, const std::string& name, const python::Arguments& arguments) {
  if (name == "builtins.range") return call_language(e, "range", arguments);
  if (name == "builtins.print") return call_language(e, "device_print", arguments);
  if (std::ranges::none_of(arguments.positional, &Value::is<Tensor>)) return std::nullopt;
  if (name == "triton.cdiv") return call_language(e, "cdiv", arguments);
  if ((name != "builtins.min" && name != "builtins.max") || arguments.positional.size() < 2) return std::nullopt;
  Value best = arguments.positional[0];
  for (const Value& next : std::span(arguments.positional).subspan(1)) {
    best = call_language(e, name == "builtins.min" ? "minimum" : "maximum", {{best, next}, arguments.keywords});
  }
  return best;
}

}  // namespace

Value call_external(Emitter& e, const std::string& name, const python::Arguments& arguments) {
  if (auto result = call_redefined(e, name, arguments)) return *result;
  // Older versions of Triton had these two in libdevice, where they were elementwise.
  const auto old_member = member_of(name, {"triton.language.math.", "triton.language.extra.libdevice."});
  if (old_member == "min" || old_member == "max")
    return call_language(e, fmt::format("{}imum", *old_member), arguments);
  if (const auto in_cuda = member_of(name, {"triton.language.extra.cuda.gdc.", "triton.language.extra.cuda.utils."})) {
    return call_language(e, fmt::format("extra.cuda.{}", *in_cuda), arguments);
  }
  const auto member = member_of(name, {"triton.language.math.", "triton.language.random.", kLanguage});
  if (member && language().contains(*member)) return call_language(e, *member, arguments);
  // Older versions of Triton kept libdevice's functions in tl.math.
  if (const auto function = member_of(name, {"triton.language.extra.libdevice.",
                                             "triton.language.extra.cuda.libdevice.", "triton.language.math."})) {
    if (auto result = call_libdevice(e, *function, arguments)) return *result;
    if (name.starts_with("triton.language.math.")) {
      e.fail("undefined-name", fmt::format("triton.language.math has no '{}'{}", *function,
                                           suggest_nearest(*function, libdevice_names())));
    }
    fail_unsupported(e, fmt::format("libdevice.{}", *function), suggest_nearest(*function, libdevice_names()));
  }
  if (python::is_pure_function(name)) return python::call(python::External{name}, arguments);
  check_external(e, name);
  fail_unsupported(e, name);
}

void check_external(Emitter& e, const std::string& name) {
  if (!name.starts_with(kLanguage)) return;
  const std::string member = name.substr(kLanguage.size(), name.find('.', kLanguage.size()) - kLanguage.size());
  if (language().contains(member) || is_listed(kOtherNames, member) || python::is_pure_function(name)) return;
  if (is_listed(kUnsupported, member) || member.starts_with('_')) fail_unsupported(e, "tl." + member);
  std::vector<std::string> names;
  for (const auto& entry : language()) names.emplace_back(entry.first);
  append_names(kOtherNames, names);
  append_names(kUnsupported, names);
  const bool in_libdevice = std::ranges::count(libdevice_names(), member) > 0;
  e.fail("undefined-name",
         fmt::format("triton.language has no '{}'{}", member,
                     in_libdevice ? "; it is in triton.language.extra.libdevice" : suggest_nearest(member, names)));
}

std::optional<Value> find_method(Emitter& e, const Value& self, std::string_view name) {
  if (std::ranges::count(method_names(self), name) == 0) return std::nullopt;
  const std::string method(name == "to" ? "cast" : name);
  return python::native_function(method, [&e, self, method](python::Arguments arguments) {
    arguments.positional.insert(arguments.positional.begin(), self);
    const auto* object = self.get_if<WindowObject>();
    if (object == nullptr || !object->window.is_descriptor()) return call_language(e, method, arguments);
    const auto found = std::ranges::find(descriptor_methods(), method, &Builtin::name);
    return invoke(e, "a descriptor's " + method, *found, arguments);
  });
}

std::vector<std::string> method_names(const Value& self) {
  std::vector<std::string> names;
  const auto* object = self.get_if<WindowObject>();
  if (object == nullptr) {
    append_names(kTensorMethods, names);
  } else if (object->window.is_descriptor()) {
    for (const Builtin& method : descriptor_methods()) names.emplace_back(method.name);
  } else {
    append_names(kBlockPointerMethods, names);
  }
  return names;
}

}  // namespace tilescope::triton
