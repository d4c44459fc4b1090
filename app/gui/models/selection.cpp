#include "app/gui/models/selection.h"

#include <algorithm>

namespace tilescope::gui {

Selection::Selection(Session& session) : session_(session), look_(session) {
  session.opened.connect([this] {
    chain_.clear();
    picked_in_editor_ = true;
    build_ = nullptr;
  });
  session.stage_changed.connect([this](const Build& build, const std::string& stage) {
    if (&build == build_ && stage == stage_) build_ = nullptr;
  });
  session.results_changed.connect([this] { refreshed(); });
}

void Selection::pick_source(const std::string& file, int line) {
  chain_ = {{file, line}};
  picked_in_editor_ = true;
  build_ = nullptr;
  picked();
}

void Selection::pick_listing(const Build& build, const StageOutput& output, int index) {
  if (index < 0 || index >= std::ssize(output.listing.lines)) return;
  chain_ = follow(chain_of(output.listing.lines[index]), output.texts, Direction::ToPresent);
  picked_in_editor_ = false;
  stage_ = output.listing.name;
  build_ = build.stage(stage_) == &output ? &build : nullptr;
  index_ = index;
  picked();
}

void Selection::pick_code(const CallChain& chain, const Texts& texts) {
  chain_ = follow(chain, texts, Direction::ToPresent);
  picked_in_editor_ = false;
  build_ = nullptr;
  picked();
}

Highlight Selection::in_stage(const Build& build, const StageOutput& output) const {
  Highlight highlight{in_listing(output.listing, output.texts)};
  if (build.stage(output.listing.name) == &output) highlight.exact = exact_lines(build, output.listing.name);
  return highlight;
}

std::vector<int> Selection::in_listing(const Listing& listing, const Texts& texts) const {
  return lines_from(listing, follow(chain_, texts, Direction::ToPast));
}

Highlight Selection::in_document(const std::string& file) const {
  Highlight highlight;
  for (size_t depth = 0; depth < chain_.size(); ++depth) {
    if (chain_[depth].file != file || chain_[depth].line <= 0) continue;
    (depth == 0 && !picked_in_editor_ ? highlight.exact : highlight.related).push_back(chain_[depth].line - 1);
  }
  std::ranges::sort(highlight.related);
  return highlight;
}

std::vector<int> Selection::exact_lines(const Build& build, const std::string& stage) const {
  if (&build != build_) return {};
  if (stage == stage_) return {index_};
  const StageOutput* ptx = build.stage("ptx");
  const StageOutput* sass = build.stage("sass");
  if (ptx == nullptr || sass == nullptr || ptx->revision != sass->revision) return {};
  if (stage_ == "ptx" && stage == "sass") return instructions_from(sass->listing, index_);
  if (stage_ == "sass" && stage == "ptx") {
    const int line = sass->listing.lines[index_].ptx_line.value_or(0);
    if (line >= 1 && line <= std::ssize(ptx->listing.lines)) return {line - 1};
  }
  return {};
}

CallChain Selection::follow(CallChain chain, const Texts& texts, Direction direction) const {
  for (SourcePosition& position : chain) {
    const Document* document = session_.document(position.file);
    if (document == nullptr) continue;
    const auto sent = texts.find(position.file);
    const std::string& past = sent != texts.end() ? sent->second : document->first_text();
    position.line = direction == Direction::ToPresent ? follow_line(past, document->text(), position.line)
                                                      : follow_line(document->text(), past, position.line);
  }
  return chain;
}

}  // namespace tilescope::gui
