// The Errors and Tiles views, and how they and the editor lead to each other.

#include <QStackedWidget>
#include <QToolTip>

#include "app/gui/models/settings.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/errors_view.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tiles_view.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {

void MainWindow::add_inspection() {
  errors_view_ = new ErrorsView(runner_, errors_);
  comparison_stack_->addWidget(errors_view_);
  comparison_stack_->addWidget(new TilesView(tiles_));
  shows_tile_tips_ = remembered("tile-tips") != std::vector<std::string>{"off"};

  errors_view_->tiles_wanted.connect([this] { show_view(View::Tiles); });
  errors_.writer_found.connect([this](const auto& store, const auto& program) { go_to_writer(store, program); });
  editors_->editor_added.connect([this](SourceEditor& editor) {
    editor.word_hovered.connect([this](const Word& word) {
      if (view_ == View::Tiles || shows_tile_tips_) tiles_.point_at(word);
    });
  });
  tiles_.pointed.connect([this](const Word& word, const PlaceValues* place) {
    const SourceEditor* editor = editors_->editor(word.position.file);
    const bool is_in_view = view_ == View::Tiles && (place == nullptr || tiles_.word() == word);
    if (editor == nullptr || editor->hovered_word() != word || is_in_view) return;
    const QRect box = editor->rectangle_of(word);
    QToolTip::showText(editor->viewport()->mapToGlobal(box.bottomLeft()), tile_tooltip(tiles_, word, place),
                       editor->viewport(), box);
  });
}

void MainWindow::go_to_writer(const SourcePosition& store, const std::vector<int64_t>& program) {
  tiles_.choose_program(program);
  if (store.line < 1) return session_.noticed("The store that wrote this element has been edited away.");
  QWidget* had_keyboard = focusWidget();
  go_to(store);
  SourceEditor* editor = editors_->editor(store.file);
  if (editor == nullptr) return;
  // The store's place is where its call starts, and the name that is called ends at the parenthesis.
  const qsizetype call = editor->text(store.line - 1).indexOf('(', std::max(0, store.column - 1));
  if (call > 0) editor->go_to(store.line - 1, static_cast<int>(call) - 1);
  if (const std::optional<Word> word = editor->word_at_caret()) {
    tiles_.watch(*word);
    tiles_.follow_element(errors_.output()->name, errors_.picked()->coordinates);
  }
  if (had_keyboard != nullptr) had_keyboard->setFocus();
}

void MainWindow::inspect_word_at_caret() {
  show_view(View::Tiles);
  const SourceEditor* editor = editors_->current();
  if (const std::optional<Word> word = editor != nullptr ? editor->word_at_caret() : std::nullopt) {
    tiles_.watch(*word);
  } else if (tiles_.problem().empty()) {
    session_.noticed("The caret is on no variable, load or store.");
  }
}

void MainWindow::set_tile_tips(bool shown) {
  shows_tile_tips_ = shown;
  remember("tile-tips", {shown ? "on" : "off"});
}

}  // namespace tilescope::gui
