// Writing the kernel for use elsewhere.

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <algorithm>

#include "app/gui/models/exporter.h"
#include "app/gui/models/trust.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

struct Form {
  const char* id;
  const char* title;
  const char* about;
};

constexpr std::array<Form, 3> kForms{{
    {"torch", "PyTorch operator",
     "One Python file that needs only PyTorch. It works under torch.compile and in CUDA graphs."},
    {"c", "C launcher", "A folder with the cubin, a C function that launches it, and a CMake target."},
    {"repro", "Reproducer", "One script for a bug report. It holds the kernel's source files, inputs and versions."},
}};

QString outcome_text(const Report& report, const ExportResult& result) {
  QStringList lines;
  if (!result.path.empty()) lines << to_qt("Wrote " + result.path) << "" << to_qt(result.usage) << "";
  for (const ExportResult::Term& term : result.contract)
    lines << to_qt(term.label).leftJustified(10) + " " + to_qt(term.text);
  if (!result.contract.empty()) lines << "";
  for (const Diagnostic& found : report.diagnostics) lines << to_qt(diagnostic_text(found));
  return lines.join('\n').trimmed();
}

/// It is not modal, and keeps what the launcher checks on show.
class ExportDialog : public QDialog {
 public:
  ExportDialog(MainWindow& window, Exporter& exporter)
      : QDialog(&window), session_(window.session()), runner_(window.runner()), exporter_(exporter) {
    setObjectName("export-dialog");
    resize(760, 500);
    for (const Form& form : kForms) form_->addItem(form.title);
    form_->setObjectName("export-form");
    about_->setObjectName("faint");
    name_->setObjectName("export-name");
    folder_->setObjectName("export-folder");
    target_->setObjectName("export-target");
    outcome_->setObjectName("export-outcome");
    outcome_->setReadOnly(true);
    outcome_->setFont(code_font());
    outcome_->setPlaceholderText("How to call it, and what it checks, appear here.");
    lay_out();

    connect(form_, &QComboBox::currentIndexChanged, this, [this] { show_state(); });
    connect(name_, &QLineEdit::textChanged, this, [this] { show_state(); });
    connect(folder_, &QLineEdit::textChanged, this, [this] { show_state(); });
    exporter_.finished.connect([this](const Report& report, const ExportResult& result) { finish(report, result); });
    session_.opened.connect([this] { hide(); });
  }

  void open_for_kernel() {
    const std::string& kernel = session_.launched_report().kernel;
    if (const std::string subject = session_.file() + '\n' + kernel; std::exchange(subject_, subject) != subject) {
      name_->setText(to_qt(export_name(kernel)));
      folder_->setText(is_bundled_example(session_.file()) ? QDir::homePath() : to_qt(folder_of(session_.file())));
      outcome_->clear();
    }
    setWindowTitle(to_qt(kernel.empty() ? "Export the Kernel" : "Export " + kernel));
    show_state();
    show();
    raise();
    activateWindow();
  }

 private:
  void lay_out() {
    auto* browse = new QPushButton("&Browse…");
    browse->setAutoDefault(false);
    auto* place = new QHBoxLayout;
    place->addWidget(folder_, 1);
    place->addWidget(browse);
    auto* fields = new QFormLayout;
    fields->addRow("&As", form_);
    fields->addRow("", about_);
    fields->addRow("&Name", name_);
    fields->addRow("Folder", place);
    fields->addRow("", fixed_);
    fields->addRow("Writes", target_);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    buttons->addButton(start_, QDialogButtonBox::ActionRole);
    start_->setObjectName("export-start");
    start_->setDefault(true);
    auto* column = new QVBoxLayout(this);
    column->addLayout(fields);
    column->addWidget(outcome_, 1);
    column->addWidget(buttons);
    connect(browse, &QPushButton::clicked, this, [this] {
      if (const std::optional<std::string> folder = ask_folder(this)) folder_->setText(to_qt(*folder));
    });
    connect(start_, &QPushButton::clicked, this, [this] { start(choice()); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  }

  Exporter::Choice choice() const {
    const std::string form = kForms[form_->currentIndex()].id;
    const std::string name = name_->text().trimmed().toStdString();
    const std::string folder = absolute_path(folder_->text().toStdString(), folder_of(session_.file()));
    // The kernel's own name may be a word that Python or C reserves, which the default steps round.
    const bool is_default = name == export_name(session_.launched_report().kernel);
    return {form, is_default ? "" : name, absolute_path(export_file_name(name, form), folder), fixed_->isChecked(),
            runner_.options().seed};
  }

  void show_state() {
    const Exporter::Choice chosen = choice();
    about_->setText(kForms[form_->currentIndex()].about);
    target_->setText(to_qt(chosen.path + (chosen.form == "c" ? "/" : "")));
    fixed_->setEnabled(chosen.form != "repro");
    start_->setEnabled(!exporter_.busy() && !name_->text().trimmed().isEmpty() && !folder_->text().isEmpty());
  }

  void start(Exporter::Choice chosen) {
    started_ = std::move(chosen);
    outcome_->setPlainText("Exporting…");
    exporter_.start(started_);
    show_state();
  }

  void finish(const Report& report, const ExportResult& result) {
    const bool is_in_the_way = std::ranges::count(report.diagnostics, "exists", &Diagnostic::code) > 0;
    outcome_->setPlainText(is_in_the_way ? "Nothing was written." : outcome_text(report, result));
    show_state();
    if (!result.path.empty()) session_.noticed("Exported " + result.path + ".");
    if (!is_in_the_way || !ask_to_replace(this, started_.path)) return;
    started_.force = true;
    start(started_);
  }

  Session& session_;
  const Runner& runner_;
  Exporter& exporter_;
  std::string subject_;
  Exporter::Choice started_;
  QComboBox* form_ = new QComboBox;
  QLabel* about_ = plain_label();
  QLineEdit* name_ = new QLineEdit;
  QLineEdit* folder_ = new QLineEdit;
  QCheckBox* fixed_ = new QCheckBox("Accept only the &sizes of this launch");
  QLabel* target_ = paragraph();
  QPlainTextEdit* outcome_ = new QPlainTextEdit;
  QPushButton* start_ = new QPushButton("&Export");
};

}  // namespace

void install_kernel_export(MainWindow& window) {
  Exporter& exporter = window.make<Exporter>(window.session(), window.worker_program());
  window.add_work([&exporter] { return exporter.busy(); }, [&exporter] { exporter.cancel(); });
  ExportDialog*& dialog = window.make<ExportDialog*>();
  auto* command = window.add_command(Menu::File, "Export the &Kernel…", {}, [&] {
    if (window.session().file().empty()) return window.session().noticed("Open a kernel first.");
    if (dialog == nullptr) dialog = new ExportDialog(window, exporter);
    dialog->open_for_kernel();
  });
  QMenu& menu = window.menu(Menu::File);
  menu.insertAction(menu.findChild<QMenu*>("profile-files")->menuAction(), command);
}

}  // namespace tilescope::gui
