#include "app/gui/window/prompts.h"

#include <QAbstractButton>
#include <QFileDialog>
#include <QInputDialog>
#include <QKeyEvent>
#include <QMessageBox>

#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

class PlainBox : public QMessageBox {
 public:
  PlainBox(QWidget* parent, Icon icon, const std::string& text, StandardButtons buttons)
      : QMessageBox(icon, "Tilescope", {}, buttons, parent) {
    setTextFormat(Qt::PlainText);
    setText(to_qt(text));
  }

 protected:
  // A box may come up while the user types, and Qt would take a bare letter for the button that it underlines.
  void keyPressEvent(QKeyEvent* event) override {
    const bool is_letter = event->key() >= Qt::Key_A && event->key() <= Qt::Key_Z;
    if (is_letter && !event->modifiers().testAnyFlags(Qt::AltModifier | Qt::ControlModifier)) return event->accept();
    QMessageBox::keyPressEvent(event);
  }
};

/// Enter declines, so that a stray key never consents.
bool confirm(QWidget* parent, const std::string& text, const QString& action) {
  PlainBox box(parent, QMessageBox::Warning, text, QMessageBox::Yes | QMessageBox::Cancel);
  box.button(QMessageBox::Yes)->setText(action);
  box.setDefaultButton(QMessageBox::Cancel);
  return box.exec() == QMessageBox::Yes;
}

std::optional<std::string> unless_empty(const QString& path) {
  return path.isEmpty() ? std::nullopt : std::optional(path.toStdString());
}

}  // namespace

UnsavedAnswer ask_about_unsaved(QWidget* parent, const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  for (const std::string& path : paths) names.push_back(file_name_of(path));
  PlainBox box(parent, QMessageBox::Question, "Save the changes to " + join(names, " and ") + "?",
               QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  box.setDefaultButton(QMessageBox::Save);
  const int answer = box.exec();
  if (answer == QMessageBox::Save) return UnsavedAnswer::Save;
  return answer == QMessageBox::Discard ? UnsavedAnswer::Discard : UnsavedAnswer::Cancel;
}

bool ask_to_overwrite(QWidget* parent, const std::string& path) {
  return confirm(parent, "Another program has changed " + path + " since it was opened. Saving replaces that change.",
                 "&Overwrite");
}

bool ask_to_replace(QWidget* parent, const std::string& path) {
  return confirm(parent, path + " exists, and holds something else. Replace it?", "&Replace");
}

bool ask_to_trust(QWidget* parent, const std::string& folder, const std::string& reason) {
  return confirm(parent, reason + "\n\nTrust the code in " + folder + " from now on?", "&Trust");
}

bool ask_to_remove(QWidget* parent, const std::string& toolchain, bool deletes_files) {
  return confirm(
      parent,
      "Remove " + toolchain + "? " + (deletes_files ? "Its files are deleted." : "Its files stay where they are."),
      "&Remove");
}

bool ask_to_copy(QWidget* parent, const std::string& reason) {
  return confirm(parent, "Nothing can run there yet: " + reason + ".\n\nCopy this Tilescope to your data folder there?",
                 "C&opy");
}

std::optional<std::string> ask_runner(QWidget* parent, const std::string& suggestion) {
  return unless_empty(QInputDialog::getText(
      parent, "Add a Runner",
      "A command that runs another on the GPU's machine, such as\n\n    ssh gpu-host\n    srun --gpus=1\n"
      "    ssh login srun --gpus=1\n\nIt is remembered as typed, so put no password in it.",
      QLineEdit::Normal, to_qt(suggestion)));
}

std::optional<std::string> ask_file_to_open(QWidget* parent, const std::string& folder) {
  return unless_empty(QFileDialog::getOpenFileName(
      parent, "Open", to_qt(folder),
      "Kernels, launch files and reports (*.py *.cu *.ll *.ptx *.cubin *.toml *.json);;Triton and cuTile (*.py);;"
      "CUDA C++ (*.cu);;LLVM IR, PTX and cubins (*.ll *.ptx *.cubin);;Launch files (*.toml);;"
      "Saved reports, diffs and profiles (*.json);;All files (*)"));
}

std::optional<std::string> ask_folder(QWidget* parent) {
  return unless_empty(QFileDialog::getExistingDirectory(parent, "Choose a Folder"));
}

std::optional<std::string> ask_file_to_save(QWidget* parent, const std::string& suggestion) {
  return unless_empty(QFileDialog::getSaveFileName(parent, "Save As", to_qt(suggestion)));
}

std::optional<std::string> ask_file_to_export(QWidget* parent, const std::string& suggestion) {
  const QString suffix = to_qt(suggestion).section('.', -1);
  QFileDialog dialog(parent, "Save As", to_qt(suggestion), suffix.toUpper() + " files (*." + suffix + ")");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suffix);
  return dialog.exec() == QDialog::Accepted ? unless_empty(dialog.selectedFiles().value(0)) : std::nullopt;
}

std::optional<std::string> ask_saved_profile(QWidget* parent, const std::string& folder) {
  return unless_empty(
      QFileDialog::getOpenFileName(parent, "Load a Baseline", to_qt(folder), "Saved profiles (*.json)"));
}

std::optional<int> ask_line(QWidget* parent, int current, int last) {
  bool accepted = false;
  const int line = QInputDialog::getInt(parent, "Go to Line", "Line:", current, 1, last, 1, &accepted);
  return accepted ? std::optional(line) : std::nullopt;
}

void show_error(QWidget* parent, const std::string& message) {
  PlainBox(parent, QMessageBox::Critical, message, QMessageBox::Ok).exec();
}

void show_about(QWidget* parent) {
  const std::string text = "Tilescope " + std::string(tilescope_version()) +
                           "\nAn explorer for GPU tile kernels.\n\nFree software under the GPL, version 3 or later.";
  PlainBox(parent, QMessageBox::NoIcon, text, QMessageBox::Ok).exec();
}

}  // namespace tilescope::gui
