#pragma once

#include <QFrame>

class QLabel;
class QLineEdit;
class QsciScintilla;

namespace tilescope::gui {

/// Searches one view as you type, floating in its corner. Case counts only if the text has a capital.
class FindBar : public QFrame {
 public:
  explicit FindBar(QsciScintilla& view);

  void open();
  void find_next(bool forward);
  /// Call it when the view changes size.
  void place();

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void search(bool forward, bool from_selection_start);

  QsciScintilla& view_;
  QLineEdit* input_;
  QLabel* missing_;
};

}  // namespace tilescope::gui
