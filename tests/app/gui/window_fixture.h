#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <QApplication>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>
#include <QTest>
#include <QTimer>
#include <memory>

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"

namespace tilescope::gui {

/// The real window with the real worker, driven by keys and clicks, in a folder and a home of its own.
class WindowTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (qApp != nullptr) return;
    qputenv("QT_QPA_PLATFORM", "offscreen");
    static std::string name = "gui_test";
    static char* arguments = name.data();
    static int count = 1;
    qInstallMessageHandler([](QtMsgType /*type*/, const QMessageLogContext& /*context*/, const QString& message) {
      if (!message.startsWith("This plugin does not support")) std::cerr << message.toStdString() << '\n';
    });
    new QApplication(count, &arguments);
    install_theme();
  }

  void SetUp() override { start(TILESCOPE_PROGRAM); }

  void start(const std::string& worker_program) {
    qputenv("TILESCOPE_HOME", folder.file("home").c_str());
    window.reset();
    window = std::make_unique<MainWindow>(worker_program);
    window->resize(1366, 768);
    window->show();
    window->runner().choose_device("cpu");
    ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
  }

  /// The limit only keeps a broken test from hanging.
  static bool eventually(const std::function<bool()>& condition) { return QTest::qWaitFor(condition, 120'000); }

  bool settles() const {
    return eventually([this] { return !window->busy(); });
  }

  testing::AssertionResult compiles() const {
    if (!settles()) return testing::AssertionFailure() << "the compile never ended";
    if (const Diagnostic* error = first_error(window->session().report())) {
      return testing::AssertionFailure() << error->message;
    }
    return testing::AssertionSuccess();
  }

  testing::AssertionResult opens(const std::string& path) const {
    window->open(path);
    return compiles();
  }

  SourceEditor& editor() const { return *window->editors().current(); }
  CodeView& view(const std::string& stage) const { return window->pane(stage).view(); }
  std::string text_of(const std::string& stage) const { return view(stage).text().toStdString(); }

  template <typename Widget>
  Widget& child(const QString& name = {}) const {
    auto* found = window->findChild<Widget*>(name);
    check(found != nullptr, "the window has no such widget");
    return *found;
  }

  std::string label(const QString& name) const { return child<QLabel>(name).text().toStdString(); }

  static int line_with(const CodeView& view, const QString& text) {
    for (int line = 0; line < view.lines(); ++line) {
      if (view.text(line).contains(text)) return line;
    }
    throw InternalError("no line holds " + text.toStdString());
  }

  static void click_line(CodeView& view, int line) {
    if (!view.shows_line(line)) view.setFirstVisibleLine(line);
    const long position = view.SendScintilla(CodeView::SCI_POSITIONFROMLINE, line);
    const long x = view.SendScintilla(CodeView::SCI_POINTXFROMPOSITION, 0, position);
    const long y = view.SendScintilla(CodeView::SCI_POINTYFROMPOSITION, 0, position);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, QPoint(x + 1, y + 4));
    view.setFocus();
  }

  static void press(const QString& keys) { QTest::keySequence(QApplication::focusWidget(), QKeySequence(keys)); }
  static void type(const QString& text) { QTest::keyClicks(QApplication::focusWidget(), text); }

  /// Finds `old_text` with the find bar and types over it.
  void retype(const QString& old_text, const QString& new_text) const {
    editor().setFocus();
    press("Ctrl+Home");
    press("Ctrl+F");
    type(old_text);
    press("Esc");
    ASSERT_EQ(editor().selectedText().toStdString(), old_text.toStdString());
    press("Del");
    type(new_text);
  }

  /// Does `action`, and clicks `button` in the message box that it brings up. Returns the box's text.
  std::string answering(QMessageBox::StandardButton button, const std::function<void()>& action) const {
    std::string question;
    QTimer watcher;
    watcher.callOnTimeout([&] {
      if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget())) {
        question = box->text().toStdString();
        QTest::mouseClick(box->button(button), Qt::LeftButton);
      }
    });
    watcher.start(5);
    action();
    QApplication::processEvents();
    EXPECT_TRUE(settles());
    window->activateWindow();
    EXPECT_TRUE(QTest::qWaitForWindowActive(window.get()));
    return question;
  }

  TemporaryDirectory folder;
  std::unique_ptr<MainWindow> window;
};

}  // namespace tilescope::gui
