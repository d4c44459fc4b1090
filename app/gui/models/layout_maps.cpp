#include "app/gui/models/layout_maps.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/toolchain_id.h"
#include "core/inspection.h"
#include "core/report_json.h"

namespace tilescope::gui {
namespace {

/// Among the request's texts, whose other keys are absolute paths.
constexpr const char* kListingKey = "listing";

/// "" for a toolchain that shows no layouts.
std::string stage_with_layouts(const Build& build) {
  for (const std::string& stage : build.stage_names()) {
    if (stage == "layout" || stage == "ttgir") return stage;
  }
  return "";
}

}  // namespace

LayoutMaps::LayoutMaps(Session& session, const std::string& worker_program)
    : session_(session), worker_(worker_program, "layout") {
  session.opened.connect([this] {
    encoder_.drop();
    if (std::exchange(asked_, std::nullopt)) worker_.stop();
    answers_.clear();
  });
  worker_.finished.connect([this](const Report& report) { take_answer(report); });
  worker_.noticed.connect([this](const std::string& text) { session_.noticed(text); });
}

bool LayoutMaps::has_tiles() const {
  const Language language = session_.source().language;
  return !session_.file().empty() && (language == Language::Triton || language == Language::CuTile);
}

const StageOutput* LayoutMaps::listing_of(const Build& build) const {
  const StageOutput* output = build.stage(stage_with_layouts(build));
  return output != nullptr && output->revision == session_.revision() ? output : nullptr;
}

std::string LayoutMaps::why_no_listing(const Build& build) const {
  if (session_.file().empty()) return "Open a Triton or cuTile kernel to see which threads hold its tiles.";
  if (!has_tiles()) return "Only Triton and cuTile kernels have tiles with layouts.";
  const std::string name = front_end_of(build.name());
  if (build.untrusted_folder()) return name + " has not compiled this file, as its folder is not trusted.";
  if (stage_with_layouts(build).empty() && !(session_.is_saved_report() && build.compiling())) {
    return name + " does not tell its layouts. The embedded toolchain shows its own.";
  }
  if (build.compiling()) return "Waiting for " + name + " to compile.";
  const Diagnostic* error = first_error(build.report());
  return name + " has made no layouts" + (error != nullptr ? ": " + error->message : ".");
}

BuildLayouts::Key LayoutMaps::key_of(const Build& build) const {
  const std::string& chosen = session_.choices().arch;
  return {session_.revision(), listing_of(build) != nullptr, chosen.empty() ? build.launched_report().arch : chosen};
}

std::shared_ptr<const BuildLayouts> LayoutMaps::current(const Build& build) {
  if (!has_tiles()) return nullptr;
  std::erase_if(answers_, [this](const auto& entry) { return entry.second->key.revision != session_.revision(); });
  const auto known = answers_.find(&build);
  if (!asked_ && (known == answers_.end() || known->second->key != key_of(build))) ask(build);
  return known != answers_.end() ? known->second : nullptr;
}

void LayoutMaps::ask(const Build& build) {
  asked_ = {&build, {key_of(build), front_end_of(build.name()), session_.texts()}};
  JobRequest request = session_.request(JobKind::Inspect);
  request.arch = asked_->second.key.arch;
  request.inspect = {.what = "layouts"};
  const StageOutput* output = listing_of(build);
  if (output == nullptr) return worker_.submit(std::move(request));
  request.inspect.file = kListingKey;
  encoder_.start([this, request, listing = output->listing](const std::atomic<bool>& /*dropped*/) mutable {
    request.unsaved[kListingKey] = to_json(listing);
    return [this, whole = std::move(request)] { worker_.submit(whole); };
  });
}

void LayoutMaps::take_answer(const Report& report) {
  if (!asked_) return;
  auto [build, answer] = *std::exchange(asked_, std::nullopt);
  if (report.inspection != nullptr) answer.map = report.inspection->layouts;
  if (answer.map == nullptr) {
    const Diagnostic* error = first_error(report);
    answer.map = std::make_shared<LayoutMap>(LayoutMap{.remark = error != nullptr ? error->message : "no answer came"});
  }
  answers_[build] = std::make_shared<const BuildLayouts>(std::move(answer));
  arrived();
}

}  // namespace tilescope::gui
