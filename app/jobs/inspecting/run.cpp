#include "app/jobs/inspecting/run.h"

#include <algorithm>

#include "app/jobs/inspecting/errors.h"
#include "app/jobs/running/launch_run.h"

namespace tilescope::jobs {
namespace {

using interpreter::Writer;

/// The interpretation that has run the most programs. Null where there is no tile IR.
const interpreter::Interpreter* tracer(const Evidence& evidence) {
  const interpreter::Interpreter* best = nullptr;
  for (const Interpretation* run : {evidence.declared.get(), evidence.wide.get()}) {
    if (run != nullptr && (best == nullptr || run->engine().programs_run() > best->programs_run()))
      best = &run->engine();
  }
  return best;
}

int64_t programs_traced(const Evidence& evidence) {
  const interpreter::Interpreter* engine = tracer(evidence);
  return engine != nullptr ? engine->programs_run() : 0;
}

void add_borders(CellMap& map, const Evidence& evidence, const Tensor& tensor) {
  const interpreter::Interpreter* engine = tracer(evidence);
  if (engine == nullptr) return;
  const std::array<int64_t, 3>& grid = evidence.launch.grid;
  draw_borders(map, Plane(tensor.spec.shape), [&](int64_t index) -> int64_t {
    const std::optional<Writer> writer = engine->writer_of(tensor, index);
    return writer ? writer->program[0] + grid[0] * (writer->program[1] + grid[1] * writer->program[2]) : -1;
  });
}

void add_writer(ElementError& element, const std::optional<Writer>& writer, const Evidence& evidence) {
  if (!writer) return;
  element.program.assign(writer->program.begin(), writer->program.end());
  element.store = evidence.kernel->location(writer->store).position;
  element.callers = evidence.kernel->callers(writer->store);
}

Region region_of(const InspectQuery& query, const Plane& plane) {
  const std::vector<int64_t>& numbers = query.region;
  const auto fits = [&](int64_t number) { return number >= 0 && number <= plane.elements; };
  const Region region = numbers.size() == 4 && std::ranges::all_of(numbers, fits)
                            ? Region{numbers[0], numbers[1], numbers[2], numbers[3]}.within(plane.whole())
                            : Region();
  if (region.empty()) throw InputError("usage", "that region holds no element of '" + query.tensor + "'");
  return region;
}

}  // namespace

Inspection survey_run(const LaunchRun& run) {
  const Evidence& evidence = run.evidence();
  const interpreter::Interpreter* engine = tracer(evidence);
  Inspection inspection{.programs_traced = programs_traced(evidence)};
  for (const auto& [name, output] : run.assessment().compared) {
    const ErrorSurvey survey(output);
    const Tensor& tensor = *output.actual.tensor;
    OutputErrors& errors = inspection.outputs.emplace_back(survey.overview());
    if (engine == nullptr) continue;
    add_borders(errors.map, evidence, tensor);
    for (ElementError& element : errors.worst) {
      add_writer(element, engine->writer_of(tensor, *survey.plane().index_of(element.coordinates)), evidence);
    }
  }
  return inspection;
}

Inspection inspect_run(LaunchRun& run, const InspectQuery& query, const JobObserver& observer) {
  const auto found = run.assessment().compared.find(query.tensor);
  if (found == run.assessment().compared.end()) {
    throw InputError("usage", "the last run compared no output named '" + query.tensor + "'");
  }
  const ErrorSurvey survey(found->second);
  const Tensor& tensor = *found->second.actual.tensor;
  Inspection answer;
  if (query.what == "map") {
    answer.map = survey.map(region_of(query, survey.plane()));
    add_borders(*answer.map, run.evidence(), tensor);
  } else {
    const std::optional<int64_t> index = query.region.empty() ? survey.plane().index_of(query.element)
                                                              : survey.worst_in(region_of(query, survey.plane()));
    if (!index) throw InputError("usage", "'" + query.tensor + "' has no such element");
    answer.element = survey.element(*index);
    if (answer.element->grade != grade::kUnwritten) {
      add_writer(*answer.element, run.find_writer(tensor, *index, observer), run.evidence());
    }
  }
  answer.programs_traced = programs_traced(run.evidence());
  return answer;
}

}  // namespace tilescope::jobs
