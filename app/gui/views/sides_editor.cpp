#include "app/gui/views/sides_editor.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QScrollArea>
#include <algorithm>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/toolchain_picker.h"
#include "core/file.h"
#include "core/target.h"

namespace tilescope::gui {
namespace {

constexpr int kRowsInView = 4;

void add_entry(QMenu* menu, const QString& title, bool enabled, const std::function<void()>& action) {
  QAction* added = menu->addAction(title);
  added->setEnabled(enabled);
  QObject::connect(added, &QAction::triggered, menu, action, Qt::QueuedConnection);
}

}  // namespace

class SidesEditor::Row : public QWidget {
 public:
  Row(SidesEditor& owner, size_t index)
      : file_(new QPushButton),
        toolchain_(new ToolchainPicker(owner.toolchains_, true)),
        target_(new QComboBox),
        settings_(new QLineEdit),
        remove_(new QToolButton) {
    setObjectName("side-" + QString::number(index + 1));
    auto* number = new QLabel(QString::number(index + 1));
    number->setObjectName("heading");
    number->setFixedWidth(fontMetrics().horizontalAdvance("000"));
    file_->setAccessibleName("File");
    file_->setFixedWidth(fontMetrics().averageCharWidth() * 22);
    file_->setMenu(new QMenu(file_));
    target_->setAccessibleName("Target");
    target_->addItem("Same target", QString());
    for (const Target& target : known_targets()) target_->addItem(to_qt(target.name()), to_qt(target.name()));
    settings_->setPlaceholderText("Settings: NAME=EXPR; …");
    remove_->setText("×");
    remove_->setToolTip("Remove this side");
    remove_->setAutoRaise(true);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 1, 0, 1);
    for (QWidget* part : std::initializer_list<QWidget*>{number, file_, toolchain_, target_, settings_, remove_}) {
      row->addWidget(part);
    }

    const auto change = [&owner, index](const std::function<void(Side&)>& how) { owner.change_side(index, how); };
    // Another file may be in another language, so nothing else of the side is kept.
    add_entry(file_->menu(), "The &Open File", true, [change] { change([](Side& side) { side = {}; }); });
    add_entry(file_->menu(), "&Another File or Saved Report…", true, [&owner, change] {
      if (const std::optional<std::string> path = owner.ask_file()) change([&](Side& side) { side = {.file = *path}; });
    });
    toolchain_->chosen.connect([change](const std::string& id) { change([&](Side& side) { side.toolchain = id; }); });
    connect(target_, &QComboBox::activated, this, [this, change] {
      change([this](Side& side) { side.arch = target_->currentData().toString().toStdString(); });
    });
    connect(settings_, &QLineEdit::editingFinished, this, [this, change] {
      if (!settings_->isModified()) return;
      settings_->setModified(false);
      change([this](Side& side) { side.sets = parse_settings(settings_->text().toStdString()); });
    });
    connect(remove_, &QToolButton::clicked, this, [&owner, index] {
      std::vector<Side> sides = owner.comparer_.sides();
      sides.erase(sides.begin() + index);
      owner.comparer_.choose_sides(std::move(sides));
    });
  }

  void show_side(const Side& side, const Comparer& comparer, const Session& session) {
    const std::string& path = side.file.empty() ? session.file() : side.file;
    file_->setText(
        plain_title(fontMetrics().elidedText(to_qt(file_name_of(path)), Qt::ElideMiddle, file_->width() - 28)));
    file_->setToolTip(plain_tooltip(to_qt(path)));
    const std::string id = comparer.toolchain_of(side);
    toolchain_->show_state(
        {id, id.empty() ? "as saved" : id, comparer.source_of(side).language, side.toolchain.empty()});
    target_->setCurrentIndex(std::max(0, target_->findData(to_qt(side.arch))));
    target_->setEnabled(!id.empty());
    if (!settings_->isModified()) settings_->setText(to_qt(settings_text(side.sets)));
    settings_->setEnabled(!id.empty());
    remove_->setEnabled(comparer.sides().size() > 2);
  }

  ToolchainPicker& toolchain() const { return *toolchain_; }

 private:
  QPushButton* file_;
  ToolchainPicker* toolchain_;
  QComboBox* target_;
  QLineEdit* settings_;
  QToolButton* remove_;
};

SidesEditor::SidesEditor(Session& session, Comparer& comparer, Toolchains& toolchains)
    : session_(session),
      comparer_(comparer),
      toolchains_(toolchains),
      scroller_(new QScrollArea),
      variation_(new QLineEdit) {
  scroller_->setWidget(new QWidget);
  scroller_->setWidgetResizable(true);
  scroller_->setFrameShape(QFrame::NoFrame);
  scroller_->setFocusPolicy(Qt::NoFocus);
  scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_ = new QVBoxLayout(scroller_->widget());
  list_->setContentsMargins(0, 0, 0, 0);
  list_->setSpacing(0);

  auto* more = new QPushButton("&Sides");
  more->setObjectName("sides");
  more->setMenu(new QMenu(more));
  connect(more->menu(), &QMenu::aboutToShow, this, [this, more] { fill_compare_menu(more->menu()); });
  variation_->setObjectName("vary");
  variation_->setPlaceholderText("Vary: num_warps=4,8");
  variation_->setToolTip("Type NAME=A,B,… and press Enter, for a side with each value");
  connect(variation_, &QLineEdit::returnPressed, this, [this] { vary(); });
  auto* tools = new QVBoxLayout;
  tools->setContentsMargins(0, 1, 0, 0);
  tools->setSpacing(2);
  for (QWidget* tool : std::initializer_list<QWidget*>{more, variation_}) {
    tool->setFixedWidth(fontMetrics().horizontalAdvance(variation_->placeholderText()) + 24);
    tools->addWidget(tool);
  }
  tools->addStretch();
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(8, 4, 6, 2);
  row->addWidget(scroller_, 1, Qt::AlignTop);
  row->addLayout(tools);

  comparer.sides_changed.connect([this] { show_sides(); });
  show_sides();
}

void SidesEditor::showEvent(QShowEvent* event) {
  toolchains_.refresh();
  QWidget::showEvent(event);
}

void SidesEditor::show_sides() {
  setVisible(!comparer_.is_saved());
  const std::vector<Side>& sides = comparer_.sides();
  while (rows_.size() < sides.size()) list_->addWidget(rows_.emplace_back(new Row(*this, rows_.size())));
  // Spare rows are only hidden, as the one that was clicked may be among them.
  for (size_t i = 0; i < rows_.size(); ++i) rows_[i]->setVisible(i < sides.size());
  int widest = fontMetrics().averageCharWidth() * 20;
  for (size_t i = 0; i < sides.size(); ++i) {
    rows_[i]->show_side(sides[i], comparer_, session_);
    widest = std::max(widest, rows_[i]->toolchain().sizeHint().width());
  }
  for (const Row* row : rows_) row->toolchain().setFixedWidth(widest);
  scroller_->setFixedHeight(rows_.front()->sizeHint().height() * std::min<int>(std::ssize(sides), kRowsInView));
}

void SidesEditor::fill_compare_menu(QMenu* menu) {
  menu->clear();
  std::vector<Side> sides = comparer_.sides();
  const Side first = sides.front();
  const auto offer = [&](const QString& title, const std::vector<Side>& chosen) {
    add_entry(menu, title, chosen.size() >= 2, [this, chosen] { comparer_.choose_sides(chosen); });
  };
  offer("&Reverse", {sides.rbegin(), sides.rend()});
  sides.push_back(sides.back());
  offer("&Add a Side", sides);
  menu->addSeparator();

  // The oldest first, so that a diff reads as an upgrade.
  const std::string id = comparer_.toolchain_of(first);
  std::vector<Side> front_ends;
  std::vector<Side> assemblers;
  for (const ToolchainEntry& entry : toolchains_.entries()) {
    if (!entry.problem.empty() || id.empty()) continue;
    Side side = first;
    if (entry.kind == "ptxas") {
      side.toolchain = toolchain_id(front_end_of(id), entry.id);
      assemblers.insert(assemblers.begin(), side);
    } else if (entry.kind != "embedded" && reads(entry.kind, comparer_.source_of(first).language)) {
      side.toolchain = toolchain_id(entry.id, assembler_of(id));
      front_ends.insert(front_ends.begin(), side);
    }
  }
  std::vector<Side> targets;
  for (const Target& target : known_targets()) {
    if (!id.empty()) targets.emplace_back(first).arch = target.name();
  }
  offer("Every Installed &Version", front_ends);
  offer("Every A&ssembler", assemblers);
  offer("Every &Target", targets);
  add_entry(menu, "Another &File or Saved Report…", true, [this] { compare_with_file(); });
  menu->addSeparator();
  offer("Start Afres&h", std::vector<Side>(2));
}

void SidesEditor::compare_with_file() {
  if (const std::optional<std::string> path = ask_file()) comparer_.choose_sides({{.file = *path}, {}});
}

void SidesEditor::change_side(size_t index, const std::function<void(Side&)>& change) {
  std::vector<Side> sides = comparer_.sides();
  if (index >= sides.size()) return;
  try {
    change(sides[index]);
  } catch (const InputError& error) {
    return session_.noticed(error.what());
  }
  comparer_.choose_sides(std::move(sides));
}

void SidesEditor::vary() {
  try {
    comparer_.choose_sides(varied_sides(comparer_.sides().front(), variation_->text().toStdString()));
  } catch (const InputError& error) {
    session_.noticed(error.what());
  }
}

}  // namespace tilescope::gui
