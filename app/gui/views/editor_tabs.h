#pragma once

#include <QTabWidget>
#include <vector>

#include "app/gui/models/runner.h"
#include "app/gui/models/selection.h"
#include "app/gui/views/source_editor.h"

class QLabel;

namespace tilescope::gui {

/// An editor for each of a session's documents.
class EditorTabs : public QTabWidget {
 public:
  EditorTabs(Session& session, Selection& selection, Runner& runner, ProfileHistory& profiles);

  /// Null if no document is open, or not that one.
  SourceEditor* current() const;
  SourceEditor* editor(const std::string& path) const;
  std::vector<SourceEditor*> editors() const;

  /// Puts the caret there, opening the file if need be. Throws InputError if it cannot be opened.
  void go_to(const SourcePosition& position);

  /// As if the user had clicked the next or the previous tab.
  void step(bool forward);

  bool wraps() const { return wraps_; }
  void set_wraps(bool wraps);

  Signal<SourceEditor&> editor_added;
  Signal<const std::string&> tab_chosen;  ///< By the user. This and the next two give the document's path.
  Signal<const std::string&> typed_in;
  Signal<const std::string&> close_wanted;

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void choose(int index);
  void bring_up_file();
  void remove(const std::string& path);
  void show_note();
  void add(const Document& document);
  void seek_kernel();
  void show_titles();
  void show_problems();
  void show_heat();
  void show_selection();
  void reveal_selection();

  Session& session_;
  Selection& selection_;
  const Runner& runner_;
  const ProfileHistory& profiles_;
  bool wraps_ = true;
  QLabel* note_;
  std::map<std::string, std::string> sought_kernels_;  ///< For each opened file, the choice that was scrolled to.
  std::string awaited_kernel_;
  bool just_opened_ = false;
  bool user_has_caret_ = false;  ///< Has used an editor since the file was opened, or the kernel chosen.
};

}  // namespace tilescope::gui
