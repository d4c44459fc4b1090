#pragma once

#include <string>
#include <vector>

#include "app/gui/models/line_links.h"
#include "app/gui/models/listing_look.h"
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
  /// The build may since have replaced `output`, here and below.
  void pick_listing(const Build& build, const StageOutput& output, int index);
  /// For code that is in no build, and whose line numbers refer to `texts`.
  void pick_code(const CallChain& chain, const Texts& texts);

  /// In the documents as they are now. A line is 0 if it has been edited away.
  const CallChain& chain() const { return chain_; }
  bool picked_in_editor() const { return picked_in_editor_; }

  Highlight in_stage(const Build& build, const StageOutput& output) const;
  std::vector<int> in_listing(const Listing& listing, const Texts& texts) const;
  Highlight in_document(const std::string& file) const;

  /// What every linked view shows besides the pick.
  ListingLook& look() { return look_; }

  Signal<const SourcePosition&> place_wanted;  ///< The user asks to be taken to one of the chain.
  Signal<> picked;                             ///< By the user: views scroll to their counterparts.
  Signal<> refreshed;                          ///< By a compile: views stay where they are.

 private:
  enum class Direction { ToPresent, ToPast };
  CallChain follow(CallChain chain, const Texts& texts, Direction direction) const;
  std::vector<int> exact_lines(const Build& build, const std::string& stage) const;

  const Session& session_;
  ListingLook look_;
  CallChain chain_;
  bool picked_in_editor_ = true;
  const Build* build_ = nullptr;  ///< The picked line of a build's listing, until that is replaced.
  std::string stage_;
  int index_ = 0;
};

}  // namespace tilescope::gui
