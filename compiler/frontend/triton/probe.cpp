#include "compiler/frontend/triton/probe.h"

#include <fmt/core.h>

#include <utility>

#include "compiler/frontend/triton/mentions.h"
#include "compiler/frontend/triton/objects.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;

thread_local Probe* active_probe = nullptr;

// A marker is a hint that promises nothing.
constexpr ir::Attr kPart = ir::Attr::Text;
constexpr ir::Attr kSpelling = ir::Attr::Function;
constexpr ir::Attr kAssigned = ir::Attr::Start;
constexpr ir::Attr kCall = ir::Attr::Kind;

void emit_marker(Emitter& e, ir::Value value, const Marker& marker) {
  e.emit(ir::Opcode::Hint, {value}, e.type(value),
         {{kPart, marker.part},
          {kSpelling, marker.constant},
          {kAssigned, int64_t{marker.assigned}},
          {kCall, int64_t{marker.call}}});
}

void mark(Emitter& e, const Value& value, Marker marker) {
  const std::string whole = marker.part;
  const auto mark_list = [&](const char* name, const std::vector<ir::Value>& parts) {
    for (size_t i = 0; i < parts.size(); ++i) {
      marker.part = fmt::format("{}.{}[{}]", whole, name, i);
      emit_marker(e, parts[i], marker);
    }
  };
  const std::vector<ir::Value> parts = parts_of(value);
  if (parts.empty()) {
    marker.constant = python::repr(value);
    emit_marker(e, e.integer({DType::I32}, 0), marker);
  } else if (const python::Values* items = value.items()) {
    for (size_t i = 0; i < items->size(); ++i) {
      marker.part = fmt::format("{}[{}]", whole, i);
      mark(e, (*items)[i], marker);
    }
  } else if (const auto* object = value.get_if<WindowObject>()) {
    mark_list("offsets", object->window.offsets);
    marker.part = whole + ".base";
    emit_marker(e, object->window.base, marker);
    mark_list("shape", object->window.extents);
    mark_list("strides", object->window.strides);
  } else if (parts.size() == 1) {
    emit_marker(e, parts.front(), marker);
  } else {
    mark_list("parts", parts);
  }
}

}  // namespace

bool is_code(const Value& value) {
  return value.is<python::External>() || value.is<python::Function>() || value.module() != nullptr;
}

Probe::Probe(SourcePosition place) : place_(std::move(place)), outer_(std::exchange(active_probe, this)) {}

Probe::~Probe() { active_probe = outer_; }

bool Probe::covers(const python::Node& node) const {
  const auto spans = [this](int line, int column, size_t length) {
    return line == place_.line && place_.column >= column && place_.column < column + static_cast<int>(length);
  };
  if (const auto* parameter = node.get_if<ast::Parameter>()) {
    return spans(node.start.line, node.start.column, parameter->name.size());
  }
  if (const auto* call = node.get_if<ast::Call>()) return covers(*call->func);
  if (const auto* attribute = node.get_if<ast::Attribute>()) {
    return spans(node.end.line, node.end.column - static_cast<int>(attribute->attr.size()), attribute->attr.size());
  }
  return node.kind == python::Kind::Name &&
         spans(node.start.line, node.start.column, node.end.column - node.start.column);
}

void Probe::offer(Emitter& e, const python::Node& node, const Value& value, Use use) {
  MentionRecorder::offer(e, node, value, use == Use::Assigned);
  Probe* probe = active_probe;
  if (probe == nullptr || node.start.line == 0 || *node.file != probe->place_.file) return;
  probe->reached_line_ |= node.start.line == probe->place_.line;
  if (!probe->covers(node) || is_code(value)) return;
  probe->in_combiner_ |= e.in_combiner;
  if (!e.in_combiner) mark(e, value, {.assigned = use == Use::Assigned, .call = node.kind == python::Kind::Call});
}

std::optional<Marker> marker_of(const ir::Op& op) {
  if (op.opcode != ir::Opcode::Hint || !op.has(kPart)) return std::nullopt;
  return Marker{std::string(op.text(kPart)), std::string(op.text(kSpelling)), op.integer(kAssigned) != 0,
                op.integer(kCall) != 0};
}

}  // namespace tilescope::triton
