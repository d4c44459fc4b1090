#include "app/gui/views/tool_bar.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/toolchain_picker.h"
#include "core/target.h"

namespace tilescope::gui {
namespace {

constexpr int kWidestPicker = 260;
constexpr int kNarrowestPicker = 80;
/// In a narrower bar, the toolchain goes without its caption, and its versions are only a tooltip.
constexpr int kRoomyWidth = 1500;

std::string chosen(const QComboBox* picker) { return picker->currentData().toString().toStdString(); }

/// Selects the entry for `value`, adding one if there is none.
void select(QComboBox* picker, const std::string& value) {
  if (picker->findData(to_qt(value)) < 0) picker->addItem(to_qt(value), to_qt(value));
  picker->setCurrentIndex(picker->findData(to_qt(value)));
}

}  // namespace

ToolBar::ToolBar(Session& session, Runner& runner, Profiler& profiler, Toolchains& toolchains,
                 const QList<QAction*>& presets, QComboBox* devices)
    : QToolBar("Tool bar"),
      session_(session),
      runner_(runner),
      profiler_(profiler),
      toolchain_(new ToolchainPicker(toolchains)),
      versions_(new ElidedLabel),
      run_(new QPushButton),
      profile_(new QPushButton) {
  setObjectName("tool-bar");
  setMovable(false);
  toggleViewAction()->setVisible(false);  // The toolchain's name must stay in sight.
  kernel_ = add_picker("&Kernel", "kernel", new QComboBox);
  target_ = add_picker("  &Target", "target", new QComboBox);
  target_->addItem("Automatic", QString());
  for (const Target& target : known_targets()) target_->addItem(to_qt(target.name()), to_qt(target.name()));
  toolchain_caption_ = addWidget(new QLabel("  Toolchain"));
  toolchain_->setObjectName("toolchain");
  addWidget(toolchain_);
  versions_->setObjectName("faint");
  // The versions get only the room that the pickers leave.
  versions_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* room = new QWidget;
  room->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  (new QHBoxLayout(room))->addWidget(versions_);
  room->layout()->setContentsMargins(0, 0, 0, 0);
  addWidget(room);
  for (QAction* preset : presets) {
    addAction(preset);
    widgetForAction(preset)->setObjectName("view-button");
  }
  addSeparator();
  add_picker("&Device", "device", devices);
  run_->setObjectName("run");
  run_->setFocusPolicy(Qt::TabFocus);
  addWidget(run_);
  profile_->setObjectName("profile");
  profile_->setFocusPolicy(Qt::TabFocus);
  addWidget(profile_);

  connect(kernel_, &QComboBox::activated, this, [this] {
    // Overrides name the parameters of the kernel that they were made for.
    const Choices& old = session_.choices();
    const std::string& present = old.kernel.empty() ? session_.report().kernel : old.kernel;
    if (chosen(kernel_) != present) session_.choose({chosen(kernel_), old.arch, old.toolchain});
  });
  connect(target_, &QComboBox::activated, this, [this] {
    Choices choices = session_.choices();
    choices.arch = chosen(target_);
    session_.choose(choices);
  });
  toolchain_->chosen.connect([this](const std::string& id) {
    if (session_.may_execute(id, KernelSource(session_.source()))) session_.choose_toolchain(id);
  });
  connect(run_, &QPushButton::clicked, this, [this] { runner_.running() ? runner_.cancel() : runner_.start(); });
  connect(profile_, &QPushButton::clicked, this,
          [this] { profiler_.running() ? profiler_.cancel() : profile_wanted(); });

  const auto show_build = [this] {
    show_kernels();
    show_targets();
    show_toolchain();
    show_run_button();
    show_profile_button();
  };
  session.opened.connect([this, show_build] {
    kernel_->clear();
    show_build();
  });
  session.compile_finished.connect(show_build);
  session.toolchain_changed.connect(show_build);
  runner.changed.connect([this] { show_run_button(); });
  profiler.changed.connect([this] { show_profile_button(); });
  show_build();
}

void ToolBar::resizeEvent(QResizeEvent* event) {
  QToolBar::resizeEvent(event);
  toolchain_caption_->setVisible(width() >= kRoomyWidth);
  versions_->setVisible(width() >= kRoomyWidth);
}

QComboBox* ToolBar::add_picker(const QString& label, const char* name, QComboBox* picker) {
  picker->setObjectName(name);
  picker->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  picker->setMinimumWidth(kNarrowestPicker);
  picker->setMaximumWidth(kWidestPicker);
  picker->setMaxVisibleItems(24);
  auto* caption = new QLabel(label);
  caption->setBuddy(picker);
  addWidget(caption);
  addWidget(picker);
  return picker;
}

void ToolBar::show_kernels() {
  const Report& report = session_.report();
  // A syntax error hides the kernels; the list stays as it was until they are back.
  if (!report.kernel_names.empty()) {
    kernel_->clear();
    for (const std::string& name : report.kernel_names) kernel_->addItem(to_qt(name), to_qt(name));
    kernel_->setCurrentIndex(-1);
  }
  if (!report.kernel.empty()) select(kernel_, report.kernel);
  kernel_->setEnabled(kernel_->count() > 0 && !session_.is_saved_report());
}

void ToolBar::show_targets() {
  const Report& report = session_.report();
  const std::string& arch = session_.choices().arch;
  if (arch.empty() && !report.arch.empty()) {
    const char* reason = session_.is_saved_report() ? " (saved)" : report.arch_from_gpu ? " (this GPU)" : " (default)";
    target_->setItemText(0, to_qt(report.arch + reason));
  }
  select(target_, arch);
  target_->setEnabled(!session_.is_saved_report());
}

void ToolBar::show_toolchain() {
  const Report& report = session_.assembled_report().resources ? session_.assembled_report() : session_.report();
  const Build& build = session_.main_build();
  QStringList versions;
  for (const ToolVersion& tool : report.versions) versions << to_qt(tool.name + " " + tool.version);
  versions_->setText(versions.join(" · "));
  const bool looks_like_triton = kind_of(build.name()) == "embedded" && session_.source().language == Language::Triton;
  toolchain_->show_build(build, session_, false, looks_like_triton ? ", not Triton's" : "");
  const QString details = plain_tooltip(versions.join('\n'));
  versions_->setToolTip(details);
  toolchain_->setToolTip(toolchain_->toolTip() + details);
}

void ToolBar::show_run_button() {
  const Build& build = session_.main_build();
  const bool has_front_end = session_.source().language != Language::Cubin;
  const QString title = "▶ Run" + (has_front_end ? " " + plain_title(to_qt(build.name())) : "");
  // Cancel appears where Run was, and as wide.
  run_->setMinimumWidth(runner_.running() ? run_->width() : 0);
  run_->setText(runner_.running() ? "Cancel" : title);
  run_->setToolTip(runner_.running() ? "Stop the run (Shift+F5)" : "Run, validate and time the kernel (F5)");
  run_->setEnabled(!session_.file().empty());
}

void ToolBar::show_profile_button() {
  profile_->setMinimumWidth(profiler_.running() ? profile_->width() : 0);
  profile_->setText(profiler_.running() ? "Cancel" : "▶ Profile");
  profile_->setToolTip(profiler_.running() ? "Stop the profile (Shift+F5)" : "Find where the time goes (F6)");
  profile_->setEnabled(!session_.file().empty());
}

}  // namespace tilescope::gui
