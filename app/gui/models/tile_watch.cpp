#include "app/gui/models/tile_watch.h"

#include <QRegularExpression>
#include <QTimer>
#include <algorithm>
#include <utility>

#include "app/gui/models/line_links.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

/// The columns at which `name` stands as a whole word in a line of `text`.
std::vector<int> columns_of(const std::string& name, const std::string& text, int line) {
  const std::vector<std::string_view> lines = split_lines(text);
  if (line < 1 || line > std::ssize(lines)) return {};
  const QString code = QString::fromUtf8(lines[line - 1]);
  const QRegularExpression whole("\\b" + QRegularExpression::escape(QString::fromStdString(name)) + "\\b",
                                 QRegularExpression::UseUnicodePropertiesOption);
  std::vector<int> columns;
  for (const QRegularExpressionMatch& match : whole.globalMatch(code)) {
    columns.push_back(static_cast<int>(code.left(match.capturedStart()).toUcs4().size()) + 1);
  }
  return columns;
}

}  // namespace

std::optional<Word> follow_word(Word word, const std::string& from, const std::string& to) {
  SourcePosition& position = word.position;
  const std::vector<int> before = columns_of(word.text, from, position.line);
  if (const int line = follow_line(from, to, position.line)) position.line = line;
  const std::vector<int> after = columns_of(word.text, to, position.line);
  if (after.empty()) return std::nullopt;
  const size_t rank = std::ranges::lower_bound(before, position.column) - before.begin();
  position.column = after[std::min(rank, after.size() - 1)];
  return word;
}

TileWatch::TileWatch(Session& session, Runner& runner, const std::string& worker_program)
    : session_(session),
      runner_(runner),
      worker_(worker_program, "inspection", WorkerClient::Start::Slow),
      debounce_(std::make_unique<QTimer>()) {
  debounce_->setSingleShot(true);
  debounce_->callOnTimeout([this] { ask_next(); });
  session.opened.connect([this] { reset(); });
  session.revised.connect([this](int delay_ms) { follow_edit(delay_ms); });
  session.compile_finished.connect([this] { take_grid(); });
  session.language_changed.connect([this] { changed(); });
  runner.options_changed.connect([this] {
    if (std::exchange(seed_, runner_.options().seed) != runner_.options().seed) outdate();
  });
  worker_.progressed.connect([this](const Progress& progress) {
    phase_ = progress.phase;
    changed();
  });
  worker_.finished.connect([this](const Report& report) { take_answer(report); });
  worker_.noticed.connect([this](const std::string& text) { session_.noticed(text); });
}

TileWatch::~TileWatch() = default;

bool TileWatch::has_tiles() const {
  return session_.source().language == Language::Triton || session_.source().language == Language::CuTile;
}

std::string TileWatch::problem() const {
  return has_tiles() ? problem_
                     : "There is no tile IR for this file. Only Triton and cuTile kernels have tiles to show.";
}

bool TileWatch::busy() const { return asked_ || debounce_->isActive(); }

void TileWatch::reset() {
  worker_.stop();  // It holds the other launch's tensors.
  debounce_->stop();
  asked_.reset();
  pointed_at_.reset();
  word_.reset();
  answer_.reset();
  occurrence_.reset();
  outdated_ = false;
  problem_.clear();
  grid_ = {1, 1, 1};
  program_ = {0, 0, 0};
  turns_.clear();
  sought_.reset();
  values_changed();
  changed();
}

void TileWatch::take_grid() {
  const std::optional<Launch>& launch = session_.launched_report().launch;
  if (!launch || std::exchange(grid_, launch->grid) == launch->grid) return;
  choose_program(program_);
  changed();
}

void TileWatch::choose_program(const std::vector<int64_t>& program) {
  std::vector<int64_t> inside(3);
  for (size_t axis = 0; axis < std::min(program.size(), inside.size()); ++axis) {
    inside[axis] = std::max<int64_t>(0, std::min(program[axis], grid_[axis] - 1));
  }
  if (std::exchange(program_, inside) != inside) outdate();
}

void TileWatch::choose_turn(size_t depth, int64_t turn) {
  if (turns_.size() <= depth) turns_.resize(depth + 1);
  if (std::exchange(turns_[depth], turn) != turn) outdate();
}

void TileWatch::choose_occurrence(int index) {
  occurrence_ = index;
  outdate();
}

void TileWatch::point_at(const Word& word) {
  pointed_at_ = word;
  ask_next();
}

void TileWatch::watch(const Word& word) {
  const Document* document = session_.document(word.position.file);
  if (document == nullptr) return;
  if (word != word_) {
    occurrence_.reset();
    answer_.reset();
  }
  word_ = word;
  text_ = document->text();
  pointed_at_.reset();
  values_changed();
  outdate();
}

void TileWatch::follow_element(std::string tensor, std::vector<int64_t> coordinates) {
  sought_.emplace(std::move(tensor), std::move(coordinates));
  outdate();
}

void TileWatch::set_active(bool active) {
  active_ = active;
  ask_next();
}

void TileWatch::follow_edit(int delay_ms) {
  if (std::exchange(revision_, session_.revision()) == session_.revision()) return;
  pointed_at_.reset();
  if (const Document* document = word_ ? session_.document(word_->position.file) : nullptr) {
    // A word that is gone keeps its old place and text, so that an undo brings it back.
    if (const std::optional<Word> moved = follow_word(*word_, text_, document->text())) {
      word_ = moved;
      text_ = document->text();
    }
  }
  if (active_ && word_) debounce_->start(delay_ms);
  outdate();
}

void TileWatch::outdate() {
  ++version_;
  outdated_ = word_.has_value();
  ask_next();
  changed();
}

void TileWatch::ask_next() {
  if (asked_ || !has_tiles() || session_.file().empty()) return;
  if (pointed_at_) {
    asked_ = {*std::exchange(pointed_at_, std::nullopt), true, version_};
  } else if (active_ && !debounce_->isActive() && std::exchange(outdated_, false)) {
    const Document* document = session_.document(word_->position.file);
    if (document != nullptr && document->text() != text_) {
      problem_ = "'" + word_->text + "' is no longer on that line.";
      return changed();
    }
    asked_ = {*word_, false, version_};
  } else {
    return;
  }
  const Word& word = asked_->word;
  JobRequest request = session_.request(JobKind::Inspect);
  // So that a source that asks which GPU it is on is read as it was for the listings.
  if (request.arch.empty()) request.arch = session_.launched_report().arch;
  request.seed = runner_.options().seed;
  request.inspect = {.what = "program",
                     .program = program_,
                     .iterations = turns_,
                     .file = word.position.file,
                     .line = word.position.line,
                     .column = word.position.column,
                     .name = word.text};
  if (occurrence_ && word == word_) request.inspect.element = {*occurrence_};
  if (sought_ && word == word_) std::tie(request.inspect.tensor, request.inspect.region) = *sought_;
  phase_ = "starting";
  worker_.submit(std::move(request));
  changed();
}

void TileWatch::take_answer(const Report& report) {
  const Question question = *std::exchange(asked_, std::nullopt);
  const PlaceValues* place =
      report.inspection != nullptr && report.inspection->place ? &*report.inspection->place : nullptr;
  const Document* document = session_.document(question.word.position.file);
  if (question.version == version_ && document != nullptr) {
    const Diagnostic* error = first_error(report);
    const bool holds_nothing = place != nullptr && (place->kind == PlaceValues::Kind::Nothing ||
                                                    place->kind == PlaceValues::Kind::NotInKernel);
    if (place == nullptr) problem_ = error != nullptr ? error->message : "The worker gave no answer.";
    if (place != nullptr && !(question.pointed && holds_nothing)) {
      if (question.word != word_) occurrence_.reset();
      if (std::exchange(sought_, std::nullopt) && question.word == word_) {
        occurrence_ = place->occurrence;
        turns_.clear();
        for (const LoopTurns& loop : place->loops) turns_.push_back(loop.chosen);
      }
      word_ = question.word;
      text_ = document->text();
      answer_ = report.inspection;
      outdated_ = false;
      problem_.clear();
      values_changed();
    }
    if (question.pointed) pointed(question.word, place);
  }
  ask_next();
  changed();
}

}  // namespace tilescope::gui
