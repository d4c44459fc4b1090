#include "core/report_json.h"

#include "core/diff/bisection.h"
#include "core/diff/comparison.h"
#include "core/inspection.h"
#include "core/outline.h"
#include "core/profile/profile.h"
#include "core/source_file.h"
#include "core/tuning/tuning.h"

// The shapes are `static`, not in an unnamed namespace, so that the archive's templates find them by their arguments.

namespace tilescope {

void transfer_ordinal(JsonArchive& json, std::string_view key, int& ordinal) {
  json.member(key, [&] {
    if (!json.null(ordinal == 0)) transfer(json, ordinal);
    json.expect(ordinal >= 0, "not be negative");
  });
}

void transfer_nullable(JsonArchive& json, std::string_view key, std::string& text) {
  json.member(key, [&] {
    if (!json.null(text.empty())) json.value(text);
  });
}

void transfer(JsonArchive& json, JobKind& kind) { transfer_named(json, kind, parse_job_kind, "a command"); }

void transfer(JsonArchive& json, SourcePosition& position) {
  transfer_nullable(json, "file", position.file);
  transfer_ordinal(json, "line", position.line);
  transfer_ordinal(json, "column", position.column);
}

void transfer(JsonArchive& json, Diagnostic& diagnostic) {
  json.member("severity", [&] { transfer_enum(json, diagnostic.severity, {"note", "warning", "error"}); });
  json.field("code", diagnostic.code);
  json.required("message", diagnostic.message);
  transfer(json, diagnostic.position);
  json.sparse("callers", diagnostic.callers);
}

static void transfer(JsonArchive& json, ListingLine& line) {
  json.required("text", line.text);
  transfer_nullable(json, "file", line.source.file);
  transfer_ordinal(json, "line", line.source.line);
  json.sparse("column", line.source.column);
  json.sparse("callers", line.callers);
  json.sparse("address", line.address);
  if (json.reading() || line.address || line.ptx_line) json.field("ptx_line", line.ptx_line);
  json.expect(line.ptx_line.value_or(1) > 0, "count lines of PTX from 1");
}

void transfer(JsonArchive& json, Listing& listing) {
  json.required("name", listing.name);
  json.required("lines", listing.lines);
}

void transfer(JsonArchive& json, SourceText& source) {
  json.required("file", source.file);
  json.required("text", source.text);
}

static void transfer(JsonArchive& json, PassOutput& pass) {
  json.required("name", pass.name);
  json.required("listing", pass.listing);
}

static void transfer(JsonArchive& json, Scratch& scratch) {
  json.field("bytes_per_block", scratch.bytes_per_block);
  json.field("alignment", scratch.alignment);
  json.expect(scratch.bytes_per_block >= 0 && scratch.alignment > 0, "have no negative size, and an alignment");
}

static void transfer(JsonArchive& json, TensorMap& map) {
  json.required("box", map.box);
  json.field("swizzle_bytes", map.swizzle_bytes);
  json.required("data_type", map.data_type);
  json.field("fill_with_nan", map.fill_with_nan);
}

void transfer(JsonArchive& json, AbiParameter& parameter) {
  json.field("name", parameter.name);
  json.required("dtype", parameter.dtype);
  json.field("pointer", parameter.pointer);
  json.sparse("tensor", parameter.tensor);
  if (json.reading() || !parameter.pointer || parameter.bits != 0) json.field("bits", parameter.bits);
  json.field("divisor", parameter.divisor);
  json.expect(parameter.divisor > 0, "have a positive divisor");
  json.sparse("scratch", parameter.scratch);
  json.sparse("tensor_map", parameter.tensor_map);
  json.sparse("table", parameter.table);
}

static void transfer(JsonArchive& json, SourceModel& model) {
  json.required("tile", model.tile);
  json.required("abi", model.abi);
}

void transfer(JsonArchive& json, std::array<int, 3>& extents) {
  json.array(
      extents.size(), [&](size_t size) { json.expect(size == extents.size(), "have three extents"); },
      [&](size_t axis) {
        transfer(json, extents[axis]);
        json.expect(extents[axis] > 0, "be positive");
      });
}

void transfer(JsonArchive& json, Binary& binary) {
  json.required("entry", binary.entry);
  json.required("arch", binary.arch);
  json.required("threads", binary.threads);
  json.field("dynamic_shared_bytes", binary.dynamic_shared_bytes);
  json.sparse("block", binary.block);
  json.field("cluster", binary.cluster);
  json.sparse("cooperative", binary.cooperative);
  json.member("cubin", [&] { json.base64(binary.cubin); }, true);
  json.expect(binary.threads > 0 && binary.dynamic_shared_bytes >= 0, "have threads, and no negative size");
}

void transfer(JsonArchive& json, Resources& resources) {
  json.field("registers", resources.registers);
  json.field("spill_bytes", resources.spill_bytes);
  json.field("shared_bytes", resources.shared_bytes);
}

static void transfer(JsonArchive& json, OutputResult& output) {
  json.required("name", output.name);
  json.field("dtype", output.dtype);
  json.field("passed", output.passed);
  json.field("elements", output.elements);
  json.field("compared", output.compared);
  json.field("mismatched", output.mismatched);
  json.field("max_abs_error", output.max_abs_error);
  json.field("relative_error", output.relative_error);
  json.field("tolerance_used", output.tolerance_used);
  json.member("tolerance", [&] {
    json.field("rtol", output.tolerance.rtol);
    json.field("atol", output.tolerance.atol);
    json.field("origin", output.tolerance.origin);
    json.field("detail", output.tolerance.detail);
  });
  json.sparse("near_ties", output.near_ties);
  json.sparse("cause", output.cause);
}

static void transfer(JsonArchive& json, HealthCheck& check) {
  json.required("name", check.name);
  json.field("ok", check.ok);
  json.field("detail", check.detail);
  json.field("needed_for", check.needed_for);
  transfer_nullable(json, "cure", check.cure);
}

static void transfer(JsonArchive& json, DeviceEntry& device) {
  json.required("id", device.id);
  json.field("name", device.name);
  json.field("arch", device.arch);
}

static void transfer(JsonArchive& json, ToolchainEntry& toolchain) {
  json.required("id", toolchain.id);
  json.field("path", toolchain.path);
  json.field("kind", toolchain.kind);
  json.field("version", toolchain.version);
  json.field("origin", toolchain.origin);
  transfer_nullable(json, "problem", toolchain.problem);
  json.field("removable", toolchain.removable);
}

namespace {

/// A list of pairs, as an object from `key` to `value`.
template <class Entry, class Value>
void transfer_table(JsonArchive& json, std::vector<Entry>& entries, std::string Entry::* key, Value Entry::* value) {
  if (json.reading()) {
    for (std::string& name : json.keys()) entries.emplace_back().*key = std::move(name);
  }
  for (Entry& entry : entries) json.field(entry.*key, entry.*value);
}

struct NewerFormat : JsonError {
  explicit NewerFormat(int format)
      : JsonError("this report has format " + std::to_string(format) + ", and this Tilescope reads format " +
                  std::to_string(kReportFormat) + "; upgrade Tilescope") {}
};

void transfer_outcome(JsonArchive& json, Report& report) {
  int format = kReportFormat;
  json.member(
      "format",
      [&] {
        transfer(json, format);
        if (format > kReportFormat) throw NewerFormat(format);
        json.expect(format == kReportFormat, "be 1");
      },
      true);
  json.field("command", report.kind);
  json.member("exit_status", [&] {
    int status = static_cast<int>(report.status);
    transfer(json, status);
    json.expect(status >= 0 && status <= static_cast<int>(ExitStatus::Internal), "be from 0 to 4");
    if (json.reading()) report.status = static_cast<ExitStatus>(status);
  });
  transfer_nullable(json, "kernel", report.kernel);
  transfer_nullable(json, "toolchain", report.toolchain);
  transfer_nullable(json, "arch", report.arch);
  json.field("arch_from_gpu", report.arch_from_gpu);
  json.member("versions", [&] { transfer_table(json, report.versions, &ToolVersion::name, &ToolVersion::version); });
  json.required("diagnostics", report.diagnostics);
  if (!json.reading()) {
    std::vector<std::string> names;
    for (const Guess& guess : report.guesses) names.push_back(guess.name);
    json.field("guessed", names);
  }
  json.field("guesses", report.guesses);
}

/// A run's fields lie at the top of the report, and `verdict` tells whether there are any.
void transfer_run(JsonArchive& json, std::optional<RunResult>& result) {
  if (json.reading()) json.member("verdict", [&] { result.emplace(); });
  if (!result) return;
  RunResult& run = *result;
  json.member("verdict", [&] { transfer_named(json, run.verdict, parse_verdict, "a verdict"); });
  json.field("summary", run.summary);
  json.field("device", run.device);
  json.field("device_name", run.device_name);
  json.field("seed", run.seed);
  json.member("reference", [&] {
    json.member("kind", [&] { transfer_named(json, run.reference, parse_reference_kind, "a kind of reference"); });
  });
  json.member("coverage", [&] {
    json.field("programs", run.coverage.programs);
    json.field("checked", run.coverage.checked);
  });
  json.field("outputs", run.outputs);
  json.sparse("time_us", run.time_us);
  json.sparse("timed_launches", run.timed_launches);
  json.sparse("repeats", run.repeats);
  json.sparse("varying", run.varying);
  json.sparse("sanitized", run.sanitized);
}

void transfer_build(JsonArchive& json, Report& report) {
  json.field("kernel_names", report.kernel_names);
  json.sparse("configurations", report.configurations);
  transfer_nullable(json, "source_file", report.source_file);
  transfer_nullable(json, "launch_file", report.launch_file);
  json.field("resources", report.resources);
  json.member("timings_ms", [&] { transfer_table(json, report.timings, &StageTime::stage, &StageTime::milliseconds); });
  json.field("launch", report.launch);
  json.field("abi", report.abi);
  json.field("sources", report.sources);
  json.field("stages", report.stages);
  json.field("binary", report.binary);
  json.sparse("passes", report.passes);
  json.sparse("model", report.model);
  json.sparse("cached", report.cached);
  json.sparse("label", report.label);
}

}  // namespace

void transfer(JsonArchive& json, Report& report) {
  transfer_outcome(json, report);
  switch (report.kind) {
    case JobKind::Compile:
    case JobKind::Run:
      transfer_run(json, report.run);
      transfer_inspection(json, report.inspection);
      transfer_build(json, report);
      break;
    case JobKind::Doctor:
      json.field("checks", report.checks);
      json.field("devices", report.devices);
      [[fallthrough]];
    case JobKind::Toolchains: json.field("toolchains", report.toolchains); break;
    case JobKind::Diff:
    case JobKind::Bisect:
      json.field("variants", report.variants);
      transfer_comparison(json, report);
      transfer_shared(json, "bisection", report.bisection);
      break;
    case JobKind::Inspect: transfer_inspection(json, report.inspection); break;
    case JobKind::Profile:
      transfer_profile(json, report.profile);
      transfer_build(json, report);
      break;
    case JobKind::Outline: transfer_outline(json, report.outline); break;
    case JobKind::Tune: transfer_shared(json, "tuning", report.tuning); break;
    case JobKind::Trial:
      transfer_run(json, report.run);
      json.field("variants", report.variants);
      break;
  }
}

std::string report_to_json(const Report& report) { return to_json(report); }

Report report_from_json(std::string_view text, const std::string& file) {
  if (is_utf16(text)) throw InputError("report", "the report is UTF-16; save it as UTF-8, or write it with -o", {file});
  try {
    return from_json<Report>(text);
  } catch (const NewerFormat& error) {
    throw InputError("format", error.what(), {file});
  } catch (const JsonError& error) {
    throw InputError(
        "report",
        std::string("this is not a Tilescope report: ") + error.what() + "; save one with `tilescope compile --json`",
        {file});
  }
}

}  // namespace tilescope
