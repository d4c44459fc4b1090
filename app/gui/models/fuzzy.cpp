#include "app/gui/models/fuzzy.h"

#include <QStringList>

namespace tilescope::gui {
namespace {

constexpr int kInsideWord = 2;
constexpr int kScattered = 10;

bool starts_word(const QString& text, qsizetype at) { return at == 0 || !text[at - 1].isLetterOrNumber(); }

std::optional<int> word_cost(const QString& word, const QString& text) {
  std::optional<int> whole;
  for (qsizetype at = 0; (at = text.indexOf(word, at, Qt::CaseInsensitive)) >= 0; ++at) {
    if (starts_word(text, at)) return 0;
    whole = kInsideWord;
  }
  if (whole) return whole;
  int cost = kScattered;
  qsizetype next = 0;
  for (const QChar letter : word) {
    const qsizetype at = text.indexOf(letter, next, Qt::CaseInsensitive);
    if (at < 0) return std::nullopt;
    if (at != next && !starts_word(text, at)) cost += kScattered;
    next = at + 1;
  }
  return cost;
}

}  // namespace

std::optional<int> match_cost(const QString& typed, const QString& text) {
  int total = 0;
  for (const QString& word : typed.split(' ', Qt::SkipEmptyParts)) {
    const std::optional<int> cost = word_cost(word, text);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

}  // namespace tilescope::gui
