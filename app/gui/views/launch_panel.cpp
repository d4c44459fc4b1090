#include "app/gui/views/launch_panel.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QKeyEvent>
#include <QPushButton>
#include <QTimer>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/value_tree.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

QWidget* make_bar(QLabel* label, std::initializer_list<QWidget*> controls) {
  auto* bar = new QWidget;
  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(6, 2, 4, 2);
  row->setSpacing(4);
  label->setMinimumHeight(QPushButton("Save").sizeHint().height());  // The form stays put as buttons come and go.
  row->addWidget(label, 1);
  for (QWidget* control : controls) row->addWidget(control);
  return bar;
}

QPushButton* make_button(const char* name, const QString& title, const QString& tip, std::function<void()> action) {
  auto* button = new QPushButton(title);
  button->setObjectName(name);
  button->setToolTip(tip);
  button->setFocusPolicy(Qt::TabFocus);
  QObject::connect(button, &QPushButton::clicked, std::move(action));
  return button;
}

}  // namespace

LaunchPanel::LaunchPanel(LaunchForm& form)
    : form_(form),
      tree_(new ValueTree(form)),
      refresh_(new QTimer(this)),
      file_(new ElidedLabel),
      empty_(plain_label()),
      overrides_(new ElidedLabel) {
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setWordWrap(true);
  (new QVBoxLayout(tree_->viewport()))->addWidget(empty_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(make_file_bar());
  column->addWidget(tree_);
  column->addWidget(make_override_bar());
  setFocusProxy(tree_);

  refresh_->setSingleShot(true);
  refresh_->callOnTimeout([this] { show_form(); });
  for (Signal<>* change : {&form.changed, &tree_->editing_ended}) {
    change->connect([this] {
      if (on_show_) refresh_->start(0);
    });
  }
}

QWidget* LaunchPanel::make_file_bar() {
  file_->setObjectName("launch-file");
  temporary_ = new QCheckBox("Temporary");
  temporary_->setObjectName("launch-temporary");
  temporary_->setToolTip("Try values without changing the launch file, as --set does");
  connect(temporary_, &QCheckBox::clicked, this, [this](bool on) { form_.set_temporary(on); });
  const auto after_editing = [this](const Signal<>& wish) {
    return [this, &wish] {
      tree_->finish_editing();
      wish();
    };
  };
  write_ = make_button("launch-write", "Write Launch File", "", after_editing(write_wanted));
  save_ = make_button("launch-save", "Save", "Save the launch file", after_editing(save_wanted));
  return make_bar(file_, {temporary_, save_, write_});
}

QWidget* LaunchPanel::make_override_bar() {
  overrides_->setObjectName("launch-overrides");
  keep_ = make_button("launch-keep", "Keep", "Move the temporary values into the launch file", [this] {
    tree_->finish_editing();
    form_.keep_overrides();
  });
  QPushButton* drop = make_button("launch-drop", "Drop", "Forget the temporary values", [this] {
    tree_->finish_editing();
    form_.drop_overrides();
  });
  return make_bar(overrides_, {keep_, drop});
}

bool LaunchPanel::busy() const { return refresh_->isActive(); }

void LaunchPanel::set_on_show(bool on_show) {
  if (std::exchange(on_show_, on_show) != on_show && on_show) show_form();
}

void LaunchPanel::show_form() {
  // A row that moved between the press and the release would lose the click.
  constexpr int kRetryMs = 30;
  if (QApplication::mouseButtons() != Qt::NoButton && tree_->underMouse()) return refresh_->start(kRetryMs);
  tree_->show_rows();
  show_bars();
  const Session& session = form_.session();
  empty_->setText(session.file().empty()      ? "Open a kernel to see its arguments, grid and options."
                  : session.is_saved_report() ? "This report holds no launch."
                                              : "The arguments appear once the kernel compiles.");
  empty_->setVisible(tree_->topLevelItemCount() == 0);
}

void LaunchPanel::show_bars() {
  const Session& session = form_.session();
  const bool has_file = !form_.file().empty();
  const bool is_live = !session.is_saved_report() && !session.file().empty();
  const std::string name = file_name_of(form_.file());
  // Whether a source has a launch file is known only once it has been read.
  file_->parentWidget()->setVisible(has_file || tree_->topLevelItemCount() > 0);
  file_->setText(to_qt(!is_live              ? "A saved report is read-only"
                       : !has_file           ? "No launch file"
                       : form_.is_editable() ? name
                                             : "Fix the text of " + name));
  file_->setToolTip(plain_tooltip(to_qt(form_.file())));
  temporary_->setVisible(is_live && has_file);
  temporary_->setChecked(form_.temporary());
  const Document* document = session.document(form_.file());
  save_->setVisible(is_live && has_file);
  save_->setEnabled(document != nullptr && document->modified());
  write_->setVisible(is_live && !has_file);
  write_->setEnabled(session.launched_report().launch.has_value());
  if (is_live && !has_file) {
    const std::string target = form_.proposed_file();
    write_->setToolTip(plain_tooltip(to_qt("Keep these values in " + (target.empty() ? "a new file" : target))));
  }

  QStringList settings;
  for (const auto& [key, expression] : session.choices().overrides) settings << to_qt(key + "=" + expression);
  overrides_->parentWidget()->setVisible(is_live && !settings.isEmpty());
  overrides_->setText("Temporary: " + settings.join("; "));
  overrides_->setToolTip(plain_tooltip(settings.join('\n')));
  keep_->setVisible(has_file);
  keep_->setEnabled(form_.is_editable());
}

const Signal<>* LaunchPanel::signal_for(const QKeyEvent& key) const {
  if (form_.file().empty() || form_.session().is_saved_report()) return nullptr;
  if (key.matches(QKeySequence::Save)) return &save_wanted;
  if (form_.temporary()) return nullptr;
  if (key.matches(QKeySequence::Undo)) return &undo_wanted;
  const bool is_redo = key.matches(QKeySequence::Redo) || key.keyCombination() == (Qt::CTRL | Qt::Key_Y);
  return is_redo ? &redo_wanted : nullptr;
}

// While the form has the keyboard, these keys mean the launch file, whichever tab is in front.
bool LaunchPanel::event(QEvent* event) {
  const bool is_key = event->type() == QEvent::ShortcutOverride || event->type() == QEvent::KeyPress;
  const Signal<>* wish = is_key ? signal_for(*static_cast<QKeyEvent*>(event)) : nullptr;
  if (wish == nullptr) return QWidget::event(event);
  event->accept();
  if (event->type() == QEvent::KeyPress) {
    tree_->finish_editing();
    (*wish)();
  }
  return true;
}

}  // namespace tilescope::gui
