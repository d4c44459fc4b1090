#pragma once

#include <QWidget>
#include <vector>

#include "app/gui/models/signal.h"
#include "core/profile/analysis.h"

namespace tilescope::gui {

/// A card for each piece of advice: the problem, the evidence and the change to try. A click or Enter goes to its line.
class AdviceList : public QWidget {
 public:
  AdviceList();

  /// `note` stands in for an empty list.
  void set_advice(const std::vector<Advice>& advice, const std::string& note);

  Signal<const SourcePosition&> place_chosen;
};

}  // namespace tilescope::gui
