// The Tiles and Layouts views and the editor's tooltips, and how they, the errors and the editor lead to each other.

#include <QAction>

#include "app/gui/models/settings.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/layouts_view.h"
#include "app/gui/views/tiles_view.h"
#include "app/gui/views/value_tip.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {
namespace {

void go_to_writer(MainWindow& window, const SourcePosition& store, const std::vector<int64_t>& program) {
  TileWatch& tiles = window.tiles();
  tiles.choose_program(program);
  if (store.line < 1) return window.session().noticed("The store that wrote this element has been edited away.");
  QWidget* had_keyboard = window.focusWidget();
  if (window.editors().isAncestorOf(had_keyboard)) return;  // The user went back to typing before the answer came.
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

void follow_caret(const SourceEditor* editor, LayoutWatch& watch) {
  if (editor == nullptr) return;
  const std::optional<Word> word = editor->word_at_caret();
  watch.point_at(word ? word->position : SourcePosition{editor->path(), editor->caret_line() + 1}, true);
}

void install_layouts(MainWindow& window, LayoutMaps& maps) {
  auto& watch = window.make<LayoutWatch>(window.session(), window.selection(), maps);
  window.add_view(View::Layouts, new LayoutsView(watch));
  window.add_work([&maps] { return maps.busy(); });
  window.add_command(Menu::View, "Show the &Layout at the Caret", {{"Ctrl+Shift+L"}}, [&window, &watch] {
    // A second press takes the keyboard there.
    if (window.shows(View::Layouts)) return window.focus_view(View::Layouts);
    window.show_view(View::Layouts);
    if (window.selection().picked_in_editor()) follow_caret(window.editors().current(), watch);
  });

  const auto follow_editor = [&window, &watch] {
    const Selection& selection = window.selection();
    if (window.shows(View::Layouts) && selection.picked_in_editor() && !selection.chain().empty()) {
      follow_caret(window.editors().current(), watch);
    }
  };
  window.selection().picked.connect(follow_editor);
  window.views_changed.connect([&window, &watch, follow_editor] {
    if (watch.active() == window.shows(View::Layouts)) return;
    watch.set_active(!watch.active());
    follow_editor();
  });
  window.editors().editor_added.connect([&window, &watch](SourceEditor& editor) {
    editor.word_hovered.connect([&window, &watch](const Word& word) {
      if (window.shows(View::Layouts)) watch.point_at(word.position, false);
    });
    QObject::connect(&editor, &SourceEditor::cursorPositionChanged, &editor, [&window, &watch, &editor] {
      const bool is_users = editor.hasFocus() && !window.selection().chain().empty();
      if (is_users && window.shows(View::Layouts)) follow_caret(&editor, watch);
    });
  });
}

void install_tooltips(MainWindow& window, LayoutMaps& maps) {
  auto& tip = window.make<ValueTip>(window.session(), maps, window.tiles());
  QAction* values = window.add_command(Menu::View, "Tiles in Tooltips", {}, [] {});
  values->setCheckable(true);
  values->setChecked(remembered("tile-tips") != std::vector<std::string>{"off"});
  QObject::connect(values, &QAction::toggled, [](bool shown) { remember("tile-tips", {shown ? "on" : "off"}); });
  const auto interpret = [&window, values](const Word& word) {
    if (window.shows(View::Tiles) || values->isChecked()) window.tiles().point_at(word);
  };

  window.add_command(Menu::View, "Show the T&ype at the Caret", {{"Ctrl+Shift+I"}}, [&window, &maps, &tip, interpret] {
    SourceEditor* editor = window.editors().current();
    const std::optional<Word> word = editor != nullptr ? editor->word_at_caret() : std::nullopt;
    if (!maps.has_tiles()) return window.session().noticed(maps.why_no_listing(window.session().main_build()));
    if (!word) return window.session().noticed("The caret is on no name.");
    tip.show_at_caret(*editor, *word);
    interpret(*word);
  });
  window.editors().editor_added.connect([&tip, interpret](SourceEditor& editor) {
    editor.word_hovered.connect([&tip, &editor, interpret](const Word& word) {
      tip.show_hovered(editor, word);
      interpret(word);
    });
  });
  window.tiles().pointed.connect([&window, &tip](const Word& word, const PlaceValues* place) {
    const bool is_in_view = window.shows(View::Tiles) && (place == nullptr || window.tiles().word() == word);
    if (!is_in_view) tip.add_values(word, place);
  });
}

}  // namespace

void install_inspection(MainWindow& window) {
  window.add_view(View::Tiles, new TilesView(window.tiles()));
  window.views_changed.connect([&window] { window.tiles().set_active(window.shows(View::Tiles)); });
  window.add_command(Menu::View, "Show the Tile at the &Caret", {{"Ctrl+I"}},
                     [&window] { inspect_word_at_caret(window); });
  window.errors().writer_found.connect(
      [&window](const auto& store, const auto& program) { go_to_writer(window, store, program); });

  auto& maps = window.make<LayoutMaps>(window.session(), window.worker_program());
  install_layouts(window, maps);
  install_tooltips(window, maps);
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
