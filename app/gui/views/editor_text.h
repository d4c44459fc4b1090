#pragma once

// For the helpers of a view, which are no part of its class.

#include <Qsci/qsciscintilla.h>

#include "app/gui/models/text_search.h"

namespace tilescope::gui {

inline long send_to(const QsciScintilla& view, unsigned message, long first = 0, long second = 0) {
  return view.SendScintilla(message, static_cast<unsigned long>(first), second);
}

/// Not a copy: it lasts until the next change.
inline std::string_view text_in(const QsciScintilla& view) {
  return {static_cast<const char*>(view.SendScintillaPtrResult(QsciScintilla::SCI_GETCHARACTERPOINTER)),
          static_cast<size_t>(view.length())};
}

/// As one step to undo.
inline void replace_range(QsciScintilla& view, TextRange range, const std::string& text) {
  view.beginUndoAction();
  send_to(view, QsciScintilla::SCI_SETTARGETRANGE, range.start, range.end);
  view.SendScintilla(QsciScintilla::SCI_REPLACETARGET, text.size(), text.data());
  view.endUndoAction();
}

}  // namespace tilescope::gui
