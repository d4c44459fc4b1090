// The window as a whole: presets, tabs, the start page, the palette, dropped files, and what keeps edits safe.

#include <QDir>
#include <QDropEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QMimeData>
#include <QTabBar>
#include <QToolButton>
#include <filesystem>

#include "app/gui/models/gallery.h"
#include "app/gui/models/listing_look.h"
#include "app/gui/models/runner_list.h"
#include "app/gui/models/settings.h"
#include "app/gui/models/trust.h"
#include "core/paths.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string kernel_times(const std::string& factor) {
  return R"(import triton
import triton.language as tl

@triton.jit
def scale(x, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i) * )" +
         factor + ")\n";
}

class Working : public WindowTest {
 protected:
  std::string write_kernel(const std::string& name, const std::string& factor) const {
    return folder.write(name, kernel_times(factor));
  }

  /// As the program does. The window before it ends without being closed, as if it were killed.
  void start_again(const std::string& file) {
    window.reset();
    window = std::make_unique<MainWindow>(TILESCOPE_PROGRAM);
    window->session().open(file);
    window->resume();
    window->resize(1366, 768);
    window->show();
    ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
    ASSERT_TRUE(settles());
  }

  void command(const QString& words) const {
    press("Ctrl+Shift+P");
    QWidget* palette = QApplication::activePopupWidget();
    ASSERT_NE(palette, nullptr);
    QTest::keyClicks(palette->focusWidget(), words);
    QTest::keyClick(palette->focusWidget(), Qt::Key_Return);
    QTest::qWait(1);
  }

  void click_tab(const std::string& name, Qt::MouseButton button = Qt::LeftButton) const {
    QTabBar* bar = window->editors().tabBar();
    const QRect tab = bar->tabRect(window->editors().indexOf(window->editors().editor(folder.file(name))));
    QTest::mouseClick(bar, button, {}, tab.topLeft() + QPoint(8, 8));
  }

  static QStringList journals() { return QDir(to_qt(paths::data_folder() + "/unsaved")).entryList({"*.json"}); }
  static bool is_kept(const std::string& text) {
    return std::ranges::any_of(journals(), [&](const QString& name) {
      return read_file(paths::data_folder() + "/unsaved/" + name.toStdString()).find(text) != std::string::npos;
    });
  }
};

TEST_F(Working, EachPresetKeepsItsArrangementForTheNextWindow) {
  const std::string file = write_kernel("k.py", "3.5");
  start_again(file);
  view("ptx").setFocus();
  press("Ctrl+Shift+W");
  view("sass").setFocus();
  command("move left");
  EXPECT_LT(window->pane("sass").x(), window->editors().x());
  press("Alt+4");
  ASSERT_TRUE(window->shows(View::Errors));
  EXPECT_TRUE(window->pane("sass").isHidden());
  command("panes ptx");
  EXPECT_TRUE(window->shows(View::Errors));
  press("Ctrl++");
  ASSERT_TRUE(window->close());

  start_again(file);
  EXPECT_EQ(window->workspace().preset(), Preset::Validate);
  EXPECT_TRUE(Workspace::is_on_show(window->pane("ptx")));
  EXPECT_EQ(window->zoom(), 1);
  press("Alt+1");
  EXPECT_TRUE(window->pane("ptx").isHidden());
  EXPECT_LT(window->pane("sass").x(), window->editors().x());
  command("reset this preset");
  EXPECT_TRUE(Workspace::is_on_show(window->pane("ptx")));
  EXPECT_GT(window->pane("sass").x(), window->editors().x());
}

TEST_F(Working, TheSettingsOfTheFirstReleaseOpenWhole) {
  window.reset();
  std::filesystem::create_directories(paths::config_folder());
  for (const std::string name : {"/window.ini", "/trusted-folders"}) {
    write_file(paths::config_folder() + name, read_file("tests/recorded/format1/config" + name));
  }
  EXPECT_EQ(folder_needing_trust("/project/blend.py"), std::nullopt);
  EXPECT_EQ(folder_needing_trust("/other/blend.py"), "/other");

  start_again(write_kernel("k.py", "3.5"));
  EXPECT_THAT(remembered("recent-files"), testing::Contains("/project/blend.toml"));
  EXPECT_EQ(window->zoom(), 1);
  EXPECT_EQ(window->workspace().preset(), Preset::Validate);
  EXPECT_TRUE(Workspace::is_on_show(window->pane("ptx")));
  press("Alt+1");
  EXPECT_TRUE(window->pane("ptx").isHidden());
  EXPECT_LT(window->pane("sass").x(), window->editors().x());

  const ListingOptions options = ListingLook(window->session()).options();
  EXPECT_TRUE(options.hides_directives && !options.hides_debug);
  const RunnerList list(window->session(), window->runner(), TILESCOPE_PROGRAM);
  ASSERT_EQ(list.runners().size(), 1);
  EXPECT_EQ(list.runners()[0].command, "ssh gpu-box");
}

TEST_F(Working, ADamagedLayoutGivesTheFirstOne) {
  remember("layout/explore", {"bm90IGEgc3RhdGU=", "pane-9 dock-nothing", "-5", "x"});
  remember("layout/window", {"???", "1000000", "77"});
  start_again(write_kernel("k.py", "3.5"));
  press("Alt+1");
  for (const char* stage : {"tile", "llvm", "ptx", "sass"}) EXPECT_TRUE(Workspace::is_on_show(window->pane(stage)));
}

TEST_F(Working, EveryPresetFitsASmallScreenAndSharesALargerOne) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  for (const ViewFacts& each : kViews) {
    window->show_view(each.view);
    ASSERT_TRUE(settles());
    QApplication::processEvents();
    EXPECT_TRUE(window->shows(each.view)) << each.name;
    EXPECT_EQ(window->size(), QSize(1366, 768)) << each.name;
    EXPECT_GE(window->editors().width(), 380) << each.name;
  }
  press("Alt+1");
  const int before = window->pane("sass").width();
  window->resize(2 * 1366, 2 * 768);
  EXPECT_TRUE(eventually([&] { return std::abs(window->pane("sass").width() - 2 * before) < 20; }));
}

TEST_F(Working, APaneFillsTheWindowAndGoesBack) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  const QRect before = window->pane("sass").geometry();
  view("sass").setFocus();
  press("Ctrl+Shift+Return");
  EXPECT_GT(window->pane("sass").width(), 2 * before.width());
  EXPECT_TRUE(window->pane("ptx").isHidden());
  press("Ctrl+Shift+Return");
  EXPECT_EQ(window->pane("sass").geometry(), before);
  EXPECT_TRUE(view("sass").hasFocus());
}

TEST_F(Working, TheKeyboardReachesEveryPaneAndNoTwoCommandsShareAKey) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  for (const char* preset : {"Alt+1", "Alt+2", "Alt+3", "Alt+4"}) {
    press(preset);
    press("Ctrl+E");
    std::set<const QDockWidget*> unvisited;
    for (const QDockWidget* each : window->workspace().docks()) {
      if (Workspace::is_on_show(*each)) unvisited.insert(each);
    }
    for (size_t left = unvisited.size(); left > 0; --left) {
      press("Ctrl+F6");
      EXPECT_EQ(unvisited.erase(window->workspace().active_dock()), 1) << preset;
    }
    press("Ctrl+F6");
    EXPECT_TRUE(editor().hasFocus()) << preset;
  }
  std::map<QKeySequence, std::string> owners;
  for (const QAction* action : window->findChildren<QAction*>()) {
    if (action->shortcutContext() != Qt::WindowShortcut) continue;
    for (const QKeySequence& keys : action->shortcuts()) {
      EXPECT_EQ(std::exchange(owners[keys], action->text().toStdString()), "") << keys.toString().toStdString();
    }
  }
}

TEST_F(Working, NoTwoEntriesOfAMenuShareALetter) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  for (const QMenu* menu : window->menuBar()->findChildren<QMenu*>()) {
    std::map<QChar, std::string> owners;
    for (const QAction* action : menu->actions()) {
      const QString title = action->text().remove("&&");
      if (const qsizetype mark = title.indexOf('&'); mark >= 0) {
        EXPECT_EQ(std::exchange(owners[title[mark + 1].toLower()], title.toStdString()), "") << title.toStdString();
      }
    }
  }
}

TEST_F(Working, TheListingsFollowTheTabAndEachFileKeepsItsEditsAndChoices) {
  window->open(write_kernel("a.py", "3.5"), {.arch = "sm_80"});
  ASSERT_TRUE(compiles());
  retype("3.5", "4.25");
  const int caret = editor().caret_line();
  ASSERT_TRUE(opens(write_kernel("b.py", "7.75")));
  EXPECT_THAT(text_of("sass"), HasSubstr("7.75"));
  EXPECT_THAT(text_of("ptx"), HasSubstr(".target sm_90"));

  click_tab("a.py");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("sass"), HasSubstr("4.25"));
  EXPECT_THAT(text_of("ptx"), HasSubstr(".target sm_80"));
  EXPECT_EQ(editor().caret_line(), caret);

  window->go_to({folder.file("b.py"), 1});
  EXPECT_EQ(window->session().file(), folder.file("a.py"));
  retype("7.75", "9.5");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("sass"), HasSubstr("9.5"));

  EXPECT_THAT(answering(QMessageBox::Cancel, [&] { press("Ctrl+W"); }), HasSubstr("changes to b.py?"));
  EXPECT_EQ(window->editors().count(), 2);
  answering(QMessageBox::Discard, [&] { click_tab("b.py", Qt::MiddleButton); });
  EXPECT_EQ(read_file(folder.file("b.py")), kernel_times("7.75"));
  EXPECT_THAT(text_of("sass"), HasSubstr("4.25"));
  answering(QMessageBox::Save, [&] { press("Ctrl+W"); });
  EXPECT_EQ(read_file(folder.file("a.py")), kernel_times("4.25"));
  EXPECT_EQ(window->session().file(), "");
  EXPECT_TRUE(window->shows(View::Start));
  EXPECT_EQ(text_of("sass"), "");
}

TEST_F(Working, OneClickInTheGalleryGivesLinkedPanesAndExamplesLeaveNoTabs) {
  const std::string own = write_kernel("own.py", "3.5");
  start_again(own);
  const auto click = [&](const QString& name) {
    press("Ctrl+N");
    for (QPushButton* button : window->workspace().dock(View::Start)->findChildren<QPushButton*>()) {
      if (!button->isVisible() || (button->accessibleName() != name && button->text() != name)) continue;
      QTest::mouseClick(button, Qt::LeftButton);
      return compiles();
    }
    return testing::AssertionFailure() << "the page has no " << name.toStdString();
  };
  ASSERT_TRUE(click("Softmax in cuTile"));
  EXPECT_TRUE(window->shows(View::Listings));
  click_line(editor(), line_with(editor(), "ct.exp"));
  for (const char* stage : {"tile", "llvm", "ptx", "sass"}) EXPECT_FALSE(view(stage).highlight().related.empty());
  ASSERT_TRUE(click("Elementwise in Triton"));
  EXPECT_EQ(window->editors().count(), 3);
  EXPECT_EQ(recent_files(), std::vector{own});
  ASSERT_TRUE(click("own.py"));
  EXPECT_EQ(window->editors().count(), 1);
}

TEST_F(Working, AFileDroppedOnTheEditorOpensAndIsNotPasted) {
  ASSERT_TRUE(opens(write_kernel("a.py", "3.5")));
  QMimeData dragged;
  dragged.setUrls({QUrl::fromLocalFile(to_qt(write_kernel("with space.py", "7.75")))});
  QDragEnterEvent enter({20, 20}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
  QApplication::sendEvent(editor().viewport(), &enter);
  ASSERT_TRUE(enter.isAccepted());
  QDropEvent drop({20, 20}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
  QApplication::sendEvent(editor().viewport(), &drop);
  ASSERT_TRUE(eventually([&] { return view("sass").text().contains("7.75"); }));
  EXPECT_FALSE(window->isWindowModified());
}

TEST_F(Working, AChangeOnDiskUnderUnsavedEditsAsksAndNeitherAnswerLosesThem) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  const auto change_to = [&](const std::string& factor) {
    write_kernel("k.py", factor);
    return eventually([&] { return child<QLabel>("conflict").isVisible(); });
  };
  retype("3.5", "4.25");
  ASSERT_TRUE(change_to("7.75"));
  EXPECT_THAT(label("conflict"), HasSubstr("k.py"));
  QTest::mouseClick(&child<QPushButton>("load-disk"), Qt::LeftButton);
  EXPECT_EQ(editor().contents(), kernel_times("7.75"));
  EXPECT_FALSE(window->isWindowModified());
  press("Ctrl+Z");
  EXPECT_EQ(editor().contents(), kernel_times("4.25"));

  ASSERT_TRUE(change_to("9.5"));
  QTest::mouseClick(&child<QPushButton>("keep-mine"), Qt::LeftButton);
  EXPECT_FALSE(child<QLabel>("conflict").isVisible());
  EXPECT_EQ(answering(QMessageBox::Cancel, [&] { press("Ctrl+S"); }), "");
  EXPECT_EQ(read_file(folder.file("k.py")), kernel_times("4.25"));
}

TEST_F(Working, TheLastCopyOfADeletedFileCountsAsUnsavedUntilTheFileIsBack) {
  const std::string file = write_kernel("k.py", "3.5");
  ASSERT_TRUE(opens(file));
  const auto is_missed = [&] {
    std::filesystem::remove(file);
    return eventually([&] { return window->isWindowModified(); });
  };
  ASSERT_TRUE(is_missed());
  EXPECT_THAT(answering(QMessageBox::Cancel, [&] { press("Ctrl+W"); }), HasSubstr("k.py"));
  press("Ctrl+S");
  EXPECT_EQ(read_file(file), kernel_times("3.5"));

  ASSERT_TRUE(is_missed());
  write_kernel("k.py", "7.75");
  ASSERT_TRUE(eventually([&] { return editor().contents() == kernel_times("7.75"); }));
  EXPECT_FALSE(window->isWindowModified());
}

TEST_F(Working, AnEditedExampleIsSavedElsewhereWithItsLaunch) {
  ASSERT_TRUE(opens(paths::default_example()));
  const std::string example = editor().path();
  const std::string before = read_file(example);
  const Launch launch = *window->session().report().launch;
  retype("/ total", "/ total * 3.5");
  QTimer answer;
  answer.callOnTimeout([&] {
    if (auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
      dialog->findChild<QLineEdit*>("fileNameEdit")->setText(to_qt(folder.file("mine.py")));
      static_cast<QDialog*>(dialog)->accept();
    }
  });
  answer.start(5);
  press("Ctrl+S");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(read_file(example), before);
  EXPECT_THAT(read_file(folder.file("mine.py")), HasSubstr("* 3.5"));
  const Report& report = window->session().report();
  EXPECT_EQ(report.source_file, folder.file("mine.py"));
  EXPECT_TRUE(report.guesses.empty());
  EXPECT_EQ(report.launch->grid, launch.grid);
  EXPECT_EQ(report.launch->reference.python_file, launch.reference.python_file);
}

TEST_F(Working, KeysInAnotherPaneLeaveTheSourceAloneAndAMovedLineIsNotSelected) {
  ASSERT_TRUE(opens(write_kernel("k.py", "3.5")));
  editor().go_to(1, 6);
  editor().setFocus();
  press("Alt+Up");
  type(" ");
  EXPECT_THAT(editor().contents(), testing::StartsWith("import  triton.language as tl\nimport triton\n"));
  const std::string text = editor().contents();
  press("Ctrl+A");
  press("Ctrl+Shift+G");
  ASSERT_FALSE(editor().hasFocus());
  for (const char* keys : {"Ctrl+X", "Ctrl+V", "Ctrl+Z"}) {
    press(keys);
    EXPECT_EQ(editor().contents(), text) << keys;
  }
}

TEST_F(Working, EditsComeBackWhateverBecameOfTheirFilesUntilTheyAreGivenUp) {
  start_again(write_kernel("changed.py", "3.5"));
  retype("3.5", "4.25");
  ASSERT_TRUE(opens(write_kernel("gone.py", "3.5")));
  retype("3.5", "7.75");
  ASSERT_TRUE(eventually([&] { return is_kept("7.75"); }));
  window.reset();
  write_kernel("changed.py", "9.5");
  std::filesystem::remove(folder.file("gone.py"));

  const std::string other = write_kernel("other.py", "1.5");
  for (int round = 0; round < 2; ++round) {
    start_again(other);
    EXPECT_THAT(label("message"), HasSubstr("Brought back the unsaved edits of changed.py, gone.py"));
    EXPECT_EQ(window->session().document(folder.file("changed.py"))->text(), kernel_times("4.25"));
    EXPECT_THAT(label("conflict"), HasSubstr("changed.py"));
    EXPECT_EQ(journals().size(), 1);
  }
  EXPECT_TRUE(window->save(folder.file("gone.py")));
  EXPECT_EQ(read_file(folder.file("gone.py")), kernel_times("7.75"));

  MainWindow second(TILESCOPE_PROGRAM);
  second.resume();
  EXPECT_TRUE(second.session().documents().empty()) << "it took the edits of a window that lives";

  QTimer::singleShot(
      0, [] { qobject_cast<QMessageBox*>(QApplication::activeModalWidget())->button(QMessageBox::Discard)->click(); });
  ASSERT_TRUE(window->close());
  EXPECT_TRUE(journals().empty());
}

TEST_F(Working, TheExportedPageHoldsTheViewAndNothingElse) {
  ASSERT_TRUE(opens(write_kernel("private.py", "123.5")));
  ASSERT_TRUE(opens(folder.write("k.py", kernel_times("3.5") + "# </script><img src=x>\n")));
  retype("3.5", "4.25");
  press("F5");
  ASSERT_TRUE(settles());
  QTimer answer;
  answer.callOnTimeout([&] {
    auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
    if (dialog == nullptr) return;
    dialog->findChild<QLineEdit*>("fileNameEdit")->setText(to_qt(folder.file("page")));
    static_cast<QDialog*>(dialog)->accept();
  });
  answer.start(5);
  command("export html");
  ASSERT_TRUE(eventually([&] { return is_file(folder.file("page.html")); }));
  const std::string page = read_file(folder.file("page.html"));
  EXPECT_THAT(page, HasSubstr("SASS by embedded"));
  EXPECT_THAT(page, testing::ContainsRegex("data-at=\"0-7\">[^\n]*FMUL[^\n]*4.25"));
  EXPECT_THAT(page, HasSubstr("<th>Run<td>pass"));
  EXPECT_THAT(page, HasSubstr("src=\"data:image/png;base64,iVBOR"));
  EXPECT_THAT(page, HasSubstr("# &#60;/script&#62;&#60;img src=x&#62;"));
  EXPECT_THAT(page, Not(HasSubstr("123.5")));
  EXPECT_THAT(page, Not(testing::ContainsRegex("https?:|href=")));
}

}  // namespace
}  // namespace tilescope::gui
