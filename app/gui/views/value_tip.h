#pragma once

#include <QObject>
#include <QPointer>
#include <optional>

#include "app/gui/models/layout_maps.h"
#include "app/gui/models/tile_watch.h"

namespace tilescope::gui {

class SourceEditor;

/// The tooltip of a word in the editor. Its type comes first, its layouts once the main toolchain has made them, and
/// its values once a program has been interpreted.
class ValueTip : public QObject {
 public:
  ValueTip(Session& session, LayoutMaps& maps, TileWatch& tiles);

  /// For as long as the pointer rests there.
  void show_hovered(SourceEditor& editor, const Word& word);
  /// Until the next key.
  void show_at_caret(SourceEditor& editor, const Word& word);
  /// What the interpreter found; null if it could not run.
  void add_values(const Word& word, const PlaceValues* place);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void begin(SourceEditor& editor, const Word& word, bool by_key);
  void end();
  void refresh();

  Session& session_;
  LayoutMaps& maps_;
  const TileWatch& tiles_;
  QPointer<SourceEditor> editor_;
  std::optional<Word> word_;
  bool by_key_ = false;
  QString values_;  ///< With no title.
  QString values_alone_;
  QString shown_;
};

}  // namespace tilescope::gui
