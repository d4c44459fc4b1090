#pragma once

#include "app/gui/models/listing_study.h"
#include "app/gui/models/value_flow.h"
#include "app/gui/views/jump_margin.h"
#include "app/gui/views/listing_view.h"

class QMenu;

namespace tilescope::gui {

/// The text of a pane: a listing through its filters, with bands, jump arrows, and the uses of the name at the caret.
/// What CodeView calls a line is here a row of `shown()`.
class StageView : public ListingView {
 public:
  explicit StageView(ListingLook& look);

  /// Either may be null. Returns whether it has had to change its text already.
  bool show_output(std::shared_ptr<const StageOutput> output, RecordPointer profile);
  /// Null while it is empty. It stays the old one until the new text is there.
  const ShownListing* shown() const { return study_.shown().get(); }
  const ControlFlow* flow() const { return study_.flow(); }
  bool awaits_text() const;
  bool loading() const override;
  /// Only a listing on show gives the editor bands.
  void set_on_show(bool on_show);

  int number_of(int row) const override;
  int last_number() const override;
  void go_to_number(int number) override;

  /// The definitions and uses that are marked, and a few words on them.
  const std::vector<Mention>& mentions() const { return mentions_; }
  QString remark() const;
  /// With none marked, it takes those of the first name in the caret's line. Wraps round.
  void step_mention(bool forward);

  /// From a jump to its target, or from there to a jump that leads to it. Both return whether there was one.
  bool follow_jump();
  bool jump_back();

  /// What can be done at the caret.
  void add_actions(QMenu& menu);

  Signal<> text_changed;
  Signal<> remark_changed;

 protected:
  void apply_theme() override;
  QString tip_at(const QPoint& point) const override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void take_shown(const std::shared_ptr<const ShownListing>& shown, int top_line, int picked_line);
  void fit_arrows();
  /// An index into the listing, or -1.
  int line_in_row(int row) const;
  int row_at(int y) const;
  std::vector<int> jump_ends(int line) const;

  long start_of(const Mention& mention) const;
  bool is_at_caret(const Mention& mention) const;
  void mark_name_at_caret();
  void set_mentions(std::vector<Mention> mentions);
  void show_mentions_in_scroll_bar();
  void paint_numbers();
  void paint_mentions();

  ListingLook& look_;
  ListingStudy study_;
  JumpMargin arrows_{*this};
  std::shared_ptr<const StageOutput> wanted_;
  ListingOptions wanted_options_;
  bool on_show_ = false;

  std::vector<Mention> mentions_;
  QString remark_;
  long traced_position_ = 0;             ///< Where the caret was when the marks were last chosen.
  std::function<void()> awaits_values_;  ///< What the user asked for before they had been read.
  std::vector<int> jumped_from_;
};

}  // namespace tilescope::gui
