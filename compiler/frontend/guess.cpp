#include "compiler/frontend/guess.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/frontend/launch_value.h"
#include "compiler/frontend/reach.h"
#include "compiler/frontend/repairs.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

// A failed static_assert asks for other values, so it earns a long search. Any other error is more likely a mistake
// in the kernel, which someone who is typing wants to see at once.
constexpr int kBudget = 240;
constexpr int kAssertCost = 1;
constexpr int kErrorCost = 6;
constexpr int kLimitCost = 60;

constexpr size_t kMaxGuessesNamed = 6;
constexpr double kMaxGuessedElements = 1 << 28;
constexpr int64_t kElementsUnseen = 1 << 22;

/// Errors that no other guess would cure, though one might hide them.
bool is_final(const Diagnostic& error) {
  return error.code == "syntax" || error.code == "undefined-name" || error.code == "call" || error.code == "usage" ||
         error.code == "file-not-found" || error.position.line == 0;
}

template <typename Table>
Table merged(Table first, const Table& second) {
  first.insert(second.begin(), second.end());
  return first;
}

LaunchSite site_of(const Subject& subject) {
  LaunchSite site = read_launch_sites(subject.kernel, subject.evaluator, subject.module);
  site.dtypes = merged(subject.inductor.dtypes, site.dtypes);
  return site;
}

/// How far lowering got: the line in the kernel, then those in its helpers.
std::vector<int> progress_of(const Diagnostic& error) {
  std::vector<int> lines;
  for (size_t i = error.callers.size(); i > 0; --i) lines.push_back(error.callers[i - 1].line);
  lines.push_back(error.position.line);
  return lines;
}

/// Whether `next` gave a value for a None that `before` failed on. Its own error may then be on an earlier line, where
/// a long expression starts.
bool cures_none(const Failed& next, const Failed& before) {
  if (!next.launch || !before.launch || before.error.message.find("None") == std::string::npos) return false;
  const auto nones = [](const Launch& launch) {
    return std::ranges::count(launch.args, LaunchValue{}, &NamedValue::value);
  };
  return next.error.position != before.error.position && nones(*next.launch) < nones(*before.launch);
}

class Search {
 public:
  Search(const Subject& subject, const Lowering& lower)
      : subject_(subject),
        names_(subject.signature.parameters),
        lower_(lower),
        file_(subject.file),
        usage_(analyse_usage(subject.kernel.function())),
        site_(site_of(subject)),
        supplied_(supplied_arguments(subject.kernel.function())),
        configuration_(
            merged(subject.inductor.likely, first_configuration(subject.kernel.function(), subject.evaluator))),
        proposer_(subject.kernel.function(), usage_, site_, given()) {
    for (size_t i = 0; i < names_.size(); ++i) candidates_.push_back(candidates_for(i));
    for (const NamedValues* hints : {&site_.values, &configuration_}) {
      for (const char* option : {"num_warps", "num_stages", "maxnreg"}) {
        const auto hint = hints->find(option);
        if (hint == hints->end() || file_.options.find(option) != nullptr) continue;
        // A placeholder, such as that of a function which has yet to choose.
        if (hint->second.value == LaunchValue{} || hint->second.value == LaunchValue{int64_t{0}}) continue;
        options_.try_emplace(option, Fallback::fixed(hint->second.value, hint->second.position));
      }
    }
  }

  Attempt run(Findings& findings) {
    std::deque<Picks> queue{Picks(names_.size())};
    std::set<Picks> tried;
    std::optional<Failed> furthest;
    std::optional<Failed> hidden;
    for (int budget = kBudget; budget > 0 && !queue.empty();) {
      const Picks picks = std::move(queue.front());
      queue.pop_front();
      if (!tried.insert(picks).second) continue;
      std::optional<Launch> launch;
      try {
        Program program = attempt(picks, launch);
        if (hidden) findings.diagnostics.push_back(warn_of(*hidden, picks));
        return {program.launch, std::move(program)};
      } catch (const InputError& failure) {
        const Failed failed{picks, failure.diagnostic(), std::move(launch)};
        budget -= is_assertion(failed.error) ? kAssertCost : failed.error.code == "limit" ? kLimitCost : kErrorCost;
        if (!furthest || progress_of(failed.error) > progress_of(furthest->error) || cures_none(failed, *furthest)) {
          furthest = failed;
          if (is_final(failed.error)) break;
          if (!hidden && !is_assertion(failed.error)) hidden = failed;
          queue = propose_repairs(failed, suspects_of(failed.error), candidates_);
        } else if (is_assertion(failed.error) && failed.error.position == furthest->error.position) {
          // The assertion may need two changes.
          for (Picks& next : propose_repairs(failed, suspects_of(failed.error), candidates_))
            queue.push_back(std::move(next));
        }
      }
    }
    if (!furthest->launch) throw InputError(explained(*furthest));
    return {*furthest->launch, std::nullopt, explained(*furthest)};
  }

 private:
  ParameterSet given() const {
    ParameterSet set;
    for (size_t i = 0; i < std::min(names_.size(), set.size()); ++i) {
      const std::string& name = names_[i];
      set[i] = file_.args.find(name) != nullptr || site_.values.contains(name) || supplied_.contains(name) ||
               configuration_.contains(name) || subject_.inductor.stated.contains(name);
    }
    return set;
  }

  Candidates candidates_for(size_t index) {
    const std::string& name = names_[index];
    Candidates proposed = proposer_.propose(static_cast<int>(index));
    if (Node* written = file_.args.find(name)) {
      if (subject_.inductor.stated.contains(name)) complete_from_wrapper(*written);
      if (!proposed.dtypes.empty()) complete_tensor(*written, proposed);
      return {};
    }
    if (subject_.inductor.stated.contains(name)) return {};
    if (subject_.inductor.dtypes.contains(name) && !proposed.dtypes.empty()) {
      return {{proposed.values.front()}, {proposed.dtypes.front()}, {proposed.ranks.front()}};
    }
    std::vector<Fallback> hints;
    const auto add_hint = [&](const NamedValues& values) {
      const auto hint = values.find(name);
      if (hint != values.end()) hints.push_back(Fallback::fixed(hint->second.value, hint->second.position));
    };
    add_hint(site_.values);
    if (const auto supplied = supplied_.find(name); supplied != supplied_.end()) hints.push_back(supplied->second);
    add_hint(configuration_);
    proposed.values.insert(proposed.values.begin(), hints.begin(), hints.end());
    proposed.first_present += hints.size();
    proposed.first_constant += hints.size();
    if (proposed.dtypes.empty()) return proposed;
    proposed.dtypes.insert(proposed.dtypes.begin(), hints.size(), DType::Bool);
    proposed.ranks.insert(proposed.ranks.begin(), hints.size(), proposed.ranks.front());
    return proposed;
  }

  /// `--set x.init=ones` keeps what Inductor's wrapper says of x.
  void complete_from_wrapper(Node& table) const {
    const Fallback& stated = subject_.inductor.stated.at(table.key);
    LaunchScope scope(file_, options_, subject_.evaluator);
    const Node whole = parse_value(spell(stated.compute(scope)), "", stated.position);
    if (table.kind != Node::Kind::Table || whole.find("shape") == nullptr) return;
    const bool is_reshaped = table.find("shape") != nullptr || table.find("file") != nullptr;
    for (const Node& field : whole.children) {
      const bool is_outdated = is_reshaped && (field.key == "shape" || field.key == "strides");
      if (table.find(field.key) == nullptr && !is_outdated) table.put(field);
    }
  }

  /// `--set x.dtype=bf16` leaves the rest of the tensor to be guessed.
  void complete_tensor(Node& table, const Candidates& proposed) {
    if (table.kind != Node::Kind::Table || table.find("descriptor") != nullptr || table.find("value") != nullptr)
      return;
    const bool typed = table.find("dtype") != nullptr || table.find("view_of") != nullptr;
    const bool shaped =
        table.find("shape") != nullptr || table.find("strides") != nullptr || table.find("file") != nullptr;
    if (!typed)
      table.put({.kind = Node::Kind::String, .text = std::string(name_of(proposed.dtypes.front())), .key = "dtype"});
    if (!shaped) {
      std::string shape = "(1024,)";
      if (file_.language == Language::CuTile) shape = fmt::format("(256,) * {}", proposed.ranks.front());
      table.put({.kind = Node::Kind::String, .text = shape, .key = "shape"});
    }
    if (!typed || !shaped) completed_[table.key] = !shaped;
  }

  bool is_guessed(size_t index) const {
    return !candidates_[index].values.empty() || completed_.contains(names_[index]);
  }

  /// Leaves the launch in `evaluated`, for when lowering fails.
  Program attempt(const Picks& picks, std::optional<Launch>& evaluated) const {
    Fallbacks fallbacks = merged(subject_.inductor.stated, options_);
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!candidates_[i].values.empty()) fallbacks[names_[i]] = candidates_[i].values[picks[i]];
    }
    LaunchScope scope(file_, fallbacks, subject_.evaluator);
    Launch launch = evaluate_launch(scope, subject_.signature);
    const auto stated_grid = subject_.inductor.grid && !file_.grid ? subject_.inductor.grid(scope) : std::nullopt;
    if (!file_.grid) launch.grid = stated_grid ? *stated_grid : proposer_.grid(scope);
    const bool grid_guessed = !file_.grid && !stated_grid;
    const size_t own_lets = launch.lets.size();
    for (size_t i = 0; i < names_.size(); ++i) {
      const auto* descriptor = std::get_if<DescriptorSpec>(&launch.args[i].value.data);
      if (descriptor == nullptr || candidates_[i].dtypes.empty()) continue;
      const TensorSpec tensor = proposer_.described_tensor(*descriptor, candidates_[i].dtypes[picks[i]], scope);
      launch.lets.push_back({descriptor->tensor, {tensor}, launch.args[i].position});
    }
    evaluated = launch;
    if (file_.language == Language::Triton) enlarge_tensors(*evaluated);
    evaluated->guesses = list_guesses(*evaluated, own_lets, grid_guessed, scope);

    Program program = lower_(std::move(launch));
    // A cuTile array's shape is already among the kernel's arguments.
    if (file_.language == Language::Triton) fit_tensors(program);
    program.launch.guesses = list_guesses(program.launch, own_lets, grid_guessed, scope);
    return program;
  }

  /// The tensors whose shapes are ours to choose, by name.
  std::map<std::string, TensorSpec*> unshaped_tensors(Launch& launch) const {
    std::map<std::string, TensorSpec*> tensors;
    const auto add = [&](const std::string& name, LaunchValue& value) {
      auto* tensor = std::get_if<TensorSpec>(&value.data);
      if (tensor != nullptr && tensor->view_of.empty() && tensor->shape.size() == 1) tensors[name] = tensor;
    };
    for (size_t i = 0; i < names_.size(); ++i) {
      const auto completed = completed_.find(names_[i]);
      if (completed == completed_.end() ? !is_guessed(i) : !completed->second) continue;
      add(names_[i], launch.args[i].value);
      auto* tuple = std::get_if<LaunchValue::Tuple>(&launch.args[i].value.data);
      for (size_t item = 0; tuple != nullptr && item < tuple->size(); ++item) {
        add(fmt::format("{}.{}", names_[i], item), (*tuple)[item]);
      }
    }
    return tensors;
  }

  /// Without tile IR, nothing says how far the kernel reaches, or what it leaves unwritten.
  void enlarge_tensors(Launch& launch) const {
    int64_t elements = kElementsUnseen;
    for (const NamedValue& argument : launch.args) {
      const auto* size = std::get_if<int64_t>(&argument.value.data);
      if (size != nullptr && *size <= kMaxGuessedElements / 4)
        elements = std::max(elements, 4 * std::max<int64_t>(*size, 0));
    }
    for (const auto& [name, tensor] : unshaped_tensors(launch)) {
      tensor->shape = {elements};
      tensor->partial = true;
    }
  }

  /// Gives each guessed tensor as many elements as the launch may touch.
  void fit_tensors(Program& program) const {
    auto reaches = estimate_reach(program.kernel, program.abi, program.launch.grid);
    const std::vector<NamedTensor> tensors = tensors_of(program.launch);
    for (const auto& [name, tensor] : unshaped_tensors(program.launch)) {
      const Reach& reach = reaches[name];
      const bool viewed = std::ranges::any_of(tensors, [&](const auto& other) { return other.spec.view_of == name; });
      const double least = viewed ? static_cast<double>(tensor->shape[0]) : 1;
      const double elements = std::ceil(reach.bytes / byte_size(tensor->dtype));
      tensor->shape = {static_cast<int64_t>(std::clamp(elements, least, kMaxGuessedElements))};
      // The size is an upper bound, so an element that is left unwritten is no fault of the kernel's.
      tensor->partial = tensor->partial || reach.written;
    }
  }

  std::vector<Guess> list_guesses(const Launch& launch, size_t own_lets, bool grid_guessed, LaunchScope& scope) const {
    std::vector<Guess> guesses;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (is_guessed(i)) guesses.push_back({names_[i], spell(launch.args[i].value)});
    }
    for (size_t i = own_lets; i < launch.lets.size(); ++i) {
      guesses.push_back({launch.lets[i].name, spell(launch.lets[i].value)});
    }
    for (const auto& [name, option] : options_) {
      if (std::ranges::count(names_, name) == 0) guesses.push_back({name, spell(scope.find(name)->value)});
    }
    if (grid_guessed) guesses.push_back({"grid", spell_grid(launch.grid)});
    return guesses;
  }

  /// The guessed parameters that bear on the line of an error.
  std::vector<size_t> suspects_of(const Diagnostic& error) const {
    std::vector<SourcePosition> places = error.callers;
    places.insert(places.begin(), error.position);
    std::vector<size_t> suspects;
    for (const SourcePosition& place : places) {
      const auto line = usage_.lines.find({place.file, place.line});
      for (size_t i = 0; i < names_.size(); ++i) {
        const std::vector<Fallback>& values = candidates_[i].values;
        if (values.empty()) continue;
        // The error may also be in a value itself: a heuristic or a default that cannot be evaluated.
        const bool own = values[0].position.file == place.file && values[0].position.line == place.line;
        const bool computed =
            supplied_.contains(names_[i]) && error.message.find("give " + names_[i] + " ") != std::string::npos;
        if (own || computed || (line != usage_.lines.end() && i < line->second.size() && line->second[i])) {
          suspects.push_back(i);
        }
      }
      if (!suspects.empty()) break;
    }
    return suspects;
  }

  /// "x = ..., N = 64" for the guesses of `failed` that are among `parameters`.
  std::string describe(const Failed& failed, const std::vector<size_t>& parameters) const {
    std::vector<std::string> parts;
    for (const size_t i : parameters) {
      if (!failed.launch) break;
      const auto guess = std::ranges::find(failed.launch->guesses, names_[i], &Guess::name);
      if (guess == failed.launch->guesses.end()) continue;
      const bool is_tensor = guess->value.starts_with("{ dtype") && !candidates_[i].dtypes.empty();
      parts.push_back(is_tensor
                          ? fmt::format("{}.dtype = {}", names_[i], name_of(candidates_[i].dtypes[failed.picks[i]]))
                          : fmt::format("{} = {}", names_[i], guess->value));
    }
    if (parts.size() > kMaxGuessesNamed) {
      parts.resize(kMaxGuessesNamed);
      parts.emplace_back("...");
    }
    return join(parts, ", ");
  }

  Diagnostic explained(const Failed& failed) const {
    Diagnostic error = failed.error;
    const bool blameless = is_final(error) || error.code == "unsupported";
    const std::string guesses = blameless ? "" : describe(failed, suspects_of(error));
    if (!guesses.empty()) {
      error.message +=
          fmt::format(" (with the guessed {}; give the real values with --set NAME=EXPR or in a launch file)", guesses);
    }
    return error;
  }

  /// Another guess may only have stepped round a real mistake.
  Diagnostic warn_of(const Failed& failed, const Picks& picks) const {
    std::vector<size_t> changed;
    for (size_t i = 0; i < picks.size(); ++i) {
      if (picks[i] != failed.picks[i]) changed.push_back(i);
    }
    const std::string guesses = describe(failed, changed);
    Diagnostic warning = failed.error;
    warning.severity = Severity::Warning;
    warning.code = "guess-changed";
    warning.message = fmt::format("the first guess{} was dropped, because with it: {}",
                                  guesses.empty() ? "" : " (" + guesses + ")", failed.error.message);
    return warning;
  }

  const Subject& subject_;
  const std::vector<std::string>& names_;
  const Lowering& lower_;
  LaunchFile file_;
  Usage usage_;
  LaunchSite site_;
  Fallbacks supplied_;
  NamedValues configuration_;
  Proposer proposer_;
  std::vector<Candidates> candidates_;     ///< By parameter; empty for one that was set.
  std::map<std::string, bool> completed_;  ///< Tensors set only in part, and whether their shape is a guess.
  Fallbacks options_;
};

}  // namespace

Attempt guess_program(const Subject& subject, const Lowering& lower, Findings& findings) {
  return Search(subject, lower).run(findings);
}

}  // namespace tilescope::frontend
