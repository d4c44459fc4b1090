#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/gui/models/runner.h"
#include "core/inspection.h"

namespace tilescope::gui {

/// The errors of the last run, an output at a time. The report has an overview; finer maps and single elements come
/// from the worker that made the run, one question at a time.
class ErrorBrowser {
 public:
  ErrorBrowser(Session& session, Runner& runner);

  /// Null while there is no run with a verdict.
  const RunResult* run() const { return run_ ? &*run_ : nullptr; }
  const std::array<int64_t, 3>& grid() const { return grid_; }
  /// The chosen output: at first one that failed, if any did.
  const OutputResult* output() const;
  /// Null if that output was not compared.
  const OutputErrors* errors() const;
  void choose_output(const std::string& name);

  /// Asks for as fine a map of the region as there can be.
  void look_at(const Region& region);
  const std::optional<CellMap>& detail() const { return detail_; }
  /// Why only the overview is to be had, or "".
  std::string limitation() const;
  int64_t programs_traced() const { return programs_traced_; }

  /// The worst element of the region.
  void pick(const Region& region);
  void pick(const ElementError& element);
  const std::optional<ElementError>& picked() const { return picked_; }
  /// What went wrong with the last question, or "".
  const std::string& problem() const { return problem_; }

  bool busy() const { return asked_.has_value(); }
  /// Set while more programs are being interpreted to find a writer.
  const std::optional<Progress>& search() const { return search_; }
  /// Costs the worker, and with it the finer maps.
  void cancel_search();

  Signal<> output_changed;  ///< Or the run.
  Signal<> changed;         ///< The detail, the pick, the search or the problem.
  /// For a pick: the store, in the documents as they are now, and the program.
  Signal<const SourcePosition&, const std::vector<int64_t>&> writer_found;

 private:
  void take_run();
  void forget_questions();
  void ask_next();
  void take_answer(const Report& answer);
  void announce_writer();

  const Session& session_;
  Runner& runner_;
  std::optional<RunResult> run_;
  std::shared_ptr<const Inspection> inspection_;
  std::array<int64_t, 3> grid_{1, 1, 1};
  int64_t programs_traced_ = 0;
  std::string name_;

  Region viewed_;
  std::optional<CellMap> detail_;
  std::optional<ElementError> picked_;
  std::string problem_;
  std::optional<Progress> search_;

  std::optional<InspectQuery> asked_;
  std::optional<InspectQuery> wanted_element_;
  bool wants_map_ = false;
};

}  // namespace tilescope::gui
