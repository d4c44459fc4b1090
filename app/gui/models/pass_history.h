#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/alignment.h"
#include "app/gui/models/background.h"
#include "app/gui/models/session.h"

namespace tilescope::gui {

/// The passes of one toolchain's compile, with what each changed. While it is active it follows the edits.
class PassHistory {
 public:
  explicit PassHistory(Session& session);

  /// "" for the main one.
  const std::string& toolchain() const { return toolchain_; }
  void choose_toolchain(std::string id);
  const Build& build() const { return *build_; }
  void set_active(bool active);
  bool busy() const { return build_->compiling() || counter_.busy() || aligner_.busy(); }
  bool stale() const {
    return outputs_ != nullptr && !build_->compiling() && outputs_->revision != session_.revision();
  }

  const std::vector<PassOutput>& passes() const;
  /// Whether that is what a compiler started from, and so has no pass before it.
  bool is_input(int index) const;
  /// One for each pass, against the one before; empty until they have been counted.
  const std::vector<DiffCounts>& counts() const { return counts_; }

  int chosen() const { return chosen_; }
  void choose(int index);
  /// The chosen pass beside the one before, or null.
  const std::shared_ptr<const Alignment>& alignment() const { return alignment_; }

  Signal<> state_changed;
  Signal<> passes_changed;  ///< Or their counts.
  Signal<> alignment_changed;

 private:
  void find_build();
  void take_passes();

  Session& session_;
  std::string toolchain_;
  bool active_ = false;
  const Build* build_;
  std::shared_ptr<const PassOutputs> outputs_;
  std::vector<DiffCounts> counts_;
  int chosen_ = -1;
  std::shared_ptr<const Alignment> alignment_;
  Background counter_;
  Background aligner_;
};

}  // namespace tilescope::gui
