#include "app/jobs/inspecting/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "app/jobs/inspecting/source.h"
#include "app/jobs/inspecting/watcher.h"
#include "core/fill.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using Kind = PlaceValues::Kind;

constexpr std::chrono::seconds kProgramTime(10);
constexpr size_t kMostSites = 512;

/// Filled once for as long as the launch's tensors and the seed stay the same.
TensorSet& inputs_of(const Launch& launch, uint64_t seed, const JobObserver& observer) {
  static std::optional<TensorSet> kept;
  static uint64_t kept_seed = 0;
  static std::vector<std::filesystem::file_time_type> kept_times;
  const std::vector<NamedTensor> wanted = tensors_of(launch);
  std::vector<std::filesystem::file_time_type> times;
  for (const NamedTensor& tensor : wanted) {
    std::error_code missing;  // Filling will say so.
    if (!tensor.spec.file.empty()) times.push_back(std::filesystem::last_write_time(tensor.spec.file, missing));
  }
  const auto is_same = [](const Tensor& a, const NamedTensor& b) { return a.name == b.name && a.spec == b.spec; };
  if (kept && kept_seed == seed && kept_times == times && std::ranges::equal(kept->tensors(), wanted, is_same)) {
    return *kept;
  }
  kept.reset();
  observer.progress({"filling the tensors"});
  TensorSet tensors(wanted);
  fill_tensors(tensors, seed);
  kept_seed = seed;
  kept_times = std::move(times);
  return kept.emplace(std::move(tensors));
}

/// "called at line 17, copy 2 of 4, [0]".
std::vector<std::string> site_labels(const ir::Kernel& kernel, const std::vector<Site>& sites,
                                     const InspectQuery& query) {
  std::vector<std::string> labels;
  for (const Site& site : sites) {
    // A variable that is read has the location of what reads it, which lies in the same call.
    std::vector<std::string> parts = calls_text(kernel, site.op->loc, query.file);
    if (!site.marker.part.empty()) parts.push_back(query.name + site.marker.part);
    labels.push_back(join(parts, ", "));
  }
  std::map<std::string, int> totals;
  for (const std::string& label : labels) ++totals[label];
  std::map<std::string, int> seen;
  for (std::string& label : labels) {
    const int total = totals[label];
    const int ordinal = ++seen[label];
    if (total > 1) label += fmt::format("{}copy {} of {}", label.empty() ? "" : ", ", ordinal, total);
  }
  return labels;
}

std::string constant_remark(const Site& site, const InspectQuery& query) {
  if (site.marker.call) return fmt::format("{}(…) gives {} at compile time.", query.name, site.marker.constant);
  return fmt::format("{}{} is a constexpr: {}", query.name, site.marker.part, site.marker.constant);
}

std::string not_run_remark(const PlaceValues& place, const SiteWatcher& watcher, const InspectQuery& query,
                           const std::string& program) {
  std::string when;
  for (size_t depth = 0; depth < place.loops.size(); ++depth) {
    const LoopTurns& loop = place.loops[depth];
    if (watcher.turn(depth) >= loop.turns) {
      return fmt::format("Line {} did not run in program {}{}: the loop at line {} makes {} turn{} there{}.",
                         query.line, program, when, loop.position.line, loop.turns, loop.turns == 1 ? "" : "s",
                         loop.turns > 0 ? ", counted from 0" : "");
    }
    when += fmt::format(", turn {}", watcher.turn(depth));
  }
  return fmt::format("Line {} did not run in program {}{}: a condition or an early return passes it by.", query.line,
                     program, when);
}

PlaceValues without_sites(const triton::Probe& probe, const InspectQuery& query, const Launch& launch) {
  if (probe.in_combiner()) {
    return {
        .kind = Kind::NotRun,
        .remark = fmt::format("Line {} combines pairs for a reduction or scan, so it has no one value.", query.line)};
  }
  if (probe.reached_line()) return {.remark = fmt::format("'{}' is no variable, load or store.", query.name)};
  return {.kind = Kind::NotInKernel,
          .remark = fmt::format("Line {} did not run: it is no part of {}, or a constexpr condition leaves it out.",
                                query.line, launch.kernel)};
}

interpreter::ProgramId chosen_program(const InspectQuery& query, const Launch& launch) {
  interpreter::ProgramId id{};
  std::copy_n(query.program.begin(), std::min(query.program.size(), id.size()), id.begin());
  for (size_t axis = 0; axis < id.size(); ++axis) {
    if (id[axis] >= 0 && id[axis] < launch.grid[axis]) continue;
    throw InputError("usage", fmt::format("there is no program ({}) in a grid of ({})", fmt::join(id, ", "),
                                          fmt::join(launch.grid, ", ")));
  }
  return id;
}

interpreter::Options watched_by(interpreter::Watcher& watcher) {
  return {.program_time_limit = kProgramTime, .undoes_writes = true, .watcher = &watcher};
}

/// For a query that names an element, the site and the turns are those that wrote it.
void follow_element(const InspectQuery& query, const frontend::Program& program, TensorSet& tensors,
                    const std::vector<Site>& sites, std::optional<size_t>& wanted, std::vector<int64_t>& turns) {
  const auto tensor = std::ranges::find(tensors.tensors(), query.tensor, &Tensor::name);
  if (tensor == tensors.tensors().end()) return;
  WriteWatcher watcher(*tensor, query.region);
  interpreter::Interpreter engine(program.kernel, program.abi, program.launch.grid, tensors, watched_by(watcher));
  watcher.engine = &engine;
  engine.run_program(chosen_program(query, program.launch));
  const auto site = std::ranges::find(sites, watcher.store, [](const Site& one) { return one.op->loc; });
  if (site == sites.end()) return;
  wanted = site - sites.begin();
  turns = watcher.turns;
}

}  // namespace

PlaceValues inspect_program(const JobRequest& request, const JobObserver& observer) {
  const InspectQuery& query = request.inspect;
  const triton::Probe probe({query.file, query.line, query.column});
  const frontend::Program program = read_inspected_program(request);
  std::vector<Site> sites = find_sites(program.kernel);
  if (sites.empty()) return without_sites(probe, query, program.launch);
  PlaceValues place{.occurrences = site_labels(program.kernel, sites, query)};
  if (sites.size() > kMostSites) {
    sites.resize(kMostSites);
    place.occurrences.resize(kMostSites);
  }
  std::optional<size_t> wanted;
  if (!query.element.empty() && static_cast<size_t>(query.element[0]) < sites.size()) wanted = query.element[0];
  if (const Site& site = sites[wanted.value_or(0)]; !site.marker.constant.empty() && !site.marker.call) {
    place.kind = Kind::Constant;
    place.occurrence = static_cast<int>(wanted.value_or(0));
    place.remark = constant_remark(site, query);
    return place;
  }

  const interpreter::ProgramId id = chosen_program(query, program.launch);
  const std::string name = program_text({id.begin(), id.end()}, program.launch.grid);
  TensorSet& tensors = inputs_of(program.launch, request.seed, observer);
  observer.progress({"interpreting program " + name});
  std::vector<int64_t> turns = query.iterations;
  follow_element(query, program, tensors, sites, wanted, turns);
  SiteWatcher watcher(sites, wanted, turns);
  interpreter::Interpreter engine(program.kernel, program.abi, program.launch.grid, tensors, watched_by(watcher));
  watcher.engine = &engine;
  engine.run_program(id);

  const Site& site = sites[watcher.chosen()];
  place.occurrence = static_cast<int>(watcher.chosen());
  for (size_t i = 0; i < sites.size() && sites.size() > 1; ++i) {
    if (!watcher.reached(i)) place.occurrences[i] += " (did not run)";
  }
  for (const ir::Op* loop : site.loops) {
    place.loops.push_back(
        {program.kernel.location(loop->loc).position, watcher.turns_of(loop, site), watcher.turn(place.loops.size())});
  }
  place.kind = !watcher.reached(watcher.chosen()) ? Kind::NotRun : watcher.tile() ? Kind::Values : Kind::Constant;
  if (place.kind == Kind::Values) {
    place.tile = watcher.tile();
    place.access = watcher.access();
  } else {
    place.remark =
        place.kind == Kind::Constant ? constant_remark(site, query) : not_run_remark(place, watcher, query, name);
  }
  if (engine.stopped()) {
    place.remark = fmt::format("Program {} was stopped{}: it takes too long, or waits for another program.", name,
                               place.kind == Kind::NotRun ? " before it came here" : " later on");
  }
  return place;
}

}  // namespace tilescope::jobs
