#include "compiler/frontend/cutile/annotation.h"

#include "compiler/python/runtime.h"
#include "compiler/python/type_hints.h"

namespace tilescope::cutile {
namespace {

DType integer_field(Emitter& e, const Value& record, std::string_view name) {
  const Value dtype = python::attribute(record, name);
  if (!python::equal(dtype, DType::I32) && !python::equal(dtype, DType::I64)) {
    e.fail("argument", fmt::format("`{}` must be ct.int32 or ct.int64, not {}", name, python::repr(dtype)));
  }
  return dtype.as<DType>();
}

void read_name(Emitter& e, const std::string& name, Policy& policy) {
  if (name == "cuda.tile.ScalarInt64") policy.scalars = DType::I64;
  if (name == "cuda.tile.IndexedWithInt64") policy.indices = DType::I64;
  if (name.starts_with("cuda.") || python::is_known_library(name.substr(0, name.find('.')))) return;
  e.warn("annotation", fmt::format("{} is not among your files, so it is taken to ask nothing of cuTile; if it "
                                   "stands for ct.Constant or for 64-bit integers, write that here",
                                   name));
}

void read_hint(Emitter& e, const Value& hint, Policy& policy) {
  const python::Recursion recursion;
  policy.is_constant = policy.is_constant || python::marks_constant(hint);
  for (const Value& part : python::hint_parts(hint)) {
    e.count_steps(1);
    const std::string type = part.is<python::Object>() ? python::type_name(part) : "";
    if (const auto* library = part.get_if<python::External>()) read_name(e, library->name, policy);
    if (type == "ScalarAnnotation") policy.scalars = integer_field(e, part, "dtype");
    if (type == "ListAnnotation") read_hint(e, python::attribute(part, "element"), policy);
    if (type == "ArrayAnnotation") {
      policy.indices = integer_field(e, part, "index_dtype");
      policy.static_extents = python::iterate(python::attribute(part, "static_shape_dims"));
      policy.static_strides = python::iterate(python::attribute(part, "static_stride_dims"));
    }
    const auto* alias = part.get_if<python::GenericAlias>();
    if (alias == nullptr || !alias->is_tuple()) continue;
    for (const Value& item : alias->arguments) {
      if (item.is<std::string>()) e.fail("unsupported", "quote the whole annotation, not a part of it");
      if (item.is_external("builtins.Ellipsis")) continue;
      read_hint(e, item, policy.items.emplace_back(Policy{.is_constant = policy.is_constant}));
    }
  }
}

}  // namespace

Policy read_policy(Emitter& e, const python::Function& kernel, const python::ast::Parameter& parameter) {
  Policy policy;
  python::located(parameter, [&] { read_hint(e, python::evaluate_annotation(kernel, parameter), policy); });
  return policy;
}

}  // namespace tilescope::cutile
