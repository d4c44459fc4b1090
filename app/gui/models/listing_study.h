#pragma once

#include <memory>

#include "app/gui/models/background.h"
#include "app/gui/models/control_flow.h"
#include "app/gui/models/line_notes.h"
#include "app/gui/models/shown_listing.h"
#include "app/gui/models/signal.h"

namespace tilescope::gui {

class ValueFlow;

/// All that a pane works out about one listing, each part on another thread unless it is quick.
class ListingStudy {
 public:
  using Prepared = std::function<void(std::shared_ptr<const ShownListing>, std::shared_ptr<const std::string> text)>;

  /// Applies the filters, and calls `prepared` now or later. It changes nothing else.
  void prepare(std::shared_ptr<const StageOutput> output, const ListingOptions& options, const Prepared& prepared);
  void stop_preparing() { preparer_.drop(); }
  bool preparing() const { return preparer_.busy(); }

  /// The listing that the rest is about. Null is for none.
  const std::shared_ptr<const ShownListing>& shown() const { return shown_; }
  void set_shown(std::shared_ptr<const ShownListing> shown);
  void set_profile(RecordPointer record);

  /// Both are null until they have been read. Values are read only on request.
  const ControlFlow* flow() const { return flow_.get(); }
  const ValueFlow* values() const { return values_.get(); }
  void read_values();

  bool busy() const;

  Signal<> flow_read;
  Signal<> values_read;
  Signal<LineNotes&> heat_found;  ///< By row. The listener may take it.

 private:
  void find_heat();

  std::shared_ptr<const ShownListing> shown_;
  RecordPointer record_;
  std::shared_ptr<const ControlFlow> flow_;
  std::shared_ptr<const ValueFlow> values_;
  Background preparer_;
  Background flow_reader_;
  Background value_reader_;
  Background heat_finder_;
};

}  // namespace tilescope::gui
