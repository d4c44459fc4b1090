#include "app/gui/views/offer_bar.h"

#include <QPushButton>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/missing_part.h"
#include "core/place.h"

namespace tilescope::gui {
namespace {

std::string cause_of(const Diagnostic& lack) { return lack.message.substr(0, lack.message.find_first_of(";\n")); }

}  // namespace

OfferBar::OfferBar(Session& session, Comparer& comparer, Runner& runner, ProfileHistory& profiles,
                   Toolchains& toolchains)
    : QToolBar("Offer"),
      session_(session),
      comparer_(comparer),
      runner_(runner),
      profiles_(profiles),
      toolchains_(toolchains),
      text_(new ElidedLabel),
      button_(new QPushButton) {
  setObjectName("offer-bar");
  setMovable(false);
  toggleViewAction()->setVisible(false);
  text_->setObjectName("offer-text");
  button_->setObjectName("offer");
  addWidget(text_);
  addWidget(button_);
  const auto repaint = [this] { setStyleSheet("QToolBar { background: " + theme().wash(Tone::Warning).name() + " }"); };
  follow_theme(this, repaint);
  repaint();

  connect(button_, &QPushButton::clicked, this, [this] { std::function<void()>{action_}(); });
  for (Signal<>* change : {&session.results_changed, &session.toolchain_changed, &session.trust_changed,
                           &comparer.state_changed, &runner.finished, &profiles.changed, &toolchains.entries_changed}) {
    change->connect([this] { show_offer(); });
  }
  hide();
}

void OfferBar::show_offer() {
  for (const Build* build : session_.builds_in_use()) {
    if (build->untrusted_folder()) return offer_trust(build->toolchain(), session_.source());
  }
  if (const Side* side = comparer_.untrusted_side()) {
    return offer_trust(comparer_.toolchain_of(*side), comparer_.source_of(*side));
  }
  if (session_.source().language != Language::Cuda || session_.is_saved_report()) return offer_missing();
  if (!toolchains_.listed()) {
    toolchains_.refresh();
    return hide();
  }
  const std::string need = file_name_of(session_.source().file) + " is compiled by NVRTC";
  const std::vector<std::string> installed = toolchains_.usable("nvrtc");
  if (installed.empty()) {
    return offer(need + ", which is not installed.", "&Install NVRTC…",
                 [this] { toolchains_.manager_wanted("nvrtc"); });
  }
  if (kind_of(session_.main_build().toolchain()) == "nvrtc") return offer_missing();
  const std::string& id = installed.front();
  offer(need + ".", "&Use " + id, [this, id] { session_.choose_toolchain(id); });
}

void OfferBar::offer_missing() {
  for (const Build* build : session_.builds_in_use()) {
    const Diagnostic* error = first_error(build->report());
    if (error == nullptr) continue;
    if (const auto part = missing_part(*error); part && error->code == "missing-tool")
      return offer_download(*error, *part);
    if (error->code != "missing-toolchain") continue;
    const std::string kind = kind_of(build->toolchain());
    const bool blames_assembler = kind == "embedded" || error->message.starts_with("ptxas");
    return offer(build->toolchain() + " cannot be used: " + cause_of(*error) + ".", "&Install or Add…",
                 [this, sought = blames_assembler ? "ptxas" : kind] { toolchains_.manager_wanted(sought); });
  }
  if (runner_.report() && offer_instrument(*runner_.report())) return;
  if (!profiles_.records().empty() && offer_instrument(profiles_.records().back()->report)) return;
  hide();
}

bool OfferBar::offer_instrument(const Report& report) {
  // It would be another machine that lacks it.
  if (session_.is_saved_report() || is_elsewhere(runner_.device())) return false;
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const std::optional<std::string> part = missing_part(diagnostic);
    if (!part || !toolchains_.usable(kind_of(*part)).empty()) continue;
    offer_download(diagnostic, *part);
    return true;
  }
  return false;
}

void OfferBar::offer_download(const Diagnostic& lack, const std::string& part) {
  offer(cause_of(lack) + ". PyPI has " + part + ", under NVIDIA's licence.", "&Install " + part, [this, part] {
    toolchains_.manager_wanted(kind_of(part));
    toolchains_.change({"install", part});
  });
}

void OfferBar::offer_trust(const std::string& toolchain, const KernelSource& source) {
  offer(front_end_of(toolchain) + " would execute " + file_name_of(source.file) + ", whose folder is not trusted.",
        "Tr&ust the Folder…", [this, toolchain, source] { session_.may_execute(toolchain, source); });
}

void OfferBar::offer(const std::string& text, const std::string& button, std::function<void()> action) {
  text_->setText(to_qt(text));
  button_->setText(to_qt(button));
  action_ = std::move(action);
  show();
}

}  // namespace tilescope::gui
