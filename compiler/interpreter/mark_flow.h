#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Where a NaN or an infinity came from.
struct NonFinite {
  const ir::Op* op = nullptr;
  ProgramId program{};
  bool given = false;  ///< It is a constant, or was loaded, so it may well be meant.
  DType dtype = DType::F32;
  double result = 0;
  std::vector<double> operands;  ///< Of an elementwise op or an atomic.
};

/// "300 * 300 overflows f16".
std::string describe(const NonFinite& origin);

/// An integer that did not fit its dtype.
struct Wrap {
  double exact = 0;
  int64_t wrapped = 0;
  DType dtype = DType::I32;
};

/// Carries marks from operands to results, and makes new ones. A program with none pays nothing for it.
class MarkFlow {
 public:
  /// Only if it `traces_non_finite` does each NaN and infinity get a mark.
  explicit MarkFlow(bool traces_non_finite) : traces_non_finite_(traces_non_finite) {}

  void start_program(const ProgramId& id) { program_ = id; }
  /// Whether a step that has just run gave a NaN or an infinity that must be traced.
  bool finds_non_finite(const Step& step) const;

  /// For a step that has just run, other than control flow, a write, a reduction or a scan.
  void follow(const Step& step);
  /// The mark of what an atomic makes of one element.
  Word after_atomic(const Step& step, const std::array<Word, 2>& operands, const std::array<Word, 2>& marks,
                    Word result);

  const NonFinite& origin_of(Mark mark) const { return origins_[mark.detail]; }
  const Wrap& last_wrap(Site site) const { return wraps_.at(site); }

 private:
  struct Source {
    Word word;
    Mark mark;
  };

  void follow_elementwise(const Step& step, Register& result);
  void follow_dot(const Step& step);
  void mark_given(const Step& step);
  Mark wrap_of(const Step& step, size_t i);
  Mark non_finite_of(const Step& step, DType dtype, std::span<const Source> floats, Word result);
  Mark add_origin(const Step& step, NonFinite origin);

  bool traces_non_finite_;
  ProgramId program_{};
  std::vector<NonFinite> origins_;
  std::map<Site, uint32_t> first_origins_;
  std::map<Site, Wrap> wraps_;
};

/// Gives a register marks, all clear, unless it has some.
void ensure_marks(Register& held);
/// Drops a register's marks if all are clear.
void settle_marks(Register& held);

}  // namespace tilescope::interpreter
