#include "app/gui/models/listing_study.h"

#include "app/gui/models/value_flow.h"

namespace tilescope::gui {
namespace {

/// A pass over this many takes about a millisecond.
constexpr size_t kFewLines = 3000;

/// A short listing is spared the wait for another thread.
void work_on(const Listing& listing, Background& background, const Background::Work& work) {
  if (listing.lines.size() > kFewLines) return background.start(work);
  background.drop();
  work(std::atomic<bool>(false))();
}

}  // namespace

void ListingStudy::prepare(std::shared_ptr<const StageOutput> output, const ListingOptions& options,
                           const Prepared& prepared) {
  const Listing& listing = output->listing;
  work_on(listing, preparer_, [output = std::move(output), options, prepared](const std::atomic<bool>&) {
    std::string text;
    auto shown = share(filter_listing(output, options, text));
    return [shown, text = share(std::move(text)), prepared] { prepared(shown, text); };
  });
}

void ListingStudy::set_shown(std::shared_ptr<const ShownListing> shown) {
  const bool is_same = shown != nullptr && shown_ != nullptr && shown->output == shown_->output;
  shown_ = std::move(shown);
  find_heat();
  if (is_same) return;
  flow_.reset();
  values_.reset();
  flow_reader_.drop();
  value_reader_.drop();
  if (shown_ == nullptr || !has_control_flow(shown_->listing().name)) return flow_read();
  flow_reader_.start([this, output = shown_->output](const std::atomic<bool>&) {
    return [this, flow = share(read_control_flow(output->listing))] {
      flow_ = flow;
      flow_read();
    };
  });
}

void ListingStudy::set_profile(RecordPointer record) {
  if (record == record_) return;
  record_ = std::move(record);
  find_heat();
}

void ListingStudy::find_heat() {
  heat_finder_.drop();
  const bool applies = shown_ != nullptr && record_ != nullptr;
  if (!applies || shown_->listing().lines.size() > kFewLines) {
    LineNotes none;
    heat_found(none);
  }
  if (!applies) return;
  work_on(shown_->listing(), heat_finder_, [this, shown = shown_, record = record_](const std::atomic<bool>&) {
    auto by_row = std::make_shared<LineNotes>();
    for (auto& [line, note] : notes_on_listing(*record, shown->listing())) {
      const int row = shown->row_near(line);
      if (row < shown->rows() && shown->lines[row] == line) by_row->emplace_hint(by_row->end(), row, std::move(note));
    }
    return [this, by_row] { heat_found(*by_row); };
  });
}

void ListingStudy::read_values() {
  if (shown_ == nullptr || values_ != nullptr || value_reader_.busy()) return;
  value_reader_.start([this, output = shown_->output](const std::atomic<bool>&) {
    return [this, values = share(ValueFlow(output->listing))] {
      values_ = values;
      values_read();
    };
  });
}

bool ListingStudy::busy() const {
  return preparer_.busy() || flow_reader_.busy() || value_reader_.busy() || heat_finder_.busy();
}

}  // namespace tilescope::gui
