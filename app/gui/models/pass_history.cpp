#include "app/gui/models/pass_history.h"

#include <algorithm>
#include <utility>

#include "core/pass_series.h"

namespace tilescope::gui {
namespace {

/// A pass may run several times, so it is known by its name and by how many of that name came before.
int same_pass(const std::vector<PassOutput>& old_passes, int old_index, const std::vector<PassOutput>& passes) {
  const std::string& name = old_passes[old_index].name;
  auto earlier = std::ranges::count(old_passes.begin(), old_passes.begin() + old_index, name, &PassOutput::name);
  for (int i = 0; i < std::ssize(passes); ++i) {
    if (passes[i].name == name && earlier-- == 0) return i;
  }
  return old_index;
}

}  // namespace

PassHistory::PassHistory(Session& session) : session_(session), build_(&session.build({}, true)) {
  session.language_changed.connect([this] { toolchain_.clear(); });
  session.toolchain_changed.connect([this] { find_build(); });
  session.build_changed.connect([this](const Build& build) {
    if (&build == build_) take_passes();
  });
}

void PassHistory::choose_toolchain(std::string id) {
  toolchain_ = std::move(id);
  find_build();
}

void PassHistory::set_active(bool active) {
  if (std::exchange(active_, active) != active) find_build();
}

void PassHistory::find_build() {
  build_ = &session_.build(toolchain_, true);
  session_.use(this, active_ ? build_ : nullptr);
  take_passes();
}

const std::vector<PassOutput>& PassHistory::passes() const {
  static const std::vector<PassOutput> none;
  return outputs_ != nullptr ? outputs_->passes : none;
}

bool PassHistory::is_input(int index) const { return starts_series(passes(), index); }

void PassHistory::take_passes() {
  if (build_->passes() == outputs_) return state_changed();
  const std::shared_ptr<const PassOutputs> old = std::exchange(outputs_, build_->passes());
  counts_.clear();
  counter_.drop();
  if (outputs_ != nullptr) {
    counter_.start([this, outputs = outputs_](const std::atomic<bool>& dropped) -> Background::Delivery {
      const std::vector<PassOutput>& all = outputs->passes;
      std::vector<DiffCounts> counts(all.size());
      for (size_t i = 0; i < all.size() && !dropped; ++i) {
        if (!starts_series(all, i)) counts[i] = diff_listings(all[i - 1].listing, all[i].listing).counts;
      }
      return [this, counts] {
        counts_ = counts;
        passes_changed();
        state_changed();
      };
    });
  }
  choose(old != nullptr && chosen_ >= 0 ? same_pass(old->passes, chosen_, passes()) : 1);
  passes_changed();
}

void PassHistory::choose(int index) {
  chosen_ = std::min(std::max(index, 0), static_cast<int>(passes().size()) - 1);
  if (chosen_ < 0) {
    aligner_.drop();
    alignment_.reset();
    alignment_changed();
    return state_changed();
  }
  aligner_.start([this, outputs = outputs_, index = chosen_, name = build_->name()](const auto& /*dropped*/) {
    const auto half = [&](int at) {
      const PassOutput& pass = outputs->passes[at];
      const std::string when = starts_series(outputs->passes, at) ? "the input" : "after " + pass.name;
      return Alignment::Half{when + " · " + name, pass.listing, outputs->texts};
    };
    const int before = starts_series(outputs->passes, index) ? index : index - 1;
    return Background::Delivery([this, aligned = std::make_shared<const Alignment>(align(half(before), half(index)))] {
      alignment_ = aligned;
      alignment_changed();
      state_changed();
    });
  });
  state_changed();
}

}  // namespace tilescope::gui
