#include "app/gui/views/profile_options_row.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>

#include "app/gui/views/theme.h"
#include "core/text.h"

namespace tilescope::gui {

ProfileOptionsRow::ProfileOptionsRow(Profiler& profiler) {
  auto* mode = new QComboBox;
  mode->setObjectName("profile-mode");
  mode->addItems({"cold", "hot", "graph"});
  mode->setToolTip("cold: L2 is flushed before each launch\nhot: it is not\ngraph: launches replay from a CUDA graph");
  auto* metrics = new QLineEdit;
  metrics->setObjectName("profile-metrics");
  metrics->setAccessibleName("More metrics");
  metrics->setPlaceholderText("More metrics, by NVIDIA's names");
  metrics->setToolTip("Separated by commas, such as smsp__inst_executed_pipe_fma.sum. They appear under Counters.");
  auto* follow = new QCheckBox("Profile after each edit");
  follow->setObjectName("profile-edits");

  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  for (QWidget* part : std::initializer_list<QWidget*>{new QLabel("Mode"), mode, metrics, follow}) row->addWidget(part);

  const auto choose = [=, &profiler] {
    ProfileOptions options{.mode = mode->currentText().toStdString()};
    for (const QString& name : metrics->text().replace(',', ' ').simplified().split(' ', Qt::SkipEmptyParts)) {
      options.metrics.push_back(name.toStdString());
    }
    profiler.set_options(std::move(options));
  };
  connect(mode, &QComboBox::activated, this, choose);
  connect(metrics, &QLineEdit::textEdited, this, choose);
  connect(metrics, &QLineEdit::returnPressed, this, [&profiler] { profiler.start(); });
  connect(follow, &QCheckBox::clicked, this, [&profiler](bool checked) { profiler.set_follows_edits(checked); });
  profiler.changed.connect([=, &profiler] {
    mode->setCurrentText(to_qt(profiler.options().mode));
    if (!metrics->hasFocus()) metrics->setText(to_qt(join(profiler.options().metrics, ", ")));
    follow->setChecked(profiler.follows_edits());
  });
}

}  // namespace tilescope::gui
