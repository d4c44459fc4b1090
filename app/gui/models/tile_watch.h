#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/runner.h"
#include "core/inspection.h"

class QTimer;

namespace tilescope::gui {

/// A name in a document.
struct Word {
  SourcePosition position;
  std::string text;

  bool operator==(const Word&) const = default;
};

/// What a word of the source holds in the chosen program, at the chosen turn of each loop. A worker of its own
/// interprets that program for each question. The last word that held anything stays, and follows edits.
class TileWatch {
 public:
  TileWatch(Session& session, Runner& runner, const std::string& worker_program);
  ~TileWatch();

  const std::array<int64_t, 3>& grid() const { return grid_; }
  const std::vector<int64_t>& program() const { return program_; }
  void choose_program(const std::vector<int64_t>& program);
  /// Loops are told by their depth, 0 for the outermost, and turns count from 0.
  int64_t turn(size_t depth) const { return depth < turns_.size() ? turns_[depth] : 0; }
  void choose_turn(size_t depth, int64_t turn);
  void choose_occurrence(int index);

  void point_at(const Word& word);
  /// The same, but at once the watched word, whatever it holds.
  void watch(const Word& word);
  /// The watched word is a store. Goes to the turns, and the call, at which it wrote this element.
  void follow_element(std::string tensor, std::vector<int64_t> coordinates);
  /// While it is not active, an edit or a choice asks nothing.
  void set_active(bool active);

  const std::optional<Word>& word() const { return word_; }
  /// Null until there is an answer. With a problem, or while busy, it is that of an earlier question.
  const PlaceValues* values() const { return answer_ != nullptr ? &*answer_->place : nullptr; }
  /// Why there are no values, or "".
  std::string problem() const;
  bool busy() const;
  const std::string& phase() const { return phase_; }
  const WorkerClient& worker() const { return worker_; }

  Signal<> changed;  ///< The choices, the problem or the phase.
  Signal<> values_changed;
  /// What a word that was pointed at holds; null if there is a problem.
  Signal<const Word&, const PlaceValues*> pointed;

 private:
  struct Question {
    Word word;
    bool pointed = false;
    uint64_t version = 0;
  };

  bool has_tiles() const;
  void reset();
  void take_grid();
  void follow_edit(int delay_ms);
  void outdate();
  void ask_next();
  void take_answer(const Report& report);

  Session& session_;
  const Runner& runner_;
  WorkerClient worker_;
  std::unique_ptr<QTimer> debounce_;
  bool active_ = false;

  std::array<int64_t, 3> grid_{1, 1, 1};
  std::vector<int64_t> program_{0, 0, 0};
  std::vector<int64_t> turns_;
  std::optional<int> occurrence_;
  std::optional<std::pair<std::string, std::vector<int64_t>>> sought_;  ///< An element, until the answer comes.
  uint64_t version_ = 0;  ///< Rises with every change that outdates an answer.
  uint64_t revision_ = 0;
  uint64_t seed_ = 0;

  std::optional<Word> word_;
  std::string text_;  ///< Of its document, when `word_` was last placed.
  std::shared_ptr<const Inspection> answer_;
  bool outdated_ = false;
  std::string problem_;
  std::string phase_;

  std::optional<Question> asked_;
  std::optional<Word> pointed_at_;
};

/// Where `word` of the text `from` is in its edited version `to`, if it is still there.
std::optional<Word> follow_word(Word word, const std::string& from, const std::string& to);

}  // namespace tilescope::gui
