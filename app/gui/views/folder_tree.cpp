#include "app/gui/views/folder_tree.h"

#include <QKeyEvent>
#include <QScrollBar>
#include <QTimer>
#include <unordered_set>

#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {

/// A folder, a file, a kernel of that file, or with no path a remark.
class FolderTree::Row : public QTreeWidgetItem {
 public:
  explicit Row(FolderEntry shown, OutlinedKernel held = {}) : entry(std::move(shown)), kernel(std::move(held)) {
    setText(0, to_qt(is_kernel() ? kernel.name : file_name_of(entry.path) + (entry.is_folder ? "/" : "")));
    if (entry.is_folder) setChildIndicatorPolicy(ShowIndicator);
  }

  bool is_kernel() const { return !kernel.name.empty(); }

  FolderEntry entry;
  OutlinedKernel kernel;
};

FolderTree::FolderTree(KernelIndex& kernels) : kernels_(kernels), reading_(new QTimer(this)) {
  setObjectName("folder-tree");
  setHeaderHidden(true);
  setUniformRowHeights(true);
  setIndentation(14);
  setFrameShape(NoFrame);
  setTextElideMode(Qt::ElideMiddle);
  reading_->setSingleShot(true);
  reading_->callOnTimeout(this, [this] { read_visible_files(); });
  connect(verticalScrollBar(), &QScrollBar::valueChanged, this, [this] { reading_->start(); });
  connect(this, &QTreeWidget::itemClicked, this, [this](QTreeWidgetItem* item) { activate(item); });
  connect(this, &QTreeWidget::itemExpanded, this, [this](const QTreeWidgetItem* item) {
    if (const FolderEntry& entry = static_cast<const Row*>(item)->entry; entry.is_folder) {
      unfolded_.insert(entry.path);
      folders_.watch(entry.path);
    }
  });
  connect(this, &QTreeWidget::itemCollapsed, this, [this](const QTreeWidgetItem* item) {
    const std::string& path = static_cast<const Row*>(item)->entry.path;
    unfolded_.erase(path);
    folders_.forget(path);
    reading_->start();
  });
  folders_.listed.connect([this](const auto& folder, const auto& listing) { show_listing(folder, listing); });
  kernels_.outlined.connect([this](const std::vector<FileOutline>& outlines) {
    for (const FileOutline& outline : outlines) {
      if (Row* file = row_of(outline.file)) show_kernels(*file);
    }
    reveal();
  });
  follow_theme(this, [this] {
    for (QTreeWidgetItemIterator each(this); *each != nullptr; ++each) style(*static_cast<Row*>(*each));
  });
}

FolderTree::Row* FolderTree::row_of(const std::string& path) const {
  const auto found = rows_.find(path);
  return found != rows_.end() ? found->second : nullptr;
}

void FolderTree::set_root(const std::string& folder) {
  if (folder == root_) return;
  folders_.forget(root_);
  if (!lies_under(root_, folder)) unfolded_.clear();
  unfolded_.insert(std::exchange(root_, folder));
  rows_.clear();
  clear();
  folders_.watch(root_);
  is_revealing_ = true;
}

void FolderTree::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  folders_.set_active(active);
  reveal();
  reading_->start();
}

bool FolderTree::busy() const { return active_ && (folders_.busy() || reading_->isActive()); }

void FolderTree::show_listing(const std::string& folder, const FolderListing& listing) {
  QTreeWidgetItem* parent = folder == root_ ? invisibleRootItem() : row_of(folder);
  if (parent == nullptr) return;
  std::unordered_set<std::string> kept;
  for (const FolderEntry& entry : listing.entries) {
    const Row* row = row_of(entry.path);
    if (row != nullptr && row->entry.is_folder == entry.is_folder) kept.insert(entry.path);
  }
  for (int i = parent->childCount(); i-- > 0;) {
    if (auto* row = static_cast<Row*>(parent->child(i)); !kept.contains(row->entry.path)) remove_row(row);
  }
  // The rows that stay are in order already, and those between them go in together.
  QList<QTreeWidgetItem*> added;
  int placed = 0;
  for (const FolderEntry& entry : listing.entries) {
    Row*& row = rows_[entry.path];
    if (row == nullptr) {
      added << (row = new Row(entry));
      show_kernels(*row);
      continue;
    }
    row->entry = entry;
    parent->insertChildren(placed, added);
    placed += static_cast<int>(std::exchange(added, {}).size()) + 1;
  }
  if (listing.entries.empty() || listing.left_out > 0) {
    auto* remark = new Row({});
    remark->setFlags(Qt::NoItemFlags);
    remark->setText(0, !listing.error.empty() ? to_qt(listing.error)
                       : listing.left_out > 0 ? count_text(listing.left_out) + " more; search to reach them"
                                              : "No sources or launch files");
    style(*remark);
    added << remark;
  }
  parent->insertChildren(placed, added);
  for (const FolderEntry& entry : listing.entries) {
    if (!unfolded_.contains(entry.path)) continue;
    row_of(entry.path)->setExpanded(true);
    folders_.watch(entry.path);
  }
  reveal();
  reading_->start();
}

void FolderTree::remove_row(Row* row) {
  const std::string& path = row->entry.path;
  rows_.erase(path);
  if (row->entry.is_folder) {
    std::erase_if(rows_, [&](const auto& each) { return lies_under(each.first, path); });
    folders_.forget(path);
  }
  delete row;
}

void FolderTree::show_kernels(Row& file) {
  const FileOutline* outline = file.entry.is_folder ? nullptr : kernels_.find(file.entry.path);
  const auto kernel_at = [&](int i) -> OutlinedKernel& { return static_cast<Row*>(file.child(i))->kernel; };
  const int count = outline != nullptr ? static_cast<int>(outline->kernels.size()) : 0;
  int same = 0;
  for (; same < std::min(count, file.childCount()) && kernel_at(same).name == outline->kernels[same].name; ++same) {
    kernel_at(same) = outline->kernels[same];
  }
  while (file.childCount() > same) delete file.child(file.childCount() - 1);
  for (int i = same; i < count; ++i) file.addChild(new Row(file.entry, outline->kernels[i]));
  for (int i = 0; i < count; ++i) style(*static_cast<Row*>(file.child(i)));
  if (outline != nullptr || file.entry.path == open_file_ || file.entry.path == kernel_.path) style(file);
}

void FolderTree::style(Row& row) const {
  const std::string& path = row.entry.path;
  const std::string& chosen_name = kernel_.kernel.name;
  const bool is_current = row.is_kernel() ? path == kernel_.path && row.kernel.name == chosen_name
                                          : !path.empty() && (path == open_file_ || path == kernel_.path);
  const FileOutline* outline = row.is_kernel() ? nullptr : kernels_.find(path);
  const bool is_bare = path.empty() || (outline != nullptr && outline->kernels.empty());
  QFont weight = row.is_kernel() ? code_font() : font();
  weight.setBold(is_current);
  row.setFont(0, weight);
  row.setForeground(0, row.is_kernel() ? theme().token(Token::Opcode) : is_bare ? theme().faint_text : theme().text);
  row.setBackground(0, is_current && row.is_kernel() ? QBrush(theme().related_line) : QBrush());
  const std::string remark = outline == nullptr          ? ""
                             : !outline->problem.empty() ? "\n" + outline->problem
                             : is_bare                   ? "\nIt has no kernel."
                                                         : "";
  row.setToolTip(0, plain_tooltip(row.text(0) + to_qt(remark)));
}

void FolderTree::restyle(const std::string& path) {
  Row* file = row_of(path);
  if (file == nullptr) return;
  style(*file);
  show_kernels(*file);
}

void FolderTree::mark(const std::string& file, const FileChoice& kernel) {
  if (file == open_file_ && kernel == kernel_) return;
  is_revealing_ |= file != open_file_ || kernel.path != kernel_.path;
  const std::string last_file = std::exchange(open_file_, file);
  const std::string last_source = std::exchange(kernel_, kernel).path;
  for (const std::string& path : {last_file, last_source, file, kernel.path}) restyle(path);
  reveal();
  reading_->start();
}

// It takes several calls, as the folders on the way are listed and then the source is read.
void FolderTree::reveal() {
  if (!is_revealing_ || !active_) return;
  for (const std::string& path : {open_file_, kernel_.path}) {
    for (std::string folder = folder_of(path); lies_under(folder, root_); folder = folder_of(folder)) {
      if (Row* row = row_of(folder)) row->setExpanded(true);
    }
  }
  if (folders_.busy()) return;
  Row* source = row_of(kernel_.path);
  if (source != nullptr && may_hold_kernels(kernel_.path) && kernels_.find(kernel_.path) == nullptr) return;
  is_revealing_ = false;
  if (source != nullptr) source->setExpanded(true);
  Row* file = row_of(open_file_);
  if (file == nullptr || (currentItem() != nullptr && static_cast<Row*>(currentItem())->entry.path == open_file_))
    return;
  setCurrentItem(file, 0, QItemSelectionModel::Clear);
  if (file->childCount() > 0) scrollToItem(file->child(file->childCount() - 1));
  scrollToItem(file);
}

void FolderTree::read_visible_files() {
  if (!active_) return;
  std::vector<FolderEntry> files;
  if (const Row* source = row_of(kernel_.path)) files.push_back(source->entry);
  for (QTreeWidgetItem* item = itemAt(0, 0); item != nullptr && visualItemRect(item).top() < 2 * viewport()->height();
       item = itemBelow(item)) {
    const auto* row = static_cast<Row*>(item);
    const FolderEntry& entry = row->is_kernel() ? static_cast<Row*>(item->parent())->entry : row->entry;
    if (std::ranges::count(files, entry) == 0) files.push_back(entry);
  }
  kernels_.want(files);
}

void FolderTree::activate(QTreeWidgetItem* item) {
  const auto* row = static_cast<Row*>(item);
  if (row == nullptr || row->entry.path.empty()) return;
  row->entry.is_folder ? item->setExpanded(!item->isExpanded()) : chosen({row->entry.path, row->kernel});
}

void FolderTree::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return activate(currentItem());
  QTreeWidget::keyPressEvent(event);
}

// The first click has done it all, and a second would fold a folder again. Only the arrows count every click.
void FolderTree::mouseDoubleClickEvent(QMouseEvent* event) {
  if (event->pos().x() < visualRect(indexAt(event->pos())).left()) QTreeWidget::mouseDoubleClickEvent(event);
}

void FolderTree::resizeEvent(QResizeEvent* event) {
  QTreeWidget::resizeEvent(event);
  reading_->start();
}

}  // namespace tilescope::gui
