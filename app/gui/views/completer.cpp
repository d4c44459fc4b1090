#include "app/gui/views/completer.h"

#include <Qsci/qsciscintilla.h>

#include <QKeyEvent>
#include <QLabel>
#include <QScrollBar>

#include "app/gui/models/text_search.h"
#include "app/gui/views/completion_list.h"
#include "app/gui/views/editor_text.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

using Sci = QsciScintilla;

/// A longer text is read only when asked, so that typing in it stays quick.
constexpr int kMostBytesUnasked = 1 << 20;
constexpr size_t kLettersBeforeOffer = 2;
constexpr size_t kMostRows = 400;
constexpr int kMostParameters = 14;
constexpr int kSignatureWidthInLetters = 84;

QString signature_html(const CallHelp& help) {
  const int count = static_cast<int>(help.parameters.size());
  const int first = std::clamp(help.current - kMostParameters / 2, 0, std::max(0, count - kMostParameters));
  QStringList parts;
  if (first > 0) parts << "…";
  for (int i = first; i < std::min(count, first + kMostParameters); ++i) {
    const QString parameter = to_qt(help.parameters[i]).toHtmlEscaped().replace(' ', "&nbsp;");
    parts << (i != help.current
                  ? parameter
                  : "<b style='color: " + theme().ink(Tone::Info).name() + "'><u>" + parameter + "</u></b>");
  }
  if (first + kMostParameters < count) parts << "…";
  const QString description = to_qt(help.description).toHtmlEscaped();
  return "<span style='font-family: \"" + code_font().family() + "\"'>" + to_qt(help.name).toHtmlEscaped() + "(" +
         parts.join(", ") + ")</span>" + (description.isEmpty() ? "" : "<br>" + description);
}

template <class Popup>
void discard(QPointer<Popup>& popup) {
  if (popup == nullptr) return;
  popup->setFocusProxy(nullptr);  // Or hiding it would take the keyboard from the editor.
  popup->hide();
  popup->deleteLater();
  popup.clear();
}

}  // namespace

Completer::Completer(QsciScintilla& editor) : QObject(&editor), editor_(editor) {
  editor.installEventFilter(this);
  editor.viewport()->installEventFilter(this);
  connect(editor.verticalScrollBar(), &QScrollBar::sliderPressed, this, [this] { dismiss(); });
  const auto follow_caret = [this] {
    if ((list_ != nullptr || signature_ != nullptr) && point_of(caret()) != placed_at_) place_popups();
  };
  connect(&editor, &Sci::SCN_PAINTED, this, follow_caret, Qt::QueuedConnection);
}

Completer::~Completer() { dismiss(); }

bool Completer::eventFilter(QObject* /*watched*/, QEvent* event) {
  switch (event->type()) {
    case QEvent::FocusOut:
    case QEvent::Hide:
    case QEvent::Wheel:
    case QEvent::MouseButtonPress: dismiss(); break;
    default: break;
  }
  return false;
}

size_t Completer::caret() const { return send_to(editor_, Sci::SCI_GETCURRENTPOS); }

std::string Completer::typed() const {
  return editor_.text(static_cast<int>(offered_->start), static_cast<int>(caret())).toStdString();
}

void Completer::dismiss() {
  close_list();
  close_signature();
}

void Completer::close_list() {
  discard(list_);
  offered_.reset();
}

void Completer::close_signature() { discard(signature_); }

bool Completer::offer() { return !editor_.isReadOnly() && open_list(true); }

bool Completer::open_list(bool was_asked) {
  close_list();
  was_asked_ = was_asked;
  offered_ = completions_at(text_in(editor_), caret());
  if (!was_asked && !offered_->is_expected) offered_->items.clear();
  narrow_list();
  return list_ != nullptr;
}

void Completer::narrow_list() {
  const bool is_in_word =
      caret() >= offered_->start && !editor_.hasSelectedText() && std::ranges::all_of(typed(), is_word_byte);
  if (!is_in_word) return close_list();
  const std::string word = typed();
  // An unasked list of plain names must keep out of the way of someone who knows what to type.
  const bool is_wanted = was_asked_ || offered_->after_dot;
  std::vector<const Completion*> items = matching(offered_->items, word, is_wanted);
  const bool is_complete = !items.empty() && items.front()->text == word;
  const bool is_needless = is_wanted ? is_complete && items.size() == 1 && !was_asked_
                                     : word.size() < kLettersBeforeOffer ||
                                           std::ranges::any_of(items, [&](auto* item) { return item->text == word; });
  if (items.empty() || is_needless) return discard(list_);
  if (list_ == nullptr) {
    list_ = new CompletionList(editor_.window());
    list_->clicked.connect([this] { accept(); });
  }
  items.resize(std::min(items.size(), kMostRows));
  list_->set_items(std::move(items));
  has_moved_choice_ = false;
  place_popups();
}

void Completer::accept() {
  const std::string text = list_->chosen().text;
  const auto start = static_cast<int>(offered_->start);
  close_list();
  replace_range(editor_, {start, static_cast<int>(caret())}, text);
  send_to(editor_, Sci::SCI_GOTOPOS, start + std::ssize(text));
  send_to(editor_, Sci::SCI_CHOOSECARETX);
  if (signature_ != nullptr) show_signature();
}

bool Completer::show_signature() {
  const std::optional<CallHelp> help = call_at(text_in(editor_), caret());
  if (!help) {
    close_signature();
    return false;
  }
  if (signature_ == nullptr) {
    signature_ = new QLabel(editor_.window());
    signature_->setObjectName("signature");
    signature_->setTextFormat(Qt::RichText);
    signature_->setAttribute(Qt::WA_TransparentForMouseEvents);
    signature_->setStyleSheet(QString("background: %1; border: 1px solid %2; padding: 3px;")
                                  .arg(theme().chrome.name(), theme().faint_text.name()));
  }
  const int widest = QFontMetrics(code_font()).horizontalAdvance('0') * kSignatureWidthInLetters;
  signature_->setWordWrap(false);
  signature_->setText(signature_html(*help));
  const int width = std::min({signature_->sizeHint().width(), widest, editor_.window()->width()});
  signature_->setWordWrap(true);
  signature_->resize(width, signature_->heightForWidth(width));
  call_start_ = help->start;
  place_popups();
  return true;
}

QPoint Completer::point_of(size_t position) const {
  const auto along = [&](unsigned message) {
    return static_cast<int>(send_to(editor_, message, 0, static_cast<long>(position)));
  };
  return editor_.viewport()->mapTo(editor_.window(),
                                   QPoint(along(Sci::SCI_POINTXFROMPOSITION), along(Sci::SCI_POINTYFROMPOSITION)));
}

void Completer::place_popups() {
  const QWidget* window = editor_.window();
  placed_at_ = point_of(caret());
  // The rows that are taken, at first by the caret's line alone.
  int top = placed_at_.y() - 2;
  int bottom = top + editor_.textHeight(0) + 4;
  const auto place = [&](QWidget& popup, size_t position, bool prefers_above) {
    const bool fits_below = bottom + popup.height() <= window->height();
    const bool is_above = top >= popup.height() && (prefers_above || !fits_below);
    const int left = std::max(point_of(position).x(), editor_.mapTo(window, QPoint()).x()) - 6;
    popup.move(std::max(0, std::min(left, window->width() - popup.width())), is_above ? top - popup.height() : bottom);
    (is_above ? top : bottom) += is_above ? -popup.height() : popup.height();
    popup.show();
    popup.raise();
  };
  if (list_ != nullptr) place(*list_, offered_->start, false);
  if (signature_ != nullptr) place(*signature_, call_start_, true);
}

bool Completer::take_key(const QKeyEvent& key) {
  if (key.key() == Qt::Key_Escape && (list_ != nullptr || signature_ != nullptr)) {
    if (list_ == nullptr) close_signature();
    discard(list_);
    if (offered_) offered_->items.clear();  // The rest of this word brings up no list again.
    return true;
  }
  if (list_ == nullptr || (key.modifiers() & ~Qt::KeypadModifier) != Qt::NoModifier) return false;
  int rows = 0;
  switch (key.key()) {
    case Qt::Key_Up: rows = -1; break;
    case Qt::Key_Down: rows = 1; break;
    case Qt::Key_PageUp: rows = -CompletionList::kRows; break;
    case Qt::Key_PageDown: rows = CompletionList::kRows; break;
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Tab:
      if (key.key() != Qt::Key_Tab && !has_moved_choice_ && list_->chosen().text == typed()) return false;
      accept();
      return true;
    default: return false;
  }
  list_->move_choice(rows);
  has_moved_choice_ = true;
  return true;
}

void Completer::follow_key(const QKeyEvent& key) {
  const std::string text = key.text().toStdString();
  const char letter = text.empty() || editor_.isReadOnly() ? '\0' : text.back();
  const bool is_modifier = key.key() >= Qt::Key_Shift && key.key() <= Qt::Key_ScrollLock;
  if (is_modifier || key.key() == Qt::Key_AltGr) return;
  const bool may_start = editor_.length() <= kMostBytesUnasked;
  if (offered_ && (is_word_byte(letter) || key.key() == Qt::Key_Backspace)) {
    narrow_list();
  } else if (may_start && (letter == '.' || is_word_byte(letter))) {
    // In the middle of a word, a completion would leave its tail behind.
    const bool ends_word = !is_word_byte(static_cast<char>(send_to(editor_, Sci::SCI_GETCHARAT, caret())));
    ends_word ? void(open_list(false)) : close_list();
  } else {
    close_list();
  }
  if (signature_ != nullptr || (may_start && (letter == '(' || letter == ','))) show_signature();
}

}  // namespace tilescope::gui
