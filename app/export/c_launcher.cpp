#include <fmt/core.h>

#include <algorithm>

#include "app/export/code_text.h"
#include "app/export/forms.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

constexpr std::string_view kHeader = R"c(/* A launcher for {kernel}, from {origin}.
 * Exported by Tilescope {version}. It needs NVIDIA's driver when it runs, and no CUDA toolkit.
 */
#ifndef TILESCOPE_EXPORTED_{name}_H
#define TILESCOPE_EXPORTED_{name}_H

#include "tilescope_launcher.h"

#ifdef __cplusplus
extern "C" {{
#endif

typedef struct {name}_kernel {name}_kernel;

/* Loads the kernel into the current CUDA context, as cudaSetDevice leaves it. Do this once for each GPU, and before
 * capturing a graph. */
tilescope_status {name}_load({name}_kernel**);

/* Checks the arguments, and queues the kernel on the stream. The context that it was loaded into must be current.
 * Any number of threads may launch at once.
 *
{contract} */
tilescope_status {signature};

/* Call it once the launches have finished. NULL is allowed. */
void {name}_unload({name}_kernel*);

/* Why this thread's last failed call failed. */
const char* {name}_error(void);

#ifdef __cplusplus
}}
#endif

#endif
)c";

constexpr std::string_view kSource = R"c(/* Exported by Tilescope {version}. {name}_launcher.h says how to use it. */
#include "{name}_launcher.h"

#include "tilescope_launcher_runtime.h"

/* The same bytes as {name}.cubin. */
static _Alignas(64) const unsigned char ts_cubin[] = {{
#include "{name}_cubin.inc"
}};

static const ts_binary ts_the_binary = {{
    .cubin = ts_cubin,
    .entry = {entry},
    .sm = {sm},
    .runs_on_later_minors = {later},
    .block = {{{block}}},
    .cluster = {{{cluster}}},
    .cooperative = {cooperative},
    .is_tile_kernel = {is_tile_kernel},
    .shared_bytes = {shared_bytes},
}};

tilescope_status {name}_load({name}_kernel** kernel) {{
  ts_kernel* loaded = NULL;
  const tilescope_status status = ts_load(&ts_the_binary, &loaded);
  *kernel = ({name}_kernel*)loaded;
  return status;
}}

void {name}_unload({name}_kernel* kernel) {{ ts_unload((ts_kernel*)kernel); }}

const char* {name}_error(void) {{ return ts_message; }}

tilescope_status {name}_launch({parameters}) {{
{body}}}
)c";

constexpr std::string_view kCMake = R"cmake(# Exported by Tilescope {version}. Use it with:
#   add_subdirectory(THIS_FOLDER)
#   target_link_libraries(YOUR_TARGET PRIVATE tilescope::{name})
cmake_minimum_required(VERSION 3.16)
project({name}_launcher LANGUAGES C)

add_library({name}_launcher STATIC {name}_launcher.c)
add_library(tilescope::{name} ALIAS {name}_launcher)
set_target_properties({name}_launcher PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON POSITION_INDEPENDENT_CODE ON)
target_include_directories({name}_launcher INTERFACE "${{CMAKE_CURRENT_SOURCE_DIR}}")
target_link_libraries({name}_launcher PRIVATE ${{CMAKE_DL_LIBS}} m)
)cmake";

std::string parameter_list(const Plan& plan, bool is_definition) {
  constexpr std::array<std::string_view, 4> kTypes{"tilescope_tensor", "int64_t", "double", "bool"};
  std::string text = fmt::format(fmt::runtime(is_definition ? "const {}_kernel* kernel, tilescope_stream stream"
                                                            : "const {}_kernel*, tilescope_stream"),
                                 plan.name);
  for (const Parameter& parameter : plan.parameters) {
    if (parameter.implied) continue;
    text += fmt::format(", {} {}{}", kTypes[static_cast<size_t>(parameter.kind)], is_definition ? "arg_" : "",
                        parameter.identifier);
  }
  return text;
}

std::string dtype_constant(DType dtype) {
  std::string name(name_of(dtype));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return "TILESCOPE_" + name;
}

/// C has no empty arrays.
std::string array_of(const std::vector<Formula>& values) {
  return values.empty() ? "NULL" : "(const int64_t[]){" + list_of(values, &Formula::c) + "}";
}

std::string test_of(const Condition& condition) {
  const std::string& value = condition.value.c;
  const std::string first = c_integer(condition.first);
  switch (condition.kind) {
    case Condition::Kind::Equals: return fmt::format("{} == {}", value, first);
    case Condition::Kind::MultipleOf: return fmt::format("{} % {} == 0", value, first);
    case Condition::Kind::AtMost: return fmt::format("{} <= {}", value, first);
    case Condition::Kind::Within: break;
  }
  return fmt::format("ts_is_within({}, {}, {})", value, first, c_integer(condition.last));
}

void add_checks(const Plan& plan, std::vector<std::string>& lines) {
  for (const TensorParameter& tensor : plan.tensors) {
    lines.push_back(fmt::format("ts_check_kind(call, \"{0}\", &arg_{0}, {1}, {2}, {3});", tensor.identifier,
                                dtype_constant(tensor.dtype), tensor.shape.size(), tensor.alignment));
  }
  lines.emplace_back("if (call->status != TILESCOPE_OK) return call->status;");
  for (const Size& size : plan.sizes) {
    lines.push_back(fmt::format(fmt::runtime(size.is_stride ? "const int64_t arg_{} = ts_stride(&arg_{}, {});"
                                                            : "const int64_t arg_{} = arg_{}.shape[{}];"),
                                size.identifier, plan.tensors[size.tensor].identifier, size.axis));
  }
  for (const TensorParameter& tensor : plan.tensors) {
    lines.push_back(fmt::format("ts_check_layout(call, \"{0}\", &arg_{0}, {1}, {2}, {3});", tensor.identifier,
                                array_of(tensor.shape), array_of(tensor.strides),
                                c_string(list_of(tensor.shape, &Formula::python))));
    if (tensor.needs_distinct_elements) {
      lines.push_back(fmt::format("ts_check_distinct(call, \"{0}\", &arg_{0});", tensor.identifier));
    }
  }
  for (const Condition& condition : plan.conditions) {
    lines.push_back(fmt::format("ts_require(call, {}, {}, {}, {});", test_of(condition), c_string(condition.subject),
                                condition.value.c, c_string(condition.demand())));
  }
  for (const auto& [one, other] : plan.apart) {
    lines.push_back(fmt::format("ts_check_apart(call, \"{0}\", &arg_{0}, \"{1}\", &arg_{1});",
                                plan.tensors[one].identifier, plan.tensors[other].identifier));
  }
}

std::string store_of(const Plan& plan, const Field& field, const std::string& place) {
  switch (field.kind) {
    case Field::Kind::Bits: return fmt::format("ts_put({}, {}, UINT64_C({}));", place, field.bytes(), field.bits);
    case Field::Kind::Number:
      return fmt::format("{}({}, {}, {}{});", is_float(field.dtype) ? "ts_put_real" : "ts_put", place, field.bytes(),
                         is_float(field.dtype) ? "(double)" : "(uint64_t)", field.number.c);
    case Field::Kind::Address:
      return fmt::format("ts_put({}, 8, (uintptr_t)arg_{}.data);", place, plan.tensors[field.tensor].identifier);
    case Field::Kind::Scratch:
      return fmt::format("ts_put_scratch(call, {}, {}, {});", place, field.scratch.bytes_per_block,
                         field.scratch.alignment);
    case Field::Kind::TensorMap: break;
  }
  const TensorParameter& tensor = plan.tensors[field.tensor];
  std::vector<Formula> box;
  for (const int64_t extent : field.map.box) box.push_back(integer_formula(extent));
  return fmt::format("ts_put_tensor_map(call, {0}, \"{1}\", &arg_{1}, {2}, {3}, {4}, {5}, {6});", place,
                     tensor.identifier, array_of(tensor.strides), field.map.data_type, array_of(box),
                     field.map.swizzle_bytes, field.map.fill_with_nan);
}

std::string launch_body(const Plan& plan) {
  std::vector<std::string> lines{"ts_call state = {.kernel = (const ts_kernel*)kernel, .stream = stream};",
                                 "ts_call* const call = &state;"};
  add_checks(plan, lines);
  lines.push_back(fmt::format("if (!ts_begin(call, {}, {})) return call->status;",
                              array_of({plan.grid.begin(), plan.grid.end()}), plan.shared_bytes.c));
  std::vector<std::string> names;
  for (const std::vector<Field>& fields : plan.kernel_parameters) {
    const std::string& name = names.emplace_back(fmt::format("p{}", names.size()));
    size_t bytes = 0;
    for (const Field& field : fields) bytes += field.bytes();
    // Compilers differ in how wide they make a bool, so there are zeros to read after it.
    lines.push_back(fmt::format("_Alignas({}) unsigned char {}[{}] = {{0}};",
                                fields.front().kind == Field::Kind::TensorMap ? 128 : 8, name,
                                std::max<size_t>(bytes, 8)));
    size_t offset = 0;
    for (const Field& field : fields) {
      lines.push_back(store_of(plan, field, offset == 0 ? name : fmt::format("{} + {}", name, offset)));
      offset += field.bytes();
    }
  }
  lines.push_back(
      fmt::format("return ts_finish(call, {});", names.empty() ? "NULL" : "(void*[]){" + join(names, ", ") + "}"));
  return "  " + join(lines, "\n  ") + "\n";
}

std::string bytes_text(std::string_view bytes) {
  constexpr size_t kPerLine = 30;
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    text += std::to_string(static_cast<unsigned char>(bytes[i])) + (i % kPerLine == kPerLine - 1 ? ",\n" : ",");
  }
  return text + '\n';
}

std::string extents_text(const std::array<int, 3>& extents) {
  return fmt::format("{}, {}, {}", extents[0], extents[1], extents[2]);
}

}  // namespace

std::string c_signature(const Plan& plan) {
  return fmt::format("{}_launch({})", plan.name, parameter_list(plan, false));
}

std::vector<File> c_launcher(const Plan& plan) {
  if (plan.name.starts_with("tilescope") || plan.name == "ts" || plan.name.starts_with("ts_")) {
    throw InputError("usage",
                     "the launcher keeps names such as '" + plan.name + "' for itself; choose one with --name");
  }
  std::string contract;
  for (const auto& [label, text] : contract_of(plan))
    contract += " * " + comment_text(fmt::format("  {:<10} {}", label, text)) + '\n';
  using fmt::arg;
  const auto filled = [&](std::string_view form) {
    return fmt::format(
        fmt::runtime(form), arg("name", plan.name), arg("version", tilescope_version()),
        arg("kernel", comment_text(plan.kernel)), arg("origin", comment_text(plan.origin)), arg("contract", contract),
        arg("signature", c_signature(plan)), arg("entry", c_string(plan.binary.entry)), arg("sm", plan.sm),
        arg("later", plan.runs_on_later_minors), arg("block", extents_text(plan.block())),
        arg("cluster", extents_text(plan.binary.cluster)), arg("cooperative", plan.binary.cooperative),
        arg("is_tile_kernel", plan.is_tile_kernel()), arg("shared_bytes", plan.shared_bytes.constant.value_or(-1)),
        arg("parameters", parameter_list(plan, true)), arg("body", launch_body(plan)));
  };
  std::vector<File> files{{plan.name + "_launcher.h", filled(kHeader)},
                          {plan.name + "_launcher.c", filled(kSource)},
                          {plan.name + ".cubin", plan.binary.cubin},
                          {plan.name + "_cubin.inc", bytes_text(plan.binary.cubin)},
                          {"CMakeLists.txt", filled(kCMake)}};
  for (const char* name : {"tilescope_launcher.h", "tilescope_launcher_runtime.h"}) {
    files.push_back({name, runtime_text(name)});
  }
  return files;
}

}  // namespace tilescope::exporting
