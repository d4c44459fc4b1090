#pragma once

class QObject;
class QsciLexer;

// The colouring of Python and CUDA C++, which Scintilla does itself.

namespace tilescope::gui {

QsciLexer* make_python_lexer(QObject* parent);
QsciLexer* make_cuda_lexer(QObject* parent);

/// For a lexer of either kind.
void apply_theme_to(QsciLexer& lexer);

}  // namespace tilescope::gui
