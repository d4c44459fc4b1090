#include "app/gui/views/start_page.h"

#include <QDir>
#include <QShowEvent>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

constexpr size_t kShownRecentFiles = 6;
constexpr int kWidestPage = 900;
constexpr const char* kBrokenGroup = "Broken on purpose";

QLabel* heading(const QString& text, double scale) {
  QLabel* label = plain_label();
  label->setText(text);
  QFont font = label->font();
  font.setBold(true);
  font.setPointSizeF(font.pointSizeF() * scale);
  label->setFont(font);
  return label;
}

QLabel* remark(const QString& text) {
  auto* label = new ElidedLabel;
  label->setObjectName("faint");
  label->setText(text);
  label->setToolTip(plain_tooltip(text));
  label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return label;
}

QGridLayout* add_section(QVBoxLayout& column, const QString& title, int stretching_column) {
  column.addSpacing(10);
  column.addWidget(heading(title, 1.15));
  auto* grid = new QGridLayout;
  grid->setVerticalSpacing(2);
  grid->setColumnStretch(stretching_column, 1);
  column.addLayout(grid);
  return grid;
}

QString folder_for_display(const std::string& file) {
  const QString folder = to_qt(folder_of(file));
  return (folder + "/").startsWith(QDir::homePath() + "/") ? "~" + folder.mid(QDir::homePath().size()) : folder;
}

}  // namespace

StartPage::StartPage() {
  setFrameShape(QFrame::NoFrame);
  setWidgetResizable(true);
  setFocusPolicy(Qt::NoFocus);
}

// Made anew each time, for the recent files, and never in a window that is given its file.
void StartPage::showEvent(QShowEvent* event) {
  QScrollArea::showEvent(event);
  if (event->spontaneous()) return;
  auto* content = new QWidget;
  content->setMaximumWidth(kWidestPage);
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(14, 4, 14, 4);
  column->setSpacing(4);
  auto* open = new QPushButton("Open a File…");
  open->setObjectName("run-sides");
  connect(open, &QPushButton::clicked, this, [this] { browse_wanted(); });
  auto* top = new QHBoxLayout;
  top->addWidget(heading("Tilescope", 1.9), 1);
  top->addWidget(open);
  column->addLayout(top);
  column->addWidget(remark("Open or drop a Triton, cuTile or CUDA C++ file. Ctrl+Shift+P lists every command."));
  add_recent_files(*column);
  add_gallery(*column);
  column->addStretch();

  auto* page = new QFrame;
  page->setObjectName("start-page");
  (new QHBoxLayout(page))->addWidget(content);
  if (QWidget* old = takeWidget()) old->deleteLater();
  setWidget(page);
}

QPushButton* StartPage::file_button(const QString& text, const char* kind, const std::string& file) {
  auto* button = new QPushButton(plain_title(text));
  button->setObjectName(kind);
  button->setCursor(Qt::PointingHandCursor);
  button->setAutoDefault(true);  // So that Enter presses it.
  button->setToolTip(plain_tooltip(to_qt(file)));
  connect(button, &QPushButton::clicked, this, [this, file] { file_chosen(file); });
  return button;
}

void StartPage::add_recent_files(QVBoxLayout& column) {
  const std::vector<std::string> files = recent_files();
  if (files.empty()) return;
  QGridLayout* grid = add_section(column, "Recent", 1);
  grid->setVerticalSpacing(0);
  for (int row = 0; row < std::min(files.size(), kShownRecentFiles); ++row) {
    const QString name = fontMetrics().elidedText(to_qt(file_name_of(files[row])), Qt::ElideMiddle, 280);
    grid->addWidget(file_button(name, "start-link", files[row]), row, 0);
    grid->addWidget(remark(folder_for_display(files[row])), row, 1);
  }
}

void StartPage::add_gallery(QVBoxLayout& column) {
  const std::vector<Example> examples = gallery();
  QGridLayout* sound = add_section(column, "Examples", 1);
  if (examples.empty()) return sound->addWidget(remark("The examples are not installed."), 0, 1);
  QGridLayout* broken = add_section(column, QString(kBrokenGroup) + ": open one, and press F5", 1);
  broken->setVerticalSpacing(0);
  QStringList titles;
  QStringList groups;
  for (const Example& example : examples) {
    const QString title = to_qt(example.title);
    const QString group = to_qt(example.group);
    if (group == kBrokenGroup) {
      const int row = broken->count() / 2;
      broken->addWidget(file_button(title, "start-link", example.file), row, 0);
      broken->addWidget(remark(to_qt(example.summary)), row, 1);
      continue;
    }
    if (!groups.contains(group)) groups << group;
    if (!titles.contains(title)) {
      QLabel* name = plain_label();
      name->setText(title);
      name->setContentsMargins(8, 0, 8, 0);
      sound->addWidget(name, static_cast<int>(titles.size()), 0);
      sound->addWidget(remark(to_qt(example.summary)), static_cast<int>(titles.size()), 1);
      titles << title;
    }
    QPushButton* button = file_button(group, "example", example.file);
    button->setAccessibleName(title + " in " + group);
    button->setToolTip(plain_tooltip(to_qt(example.summary)));
    sound->addWidget(button, static_cast<int>(titles.indexOf(title)), 2 + static_cast<int>(groups.indexOf(group)));
  }
}

}  // namespace tilescope::gui
