#include "app/gui/views/values_panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

#include "app/gui/views/theme.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

enum Column { Name, Value, Origin };

void fill(QTreeWidgetItem& item, const ValueRow& row) {
  const bool guessed = row.origin == ValueRow::Origin::Guessed;
  const bool overridden = row.origin == ValueRow::Origin::Overridden;
  item.setFlags(item.flags() | Qt::ItemIsEditable);
  item.setText(Name, to_qt(row.name));
  item.setText(Value, to_qt(row.value));
  item.setText(Origin, guessed ? "guessed" : overridden ? "set here" : "");
  item.setFont(Name, code_font());
  item.setFont(Value, code_font());
  item.setToolTip(Value, plain_tooltip(to_qt(row.value) + "\nClick to override. Leave it empty to undo that."));
  const Tone tone = guessed ? Tone::Warning : Tone::Info;
  item.setForeground(Origin, theme().ink(tone));
  item.setBackground(Origin, guessed || overridden ? QBrush(theme().wash(tone)) : QBrush());
}

}  // namespace

ValuesPanel::ValuesPanel(Session& session)
    : session_(session), table_(new QTreeWidget), entry_(new QLineEdit), empty_(plain_label()) {
  table_->setObjectName("values");
  table_->setColumnCount(3);
  table_->setHeaderHidden(true);
  table_->setRootIsDecorated(false);
  table_->setEditTriggers(QTreeWidget::NoEditTriggers);
  table_->header()->setStretchLastSection(false);
  table_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table_->header()->setSectionResizeMode(Value, QHeaderView::Stretch);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setText("The arguments appear once the kernel compiles.");
  (new QVBoxLayout(table_->viewport()))->addWidget(empty_);
  entry_->setObjectName("override");
  entry_->setPlaceholderText("Click a value to override it, or type NAME=EXPR");
  auto* reset = new QPushButton("Reset");
  reset->setToolTip("Remove every override");
  reset_ = reset;

  auto* row = new QHBoxLayout;
  row->setContentsMargins(4, 4, 4, 4);
  row->setSpacing(4);
  row->addWidget(entry_);
  row->addWidget(reset);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(table_);
  column->addLayout(row);

  const auto edit = [this](QTreeWidgetItem* item) { table_->editItem(item, Value); };
  connect(table_, &QTreeWidget::itemClicked, this, edit);
  connect(table_, &QTreeWidget::itemActivated, this, edit);
  connect(table_, &QTreeWidget::itemChanged, this, [this](const QTreeWidgetItem* item) {
    override_value(item->text(Name).toStdString(), item->text(Value).trimmed().toStdString());
  });
  connect(entry_, &QLineEdit::returnPressed, this, [this] { take_entry(); });
  connect(reset, &QPushButton::clicked, this, [this] {
    Choices choices = session_.choices();
    choices.overrides.clear();
    session_.choose(choices);
  });
  session.opened.connect([this] { show_rows(); });
  session.compile_finished.connect([this] { show_rows(); });
  follow_theme(this, [this] {
    rows_.clear();
    show_rows();
  });
  show_rows();
}

void ValuesPanel::show_rows() {
  setEnabled(!session_.is_saved_report());
  reset_->setEnabled(!session_.choices().overrides.empty());
  const std::vector<ValueRow> rows = value_rows(session_);
  // Rows that have not changed are left alone, since one may be in the middle of an edit.
  const QSignalBlocker not_an_edit(table_);
  while (table_->topLevelItemCount() > std::ssize(rows)) delete table_->topLevelItem(table_->topLevelItemCount() - 1);
  for (int i = 0; i < std::ssize(rows); ++i) {
    QTreeWidgetItem* item = i < table_->topLevelItemCount() ? table_->topLevelItem(i) : new QTreeWidgetItem(table_);
    if (i >= std::ssize(rows_) || rows_[i] != rows[i]) fill(*item, rows[i]);
  }
  rows_ = rows;
  empty_->setVisible(rows_.empty());
}

void ValuesPanel::override_value(const std::string& name, const std::string& expression) {
  Choices choices = session_.choices();
  choices.overrides[name] = expression;
  if (expression.empty()) choices.overrides.erase(name);
  rows_.clear();
  if (choices == session_.choices()) return session_.compile_now();  // Which puts back the value that was wiped.
  session_.choose(choices);
}

void ValuesPanel::take_entry() {
  const std::string text = entry_->text().toStdString();
  const size_t equals = text.find('=');
  const std::string name(trim(std::string_view(text).substr(0, equals)));
  if (equals == std::string::npos || name.empty()) {
    return session_.noticed("Write an override as NAME=EXPR, such as num_warps=8.");
  }
  override_value(name, std::string(trim(std::string_view(text).substr(equals + 1))));
  entry_->clear();
}

}  // namespace tilescope::gui
