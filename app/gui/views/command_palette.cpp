#include "app/gui/views/command_palette.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>

#include "app/gui/models/fuzzy.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr QSize kSize(620, 400);

QString without_mnemonic(QString title) { return title.replace("&&", "\n").remove('&').replace('\n', '&'); }

}  // namespace

CommandPalette::CommandPalette(QMenuBar& menus)
    : QFrame(menus.window(), Qt::Popup), entry_(new QLineEdit), list_(new QTreeWidget) {
  setObjectName("palette");
  setAttribute(Qt::WA_DeleteOnClose);
  for (const QAction* each : menus.actions()) collect(*each->menu(), without_mnemonic(each->text()));
  entry_->setPlaceholderText("Type part of a command");
  entry_->installEventFilter(this);
  list_->setColumnCount(2);
  list_->setHeaderHidden(true);
  list_->setRootIsDecorated(false);
  list_->setFocusPolicy(Qt::NoFocus);
  list_->header()->setStretchLastSection(false);
  list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
  list_->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
  auto* column = new QVBoxLayout(this);
  column->addWidget(entry_);
  column->addWidget(list_);
  connect(entry_, &QLineEdit::textChanged, this, [this] { show_matches(); });
  connect(entry_, &QLineEdit::returnPressed, this, [this] { run_current(); });
  connect(list_, &QTreeWidget::itemClicked, this, [this] { run_current(); });
  show_matches();

  const QWidget* window = menus.window();
  resize(kSize.boundedTo(window->size()));
  move(window->mapToGlobal(QPoint((window->width() - width()) / 2, menus.height() + 8)));
  show();
  entry_->setFocus();
}

void CommandPalette::collect(QMenu& menu, const QString& path) {
  emit menu.aboutToShow();  // Some menus are filled only then.
  for (QAction* action : menu.actions()) {
    if (action->isSeparator() || !action->isVisible() || !action->isEnabled()) continue;
    const QString title = without_mnemonic(action->text());
    if (action->menu() != nullptr) {
      collect(*action->menu(), path + " › " + title);
    } else {
      commands_.push_back({path + ": " + title + (action->isChecked() ? "  ✓" : ""), action});
    }
  }
}

void CommandPalette::show_matches() {
  std::vector<std::tuple<int, qsizetype, size_t>> matches;
  for (size_t i = 0; i < commands_.size(); ++i) {
    const QString& title = commands_[i].title;
    if (const auto cost = match_cost(entry_->text(), title)) {
      matches.emplace_back(*cost, entry_->text().isEmpty() ? 0 : title.size(), i);
    }
  }
  std::ranges::sort(matches);
  list_->clear();
  for (const auto& [cost, length, index] : matches) {
    const Command& command = commands_[index];
    if (command.action == nullptr) continue;
    auto* row = new QTreeWidgetItem(list_, {command.title, command.action->shortcut().toString()});
    row->setData(0, Qt::UserRole, static_cast<int>(index));
    row->setForeground(1, theme().faint_text);
    row->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
  }
  if (matches.empty()) (new QTreeWidgetItem(list_, {"No command has such a name."}))->setFlags({});
  list_->setCurrentItem(matches.empty() ? nullptr : list_->topLevelItem(0));
}

void CommandPalette::run_current() {
  if (list_->currentItem() == nullptr) return;
  QAction* action = commands_[list_->currentItem()->data(0, Qt::UserRole).toInt()].action;
  close();
  // Many act on the view that has the keyboard, which must first have it back.
  if (action != nullptr) QTimer::singleShot(0, action, &QAction::trigger);
}

bool CommandPalette::eventFilter(QObject* /*watched*/, QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  if (key != Qt::Key_Up && key != Qt::Key_Down && key != Qt::Key_PageUp && key != Qt::Key_PageDown) return false;
  QApplication::sendEvent(list_, event);
  return true;
}

}  // namespace tilescope::gui
