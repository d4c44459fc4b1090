#pragma once

#include <QObject>
#include <QPoint>
#include <QPointer>

#include "app/gui/models/completion.h"

class QKeyEvent;
class QLabel;
class QsciScintilla;

namespace tilescope::gui {

class CompletionList;

/// Offers completions and shows signatures as Python is typed. Both float over the editor's window, since the editor
/// itself may be too small for them.
class Completer : public QObject {
 public:
  explicit Completer(QsciScintilla& editor);
  ~Completer() override;

  /// These are for the commands. They return false if there is nothing to show.
  bool offer();
  bool show_signature();
  void dismiss();

  /// Before the editor gets a key. Returns whether it was meant for the list or the signature.
  bool take_key(const QKeyEvent& key);
  /// After the editor has had it.
  void follow_key(const QKeyEvent& key);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  size_t caret() const;
  std::string typed() const;
  bool open_list(bool was_asked);
  void narrow_list();
  void close_list();
  void close_signature();
  void accept();
  /// In the window.
  QPoint point_of(size_t position) const;
  void place_popups();

  QsciScintilla& editor_;
  std::optional<Completions> offered_;
  bool was_asked_ = false;
  bool has_moved_choice_ = false;
  size_t call_start_ = 0;
  QPoint placed_at_;
  QPointer<CompletionList> list_;
  QPointer<QLabel> signature_;
};

}  // namespace tilescope::gui
