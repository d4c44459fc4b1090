#include "app/gui/views/toolchain_picker.h"

#include <QMenu>
#include <QStyle>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {

ToolchainPicker::ToolchainPicker(Toolchains& toolchains, bool may_follow)
    : toolchains_(toolchains), may_follow_(may_follow) {
  setObjectName("toolchain");
  setAccessibleName("Toolchain");
  setFocusPolicy(Qt::TabFocus);
  setPopupMode(InstantPopup);
  setMenu(new QMenu(this));
  menu()->setToolTipsVisible(true);
  connect(menu(), &QMenu::aboutToShow, this, [this] {
    toolchains_.refresh();  // The command line may have installed something.
    fill_menu();
  });
  toolchains.entries_changed.connect([this] {
    if (menu()->isVisible()) fill_menu();
  });
}

void ToolchainPicker::show_state(State state, const QString& remark) {
  state_ = std::move(state);
  setEnabled(!state_.id.empty() && state_.language != Language::Cubin);
  setText(plain_title(to_qt(state_.name)) + remark + (isEnabled() ? " ▾" : ""));
  const bool ours = kind_of(state_.name) == "embedded" && state_.language == Language::Triton;
  setToolTip(plain_tooltip(to_qt(state_.name) + (state_.follows ? ", as in the tool bar" : "") +
                           (ours ? "\nTilescope's own compiler. Triton makes other code from the same source." : "")));
  const QString look = state_.follows ? "following" : "own";
  if (property("picker") == look) return;
  setProperty("picker", look);
  style()->unpolish(this);
  style()->polish(this);
}

void ToolchainPicker::show_build(const Build& build, const Session& session, bool follows, const QString& remark) {
  show_state({build.toolchain(), build.name(), session.source().language, follows}, remark);
}

void ToolchainPicker::fill_menu() {
  menu()->clear();
  const std::string front_end = front_end_of(state_.id);
  const std::string assembler = assembler_of(state_.id);
  if (may_follow_) offer("&Same as the Tool Bar", "", state_.follows);
  if (!toolchains_.listed()) menu()->addAction("Looking for toolchains…")->setEnabled(false);

  if (state_.language != Language::Ptx) menu()->addSection("Front end");
  for (const ToolchainEntry& entry : toolchains_.entries()) {
    if (!reads(entry.kind, state_.language) || state_.language == Language::Ptx) continue;
    const bool current = entry.id == front_end || entry.id == front_end_of(state_.name);
    offer(plain_title(to_qt(entry.id)), toolchain_id(entry.id, assembler), current && !state_.follows, entry.problem);
  }
  menu()->addSection("Assembler");
  offer("&Default", front_end, assembler.empty() && !state_.follows);
  for (const ToolchainEntry& entry : toolchains_.entries()) {
    if (entry.kind != "ptxas") continue;
    const bool current = !assembler.empty() && (entry.id == assembler || entry.id == assembler_of(state_.name));
    offer(plain_title(to_qt(entry.id)), toolchain_id(front_end, entry.id), current && !state_.follows, entry.problem);
  }
  menu()->addSeparator();
  connect(menu()->addAction("&Install or Add…"), &QAction::triggered, this, [this] {
    const Language language = state_.language;
    toolchains_.manager_wanted(language == Language::Triton   ? "triton"
                               : language == Language::CuTile ? "cutile"
                               : language == Language::Cuda   ? "nvrtc"
                                                              : "ptxas");
  });
}

void ToolchainPicker::offer(const QString& title, const std::string& id, bool current, const std::string& problem) {
  QAction* action = menu()->addAction(title + (problem.empty() ? "" : " (broken)"));
  action->setCheckable(true);
  action->setChecked(current);
  action->setEnabled(problem.empty());
  action->setToolTip(plain_tooltip(to_qt(problem)));
  // Queued, since a question may follow, and the menu should be gone by then.
  connect(action, &QAction::triggered, this, [this, id] { chosen(id); }, Qt::QueuedConnection);
}

}  // namespace tilescope::gui
