// The ways to a file: the start page, the menus, and dropping it on the window.

#include <QApplication>
#include <QDir>
#include <QDockWidget>
#include <QDropEvent>
#include <QMimeData>

#include "app/gui/models/trust.h"
#include "app/gui/views/start_page.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

/// Takes files that are dropped anywhere in the window, where an editor would else paste their names.
class DropCatcher : public QObject {
 public:
  explicit DropCatcher(MainWindow& window) : window_(window) {
    window.setAcceptDrops(true);
    qApp->installEventFilter(this);
  }

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override {
    const QEvent::Type type = event->type();
    if (type != QEvent::DragEnter && type != QEvent::DragMove && type != QEvent::Drop) return false;
    if (!watched->isWidgetType() || static_cast<QWidget*>(watched)->window() != &window_) return false;
    auto* drop = static_cast<QDropEvent*>(event);
    QList<QUrl> urls = drop->mimeData()->urls();
    urls.removeIf([](const QUrl& url) { return !url.isLocalFile(); });
    if (urls.isEmpty()) return false;
    drop->setDropAction(Qt::CopyAction);
    drop->accept();
    // Later, since a question would hold up the program that the files came from.
    if (type == QEvent::Drop) QTimer::singleShot(0, this, [this, urls] { open(urls); });
    return true;
  }

 private:
  void open(const QList<QUrl>& urls) const {
    for (const QUrl& url : urls) {
      const std::string path = url.toLocalFile().toStdString();
      QFileInfo(url.toLocalFile()).isDir() ? browse_folder(window_, path) : window_.open(path);
    }
  }

  MainWindow& window_;
};

void open_example(MainWindow& window, const std::string& file) {
  window.open(file);
  if (window.session().file() == file) window.show_view(View::Listings);
}

void add_launch_files(QMenu& menu, MainWindow& window, const QDir& folder) {
  for (const QFileInfo& file : folder.entryInfoList({"*.toml"}, QDir::Files, QDir::Name)) {
    menu.addAction(plain_title(file.completeBaseName()), &menu,
                   [&window, file] { window.open(file.filePath().toStdString()); });
  }
}

void fill_examples_menu(QMenu& menu, MainWindow& window) {
  std::map<std::string, QMenu*> groups;
  for (const Example& example : gallery()) {
    QMenu*& group = groups[example.group];
    if (group == nullptr) group = menu.addMenu(plain_title(to_qt(example.group)));
    group->addAction(plain_title(to_qt(example.title)), group,
                     [&window, file = example.file] { open_example(window, file); });
  }
  if (groups.empty()) return menu.addAction("The examples are not installed")->setEnabled(false);
  const QString folder = to_qt(paths::resources() + "/examples");
  add_launch_files(*menu.addMenu("Slow on purpose"), window, QDir(folder + "/slow"));
  add_launch_files(*menu.addMenu("Benchmarks"), window, QDir(folder + "/bench"));
}

void fill_recent_menu(QMenu& menu, MainWindow& window) {
  menu.clear();
  for (const std::string& file : recent_files()) {
    menu.addAction(plain_title(to_qt(file)), &menu, [&window, file] { window.open(file); });
  }
  if (menu.isEmpty()) menu.addAction("None yet")->setEnabled(false);
}

void note_open_file(const Session& session) {
  if (!session.file().empty() && !is_bundled_example(session.file())) note_recent_file(session.file());
}

}  // namespace

void install_opening(MainWindow& window) {
  const auto browse = [&window] {
    const std::string& file = window.session().file();
    const std::string folder = file.empty() || is_bundled_example(file) ? "" : folder_of(file);
    if (const auto path = ask_file_to_open(&window, folder)) window.open(*path);
  };
  auto* page = new StartPage;
  window.add_view(View::Start, page).setTitleBarWidget(new QWidget);
  page->browse_wanted.connect(browse);
  page->file_chosen.connect([&window](const std::string& file) {
    is_bundled_example(file) ? open_example(window, file) : window.open(file);
  });
  window.make<DropCatcher>(window);

  window.add_command(Menu::File, "&Open…", {{"Ctrl+O"}}, browse);
  QMenu* recent = window.menu(Menu::File).addMenu("Open Recen&t");
  QObject::connect(recent, &QMenu::aboutToShow, recent, [recent, &window] { fill_recent_menu(*recent, window); });
  window.add_command(Menu::File, "Start Pa&ge", {{"Ctrl+N"}}, [&window] { window.focus_view(View::Start); });
  QMenu& examples = window.menu(Menu::Examples);
  QObject::connect(&examples, &QMenu::aboutToShow, &examples, [&examples, &window] {
    if (examples.isEmpty()) fill_examples_menu(examples, window);
  });
  window.resumed.connect([&session = window.session()] {
    note_open_file(session);
    session.opened.connect([&session] { note_open_file(session); });
  });
}

}  // namespace tilescope::gui
