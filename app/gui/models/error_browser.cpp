#include "app/gui/models/error_browser.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/line_links.h"

namespace tilescope::gui {
namespace {

std::vector<int64_t> as_list(const Region& region) { return {region.row, region.column, region.rows, region.columns}; }

}  // namespace

ErrorBrowser::ErrorBrowser(Session& session, Runner& runner) : session_(session), runner_(runner) {
  for (Signal<>* event : {&session.opened, &runner.started, &runner.finished}) event->connect([this] { take_run(); });
  runner.answered.connect([this](const Report& answer) { take_answer(answer); });
  runner.answer_progressed.connect([this](const Progress& progress) {
    if (!asked_ || asked_->what != "element" || !progress.fraction) return;
    search_ = progress;
    changed();
  });
  runner.noticed.connect([this](const std::string& /*text*/) { changed(); });
}

const OutputResult* ErrorBrowser::output() const {
  if (!run_) return nullptr;
  const auto found = std::ranges::find(run_->outputs, name_, &OutputResult::name);
  return found != run_->outputs.end() ? &*found : nullptr;
}

const OutputErrors* ErrorBrowser::errors() const {
  return inspection_ != nullptr && output() != nullptr ? inspection_->find(name_) : nullptr;
}

void ErrorBrowser::take_run() {
  const std::optional<Report>& report = runner_.report();
  run_ = report ? report->run : std::nullopt;
  inspection_ = report ? report->inspection : nullptr;
  programs_traced_ = inspection_ != nullptr ? inspection_->programs_traced : 0;
  if (report && report->launch) grid_ = report->launch->grid;
  asked_.reset();
  search_.reset();
  if (run_ && !run_->outputs.empty()) {
    const auto failed = std::ranges::find(run_->outputs, false, &OutputResult::passed);
    const bool any_failed = failed != run_->outputs.end();
    if (output() == nullptr || (any_failed && output()->passed))
      name_ = any_failed ? failed->name : run_->outputs[0].name;
  }
  forget_questions();
  output_changed();
}

void ErrorBrowser::forget_questions() {
  viewed_ = {};
  detail_.reset();
  picked_.reset();
  problem_.clear();
  wanted_element_.reset();
  wants_map_ = false;
}

void ErrorBrowser::choose_output(const std::string& name) {
  if (std::exchange(name_, name) == name) return;
  forget_questions();
  output_changed();
}

std::string ErrorBrowser::limitation() const {
  if (runner_.can_answer()) return {};
  return runner_.shows_saved_run() ? "A saved report holds only an overview. Run it to see single elements."
                                   : "The worker that made this run is gone, so only the overview is left. Run again "
                                     "to see single elements.";
}

void ErrorBrowser::look_at(const Region& region) {
  if (errors() == nullptr || region.empty() || std::exchange(viewed_, region) == region) return;
  wants_map_ = true;
  ask_next();
}

void ErrorBrowser::pick(const Region& region) {
  if (errors() == nullptr) return;
  if (runner_.can_answer()) {
    wanted_element_ = {.what = "element", .tensor = name_, .region = as_list(region)};
    return ask_next();
  }
  const Plane plane(errors()->shape);
  for (const ElementError& element : errors()->worst) {
    const std::optional<int64_t> index = plane.index_of(element.coordinates);
    if (index && region.contains(*index / plane.columns, *index % plane.columns)) return pick(element);
  }
  picked_.reset();
  problem_ = "Only the worst elements are known.";
  changed();
}

void ErrorBrowser::pick(const ElementError& element) {
  picked_ = element;
  problem_.clear();
  wanted_element_.reset();
  if (element.program.empty() && runner_.can_answer()) {
    wanted_element_ = {.what = "element", .tensor = name_, .element = element.coordinates};
    ask_next();
  }
  changed();
  announce_writer();
}

void ErrorBrowser::cancel_search() {
  if (!search_) return;
  runner_.stop_answering();
  asked_.reset();
  search_.reset();
  changed();
}

void ErrorBrowser::ask_next() {
  if (asked_ || !runner_.can_answer()) return;
  if (wanted_element_) {
    asked_ = std::exchange(wanted_element_, std::nullopt);
  } else if (std::exchange(wants_map_, false)) {
    asked_ = {.what = "map", .tensor = name_, .region = as_list(viewed_)};
  }
  if (asked_) runner_.ask(*asked_);
}

void ErrorBrowser::take_answer(const Report& answer) {
  const std::optional<InspectQuery> asked = std::exchange(asked_, std::nullopt);
  search_.reset();
  bool found = false;
  if (const Diagnostic* error = first_error(answer)) {
    problem_ = error->message;
  } else if (asked && asked->tensor == name_ && answer.inspection != nullptr) {
    const Inspection& news = *answer.inspection;
    problem_.clear();
    if (news.map) detail_ = news.map;
    found = news.element && !wanted_element_;
    if (found) picked_ = news.element;
    // More programs have shown their tiles.
    if (std::exchange(programs_traced_, news.programs_traced) != news.programs_traced && !news.map) {
      wants_map_ = !viewed_.empty();
    }
  }
  ask_next();
  changed();
  if (found) announce_writer();
}

void ErrorBrowser::announce_writer() {
  if (!picked_ || picked_->program.empty()) return;
  SourcePosition store = picked_->store;
  const auto then = runner_.texts().find(store.file);
  if (const Document* now = session_.document(store.file); now != nullptr && then != runner_.texts().end()) {
    store.line = follow_line(then->second, now->text(), store.line);
  }
  writer_found(store, std::vector(picked_->program));
}

}  // namespace tilescope::gui
