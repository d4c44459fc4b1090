#include "app/gui/models/text_search.h"

#include <QRegularExpression>
#include <algorithm>

namespace tilescope::gui {
namespace {

bool counts_case(const SearchQuery& query) {
  QString letters = QString::fromStdString(query.text);
  if (query.is_pattern) letters.remove(QRegularExpression(R"(\\.)"));
  return query.match_case || letters != letters.toLower();
}

/// Whether the range cuts no word in two.
bool is_whole(std::string_view text, TextRange range) {
  const auto cuts = [&](int at) {
    return at > 0 && at < std::ssize(text) && is_word_byte(text[at - 1]) && is_word_byte(text[at]);
  };
  return !cuts(range.start) && !cuts(range.end);
}

SearchResult search_bytes(std::string_view text, const SearchQuery& query, const std::atomic<bool>& dropped) {
  const std::string lowered = counts_case(query) ? "" : lower_case(text);
  if (!lowered.empty()) text = lowered;
  SearchResult result;
  for (size_t at = text.find(query.text); at != std::string_view::npos && !dropped; at = text.find(query.text, at)) {
    const TextRange match{static_cast<int>(at), static_cast<int>(at + query.text.size())};
    if (query.whole_word && !is_whole(text, match)) {
      ++at;
      continue;
    }
    result.matches.push_back(match);
    at = match.end;
  }
  if (query.replacement) result.replacements.assign(result.matches.size(), *query.replacement);
  return result;
}

/// Nothing if it names a group that the pattern lacks.
std::optional<std::string> expanded(const SearchQuery& query, const QRegularExpressionMatch& match) {
  const std::string& form = *query.replacement;
  if (!query.is_pattern) return form;
  std::string text;
  for (size_t i = 0; i < form.size(); ++i) {
    const char next = form[i + 1];
    if ((form[i] == '\\' || form[i] == '$') && next >= '0' && next <= '9') {
      if (next - '0' > match.regularExpression().captureCount()) return std::nullopt;
      text += match.captured(form[++i] - '0').toStdString();
    } else if (form[i] == '\\' && (next == 'n' || next == 't' || next == '\\' || next == '$')) {
      text += next == 'n' ? query.line_end : std::string(1, next == 't' ? '\t' : next);
      ++i;
    } else {
      text += form[i];
    }
  }
  return text;
}

/// Turns rising offsets in UTF-16 into offsets in UTF-8.
class ByteCounter {
 public:
  explicit ByteCounter(const QString& text) : text_(text) {}

  int bytes_before(qsizetype offset) {
    for (; units_ < offset; ++units_) {
      const QChar unit = text_[units_];
      bytes_ += unit.unicode() < 0x80 ? 1 : unit.unicode() < 0x800 || unit.isSurrogate() ? 2 : 3;
    }
    return bytes_;
  }

 private:
  const QString& text_;
  qsizetype units_ = 0;
  int bytes_ = 0;
};

SearchResult search_pattern(std::string_view text, const SearchQuery& query, const std::atomic<bool>& dropped) {
  using Pattern = QRegularExpression;
  const QString written = QString::fromStdString(query.text);
  const Pattern pattern("(*ANYCRLF)" + (query.is_pattern ? written : Pattern::escape(written)),
                        Pattern::MultilineOption | Pattern::UseUnicodePropertiesOption |
                            (counts_case(query) ? Pattern::NoPatternOption : Pattern::CaseInsensitiveOption));
  if (!pattern.isValid()) return {.error = pattern.errorString().toStdString()};
  const QString wide = QString::fromUtf8(text);
  if (ByteCounter(wide).bytes_before(wide.size()) != std::ssize(text)) return {.error = "the text is not UTF-8"};
  SearchResult result;
  ByteCounter counter(wide);
  bool is_at_end = false;  // After an empty match there, Qt steps past the text and calls that a failure.
  QRegularExpressionMatchIterator each = pattern.globalMatch(wide);
  while (each.hasNext() && !dropped) {
    const QRegularExpressionMatch match = each.next();
    is_at_end = match.capturedStart() == wide.size();
    const TextRange range{counter.bytes_before(match.capturedStart()), counter.bytes_before(match.capturedEnd())};
    if (query.whole_word && !is_whole(text, range)) continue;
    result.matches.push_back(range);
    if (!query.replacement) continue;
    std::optional<std::string> replacement = expanded(query, match);
    if (!replacement) return {.error = "the replacement names a group that the pattern lacks"};
    result.replacements.push_back(std::move(*replacement));
  }
  if (!each.isValid() && !is_at_end) return {.error = "the pattern backtracks too much"};
  return result;
}

}  // namespace

SearchResult search_text(std::string_view text, const SearchQuery& query, const std::atomic<bool>& dropped) {
  if (query.text.empty()) return {};
  const bool is_ascii = std::ranges::all_of(query.text, [](unsigned char c) { return c < 0x80; });
  return query.is_pattern || !is_ascii ? search_pattern(text, query, dropped) : search_bytes(text, query, dropped);
}

std::string replaced_span(std::string_view text, const SearchResult& result) {
  std::string span;
  for (size_t i = 0; i < result.matches.size(); ++i) {
    if (i > 0) span += text.substr(result.matches[i - 1].end, result.matches[i].start - result.matches[i - 1].end);
    span += result.replacements[i];
  }
  return span;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

}  // namespace tilescope::gui
