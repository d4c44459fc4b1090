#pragma once

#include <QFrame>
#include <functional>

#include "app/gui/models/background.h"
#include "app/gui/models/text_search.h"

class QLabel;
class QLineEdit;
class QsciScintilla;
class QTimer;
class QToolButton;

namespace tilescope::gui {

/// Searches one view as you type, floating in its corner, and replaces in one that can be edited.
class FindBar : public QFrame {
 public:
  explicit FindBar(QsciScintilla& view);

  void open();
  /// The same with the row for replacing, unless the view is read-only.
  void open_to_replace();
  void find_next(bool forward);
  /// Gives the keyboard back to the view.
  void dismiss();
  /// Call it when the view changes size.
  void place();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool focusNextPrevChild(bool next) override;

 private:
  QToolButton* add_button(const QString& name, const QString& text, const QString& tip,
                          const std::function<void()>& action);
  QToolButton* button_for(const QKeyEvent& event) const;
  void follow_view();
  void show_rows(bool replacing);

  SearchQuery query(bool replacing) const;
  TextRange selection() const;
  /// Calls `then` once `result_` answers the query: at once, unless the search may take long.
  void search(const SearchQuery& query, const std::function<void()>& then);
  void forget_matches();
  /// A long text comes as another document, with no signal of a change.
  void follow_document();
  void search_from_selection();
  void select_near(int position, bool forward);
  void replace_selected();
  void replace_all();

  void show_count();
  void mark_visible_matches();

  QsciScintilla& view_;
  QLineEdit* input_;
  QLineEdit* replacement_;
  QLabel* count_;
  QWidget* replace_row_;
  QToolButton* match_case_;
  QToolButton* whole_word_;
  QToolButton* pattern_;
  QToolButton* replace_all_;
  QTimer* recount_;

  std::optional<SearchQuery> answered_;   ///< Unset once the text has changed.
  std::pair<const void*, int> document_;  ///< With its length.
  SearchResult result_;
  std::optional<TextRange> marked_;  ///< The part of the text whose matches are marked.
  int replaced_ = 0;                 ///< By the last Replace All, until anything else is searched for.
  Background searcher_;
};

}  // namespace tilescope::gui
