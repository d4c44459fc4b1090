#pragma once

#include <string>
#include <vector>

#include "app/gui/models/document.h"
#include "app/gui/models/tile_watch.h"
#include "app/gui/views/code_view.h"

class QTimer;

namespace tilescope::gui {

class Completer;

/// The editor of one document.
class SourceEditor : public CodeView {
 public:
  explicit SourceEditor(const Document& document);

  const std::string& path() const { return path_; }
  std::string contents() const;
  /// Shows the document's text, which counts as no edit and cannot be undone.
  void load(const Document& document);
  /// As one edit, which can be undone.
  void replace_contents(const std::string& text);

  /// Underlines and annotates those that lie in this file, or that a call in this file led to.
  void show_diagnostics(std::vector<Diagnostic> diagnostics);
  void toggle_comment();
  /// Null unless the document is Python.
  Completer* completer() const { return completer_; }
  SourcePosition caret_position() const;

  /// These are names in Python code, not keywords or the words of comments and strings.
  std::optional<Word> word_at_caret() const;
  const std::optional<Word>& hovered_word() const { return hovered_; }
  /// In the viewport.
  QRect rectangle_of(const Word& word) const;

  Signal<> edited;
  Signal<const Word&> word_hovered;  ///< The pointer has come to rest on it.
  Signal<> definition_wanted;        ///< Of the name at the caret, by a click with Ctrl.
  Signal<bool> step_wanted;          ///< Forward or back, by the mouse's side buttons.
  Signal<int, int> lines_added;      ///< After which line, from 1, and how many. Negative if they were removed.

 protected:
  void apply_theme() override;
  QString tip_at(const QPoint& point) const override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void keyReleaseEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  void choose_syntax();
  void bind_keys();
  void set_editor_colors();
  void define_diagnostic_styles();
  void underline(const SourcePosition& place, Severity severity);
  void draw_diagnostics();
  SourcePosition place_of(long position) const;
  std::optional<Word> word_at(long position) const;
  void hover(std::optional<Word> word);
  /// Underlines the word there as a link. -1 is for none.
  void show_link(long position);
  void start_python_line();

  std::string path_;
  const char* comment_start_ = "#";
  std::optional<Word> hovered_;
  QTimer* dwell_;
  Completer* completer_ = nullptr;
  bool is_typing_ = false;
  bool shows_link_ = false;
  bool loading_ = false;
  int annotated_width_ = 0;
  std::vector<Diagnostic> diagnostics_;  ///< Until an edit makes their positions doubtful.
};

}  // namespace tilescope::gui
