#pragma once

#include <QToolBar>
#include <functional>

#include "app/gui/models/comparer.h"
#include "app/gui/models/toolchains.h"

class QLabel;
class QPushButton;

namespace tilescope::gui {

/// Appears when one step of the user's would get a file compiled: trusting its folder, or picking or installing the
/// toolchain for its language.
class OfferBar : public QToolBar {
 public:
  OfferBar(Session& session, Comparer& comparer, Toolchains& toolchains);

 private:
  void show_offer();
  void offer_missing();
  void offer_trust(const std::string& toolchain, const KernelSource& source);
  void offer(const std::string& text, const std::string& button, std::function<void()> action);

  Session& session_;
  const Comparer& comparer_;
  Toolchains& toolchains_;
  QLabel* text_;
  QPushButton* button_;
  std::function<void()> action_;
};

}  // namespace tilescope::gui
