#include "compiler/toolchain/files/kernel_entry.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

struct Signature {
  std::string name;
  std::optional<std::string> parameters;  ///< Without their brackets; absent for a symbol that is not mangled.
};

Signature demangle(const std::string& symbol) {
  char* raw = symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr;
  if (raw == nullptr) return {symbol};
  std::string text = raw;
  std::free(raw);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at; (at = text.find(kAnonymous)) != std::string::npos;) text.erase(at, kAnonymous.size());
  if (text.starts_with("void ")) text.erase(0, text.find(' ') + 1);
  if (!text.ends_with(')')) return {text};
  size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += (text[open] == ')' ? 1 : 0) - (text[open] == '(' ? 1 : 0);
  }
  return {text.substr(0, open), text.substr(open + 1, text.size() - open - 2)};
}

std::string full_name(const Signature& signature) {
  return signature.parameters ? signature.name + "(" + *signature.parameters + ")" : signature.name;
}

std::string without_blanks(std::string_view text) {
  std::string packed(text);
  std::erase(packed, ' ');
  return packed;
}

std::vector<std::string_view> split_types(std::string_view list) {
  std::vector<std::string_view> types;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '<' || list[i] == '(') ++depth;
    if (list[i] == '>' || list[i] == ')') --depth;
    if (list[i] != ',' || depth != 0) continue;
    types.push_back(list.substr(start, i - start));
    start = i + 1;
  }
  if (!list.empty()) types.push_back(list.substr(start));
  return types;
}

std::optional<DType> dtype_of_word(std::string_view word) {
  using enum DType;
  constexpr std::array<std::pair<std::string_view, DType>, 23> kTypes{{
      {"bool", Bool},
      {"int8_t", I8},
      {"int16_t", I16},
      {"int32_t", I32},
      {"int64_t", I64},
      {"uint8_t", U8},
      {"uint16_t", U16},
      {"uint32_t", U32},
      {"uint64_t", U64},
      {"size_t", U64},
      {"float", F32},
      {"double", F64},
      {"half", F16},
      {"__half", F16},
      {"__nv_half", F16},
      {"nv_bfloat16", BF16},
      {"__nv_bfloat16", BF16},
      {"char", I8},
      {"__nv_fp8_e4m3", F8E4M3},
      {"__nv_fp8_e5m2", F8E5M2},
      {"short", I16},
      {"int", I32},
      {"long", I64},
  }};
  const auto found = std::ranges::find(kTypes, word, &std::pair<std::string_view, DType>::first);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

/// The dtype that the words of a type name, whatever qualifies them.
std::optional<DType> dtype_of_type(std::string_view type) {
  constexpr std::array<std::string_view, 10> kQualifiers{
      "const", "volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__", "std", "cuda", "signed", ""};
  std::optional<DType> dtype;
  bool is_unsigned = false;
  while (!type.empty()) {
    const auto end = std::ranges::find_if(type, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string_view word(type.begin(), end);
    type.remove_prefix(std::min(word.size() + 1, type.size()));
    if (std::ranges::count(kQualifiers, word) > 0) continue;
    is_unsigned = is_unsigned || word == "unsigned";
    const std::optional<DType> named = dtype_of_word(word == "unsigned" ? "int" : word);
    if (!named) return std::nullopt;
    if (!dtype || named != DType::I32) dtype = named;
  }
  if (!is_unsigned) return dtype;
  return dtype == DType::I8    ? DType::U8
         : dtype == DType::I16 ? DType::U16
         : dtype == DType::I32 ? DType::U32
                               : DType::U64;
}

}  // namespace

std::string kernel_name(const std::string& symbol) { return demangle(symbol).name; }

std::vector<std::string> kernel_names(const std::vector<KernelEntry>& entries) {
  std::vector<std::string> plain;
  for (const KernelEntry& entry : entries) plain.push_back(kernel_name(entry.symbol));
  std::vector<std::string> names = plain;
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(plain, plain[i]) > 1) names[i] = full_name(demangle(entries[i].symbol));
  }
  return names;
}

bool names_kernel(std::string_view wanted, std::string_view name) {
  const std::string suffix = "::" + without_blanks(wanted);
  const std::string whole = "::" + without_blanks(name);
  return whole.ends_with(suffix) || whole.substr(0, whole.find('<')).ends_with(suffix);
}

const KernelEntry* find_entry(const std::vector<KernelEntry>& entries, const std::string& wanted,
                              const SourcePosition& position) {
  const std::vector<std::string> names = kernel_names(entries);
  const KernelEntry* found = nullptr;
  std::vector<std::string> matches;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].symbol == wanted || without_blanks(names[i]) == without_blanks(wanted)) return &entries[i];
    if (!names_kernel(wanted, kernel_name(entries[i].symbol))) continue;
    found = &entries[i];
    matches.push_back(names[i]);
  }
  if (matches.size() > 1) {
    throw InputError("kernel", "'" + wanted + "' names several kernels; choose one of " + join(matches, "; "),
                     position);
  }
  return found;
}

KernelEntry choose_entry(const std::vector<KernelEntry>& entries, Build& build) {
  Launch& launch = build.launch;
  const std::vector<std::string> names = kernel_names(entries);
  if (build.kernel_names.empty()) build.kernel_names = names;
  const std::string source = file_name_of(launch.source);
  if (entries.empty()) throw InputError("kernel", source + " has no kernel", {launch.source});
  const SourcePosition position{launch.file.empty() ? launch.source : launch.file};
  const std::string all = join(build.kernel_names, "; ");
  if (launch.kernel.empty() && entries.size() > 1 && !launch.args.empty()) {
    throw InputError("kernel", source + " has several kernels; set `kernel` to one of " + all, position);
  }
  const KernelEntry* entry = launch.kernel.empty() ? &entries.front() : find_entry(entries, launch.kernel, position);
  if (entry == nullptr) {
    const std::string nearest = suggest_nearest(launch.kernel, build.kernel_names);
    throw InputError(
        "kernel", source + " has no kernel '" + launch.kernel + "'" + (nearest.empty() ? "; it has " + all : nearest),
        position);
  }
  if (launch.kernel.empty() && build.kernel_names.size() > 1) {
    build.diagnostics.push_back({Severity::Note, "kernel-chosen",
                                 "using the first kernel, " + names.front() + "; --kernel picks one of " + all,
                                 entry->position});
  }
  launch.kernel = names[entry - entries.data()];
  return *entry;
}

void apply_cpp_type(std::string_view type, EntryParameter& parameter) {
  using Kind = EntryParameter::Kind;
  const bool is_plain = !contains(type, "<") && !contains(type, "(");
  const auto levels = std::ranges::count_if(type.substr(type.find_last_of(">)") + 1),
                                            [](char c) { return c == '*' || c == '&' || c == '['; });
  const std::optional<DType> dtype = is_plain ? dtype_of_type(type) : std::nullopt;
  if (levels > 0 && parameter.bytes == sizeof(uint64_t)) {
    parameter.kind = Kind::Pointer;
    parameter.dtype = levels == 1 ? dtype : std::nullopt;
  } else if (levels == 0 && dtype && byte_size(*dtype) == parameter.bytes) {
    parameter.kind = is_float(*dtype) ? Kind::Float : Kind::Integer;
    parameter.dtype = dtype;
  }
}

void apply_mangled_types(KernelEntry& entry) {
  const std::string list = demangle(entry.symbol).parameters.value_or("");
  const std::vector<std::string_view> types = split_types(list);
  if (types.size() != entry.parameters.size()) return;
  for (size_t i = 0; i < types.size(); ++i) apply_cpp_type(types[i], entry.parameters[i]);
}

}  // namespace tilescope::toolchain
