#include "app/jobs/running/order.h"

#include <algorithm>

#include "app/jobs/running/sass.h"

namespace tilescope::jobs {
namespace {

/// Whether a word of `text` starts with one of `starts`. A word may have dots in it, as `bar.red.or` has.
bool has_word_starting(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    for (size_t at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1)) {
      if (at == 0 || std::string_view(" \t\n{;").find(text[at - 1]) != std::string_view::npos) return true;
    }
    return false;
  });
}

bool has_ptx_atomic(std::string_view text) {
  return has_word_starting(text, {"atom.", "red.", "cp.reduce.", "multimem.red.", "sured."});
}

bool has_atomics(const Report& report, const JobRequest& request) {
  if (const Listing* ptx = report.stage("ptx")) {
    return std::ranges::any_of(ptx->lines, [](const ListingLine& line) {
      return has_ptx_atomic(std::string_view(line.text).substr(0, line.text.find("//")));
    });
  }
  return std::ranges::any_of(sass_of(report, request).lines, [](const ListingLine& line) {
    return has_word_starting(line.text, {"ATOM", "RED.", "REDG.", "REDAS", "UBLKRED", "UTMAREDG"});
  });
}

}  // namespace

OrderDependence::OrderDependence(const Evidence& evidence, const Report& report, const JobRequest& request) {
  if (evidence.kernel != nullptr) {
    read_tile_ir(evidence);
  } else {
    may_be_any_value_ = has_atomics(report, request);
  }
}

void OrderDependence::read_tile_ir(const Evidence& evidence) {
  using ir::Opcode;
  is_fixed_ = true;
  may_be_any_value_ = evidence.programs_communicate;
  ir::walk(evidence.kernel->body, [&](const ir::Op& op) {
    const bool is_asm = op.opcode == Opcode::ImpureAsm || op.opcode == Opcode::Asm;
    const bool last_one_wins = op.opcode == Opcode::AtomicCas || op.text(ir::Attr::Kind) == "exch";
    may_be_any_value_ |= last_one_wins || (is_asm && has_ptx_atomic(op.text(ir::Attr::Text)));
    if (is_asm || op.opcode == Opcode::Atomic || op.opcode == Opcode::AtomicCas || op.has(ir::Attr::Volatile) ||
        op.text(ir::Attr::Cache).ends_with("cv")) {
      is_fixed_ = false;
    }
  });
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (evidence.roles.at(tensor.name).atomic && is_float(tensor.spec.dtype)) summed_storages_.insert(tensor.storage);
  }
}

}  // namespace tilescope::jobs
