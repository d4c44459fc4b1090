#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/gui/models/background.h"

class QsciScintilla;

namespace tilescope::gui {

/// Makes a Scintilla document of a long text on another thread, so that a view need only switch to it.
class TextLoader {
 public:
  /// Puts the document in the place of the view's own, whose settings it takes over.
  using Install = std::function<void(QsciScintilla&)>;

  /// Replaces the text that is being loaded, if any.
  void load(std::shared_ptr<const std::string> text, std::function<void(const Install&)> ready);
  void drop() { background_.drop(); }
  bool busy() const { return background_.busy(); }

 private:
  Background background_;
};

}  // namespace tilescope::gui
