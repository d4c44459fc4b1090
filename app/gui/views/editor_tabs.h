#pragma once

#include <QTabWidget>
#include <vector>

#include "app/gui/models/runner.h"
#include "app/gui/models/selection.h"
#include "app/gui/views/source_editor.h"

namespace tilescope::gui {

/// An editor for each of a session's documents, the kernel's source first.
class EditorTabs : public QTabWidget {
 public:
  EditorTabs(Session& session, Selection& selection, Runner& runner, ProfileHistory& profiles);

  /// Null if no document is open, or not that one.
  SourceEditor* current() const;
  SourceEditor* editor(const std::string& path) const;
  std::vector<SourceEditor*> editors() const;

  /// Puts the caret there, opening the file if need be. Throws InputError if it cannot be opened.
  void go_to(const SourcePosition& position);

  bool wraps() const { return wraps_; }
  void set_wraps(bool wraps);

  Signal<SourceEditor&> editor_added;

 private:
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
  std::optional<std::string> sought_kernel_;  ///< The choice of kernel that the editor has scrolled to.
};

}  // namespace tilescope::gui
