#include "compiler/frontend/triton/mentions.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "compiler/frontend/triton/objects.h"
#include "compiler/frontend/triton/probe.h"

namespace tilescope::triton {
namespace {

namespace ast = python::ast;

/// For a word in an unrolled loop, or in a helper that is called often.
constexpr int kMostPerWord = 64;
constexpr size_t kMostParts = 32;
constexpr size_t kLongestDescription = 160;

thread_local MentionRecorder* active_recorder = nullptr;

/// The position and the name, for a node that has a word.
std::optional<Mention> word_of(const python::Node& node) {
  if (const auto* parameter = node.get_if<ast::Parameter>()) return Mention{node.position(), parameter->name};
  if (const auto* name = node.get_if<ast::Name>()) return Mention{node.position(), name->id};
  const auto* call = node.get_if<ast::Call>();
  if (call == nullptr) return std::nullopt;
  std::optional<Mention> word;
  if (const auto* method = call->func->get_if<ast::Attribute>()) {
    const int column = method->end.column - static_cast<int>(method->attr.size());
    word = Mention{{*node.file, method->end.line, column}, method->attr};
  } else if (call->func->kind == python::Kind::Name) {
    word = word_of(*call->func);
  }
  if (word) word->call = true;
  return word;
}

std::optional<ir::Value> value_just_stored(const Emitter& e) {
  if (e.block().ops.empty() || e.block().ops.back().loc != e.loc) return std::nullopt;
  const ir::Op& op = e.block().ops.back();
  if (op.opcode == ir::Opcode::Store) return op.operands[1];
  return op.opcode == ir::Opcode::BlockStore ? std::optional(op.operands.back()) : std::nullopt;
}

}  // namespace

MentionRecorder::MentionRecorder() : outer_(std::exchange(active_recorder, this)) {}

MentionRecorder::~MentionRecorder() { active_recorder = outer_; }

Mentions MentionRecorder::take(const ir::Kernel& kernel) {
  for (size_t index = 0; index < kernel.value_count(); ++index) {
    const auto found = lowerings_.find(kernel.name_of(static_cast<ir::Value>(index)));
    if (found != lowerings_.end()) return std::move(found->second);
  }
  return {};
}

void MentionRecorder::follow(ir::Kernel& kernel) {
  if (!stamp_.empty() && ir::index_of(stamped_) < kernel.value_count() && kernel.name_of(stamped_) == stamp_) return;
  stamp_ = fmt::format("lowering {}", lowerings_.size());
  stamped_ = kernel.add_value({}, stamp_);
  lowerings_[stamp_];
  counts_.clear();
}

void MentionRecorder::extend(ir::Loc loc, SourcePosition end) {
  SourcePosition& known = lowerings_[stamp_].ends[loc];
  if (std::tie(end.line, end.column) > std::tie(known.line, known.column)) known = std::move(end);
}

void MentionRecorder::offer(Emitter& e, const python::Node& node, const Value& value, bool assigned) {
  MentionRecorder* recorder = active_recorder;
  if (recorder == nullptr || node.start.line == 0) return;
  recorder->follow(e.kernel());
  if (!assigned) {
    recorder->last_line_ = node.end.line;
    recorder->extend(e.loc, {{}, node.end.line, node.end.column});
  } else if (node.kind != python::Kind::Parameter) {
    recorder->extend(e.loc, {{}, recorder->last_line_, INT_MAX});
  }
  std::optional<Mention> mention = word_of(node);
  if (!mention || is_code(value) || ++recorder->counts_[&node] > kMostPerWord) return;
  mention->assigned = assigned;
  mention->loc = e.loc;
  if (mention->call && value.is_none()) {
    mention->value = value_just_stored(e);
    if (!mention->value) return;
  }
  recorder->record(e, value, std::move(*mention));
}

void MentionRecorder::record(Emitter& e, const Value& value, Mention mention) {
  const bool is_constant = parts_of(value).empty();
  if (const python::Values* items = value.items(); items != nullptr && !is_constant) {
    const std::string whole = mention.part;
    for (size_t i = 0; i < std::min(items->size(), kMostParts); ++i) {
      mention.part = fmt::format("{}[{}]", whole, i);
      record(e, (*items)[i], mention);
    }
    return;
  }
  if (const auto* tensor = value.get_if<Tensor>()) mention.value = tensor->value;
  if (!mention.value) {
    mention.description = (is_constant ? "constexpr " : "") + python::repr(value);
    if (mention.description.size() > kLongestDescription)
      mention.description.replace(kLongestDescription, std::string::npos, "…");
  }
  lowerings_[stamp_].words.push_back(std::move(mention));
}

}  // namespace tilescope::triton
