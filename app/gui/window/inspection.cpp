// The Tiles view, and how it, the errors and the editor lead to each other.

#include <QToolTip>

#include "app/gui/models/settings.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tiles_view.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {
namespace {

void go_to_writer(MainWindow& window, const SourcePosition& store, const std::vector<int64_t>& program) {
  TileWatch& tiles = window.tiles();
  tiles.choose_program(program);
  if (store.line < 1) return window.session().noticed("The store that wrote this element has been edited away.");
  QWidget* had_keyboard = window.focusWidget();
  window.go_to(store);
  SourceEditor* editor = window.editors().editor(store.file);
  if (editor == nullptr) return;
  // The store's place is where its call starts, and the name that is called ends at the parenthesis.
  const qsizetype call = editor->text(store.line - 1).indexOf('(', std::max(0, store.column - 1));
  if (call > 0) editor->go_to(store.line - 1, static_cast<int>(call) - 1);
  if (const std::optional<Word> word = editor->word_at_caret()) {
    tiles.watch(*word);
    tiles.follow_element(window.errors().output()->name, window.errors().picked()->coordinates);
  }
  if (had_keyboard != nullptr) had_keyboard->setFocus();
}

void show_tooltip(MainWindow& window, const Word& word, const PlaceValues* place) {
  const SourceEditor* editor = window.editors().editor(word.position.file);
  const bool is_in_view = window.shows(View::Tiles) && (place == nullptr || window.tiles().word() == word);
  if (editor == nullptr || editor->hovered_word() != word || is_in_view) return;
  const QRect box = editor->rectangle_of(word);
  QToolTip::showText(editor->viewport()->mapToGlobal(box.bottomLeft()), tile_tooltip(window.tiles(), word, place),
                     editor->viewport(), box);
}

}  // namespace

void install_inspection(MainWindow& window) {
  window.add_view(View::Tiles, new TilesView(window.tiles()));
  window.add_view(View::Layouts, new QWidget);
  window.views_changed.connect([&window] { window.tiles().set_active(window.shows(View::Tiles)); });
  window.add_command(Menu::View, "Show the Tile at the &Caret", {{"Ctrl+I"}},
                     [&window] { inspect_word_at_caret(window); });
  QAction* tips = window.add_command(Menu::View, "Tiles in Tooltips", {}, [] {});
  tips->setCheckable(true);
  tips->setChecked(remembered("tile-tips") != std::vector<std::string>{"off"});
  QObject::connect(tips, &QAction::toggled, [](bool shown) { remember("tile-tips", {shown ? "on" : "off"}); });

  window.errors().writer_found.connect(
      [&window](const auto& store, const auto& program) { go_to_writer(window, store, program); });
  window.editors().editor_added.connect([&window, tips](SourceEditor& editor) {
    editor.word_hovered.connect([&window, tips](const Word& word) {
      if (window.shows(View::Tiles) || tips->isChecked()) window.tiles().point_at(word);
    });
  });
  window.tiles().pointed.connect(
      [&window](const Word& word, const PlaceValues* place) { show_tooltip(window, word, place); });
}

void inspect_word_at_caret(MainWindow& window) {
  window.show_view(View::Tiles);
  const SourceEditor* editor = window.editors().current();
  if (const std::optional<Word> word = editor != nullptr ? editor->word_at_caret() : std::nullopt) {
    window.tiles().watch(*word);
  } else if (window.tiles().problem().empty()) {
    window.session().noticed("The caret is on no variable, load or store.");
  }
}

}  // namespace tilescope::gui
