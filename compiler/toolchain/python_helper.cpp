#include "compiler/toolchain/python_helper.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/mlir_listing.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/report_json.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Each holds a few hundred megabytes of a compiler.
constexpr size_t kWarmHelpers = 4;
constexpr size_t kLogLines = 12;
constexpr size_t kLogBytes = 8192;
/// Tells a message from whatever the interpreter printed before our script took its stdout.
constexpr std::string_view kMessageMark = "@tilescope ";

using Texts = std::map<std::string, std::string>;

void transfer_texts(JsonArchive& json, std::string_view key, Texts& texts) {
  if (!json.reading() && texts.empty()) return;
  json.member(key, [&] {
    if (json.reading()) {
      for (const std::string& name : json.keys()) texts[name];
    }
    for (auto& [name, text] : texts) json.field(name, text);
  });
}

std::string request_json(PythonFrontEnd front_end, BuildRequest request) {
  std::string arch = request.target.chip_name();
  return JsonArchive::write([&](JsonArchive& json) {
    json.field("id", request.toolchain.front_end.id);
    json.field("launch", request.launch);
    json.field("sm", request.target.sm);
    json.field("arch", arch);
    json.field("max_shared_bytes", request.target.max_shared_bytes);
    json.field("inside_string", request.inside_string);
    json.field("passes", request.passes);
    transfer_texts(json, "unsaved", request.unsaved);
    transfer_texts(json, "settings", front_end.settings);
  });
}

Listing read_listing(const std::string& stage, std::string_view text) {
  if (stage == "llvm") return llvm_listing(text);
  return stage == "ptx" ? ptx_listing(text) : mlir_listing(stage, text);
}

/// Adds the messages about one request to its build.
class Answer {
 public:
  Answer(const BuildRequest& request, Build& build) : request_(request), build_(build) {}

  std::string phase = "starting";
  Texts texts;
  std::optional<Failure> failure;
  bool complete = false;

  /// Throws JsonError.
  void read(std::string_view message) {
    JsonArchive::read(message, [&](JsonArchive& json) {
      json.member("progress", [&] {
        json.value(phase);
        request_.observer.progress({phase});
      });
      json.member("stage", [&] { build_.stages.push_back(listing_in(json)); });
      json.member("pass", [&] { read_pass(json); });
      json.member("timing", [&] {
        StageTime& time = build_.timings.emplace_back();
        json.required("stage", time.stage);
        json.required("milliseconds", time.milliseconds);
      });
      json.member("version", [&] {
        ToolVersion& version = build_.versions.emplace_back();
        json.required("name", version.name);
        json.required("version", version.version);
      });
      json.member("diagnostic", [&] { transfer(json, build_.diagnostics.emplace_back()); });
      json.member("failure", [&] { read_failure(json); });
      json.field("sources", build_.sources);
      json.field("dependencies", build_.dependencies);
      json.field("kernel_names", build_.kernel_names);
      json.field("abi", build_.abi);
      json.field("binary", build_.binary);
      json.field("resources", build_.resources);
      json.field("ptxas_flags", build_.ptxas_flags);
      transfer_texts(json, "texts", texts);
      json.field("complete", complete);
    });
  }

 private:
  static Listing listing_in(JsonArchive& json) {
    std::string stage;
    std::string text;
    json.required("stage", stage);
    json.required("text", text);
    return read_listing(stage, text);
  }

  void read_pass(JsonArchive& json) {
    PassOutput pass{.listing = listing_in(json)};
    json.required("name", pass.name);
    const bool changed =
        build_.passes.empty() || !std::ranges::equal(build_.passes.back().listing.lines, pass.listing.lines, {},
                                                     &ListingLine::text, &ListingLine::text);
    if (changed) build_.passes.push_back(std::move(pass));
  }

  void read_failure(JsonArchive& json) {
    int status = 0;
    Diagnostic diagnostic;
    json.required("status", status);
    json.expect(status >= static_cast<int>(ExitStatus::BadInput) && status <= static_cast<int>(ExitStatus::Internal),
                "have the status of a failure");
    transfer(json, diagnostic);
    if (!failure) failure.emplace(static_cast<ExitStatus>(status), std::move(diagnostic));
  }

  const BuildRequest& request_;
  Build& build_;
};

/// One interpreter.
class Helper {
 public:
  Helper(const Command& command, std::string identity) : identity_(std::move(identity)), child_(command) {}

  const std::string& identity() const { return identity_; }

  /// Whether it has outlived its wait. Whatever it said meanwhile is dropped.
  bool is_alive() {
    std::string stale;
    return child_.pump(stale, stale, deadline_in(0)) != ChildProcess::State::Ended;
  }

  /// Returns what went wrong with the interpreter itself, if anything did.
  std::optional<std::string> ask(const std::string& request, double seconds, Answer& answer) {
    child_.send(request + "\n");
    const Deadline deadline = deadline_in(seconds);
    std::string out;
    std::string log;
    const auto with_log = [&](const std::string& what) {
      return fmt::format("{} while {}{}{}", what, answer.phase, trim(log).empty() ? "" : "\n",
                         last_lines(log, kLogLines));
    };
    while (!answer.complete) {
      const size_t seen = out.size();
      const ChildProcess::State state = child_.pump(out, log, deadline);
      if (log.size() > 2 * kLogBytes) log.erase(0, log.size() - kLogBytes);
      if (state == ChildProcess::State::TimedOut) return with_log(fmt::format("was stopped after {} s", seconds));
      if (state == ChildProcess::State::Ended) return with_log(child_.wait().describe());
      if (out.find('\n', seen) == std::string::npos) continue;
      const size_t whole = out.rfind('\n') + 1;
      try {
        for (const std::string_view line : split_lines(std::string_view(out).substr(0, whole))) {
          if (line.starts_with(kMessageMark)) answer.read(line.substr(kMessageMark.size()));
        }
      } catch (const JsonError& error) {
        return with_log(fmt::format("gave an answer that cannot be read ({})", error.what()));
      }
      out.erase(0, whole);
    }
    return std::nullopt;
  }

 private:
  std::string identity_;
  ChildProcess child_;
};

/// Changes when the package is replaced, so that a warm interpreter is not asked about another installation.
std::string identity_of(const Command& command, const Part& part) {
  struct stat status{};
  stat((part.path + "/__init__.py").c_str(), &status);
  return fmt::format("{}\n{} {} {}", join(command.argv, "\n"), part.version, status.st_ino, status.st_mtime);
}

/// The most recently used is last. A child dies with the thread that started it, so threads cannot share these.
thread_local std::vector<std::unique_ptr<Helper>> idle_helpers;

std::unique_ptr<Helper> take_helper(const PythonFrontEnd& front_end, const Part& part) {
  const std::string& name = front_end.script;
  const std::string script = name.starts_with('/') ? name : paths::resources() + "/python/" + name;
  const Command command{{part.python, "-B", script, part.path, part.python_path}, {"PYTHONSAFEPATH=", "PYTHONUTF8=1"}};
  const std::string identity = identity_of(command, part);
  const auto found = std::ranges::find(idle_helpers, identity, &Helper::identity);
  if (found != idle_helpers.end()) {
    std::unique_ptr<Helper> helper = std::move(*found);
    idle_helpers.erase(found);
    if (helper->is_alive()) return helper;
  }
  if (idle_helpers.size() >= kWarmHelpers) idle_helpers.erase(idle_helpers.begin());
  return std::make_unique<Helper>(command, identity);
}

}  // namespace

std::map<std::string, std::string> build_in_python(const PythonFrontEnd& front_end, const BuildRequest& request,
                                                   Build& build) {
  const Part& part = request.toolchain.front_end;
  std::unique_ptr<Helper> helper = take_helper(front_end, part);
  Answer answer(request, build);
  if (const auto fault = helper->ask(request_json(front_end, request), front_end.seconds, answer)) {
    throw MachineError("tool-failed", fmt::format("{}, in {}, {}", part.id, part.python, *fault));
  }
  // After a fault of the machine's, the user may well mend the environment before trying again.
  const ExitStatus status = answer.failure ? answer.failure->status() : ExitStatus::Success;
  if (status != ExitStatus::MachineLacks) idle_helpers.push_back(std::move(helper));
  if (status == ExitStatus::Success) return std::move(answer.texts);
  const Diagnostic& cause = answer.failure->diagnostic();
  if (status == ExitStatus::BadInput) throw InputError(cause);
  if (status == ExitStatus::MachineLacks) throw MachineError(cause.code, cause.message);
  throw InternalError(cause.message);
}

}  // namespace tilescope::toolchain
