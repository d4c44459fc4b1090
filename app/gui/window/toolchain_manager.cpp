#include "app/gui/window/toolchain_manager.h"

#include <QComboBox>
#include <QDir>
#include <QGridLayout>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <algorithm>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/table.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

constexpr int kProgressSteps = 1000;

QPushButton* button(const QString& title, const char* name) {
  auto* made = new QPushButton(title);
  made->setObjectName(name);
  made->setAutoDefault(false);
  return made;
}

}  // namespace

ToolchainManager::ToolchainManager(QWidget* parent, Toolchains& toolchains)
    : QDialog(parent),
      toolchains_(toolchains),
      list_(make_table("toolchains", {"Toolchain", "Origin", "Path", "Problem"})),
      details_(paragraph()),
      remove_(button("&Remove…", "remove")),
      kind_(new QComboBox),
      version_(new QComboBox),
      index_state_(new ElidedLabel),
      install_(button("&Install", "install")),
      path_(new QLineEdit),
      name_(new QLineEdit),
      add_(button("&Add", "add")),
      progress_(new QProgressBar),
      status_(paragraph()),
      cancel_(button("Ca&ncel", "cancel")) {
  setWindowTitle("Toolchains");
  resize(940, 540);
  stretch_column(list_, 2);
  list_->setTextElideMode(Qt::ElideMiddle);
  details_->setObjectName("faint");
  QPushButton* refresh = button("Re&fresh", "refresh");
  auto* list_row = new QHBoxLayout;
  list_row->addWidget(details_, 1);
  list_row->addWidget(refresh, 0, Qt::AlignTop);
  list_row->addWidget(remove_, 0, Qt::AlignTop);
  auto* column = new QVBoxLayout(this);
  column->setSpacing(10);
  column->addWidget(list_, 1);
  column->addLayout(list_row);
  column->addLayout(make_actions());
  column->addLayout(make_progress_row());

  connect(list_, &QTreeWidget::currentItemChanged, this, [this] { show_state(); });
  connect(refresh, &QPushButton::clicked, this, [this] { open_for({}); });
  connect(remove_, &QPushButton::clicked, this, [this] { remove(); });
  connect(kind_, &QComboBox::currentIndexChanged, this, [this] {
    version_->clearEditText();
    toolchains_.look_up(kind());
    show_releases();
  });
  connect(install_, &QPushButton::clicked, this, [this] { install(); });
  connect(version_->lineEdit(), &QLineEdit::returnPressed, this, [this] { install(); });
  connect(add_, &QPushButton::clicked, this, [this] { add(); });
  for (QLineEdit* field : {path_, name_}) connect(field, &QLineEdit::returnPressed, this, [this] { add(); });
  connect(path_, &QLineEdit::textChanged, this, [this] { show_state(); });
  connect(cancel_, &QPushButton::clicked, this, [this] { toolchains_.cancel(); });
  toolchains.entries_changed.connect([this] { show_entries(); });
  toolchains.releases_changed.connect([this] { show_releases(); });
  toolchains.state_changed.connect([this] { show_state(); });
  follow_theme(this, [this] { show_entries(); });
  show_entries();
}

QLayout* ToolchainManager::make_actions() {
  kind_->setObjectName("kind");
  for (const auto& [title, name] : {std::pair("Triton", "triton"),
                                    {"cuTile", "cutile"},
                                    {"NVRTC", "nvrtc"},
                                    {"ptxas", "ptxas"},
                                    {"CUPTI", "cupti"},
                                    {"compute-sanitizer", "sanitizer"}}) {
    kind_->addItem(title, name);
  }
  version_->setObjectName("version");
  version_->setAccessibleName("Version");
  version_->setEditable(true);
  version_->setInsertPolicy(QComboBox::NoInsert);
  version_->setCompleter(nullptr);  // It would turn "3.1" into "3.10.0".
  version_->setMinimumContentsLength(14);
  version_->setMaxVisibleItems(20);
  version_->lineEdit()->setPlaceholderText("the newest");
  index_state_->setObjectName("faint");
  path_->setObjectName("path");
  path_->setPlaceholderText("A Python environment, a checkout, a CUDA toolkit, a ptxas or a libnvrtc");
  name_->setObjectName("name");
  name_->setPlaceholderText("Name (optional)");
  QPushButton* browse = button("&Browse…", "browse");
  connect(browse, &QPushButton::clicked, this, [this] {
    if (const std::optional<std::string> folder = ask_folder(this)) path_->setText(to_qt(*folder));
  });

  auto* grid = new QGridLayout;
  const auto add_row = [grid](int row, const QString& title, QWidget* stretched, std::initializer_list<QWidget*> parts,
                              QWidget* action) {
    auto* caption = new QLabel(title);
    caption->setBuddy(*parts.begin());
    auto* middle = new QHBoxLayout;
    for (QWidget* part : parts) middle->addWidget(part, part == stretched ? 1 : 0);
    grid->addWidget(caption, row, 0);
    grid->addLayout(middle, row, 1);
    grid->addWidget(action, row, 2);
  };
  add_row(0, "From &PyPI", index_state_, {kind_, version_, index_state_}, install_);
  add_row(1, "From a pat&h", path_, {path_, browse, name_}, add_);
  grid->setColumnStretch(1, 1);
  return grid;
}

QLayout* ToolchainManager::make_progress_row() {
  status_->setObjectName("status");
  progress_->setFixedWidth(220);
  QPushButton* close = button("&Close", "close");
  connect(close, &QPushButton::clicked, this, &QDialog::close);
  auto* row = new QHBoxLayout;
  row->addWidget(status_, 1);
  for (QWidget* part : std::initializer_list<QWidget*>{progress_, cancel_, close})
    row->addWidget(part, 0, Qt::AlignBottom);
  return row;
}

void ToolchainManager::open_for(const std::string& kind) {
  if (!kind.empty()) kind_->setCurrentIndex(kind_->findData(to_qt(kind)));
  toolchains_.refresh();
  toolchains_.look_up(this->kind());
  show_releases();
  show();
  raise();
  activateWindow();
  if (!kind.empty()) version_->setFocus();
}

const ToolchainEntry* ToolchainManager::current_entry() const {
  const int row = list_->indexOfTopLevelItem(list_->currentItem());
  return row >= 0 && row < std::ssize(toolchains_.entries()) ? &toolchains_.entries()[row] : nullptr;
}

std::string ToolchainManager::kind() const { return kind_->currentData().toString().toStdString(); }

void ToolchainManager::show_entries() {
  const QString current = list_->currentItem() != nullptr ? list_->currentItem()->text(0) : "";
  list_->clear();
  for (const ToolchainEntry& entry : toolchains_.entries()) {
    const QString problem = to_qt(entry.problem).simplified();
    auto* item = new QTreeWidgetItem(list_, {to_qt(entry.id), to_qt(entry.origin), to_qt(entry.path),
                                             fontMetrics().elidedText(problem, Qt::ElideRight, 260)});
    item->setForeground(2, theme().faint_text);
    item->setForeground(3, theme().ink(Tone::Bad));
    item->setToolTip(2, plain_tooltip(to_qt(entry.path)));
    item->setToolTip(3, plain_tooltip(problem));
    if (item->text(0) == current) list_->setCurrentItem(item);
  }
  show_releases();
  show_state();
}

void ToolchainManager::show_releases() {
  const QString typed = version_->currentText();
  version_->clear();
  const Toolchains::Releases* releases = toolchains_.releases(kind());
  for (size_t i = 0; releases != nullptr && i < releases->versions.size(); ++i) {
    const std::string& version = releases->versions[i];
    const bool present = std::ranges::count(toolchains_.usable(kind()), kind() + "@" + version) > 0;
    version_->addItem(to_qt(version) + (present ? " (present)" : ""));
  }
  version_->setEditText(typed);
  index_state_->setText(releases == nullptr         ? "Asking the index for its versions…"
                        : releases->problem.empty() ? QString::number(releases->versions.size()) + " versions"
                                                    : to_qt(releases->problem).simplified());
  index_state_->setToolTip(plain_tooltip(index_state_->text()));
}

void ToolchainManager::show_state() {
  const std::optional<ToolchainChange>& pending = toolchains_.pending();
  const ToolchainEntry* entry = current_entry();
  details_->setText(!toolchains_.listed() ? "Looking for toolchains…"
                    : entry == nullptr    ? ""
                                          : to_qt(entry->problem.empty() ? entry->path : entry->problem));
  remove_->setEnabled(!pending && entry != nullptr && entry->removable);
  remove_->setToolTip(entry != nullptr && !entry->removable ? "Only what was installed or added here can be removed"
                                                            : "");
  install_->setEnabled(!pending);
  add_->setEnabled(!pending && !path_->text().trimmed().isEmpty());
  progress_->setVisible(pending.has_value());
  cancel_->setVisible(pending.has_value());
  const Progress& progress = toolchains_.progress();
  progress_->setRange(0, progress.fraction ? kProgressSteps : 0);
  progress_->setValue(static_cast<int>(progress.fraction.value_or(0) * kProgressSteps));
  const Toolchains::Outcome& outcome = toolchains_.outcome();
  status_->setText(to_qt(pending ? pending->subject + ": " + progress.phase + "…" : outcome.message).left(1000));
  status_->setStyleSheet("QLabel { color: " + theme().ink(outcome.failed ? Tone::Bad : Tone::Neutral).name() + " }");
}

void ToolchainManager::install() {
  const std::string version = version_->currentText().trimmed().section(' ', 0, 0).toStdString();
  toolchains_.change({"install", kind() + (version.empty() ? "" : "@" + version)});
}

void ToolchainManager::add() {
  QString path = path_->text().trimmed();
  if (path.isEmpty()) return;
  if (path.startsWith("~/")) path = QDir::homePath() + path.mid(1);
  toolchains_.change({"add", absolute_path(path.toStdString()), name_->text().trimmed().toStdString()});
}

void ToolchainManager::remove() {
  if (current_entry() == nullptr) return;
  const ToolchainEntry entry = *current_entry();
  if (ask_to_remove(this, entry.id, entry.origin == "installed")) toolchains_.change({"remove", entry.id});
}

}  // namespace tilescope::gui
