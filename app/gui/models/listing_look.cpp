#include "app/gui/models/listing_look.h"

#include <algorithm>

#include "app/gui/models/session.h"
#include "app/gui/models/settings.h"
#include "app/gui/models/shown_listing.h"

namespace tilescope::gui {
namespace {

constexpr const char* kSetting = "listings";

}  // namespace

ListingLook::ListingLook(Session& session) : session_(session) {
  const std::vector<std::string> stored = remembered(kSetting);
  for (const ListingSwitch& each : kListingSwitches) {
    if (std::ranges::count(stored, each.name) > 0) options_.*each.value = true;
    if (std::ranges::count(stored, std::string("no-") + each.name) > 0) options_.*each.value = false;
  }
  for (Signal<>* change : {&session.opened, &session.documents_changed}) {
    change->connect([this] {
      shifts_.clear();
      bands_changed();
    });
  }
}

void ListingLook::toggle(const ListingSwitch& which) {
  options_.*which.value = !(options_.*which.value);
  std::vector<std::string> stored;
  for (const ListingSwitch& each : kListingSwitches) {
    stored.push_back(std::string(options_.*each.value ? "" : "no-") + each.name);
  }
  remember(kSetting, stored);
  options_changed();
  bands_changed();
}

void ListingLook::show(const void* view, std::shared_ptr<const ShownListing> listing) {
  if (listing != nullptr) {
    shown_[view] = std::move(listing);
  } else if (shown_.erase(view) == 0) {
    return;
  }
  bands_changed();
}

int ListingLook::band_of(const StageOutput& output, const ListingLine& line) const {
  const SourcePosition* source = own_source(line);
  if (!options_.bands || source == nullptr) return 0;
  const LineShift* shift = shift_since(output, source->file);
  return shift != nullptr ? shift->forward(source->line) : source->line;
}

int ListingLook::band_of(const std::string& file, int line) const {
  if (!options_.bands) return 0;
  for (const auto& [view, listing] : shown_) {
    const auto sources = listing->source_lines.find(file);
    if (sources == listing->source_lines.end()) continue;
    const LineShift* shift = shift_since(*listing->output, file);
    if (std::ranges::binary_search(sources->second, shift != nullptr ? shift->backward(line) : line)) return line;
  }
  return 0;
}

const LineShift* ListingLook::shift_since(const StageOutput& output, const std::string& file) const {
  const std::pair key(output.revision, file);
  if (const auto known = shifts_.find(key); known != shifts_.end()) return &known->second;
  const Document* document = session_.document(file);
  if (document == nullptr) return nullptr;
  const auto sent = output.texts.find(file);
  const std::string& past = sent != output.texts.end() ? sent->second : document->first_text();
  return &shifts_.try_emplace(key, past, document->text()).first->second;
}

}  // namespace tilescope::gui
