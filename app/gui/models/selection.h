#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/line_links.h"
#include "app/gui/models/session.h"
#include "app/gui/models/signal.h"

namespace tilescope::gui {

/// Indexes of lines, in order.
struct Highlight {
  std::vector<int> related;
  std::vector<int> exact;
};

/// The picked line, and its counterparts everywhere else. It follows edits, so stale listings stay linked.
class Selection {
 public:
  explicit Selection(Session& session);

  /// `line` counts from 1, `index` from 0.
  void pick_source(const std::string& file, int line);
  void pick_listing(const std::string& stage, int index);

  /// In the documents as they are now. A line is 0 if it has been edited away.
  const CallChain& chain() const { return chain_; }
  /// The stage in which the pick was made; "" for the editor.
  const std::string& origin() const { return origin_; }

  Highlight in_stage(const std::string& stage) const;
  Highlight in_document(const std::string& file) const;

  Signal<> picked;     ///< By the user: views scroll to their counterparts.
  Signal<> refreshed;  ///< By a compile: views stay where they are.

 private:
  enum class Direction { ToPresent, ToPast };
  CallChain follow(CallChain chain, const StageOutput& output, Direction direction) const;
  std::vector<int> exact_lines(const std::string& stage) const;

  const Session& session_;
  CallChain chain_;
  std::string origin_;
  std::optional<int> index_;  ///< In the listing of `origin_`, until that is replaced.
};

}  // namespace tilescope::gui
