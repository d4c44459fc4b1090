#include "compiler/frontend/repairs.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace tilescope::frontend {
namespace {

constexpr size_t kAlternativesAfterError = 3;

/// In the order in which they stand, each once.
std::vector<DType> dtypes_named(std::string_view message) {
  std::vector<DType> dtypes;
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (auto start = message.begin(); (start = std::find_if(start, message.end(), is_letter)) != message.end();) {
    const auto end = std::find_if_not(start, message.end(), is_letter);
    const std::string_view word(start, end);
    const auto dtype = word == "boolean" ? DType::Bool : word.starts_with("integer") ? DType::I32 : parse_dtype(word);
    if (dtype && std::ranges::count(dtypes, *dtype) == 0) dtypes.push_back(*dtype);
    start = end;
  }
  return dtypes;
}

/// Each `[2, 3]` in the message.
std::vector<std::vector<int64_t>> shapes_named(std::string_view message) {
  std::vector<std::vector<int64_t>> shapes;
  const char* const end = message.data() + message.size();
  for (const char* at = message.data(); (at = std::find(at, end, '[')) != end;) {
    std::vector<int64_t>& shape = shapes.emplace_back();
    for (++at; at != end && *at != ']';) {
      int64_t extent = 0;
      const char* next = std::from_chars(at, end, extent).ptr;
      if (next != at) shape.push_back(extent);
      at = std::max(next, at + 1);
    }
  }
  return shapes;
}

class Repairs {
 public:
  Repairs(const Failed& failed, const std::vector<size_t>& suspects, const std::vector<Candidates>& candidates)
      : failed_(failed), suspects_(suspects), candidates_(candidates) {}

  std::deque<Picks> list() && {
    change_kinds();
    if (failed_.error.code == "shape") fit_shapes();
    if (failed_.error.code == "type" || failed_.error.code == "argument") follow_named_dtypes();
    change_together();
    change_singly();
    return std::move(next_);
  }

 private:
  bool mentions(std::string_view word) const { return failed_.error.message.find(word) != std::string::npos; }
  Picks& another() { return next_.emplace_back(failed_.picks); }

  void set_tensor(Picks& picks, size_t i, DType dtype, std::optional<size_t> rank = std::nullopt) const {
    const Candidates& own = candidates_[i];
    for (size_t pick = 0; pick < own.dtypes.size(); ++pick) {
      if (own.dtypes[pick] != dtype || own.ranks[pick] != rank.value_or(own.ranks[picks[i]])) continue;
      picks[i] = pick;
      return;
    }
  }

  template <typename Predicate>
  void set_constant(Picks& picks, size_t i, Predicate is_wanted) const {
    const Candidates& own = candidates_[i];
    const auto found = std::ranges::find_if(own.constants, is_wanted);
    if (found != own.constants.end()) picks[i] = own.first_constant + (found - own.constants.begin());
  }

  void set_extent(Picks& picks, size_t i, int64_t extent) const {
    if (!candidates_[i].is_extent) return;
    set_constant(picks, i, [&](const LaunchValue& value) { return value == LaunchValue{extent}; });
  }

  template <typename T>
  const T* value_of(size_t i) const {
    return failed_.launch ? std::get_if<T>(&failed_.launch->args[i].value.data) : nullptr;
  }

  /// Changes each of `tensors` that now holds floats.
  void add_with_floats(const std::vector<size_t>& tensors, DType dtype) {
    Picks& picks = another();
    for (const size_t i : tensors) {
      if (!candidates_[i].dtypes.empty() && is_float(candidates_[i].dtypes[picks[i]])) set_tensor(picks, i, dtype);
    }
  }

  template <typename From, typename To>
  void add_with_numbers() {
    Picks& picks = another();
    for (const size_t i : suspects_) {
      if (value_of<From>(i) == nullptr) continue;
      set_constant(picks, i, [](const LaunchValue& value) { return std::holds_alternative<To>(value.data); });
    }
  }

  void change_kinds() {
    // A launch site leaves out what its own flags do not need.
    if (mentions("None") && failed_.launch) {
      Picks& present = another();
      for (const size_t i : suspects_) {
        if (failed_.launch->args[i].value == LaunchValue{}) present[i] = candidates_[i].first_present;
      }
    }
    for (const size_t i : suspects_) {
      if (mentions("pointer") && candidates_[i].changes_kind) another()[i] = candidates_[i].values.size() - 1;
    }
  }

  /// A tile that does not suit its array's rank, or a reshape that is off by some factor.
  void fit_shapes() {
    const auto shapes = shapes_named(failed_.error.message);
    const auto elements = [&](size_t which) {
      return std::accumulate(shapes[which].begin(), shapes[which].end(), 1.0, std::multiplies());
    };
    for (const size_t i : suspects_) {
      if (!shapes.empty() && !candidates_[i].dtypes.empty()) {
        set_tensor(another(), i, candidates_[i].dtypes[failed_.picks[i]], shapes[0].size());
      }
      const auto* extent = value_of<int64_t>(i);
      if (extent == nullptr || shapes.size() < 2 || !mentions("reshape")) continue;
      for (const double factor : {elements(0) / elements(1), elements(1) / elements(0)}) {
        const double scaled = static_cast<double>(*extent) * factor;
        if (scaled >= 1 && scaled <= INT32_MAX) set_extent(another(), i, static_cast<int64_t>(scaled));
      }
    }
  }

  /// The message names the dtypes that met, or the kind that was wanted.
  void follow_named_dtypes() {
    const std::vector<DType> dtypes = dtypes_named(failed_.error.message);
    if (std::ranges::count(dtypes, DType::I32) > 0 && std::ranges::count(dtypes, DType::F32) > 0) {
      add_with_numbers<double, int64_t>();
      add_with_numbers<int64_t, double>();
    }
    for (const DType dtype : dtypes) {
      if (dtype == DType::I32 || is_fp8(dtype)) add_with_floats(suspects_, dtype);
      if (dtype != DType::Bool && !is_fp8(dtype)) continue;
      for (const size_t i : suspects_) set_tensor(another(), i, dtype);
    }
  }

  void change_together() {
    // Tensors that meet in an operation mostly have to change together.
    for (const DType dtype : {DType::F32, DType::F16, DType::BF16, DType::I8}) add_with_floats(suspects_, dtype);
    if (mentions("float8")) add_with_floats(suspects_, DType::F8E4M3);
    // Or they meet others elsewhere, and only one dtype for all will do.
    if (failed_.error.code == "type") {
      std::vector<size_t> all(candidates_.size());
      std::iota(all.begin(), all.end(), 0);
      for (const DType dtype : {DType::F16, DType::F32}) add_with_floats(all, dtype);
    }
    // So do the extents of a tile.
    if (failed_.error.code != "shape" && failed_.error.code != "limit") return;
    for (const int64_t extent : {128, 16}) {
      Picks& picks = another();
      for (const size_t i : suspects_) set_extent(picks, i, extent);
    }
  }

  void change_singly() {
    size_t choices = 0;
    for (const size_t i : suspects_) choices = std::max(choices, candidates_[i].values.size());
    if (!is_assertion(failed_.error)) choices = std::min(choices, kAlternativesAfterError + 1);
    for (size_t pick = 0; pick < choices; ++pick) {
      for (const size_t i : suspects_) {
        if (pick < candidates_[i].values.size() && pick != failed_.picks[i]) another()[i] = pick;
      }
    }
  }

  const Failed& failed_;
  const std::vector<size_t>& suspects_;
  const std::vector<Candidates>& candidates_;
  std::deque<Picks> next_;
};

}  // namespace

std::deque<Picks> propose_repairs(const Failed& failed, const std::vector<size_t>& suspects,
                                  const std::vector<Candidates>& candidates) {
  return Repairs(failed, suspects, candidates).list();
}

}  // namespace tilescope::frontend
