#pragma once

#include <QColor>
#include <QFont>
#include <QString>
#include <string_view>

#include "app/gui/models/syntax.h"
#include "core/diagnostic.h"

class QLabel;

namespace tilescope::gui {

/// What a message means, which decides its colours.
enum class Tone { Neutral, Info, Good, Warning, Bad };

/// Every colour of the window.
struct Theme {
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

  QColor token(Token token) const;
  QColor ink(Tone tone) const;
  QColor wash(Tone tone) const;
};

const Theme& theme();
QFont code_font();
Tone tone_of(Severity severity);

/// Gives the application its style, palette and fonts, loading those that a package brings. Call it once.
void install_theme();

inline QString to_qt(std::string_view text) { return QString::fromUtf8(text); }

// Names and messages come from the user's files, and Qt would read markup and mnemonics in them.

/// A label that shows its text as it is.
QLabel* plain_label(QWidget* parent = nullptr);
/// The same for a tooltip, and for a tab or menu title.
QString plain_tooltip(const QString& text);
QString plain_title(QString text);

/// Makes a label a rounded badge.
void set_badge(QLabel* label, const QString& text, Tone tone);

}  // namespace tilescope::gui
