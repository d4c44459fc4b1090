#include "app/gui/views/source_editor.h"

#include <Qsci/qscicommandset.h>
#include <Qsci/qscilexerpython.h>

#include <QMouseEvent>
#include <QTimer>
#include <algorithm>
#include <map>

#include "app/gui/models/python_text.h"
#include "app/gui/views/completer.h"
#include "app/gui/views/editor_text.h"
#include "app/gui/views/find_bar.h"
#include "app/gui/views/source_lexers.h"
#include "app/gui/views/theme.h"
#include "core/override.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

// Each is followed by one for warnings and one for errors.
constexpr int kNoteIndicator = 8;
constexpr int kNoteStyle = 200;

constexpr int kLinkIndicator = 26;

constexpr int kMostAnnotationRows = 8;
/// Long enough that crossing the editor asks nothing.
constexpr int kDwellMs = 350;

/// Scintilla does not wrap annotations itself.
QStringList wrapped(const QString& text, qsizetype width) {
  QStringList rows;
  for (QString rest : text.split('\n')) {
    while (rest.size() > width) {
      const qsizetype space = rest.lastIndexOf(' ', width);
      const qsizetype cut = space > 0 ? space : width;
      rows << rest.left(cut);
      rest = rest.mid(cut).trimmed();
    }
    rows << rest;
  }
  return rows;
}

const SourcePosition* place_in(const Diagnostic& diagnostic, const std::string& path) {
  if (diagnostic.position.file == path) return &diagnostic.position;
  const auto call = std::ranges::find(diagnostic.callers, path, &SourcePosition::file);
  return call != diagnostic.callers.end() ? &*call : nullptr;
}

/// That of the first block under a `def`.
int indentation_width(const std::string& text) {
  const size_t body = text.find(":\n ", text.find("\ndef "));
  const size_t width = body == std::string::npos ? 0 : text.find_first_not_of(' ', body + 2) - body - 2;
  return width == 2 ? 2 : 4;
}

}  // namespace

SourceEditor::SourceEditor(const Document& document) : path_(document.path()), dwell_(new QTimer(this)) {
  choose_syntax();
  setWrapIndentMode(WrapIndentIndented);
  setAutoIndent(completer_ == nullptr);
  setIndentationGuides(lexer() != nullptr);
  setIndentationsUseTabs(document.text().find("\n\t") != std::string::npos);
  if (!indentationsUseTabs()) setIndentationWidth(indentation_width(document.text()));
  setBackspaceUnindents(true);
  setBraceMatching(SloppyBraceMatch);
  bind_keys();
  set_editor_colors();
  load(document);
  setReadOnly(document.read_only());

  connect(this, &QsciScintilla::textChanged, this, [this] {
    diagnostics_.clear();
    hover(std::nullopt);
    if (completer_ != nullptr && !is_typing_) completer_->dismiss();
    if (!loading_) edited();
  });
  connect(this, &QsciScintillaBase::SCN_MODIFIED, this, [this](int position, int, const char*, int, int added) {
    if (added != 0 && !loading_) lines_added(static_cast<int>(send(SCI_LINEFROMPOSITION, position)) + 1, added);
  });
  dwell_->setSingleShot(true);
  connect(dwell_, &QTimer::timeout, this, [this] { word_hovered(*hovered_); });
  connect(this, &QsciScintillaBase::SCN_ZOOM, this, [this] {
    if (!diagnostics_.empty()) draw_diagnostics();
  });
}

void SourceEditor::load(const Document& document) {
  loading_ = true;
  setEolMode(document.uses_crlf() ? EolWindows : EolUnix);
  const long column = send(SCI_GETCOLUMN, send(SCI_GETCURRENTPOS));
  load_text(document.shared_text(),
            [this, column] { send(SCI_SETEMPTYSELECTION, send(SCI_FINDCOLUMN, caret_line(), column)); });
  SendScintilla(SCI_EMPTYUNDOBUFFER);
  loading_ = false;
}

// Only the lines that differ are replaced, so that the view stays where it is.
void SourceEditor::replace_contents(const std::string& text) {
  const std::string old = contents();
  const long head = std::ranges::mismatch(old, text).in1 - old.begin();
  const long start = send(SCI_POSITIONFROMLINE, send(SCI_LINEFROMPOSITION, head));
  long tail = std::mismatch(old.rbegin(), old.rend() - start, text.rbegin(), text.rend() - start).first - old.rbegin();
  while (tail > 0 && old[old.size() - tail] != '\n') --tail;
  send(SCI_SETTARGETRANGE, start, std::ssize(old) - tail);
  SendScintilla(SCI_REPLACETARGET, text.size() - tail - start, text.data() + start);
}

std::string SourceEditor::contents() const { return {bytes(0, length()).constData(), static_cast<size_t>(length())}; }

void SourceEditor::choose_syntax() {
  const std::string extension = extension_of(path_);
  if (extension == ".py") {
    setLexer(make_python_lexer(this));
    completer_ = new Completer(*this);
  } else if (extension == ".cu" || extension == ".cuh" || extension == ".h" || extension == ".hpp") {
    setLexer(make_cuda_lexer(this));
    comment_start_ = "//";
  } else if (extension == ".toml") {
    set_syntax(Syntax::Toml);
  } else if (extension == ".ll") {
    set_syntax(Syntax::Llvm);
    comment_start_ = ";";
  } else if (extension == ".ptx") {
    set_syntax(Syntax::Ptx);
    comment_start_ = "//";
  }
}

void SourceEditor::bind_keys() {
  // These belong to the window's menus, or do in Scintilla what nobody expects of them.
  for (const QsciCommand::Command command :
       {QsciCommand::LineCut, QsciCommand::LineDelete, QsciCommand::LineCopy, QsciCommand::LineTranspose,
        QsciCommand::SelectionLowerCase, QsciCommand::SelectionUpperCase}) {
    standardCommands()->find(command)->setKey(0);
  }
}

void SourceEditor::apply_theme() {
  CodeView::apply_theme();
  set_editor_colors();
}

void SourceEditor::set_editor_colors() {
  if (QsciLexer* styles = lexer()) {
    apply_theme_to(*styles);
    setLexer(styles);  // Only this takes up the default colours.
    style_margins();
  }
  setMatchedBraceBackgroundColor(theme().text_selection);
  setMatchedBraceForegroundColor(theme().text);
  setUnmatchedBraceBackgroundColor(theme().paper);
  setUnmatchedBraceForegroundColor(theme().ink(Tone::Bad));
  setIndentationGuidesForegroundColor(theme().border);
  setIndentationGuidesBackgroundColor(theme().paper);
  indicatorDefine(PlainIndicator, kLinkIndicator);
  setIndicatorForegroundColor(theme().accent, kLinkIndicator);
  define_diagnostic_styles();
}

void SourceEditor::define_diagnostic_styles() {
  setAnnotationDisplay(AnnotationBoxed);
  const QFont font = code_font();
  for (const Severity severity : {Severity::Note, Severity::Warning, Severity::Error}) {
    const int offset = static_cast<int>(severity);
    const Tone tone = tone_of(severity);
    indicatorDefine(SquiggleIndicator, kNoteIndicator + offset);
    setIndicatorForegroundColor(theme().ink(tone), kNoteIndicator + offset);
    SendScintilla(SCI_STYLESETFONT, kNoteStyle + offset, font.family().toUtf8().constData());
    send(SCI_STYLESETSIZE, kNoteStyle + offset, font.pointSize());
    SendScintilla(SCI_STYLESETFORE, kNoteStyle + offset, theme().ink(tone));
    SendScintilla(SCI_STYLESETBACK, kNoteStyle + offset, theme().wash(tone));
  }
}

void SourceEditor::show_diagnostics(std::vector<Diagnostic> diagnostics) {
  diagnostics_ = std::move(diagnostics);
  // These tell of choices that the tool bar and the Launch panel show.
  std::erase_if(diagnostics_, [](const Diagnostic& each) {
    return each.severity == Severity::Note && (each.code == "kernel-chosen" || each.code == "configs");
  });
  // Annotations that come and go above the caret must not move the line that is being typed.
  const int line = caret_line();
  const bool keeps_place = hasFocus() && shows_line(line);
  const long row = send(SCI_VISIBLEFROMDOCLINE, line) - firstVisibleLine();
  draw_diagnostics();
  if (keeps_place) setFirstVisibleLine(static_cast<int>(std::max(0L, send(SCI_VISIBLEFROMDOCLINE, line) - row)));
}

void SourceEditor::draw_diagnostics() {
  clearAnnotations();
  for (int offset = 0; offset <= static_cast<int>(Severity::Error); ++offset) {
    send(SCI_SETINDICATORCURRENT, kNoteIndicator + offset);
    send(SCI_INDICATORCLEARRANGE, 0, length());
  }
  const long width_of_ten = std::max(1L, SendScintilla(SCI_TEXTWIDTH, kNoteStyle, "0123456789"));
  const long columns = 10L * (viewport()->width() - marginWidth(0) - heat().width()) / width_of_ten;

  struct Annotation {
    QStringList rows;
    Severity worst = Severity::Note;
  };
  std::map<int, Annotation> annotations;
  for (const Diagnostic& diagnostic : diagnostics_) {
    const SourcePosition* place = place_in(diagnostic, path_);
    if (place == nullptr || place->line < 1) continue;
    const int line = std::min(place->line, lines()) - 1;
    underline({path_, line + 1, place->column}, diagnostic.severity);
    const std::string elsewhere =
        place != &diagnostic.position ? "in " + position_text(diagnostic.position) + ": " : "";
    Annotation& annotation = annotations[line];
    annotation.rows << wrapped(to_qt(elsewhere + diagnostic.message), std::max(24L, columns - indentation(line) - 6));
    annotation.worst = std::max(annotation.worst, diagnostic.severity);
  }
  // Scintilla's first annotation costs a table of every line, so a long text tells its messages in tooltips.
  if (is_long()) return;
  for (auto& [line, annotation] : annotations) {
    if (annotation.rows.size() > kMostAnnotationRows) {
      annotation.rows = annotation.rows.mid(0, kMostAnnotationRows - 1) << "… (see Problems)";
    }
    annotate(line, annotation.rows.join('\n'), kNoteStyle + static_cast<int>(annotation.worst));
  }
}

QString SourceEditor::tip_at(const QPoint& point) const {
  QStringList parts;
  const long line = send(SCI_LINEFROMPOSITION, send(SCI_POSITIONFROMPOINT, point.x(), point.y())) + 1;
  for (const Diagnostic& diagnostic : diagnostics_) {
    const SourcePosition* place = place_in(diagnostic, path_);
    if (is_long() && place != nullptr && place->line == line) parts << to_qt(diagnostic.message);
  }
  parts << CodeView::tip_at(point);
  parts.removeAll(QString());
  return parts.join("\n\n");
}

void SourceEditor::underline(const SourcePosition& place, Severity severity) {
  const int line = place.line - 1;
  const long line_start = send(SCI_POSITIONFROMLINE, line);
  const long line_end = send(SCI_GETLINEENDPOSITION, line);
  long start = send(SCI_GETLINEINDENTPOSITION, line);
  long end = line_end;
  if (place.column > 0) {
    start = line_start;
    for (int column = 1; column < place.column && start < line_end; ++column) start = send(SCI_POSITIONAFTER, start);
    if (start == line_end) start = std::max(line_start, send(SCI_POSITIONBEFORE, start));
    end = std::max(send(SCI_WORDENDPOSITION, start, 1), send(SCI_POSITIONAFTER, start));
    while (end < line_end && send(SCI_GETCHARAT, end) == '.') end = send(SCI_WORDENDPOSITION, end + 1, 1);
  }
  send(SCI_SETINDICATORCURRENT, kNoteIndicator + static_cast<int>(severity));
  send(SCI_INDICATORFILLRANGE, start, end - start);
}

void SourceEditor::toggle_comment() {
  if (isReadOnly()) return;
  const long start = send(SCI_GETSELECTIONSTART);
  const int first = static_cast<int>(send(SCI_LINEFROMPOSITION, start));
  const int last = static_cast<int>(send(SCI_LINEFROMPOSITION, std::max(start, send(SCI_GETSELECTIONEND) - 1)));
  std::vector<int> filled;
  for (int line = first; line <= last; ++line) {
    if (!text(line).trimmed().isEmpty()) filled.push_back(line);
  }
  const bool commented =
      std::ranges::all_of(filled, [this](int line) { return text(line).trimmed().startsWith(comment_start_); });
  const long width = std::ssize(std::string_view(comment_start_));
  beginUndoAction();
  for (const int line : filled) {
    const long at = send(SCI_GETLINEINDENTPOSITION, line);
    if (commented) {
      send(SCI_DELETERANGE, at, width + (send(SCI_GETCHARAT, at + width) == ' ' ? 1 : 0));
    } else {
      SendScintilla(SCI_INSERTTEXT, at, (comment_start_ + std::string(" ")).c_str());
    }
  }
  endUndoAction();
}

std::optional<Word> SourceEditor::word_at(long position) const {
  if (position < 0 || dynamic_cast<QsciLexerPython*>(lexer()) == nullptr) return std::nullopt;
  const long start = send(SCI_WORDSTARTPOSITION, position, 1);
  const long end = send(SCI_WORDENDPOSITION, position, 1);
  if (start == end) return std::nullopt;
  if (send(SCI_GETENDSTYLED) < end) send(SCI_COLOURISE, 0, -1);
  const long style = send(SCI_GETSTYLEAT, start);
  const bool is_name = style == QsciLexerPython::Identifier || style == QsciLexerPython::HighlightedIdentifier;
  const bool may_be_in_kernel =
      style == QsciLexerPython::TripleSingleQuotedString || style == QsciLexerPython::TripleDoubleQuotedString;
  if (!is_name && !(may_be_in_kernel && PythonText(contents(), end).in_code())) return std::nullopt;
  return Word{place_of(start), text(static_cast<int>(start), static_cast<int>(end)).toStdString()};
}

SourcePosition SourceEditor::place_of(long position) const {
  const long line = send(SCI_LINEFROMPOSITION, position);
  const long column = send(SCI_COUNTCHARACTERS, send(SCI_POSITIONFROMLINE, line), position);
  return {path_, static_cast<int>(line) + 1, static_cast<int>(column) + 1};
}

SourcePosition SourceEditor::caret_position() const { return place_of(send(SCI_GETCURRENTPOS)); }

std::optional<Word> SourceEditor::word_at_caret() const { return word_at(send(SCI_GETCURRENTPOS)); }

QRect SourceEditor::rectangle_of(const Word& word) const {
  const int line = word.position.line - 1;
  const long start = send(SCI_POSITIONRELATIVE, send(SCI_POSITIONFROMLINE, line), word.position.column - 1);
  const auto left = static_cast<int>(send(SCI_POINTXFROMPOSITION, 0, start));
  const auto width = static_cast<int>(SendScintilla(SCI_TEXTWIDTH, QsciLexerPython::Identifier, word.text.c_str()));
  return {left, static_cast<int>(send(SCI_POINTYFROMPOSITION, 0, start)), width, textHeight(line)};
}

void SourceEditor::hover(std::optional<Word> word) {
  if (word == hovered_) return;
  hovered_ = std::move(word);
  hovered_ ? dwell_->start(kDwellMs) : dwell_->stop();
}

void SourceEditor::show_link(long position) {
  if (!std::exchange(shows_link_, position >= 0) && position < 0) return;
  send(SCI_SETINDICATORCURRENT, kLinkIndicator);
  send(SCI_INDICATORCLEARRANGE, 0, length());
  viewport()->setCursor(position >= 0 ? Qt::PointingHandCursor : Qt::IBeamCursor);
  if (position < 0) return;
  const long start = send(SCI_WORDSTARTPOSITION, position, 1);
  send(SCI_INDICATORFILLRANGE, start, send(SCI_WORDENDPOSITION, position, 1) - start);
}

void SourceEditor::start_python_line() {
  long start = send(SCI_GETSELECTIONSTART);
  long end = send(SCI_GETSELECTIONEND);
  const std::string level = indentationsUseTabs() ? "\t" : std::string(indentationWidth(), ' ');
  const bool is_in_margin = start <= send(SCI_GETLINEINDENTPOSITION, send(SCI_LINEFROMPOSITION, start));
  const std::string blanks = PythonText(text_in(*this), start).next_indentation(level);
  const auto is_blank = [this](long at) { return send(SCI_GETCHARAT, at) == ' ' || send(SCI_GETCHARAT, at) == '\t'; };
  while (start > 0 && is_blank(start - 1)) --start;
  while (!is_in_margin && is_blank(end)) ++end;
  const std::string inserted = (eolMode() == EolWindows ? "\r\n" : "\n") + blanks;
  replace_range(*this, {static_cast<int>(start), static_cast<int>(end)}, inserted);
  send(SCI_GOTOPOS, start + std::ssize(inserted));
  send(SCI_CHOOSECARETX);
}

void SourceEditor::keyPressEvent(QKeyEvent* event) {
  const Override typing(is_typing_, true);
  if (completer_ != nullptr && completer_->take_key(*event)) return;
  if (auto* bar = findChild<QFrame*>("find-bar"); event->key() == Qt::Key_Escape && bar != nullptr) {
    find_bar().dismiss();
  }
  const bool is_return = (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) &&
                         (event->modifiers() & ~(Qt::ShiftModifier | Qt::KeypadModifier)) == Qt::NoModifier;
  if (is_return && completer_ != nullptr && !isReadOnly() && send(SCI_GETSELECTIONS) == 1) {
    start_python_line();
  } else {
    CodeView::keyPressEvent(event);
  }
  if (completer_ != nullptr) completer_->follow_key(*event);
}

void SourceEditor::keyReleaseEvent(QKeyEvent* event) {
  show_link(-1);
  CodeView::keyReleaseEvent(event);
}

void SourceEditor::mousePressEvent(QMouseEvent* event) {
  show_link(-1);
  if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton) {
    return step_wanted(event->button() == Qt::ForwardButton);
  }
  const long position = send(SCI_CHARPOSITIONFROMPOINTCLOSE, event->pos().x(), event->pos().y());
  if (event->button() != Qt::LeftButton || event->modifiers() != Qt::ControlModifier || position < 0) {
    return CodeView::mousePressEvent(event);
  }
  setFocus();
  send(SCI_SETEMPTYSELECTION, position);
  definition_wanted();
}

void SourceEditor::mouseMoveEvent(QMouseEvent* event) {
  CodeView::mouseMoveEvent(event);
  const long position = send(SCI_CHARPOSITIONFROMPOINTCLOSE, event->pos().x(), event->pos().y());
  const bool on_word = position >= 0 && send(SCI_WORDENDPOSITION, position, 1) > position;
  const bool is_pointed_at = on_word && event->buttons() == Qt::NoButton;
  const std::optional<Word> word = is_pointed_at ? word_at(position) : std::nullopt;
  const bool is_link = is_pointed_at && event->modifiers() == Qt::ControlModifier && (word || lexer() == nullptr);
  show_link(is_link ? position : -1);
  hover(is_link ? std::nullopt : word);
}

bool SourceEditor::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave || event->type() == QEvent::Wheel) {
    hover(std::nullopt);
    show_link(-1);
  }
  return CodeView::viewportEvent(event);
}

void SourceEditor::resizeEvent(QResizeEvent* event) {
  CodeView::resizeEvent(event);
  if (diagnostics_.empty() || width() == annotated_width_) return;
  annotated_width_ = width();
  draw_diagnostics();
}

}  // namespace tilescope::gui
