#pragma once

#include <QColor>
#include <QFont>
#include <QString>
#include <functional>
#include <string_view>

#include "app/gui/models/syntax.h"
#include "core/diagnostic.h"

class QLabel;
class QObject;

namespace tilescope::gui {

/// What a message means, which decides its colours.
enum class Tone { Neutral, Info, Good, Warning, Bad };

/// Every colour of the window. The values here are the light theme's.
struct Theme {
  bool dark = false;
  QColor paper{0xffffff};
  QColor stale_paper{0xf3f1ea};
  QColor chrome{0xf3f4f6};
  QColor border{0xd3d7de};
  QColor text{0x1f2328};
  QColor faint_text{0x69717c};
  QColor accent{0x0b63ce};
  QColor text_selection{0xb9d5fb};
  QColor related_line{0xe2eeff};
  QColor exact_line{0xffe38f};
  QColor related_mark{0x5b9cf0};
  QColor exact_mark{0xd98a00};
  /// Vermilion, blue and pink rather than red and green, which the commonest colour blindness confuses.
  QColor removed_line{0xffe8d6};
  QColor added_line{0xdbeeff};
  QColor moved_line{0xf6ecf2};
  QColor absent_line{0xf3f4f6};
  QColor removed_mark{0xe06a00};
  QColor added_mark{0x1a86e0};
  QColor moved_mark{0xc98fb0};
  QColor tile_border{0x4b535d};
  /// Blue against orange, which stay apart in every common kind of colour blindness.
  QColor series{0x1170b8};
  QColor baseline_series{0xdd7a00};

  QColor token(Token token) const;
  QColor ink(Tone tone) const;
  QColor wash(Tone tone) const;
  /// Tells groups apart. The colours repeat after a few.
  QColor group_wash(int group) const;
  /// For a grade of core/inspection.h.
  QColor error_color(uint8_t grade) const;
  /// Behind a number, by its share of the largest magnitude: from -1 to 1.
  QColor value_color(double share) const;
  /// Behind a line's share of the samples, by how it compares with the hottest: from 0 to 1. Grey if it is stale.
  QColor heat_color(double share, bool stale) const;
};

const Theme& theme();
QFont code_font();
Tone tone_of(Severity severity);

/// Gives the application its style, palette and fonts, loading those that a package brings. Call it once.
/// The theme is the one last chosen, else as light or dark as the desktop.
void install_theme();
void set_dark_theme(bool dark);
/// Calls `repaint` after each change of theme, for as long as `owner` lives.
void follow_theme(QObject* owner, std::function<void()> repaint);

inline QString to_qt(std::string_view text) { return QString::fromUtf8(text); }

// Names and messages come from the user's files, and Qt would read markup and mnemonics in them.

/// A label that shows its text as it is.
QLabel* plain_label(QWidget* parent = nullptr);
/// The same, wrapped and selectable.
QLabel* paragraph();
/// The same for a tooltip, and for a tab or menu title.
QString plain_tooltip(const QString& text);
QString plain_title(QString text);

/// "12,345".
QString count_text(int64_t count);

/// Makes a label a rounded badge.
void set_badge(QLabel* label, const QString& text, Tone tone);

}  // namespace tilescope::gui
