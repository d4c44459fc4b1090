#include "tests/bench/window/follow_edits.h"

#include <QElapsedTimer>
#include <QEventLoop>
#include <QTest>
#include <QTimer>
#include <iostream>
#include <nlohmann/json.hpp>

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/stage_view.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {
namespace {

constexpr int kPatienceMs = 60'000;

class EditTimer : public QObject {
 public:
  explicit EditTimer(const std::string& program) : window_(program) {
    window_.resume();
    window_.resize(1680, 1000);
    window_.show();
    check(QTest::qWaitForWindowExposed(&window_), "the window never appeared");
  }

  nlohmann::json open(const nlohmann::json& request) {
    window_.session().open(request.at("open"), {.overrides = request.at("sets")});
    settle();
    check(sass().isVisible(), "the SASS is not on show");
    sass().view().viewport()->installEventFilter(this);
    return {{"worker", window_.session().main_build().worker().process_id()}};
  }

  nlohmann::json edit(const std::string& text) {
    SourceEditor& editor = *window_.editors().current();
    const int line = editor.caret_line();
    editor.selectAll();
    QTimer patience;
    patience.callOnTimeout([this] { painted_.exit(1); });
    patience.start(kPatienceMs);

    QElapsedTimer clock;
    clock.start();
    editor.replaceSelectedText(QString::fromStdString(text));
    editor.go_to(line, 0);
    window_.session().compile_now();
    check(painted_.exec() == 0, "the new SASS was never painted");
    const double elapsed = static_cast<double>(clock.nsecsElapsed()) / 1e6;

    const QString painted = sass().view().text();
    settle();
    check(painted == sass().view().text(), "the clock stopped before the newest SASS was there");
    return {{"ms", elapsed}, {"sass", painted.toStdString()}};
  }

 protected:
  // The loop ends only when control is back in it, so after the painting and its flush.
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() == QEvent::Paint && painted_.isRunning() && holds_newest_sass()) painted_.quit();
    return false;
  }

 private:
  ListingPane& sass() const { return window_.pane("sass"); }

  bool holds_newest_sass() {
    const StageOutput* output = window_.session().main_build().stage("sass");
    return output != nullptr && output->revision == window_.session().revision() && !sass().stage_view().awaits_text();
  }

  void settle() {
    do QTest::qWait(5);
    while (window_.busy());
    if (const Diagnostic* error = first_error(window_.session().report())) throw InternalError(error->message);
  }

  MainWindow window_;
  QEventLoop painted_;
};

}  // namespace

void follow_edits(const std::string& program) {
  EditTimer timer(program);
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json request = nlohmann::json::parse(line);
    std::cout << (request.contains("open") ? timer.open(request) : timer.edit(request.at("text"))) << '\n'
              << std::flush;
  }
}

}  // namespace tilescope::gui
