#include "app/gui/views/files_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QStackedWidget>
#include <QToolButton>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/folder_tree.h"
#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

constexpr int kWidthForOneRow = 440;

QToolButton* small_button(const QString& name, const QString& text, const QString& tip) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setText(text);
  button->setToolTip(tip);
  button->setAccessibleName(tip);
  button->setAutoRaise(true);
  return button;
}

QLabel* centred_note(const QString& name) {
  QLabel* note = plain_label();
  note->setObjectName(name);
  note->setWordWrap(true);
  note->setAlignment(Qt::AlignCenter);
  note->setMargin(4);
  return note;
}

}  // namespace

FilesView::FilesView(Session& session, KernelIndex& kernels, FileSearch& search)
    : session_(session),
      kernels_(kernels),
      search_(search),
      up_(small_button("folder-up", "↑", "Go up a folder (Backspace in the tree)")),
      name_(new ElidedLabel),
      input_(new QLineEdit),
      top_(new QVBoxLayout),
      pages_(new QStackedWidget),
      empty_(centred_note("no-folder")),
      tree_(new FolderTree(kernels)),
      results_(new QTreeWidget),
      progress_(centred_note("file-search-state")) {
  setObjectName("files-view");
  QToolButton* choose = small_button("choose-folder", "…", "Choose another folder (Ctrl+Shift+O)");
  name_->setObjectName("heading");
  input_->setObjectName("file-search");
  input_->setPlaceholderText("File or kernel (Ctrl+P)");
  input_->setClearButtonEnabled(true);
  empty_->setText("Open a file, or choose a folder (Ctrl+Shift+O), to see its kernels here.");
  results_->setObjectName("file-results");
  results_->setColumnCount(2);
  results_->setHeaderHidden(true);
  results_->setRootIsDecorated(false);
  results_->setUniformRowHeights(true);
  results_->setFrameShape(QFrame::NoFrame);
  results_->setFocusPolicy(Qt::NoFocus);
  results_->setTextElideMode(Qt::ElideLeft);
  results_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  results_->header()->setMinimumSectionSize(0);
  for (QWidget* page : std::initializer_list<QWidget*>{empty_, tree_, results_}) pages_->addWidget(page);
  pages_->setMinimumSize(120, 40);

  auto* title = new QHBoxLayout;
  title->setSpacing(2);
  title->addWidget(up_);
  title->addWidget(name_, 1);
  title->addWidget(choose);
  top_->setContentsMargins(4, 2, 4, 4);
  top_->setSpacing(2);
  top_->addLayout(title, 1);
  top_->addWidget(input_, 1);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addLayout(top_);
  column->addWidget(pages_, 1);
  column->addWidget(progress_);
  input_->installEventFilter(this);
  tree_->installEventFilter(this);

  connect(up_, &QToolButton::clicked, this, [this] { go_up(); });
  connect(choose, &QToolButton::clicked, this, [this] { folder_wanted(); });
  connect(input_, &QLineEdit::textChanged, this, [this](const QString& text) {
    chooses_when_ready_ = false;
    search_.search(root_, text.trimmed().toStdString());
    results_->setCurrentItem(results_->topLevelItem(0));
    show_page();
  });
  connect(results_, &QTreeWidget::itemClicked, this, [this] { choose_result(); });
  tree_->chosen.connect([this](const FileChoice& choice) { chosen(choice, true); });
  search_.changed.connect([this] { show_results(); });
  for (Signal<>* change : {&session.opened, &session.compile_finished}) change->connect([this] { follow_session(); });
  follow_theme(this, [this] {
    shown_results_.clear();
    show_results();
  });
  show_page();
}

void FilesView::set_root(const std::string& folder) {
  root_ = folder;
  rooted_for_ = session_.file();
  name_->setText(to_qt(file_name_of(root_).empty() ? root_ : file_name_of(root_)));
  name_->setToolTip(plain_tooltip(to_qt(root_)));
  tree_->set_root(root_);
  search_.search(root_, input_->text().trimmed().toStdString());
  show_page();
}

void FilesView::go_up() {
  if (up_->isEnabled()) set_root(folder_of(root_));
}

void FilesView::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  if (!active) end_search();
  follow_session();
  show_page();
}

void FilesView::focus_search() {
  input_->setFocus();
  input_->selectAll();
}

void FilesView::end_search() { input_->clear(); }

bool FilesView::busy() const { return active_ && (tree_->busy() || search_.busy() || kernels_.waiting() > 0); }

FileChoice FilesView::current_kernel() const {
  const std::optional<Launch>& launch = session_.launched_report().launch;
  std::string name = session_.choices().kernel;
  if (name.empty() && launch) name = launch->kernel;
  return {session_.source().file, {name.substr(0, name.find('<'))}};
}

void FilesView::follow_session() {
  const std::string& file = session_.file();
  if (!active_ || file.empty()) return;
  if (std::exchange(rooted_for_, file) != file && !lies_under(file, root_)) set_root(project_root(file));
  tree_->mark(file, current_kernel());
}

void FilesView::show_page() {
  const bool is_searching = !input_->text().trimmed().isEmpty();
  up_->setEnabled(!root_.empty() && root_ != folder_of(root_));
  input_->setEnabled(!root_.empty());
  pages_->setCurrentWidget(root_.empty() ? static_cast<QWidget*>(empty_) : is_searching ? results_ : tree_);
  setFocusProxy(is_searching ? static_cast<QWidget*>(input_) : tree_);
  tree_->set_active(active_ && !is_searching);
  const auto unread = static_cast<int64_t>(kernels_.waiting());
  progress_->setText(!is_searching            ? ""
                     : search_.behind()       ? (shown_results_.empty() ? "Searching…" : progress_->text())
                     : unread > 0             ? "Reading kernels: " + count_text(unread) + " files to go"
                     : search_.partial()      ? "This folder is too large to search in full."
                     : shown_results_.empty() ? "No file or kernel matches."
                                              : "");
  progress_->setHidden(progress_->text().isEmpty());
}

void FilesView::show_results() {
  if (search_.results() != shown_results_) {
    // The best one stays chosen as better ones arrive, unless the user has moved on from it.
    const int row = results_->currentIndex().row();
    const FileChoice kept = row > 0 && row < std::ssize(shown_results_) ? shown_results_[row] : FileChoice();
    shown_results_ = search_.results();
    QList<QTreeWidgetItem*> items;
    for (const auto& [path, kernel] : shown_results_) {
      const bool is_kernel = !kernel.name.empty();
      const std::string holder = is_kernel ? path : folder_of(path);
      auto* item = new QTreeWidgetItem({to_qt(is_kernel ? kernel.name : file_name_of(path)),
                                        to_qt(holder == root_ ? "" : relative_to(holder, root_))});
      if (is_kernel) item->setFont(0, code_font());
      item->setForeground(0, is_kernel ? theme().token(Token::Opcode) : theme().text);
      item->setForeground(1, theme().faint_text);
      const QString tip = plain_tooltip(to_qt(relative_to(path, root_) + (is_kernel ? "\n" + kernel.name : "")));
      for (const int column : {0, 1}) item->setToolTip(column, tip);
      items << item;
    }
    results_->clear();
    results_->addTopLevelItems(items);
    results_->resizeColumnToContents(0);
    results_->setColumnWidth(0, std::min(results_->columnWidth(0), pages_->width() * 2 / 3));
    const auto found = std::ranges::find(shown_results_, kept);
    results_->setCurrentItem(items.value(found != shown_results_.end() ? found - shown_results_.begin() : 0));
  }
  show_page();
  if (std::exchange(chooses_when_ready_, false) && input_->hasFocus()) choose_result();
}

void FilesView::choose_result() {
  const int row = results_->currentIndex().row();
  chooses_when_ready_ = search_.behind() || (row < 0 && kernels_.waiting() > 0);
  if (chooses_when_ready_ || row < 0) return;
  const FileChoice choice = shown_results_[row];
  end_search();
  chosen(choice, false);
}

// A wide dock is a low one, where every row counts.
void FilesView::resizeEvent(QResizeEvent* /*event*/) {
  top_->setDirection(width() >= kWidthForOneRow ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
}

bool FilesView::take_search_key(const QKeyEvent& key) {
  const bool is_searching = pages_->currentWidget() == results_;
  switch (key.key()) {
    case Qt::Key_Return:
    case Qt::Key_Enter:
      if (is_searching) choose_result();
      return true;
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_PageUp:
    case Qt::Key_PageDown: {
      QKeyEvent passed(QEvent::KeyPress, key.key(), Qt::NoModifier);
      is_searching ? void(QApplication::sendEvent(results_, &passed)) : tree_->setFocus();
      return true;
    }
    default: return false;
  }
}

bool FilesView::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::KeyPress) return false;
  const auto& key = *static_cast<QKeyEvent*>(event);
  if (key.key() == Qt::Key_Escape) {
    end_search();
    left();
    return true;
  }
  if (watched == input_) return take_search_key(key);
  if (key.key() == Qt::Key_Backspace) go_up();
  return key.key() == Qt::Key_Backspace;
}

}  // namespace tilescope::gui
