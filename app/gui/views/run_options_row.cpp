#include "app/gui/views/run_options_row.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpressionValidator>

namespace tilescope::gui {

RunOptionsRow::RunOptionsRow(Runner& runner) {
  auto* full = new QCheckBox("Full check");
  full->setObjectName("full");
  full->setToolTip("Interpret every program, however long it takes, not a sample");
  auto* sanitize = new QCheckBox("Sanitizer");
  sanitize->setObjectName("sanitize");
  auto* seed = new QLineEdit;
  seed->setObjectName("seed");
  seed->setToolTip("Decides the inputs, of runs and of the tiles that are shown");
  seed->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,19}"), seed));
  seed->setFixedWidth(fontMetrics().horizontalAdvance("000000000"));

  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  for (QWidget* part : std::initializer_list<QWidget*>{full, sanitize, new QLabel("  Seed"), seed})
    row->addWidget(part);
  row->addStretch();

  const auto choose = [=, &runner] {
    runner.set_options(
        {.full = full->isChecked(), .sanitize = sanitize->isChecked(), .seed = seed->text().toULongLong()});
  };
  connect(full, &QCheckBox::clicked, this, choose);
  connect(sanitize, &QCheckBox::clicked, this, choose);
  connect(seed, &QLineEdit::textEdited, this, choose);
  const auto show_options = [=, &runner] {
    const RunOptions& options = runner.options();
    full->setChecked(options.full);
    sanitize->setChecked(options.sanitize);
    sanitize->setEnabled(runner.uses_gpu());
    sanitize->setToolTip(runner.uses_gpu() ? "Also run the launch under compute-sanitizer"
                                           : "compute-sanitizer needs a GPU");
    if (!seed->hasFocus()) seed->setText(QString::number(options.seed));
  };
  runner.options_changed.connect(show_options);
  runner.devices_changed.connect(show_options);
  show_options();
}

}  // namespace tilescope::gui
