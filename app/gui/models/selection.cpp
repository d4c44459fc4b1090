#include "app/gui/models/selection.h"

namespace tilescope::gui {

Selection::Selection(Session& session) : session_(session) {
  session.opened.connect([this] {
    chain_.clear();
    origin_.clear();
    index_.reset();
  });
  session.stage_changed.connect([this](const std::string& stage) {
    if (stage == origin_) index_.reset();
  });
  session.compile_finished.connect([this] { refreshed(); });
}

void Selection::pick_source(const std::string& file, int line) {
  chain_ = {{file, line}};
  origin_.clear();
  index_.reset();
  picked();
}

void Selection::pick_listing(const std::string& stage, int index) {
  const StageOutput* output = session_.stage(stage);
  if (output == nullptr || index < 0 || index >= std::ssize(output->listing.lines)) return;
  chain_ = follow(chain_of(output->listing.lines[index]), *output, Direction::ToPresent);
  origin_ = stage;
  index_ = index;
  picked();
}

Highlight Selection::in_stage(const std::string& stage) const {
  const StageOutput* output = session_.stage(stage);
  if (output == nullptr) return {};
  return {lines_from(output->listing, follow(chain_, *output, Direction::ToPast)), exact_lines(stage)};
}

Highlight Selection::in_document(const std::string& file) const {
  Highlight highlight;
  for (size_t depth = 0; depth < chain_.size(); ++depth) {
    if (chain_[depth].file != file || chain_[depth].line <= 0) continue;
    (depth == 0 && !origin_.empty() ? highlight.exact : highlight.related).push_back(chain_[depth].line - 1);
  }
  return highlight;
}

std::vector<int> Selection::exact_lines(const std::string& stage) const {
  if (!index_) return {};
  if (stage == origin_) return {*index_};
  const StageOutput* ptx = session_.stage("ptx");
  const StageOutput* sass = session_.stage("sass");
  if (ptx == nullptr || sass == nullptr || ptx->revision != sass->revision) return {};
  if (origin_ == "ptx" && stage == "sass") return instructions_from(sass->listing, *index_);
  if (origin_ == "sass" && stage == "ptx") {
    const int line = sass->listing.lines[*index_].ptx_line.value_or(0);
    if (line >= 1 && line <= std::ssize(ptx->listing.lines)) return {line - 1};
  }
  return {};
}

CallChain Selection::follow(CallChain chain, const StageOutput& output, Direction direction) const {
  for (SourcePosition& position : chain) {
    const Document* document = session_.document(position.file);
    if (document == nullptr) continue;
    const auto sent = output.texts.find(position.file);
    const std::string& past = sent != output.texts.end() ? sent->second : document->first_text();
    position.line = direction == Direction::ToPresent ? follow_line(past, document->text(), position.line)
                                                      : follow_line(document->text(), past, position.line);
  }
  return chain;
}

}  // namespace tilescope::gui
