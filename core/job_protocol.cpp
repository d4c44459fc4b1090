#include "core/job_protocol.h"

#include "core/report_json.h"
#include "core/tuning/options.h"

namespace tilescope {

static void transfer(JsonArchive& json, Side& side) {
  json.field("label", side.label);
  json.member("file", [&] { json.exact(side.file); });
  json.field("toolchain", side.toolchain);
  json.field("arch", side.arch);
  json.field("sets", side.sets);
}

static void transfer(JsonArchive& json, DiffOptions& diff) {
  json.field("sides", diff.sides);
  json.field("run", diff.run);
  json.field("fail_on", diff.fail_on);
}

static void transfer(JsonArchive& json, BisectOptions& bisect) {
  json.field("good", bisect.good);
  json.field("bad", bisect.bad);
  json.field("on", bisect.on);
}

static void transfer(JsonArchive& json, ToolchainChange& change) {
  json.field("action", change.action);
  json.member("subject", [&] { json.exact(change.subject); });
  json.field("name", change.name);
}

static void transfer(JsonArchive& json, InspectQuery& query) {
  json.field("what", query.what);
  json.sparse("tensor", query.tensor);
  json.sparse("region", query.region);
  json.sparse("element", query.element);
  json.sparse("program", query.program);
  json.sparse("iterations", query.iterations);
  json.member("file", [&] { json.exact(query.file); });
  json.sparse("line", query.line);
  json.sparse("column", query.column);
  json.sparse("name", query.name);
}

static void transfer(JsonArchive& json, ProfileOptions& options) {
  json.sparse("mode", options.mode);
  json.sparse("metrics", options.metrics);
  json.sparse("skip", options.skip);
  json.member("baseline", [&] { json.exact(options.baseline); });
}

static void transfer(JsonArchive& json, OutlineQuery& query) {
  std::vector<std::string>& files = query.files;
  json.member("files", [&] {
    json.array(files.size(), [&](size_t size) { files.resize(size); }, [&](size_t i) { json.exact(files[i]); });
  });
  json.sparse("name", query.name);
}

static void transfer(JsonArchive& json, JobRequest& request) {
  json.required("job", request.kind);
  json.field("generation", request.generation);
  json.member("file", [&] { json.exact(request.file); });
  json.field("kernel", request.kernel);
  json.field("arch", request.arch);
  json.field("toolchain", request.toolchain);
  json.field("sets", request.sets);
  json.member("unsaved", [&] {
    if (json.reading()) {
      for (const std::string& path : json.keys()) request.unsaved[path] = {};
    }
    for (auto& [path, text] : request.unsaved) json.field(path, text);
  });
  json.field("no_cache", request.no_cache);
  json.field("last_stage", request.last_stage);
  json.field("passes", request.passes);
  json.field("device", request.device);
  json.field("seed", request.seed);
  json.field("full", request.full);
  json.sparse("sanitize", request.sanitize);
  json.member("save", [&] { json.exact(request.save); });
  json.member("python", [&] { json.exact(request.python); });
  json.field("timeout_seconds", request.timeout_seconds);
  json.sparse("diff", request.diff);
  json.sparse("bisect", request.bisect);
  json.sparse("change", request.change);
  json.sparse("inspect", request.inspect);
  json.sparse("profile", request.profile);
  json.sparse("outline", request.outline);
  transfer_shared(json, "tune", request.tune);
  transfer_shared(json, "trial", request.trial);
}

static void transfer(JsonArchive& json, WorkerMessage& message) {
  json.member(
      "message",
      [&] { transfer_enum(json, message.kind, {"hello", "progress", "stage", "draft", "report", "skipped"}); }, true);
  json.field("generation", message.generation);
  switch (message.kind) {
    case WorkerMessage::Kind::Hello:
      json.required("protocol", message.protocol);
      json.field("version", message.version);
      break;
    case WorkerMessage::Kind::Progress:
      json.field("phase", message.progress.phase);
      json.sparse("kernel_deadline_seconds", message.progress.kernel_deadline_seconds);
      json.sparse("fraction", message.progress.fraction);
      break;
    case WorkerMessage::Kind::Stage: json.required("stage", message.stage); break;
    case WorkerMessage::Kind::Draft: json.required("report", message.report); break;
    case WorkerMessage::Kind::Report:
      json.field("last", message.last);
      json.required("report", message.report);
      break;
    case WorkerMessage::Kind::Skipped: break;
  }
}

std::string encode_request(const JobRequest& request) { return to_json(request) + '\n'; }

std::string encode_message(const WorkerMessage& message) { return to_json(message) + '\n'; }

JobRequest decode_request(std::string_view line) {
  try {
    return from_json<JobRequest>(line);
  } catch (const JsonError& error) {
    throw InputError("usage", std::string("the worker was sent something that is not a request: ") + error.what());
  }
}

std::optional<WorkerMessage> decode_message(std::string_view line) {
  // A banner with no final newline shares its line with the first message.
  const size_t start = line.find(R"({"message")");
  if (start == std::string_view::npos) return std::nullopt;
  try {
    return from_json<WorkerMessage>(line.substr(start));
  } catch (const JsonError& error) {
    // Ignoring it could leave the client waiting for ever, and which request it answered is unknown.
    WorkerMessage message{.kind = WorkerMessage::Kind::Report, .generation = kEveryGeneration, .last = true};
    message.report.fail(InternalError(std::string("the worker sent a damaged message: ") + error.what()));
    return message;
  }
}

std::optional<std::string> take_line(std::string& buffer) {
  const size_t end = buffer.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = buffer.substr(0, end);
  buffer.erase(0, end + 1);
  return line;
}

}  // namespace tilescope
