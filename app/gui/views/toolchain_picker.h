#pragma once

#include <QToolButton>
#include <string>

#include "app/gui/models/session.h"
#include "app/gui/models/toolchains.h"

namespace tilescope::gui {

/// Names a toolchain, and offers the front ends that read the language, and the assemblers.
class ToolchainPicker : public QToolButton {
 public:
  struct State {
    std::string id;    ///< What is in effect.
    std::string name;  ///< The same for the screen.
    Language language = Language::Triton;
    bool follows = false;  ///< It is the tool bar's.
  };

  /// With `may_follow`, it also offers the tool bar's toolchain, as "".
  explicit ToolchainPicker(Toolchains& toolchains, bool may_follow = false);

  void show_state(State state, const QString& remark = {});
  void show_build(const Build& build, const Session& session, bool follows, const QString& remark = {});

  Signal<const std::string&> chosen;

 private:
  void fill_menu();
  void offer(const QString& title, const std::string& id, bool current, const std::string& problem = {});

  Toolchains& toolchains_;
  bool may_follow_;
  State state_;
};

}  // namespace tilescope::gui
