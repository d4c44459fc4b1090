#pragma once

#include <QToolBar>
#include <functional>

#include "app/gui/models/comparer.h"
#include "app/gui/models/profile_history.h"
#include "app/gui/models/runner.h"
#include "app/gui/models/toolchains.h"

class QLabel;
class QPushButton;

namespace tilescope::gui {

/// Appears when one step of the user's would get a file compiled, run or profiled: trusting its folder, or picking or
/// installing a toolchain or a tool.
class OfferBar : public QToolBar {
 public:
  OfferBar(Session& session, Comparer& comparer, Runner& runner, ProfileHistory& profiles, Toolchains& toolchains);

 private:
  void show_offer();
  void offer_missing();
  bool offer_instrument(const Report& report);
  void offer_download(const Diagnostic& lack, const std::string& part);
  void offer_trust(const std::string& toolchain, const KernelSource& source);
  void offer(const std::string& text, const std::string& button, std::function<void()> action);

  Session& session_;
  const Comparer& comparer_;
  const Runner& runner_;
  const ProfileHistory& profiles_;
  Toolchains& toolchains_;
  QLabel* text_;
  QPushButton* button_;
  std::function<void()> action_;
};

}  // namespace tilescope::gui
