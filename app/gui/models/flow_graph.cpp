#include "app/gui/models/flow_graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/gui/models/line_links.h"
#include "app/gui/models/line_notes.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using Box = FlowGraph::Box;
using Way = ControlFlow::Way;

constexpr size_t kMostSources = 5;
constexpr size_t kMostSourceBytes = 160;
constexpr int kRankGap = 40;
constexpr int kBoxGap = 24;
constexpr int kLaneGap = 10;
constexpr int kBorder = 24;
constexpr int kStep = FlowGraph::kBoxWidth + kBoxGap;

class SourceLines {
 public:
  SourceLines(const Texts& texts, const Texts& more) {
    for (const Texts* each : {&texts, &more}) {
      for (const auto& [file, text] : *each) files_.try_emplace(file, split_lines(text));
    }
  }

  std::string text_of(const SourcePosition& position) const {
    const auto file = files_.find(position.file);
    if (file == files_.end() || position.line > std::ssize(file->second)) return "in " + file_name_of(position.file);
    return std::string(trim(file->second[position.line - 1]).substr(0, kMostSourceBytes));
  }

 private:
  std::map<std::string, std::vector<std::string_view>> files_;
};

bool is_code(const ListingLine& line) {
  const std::string_view text = trim(line.text);
  return !text.empty() && !text.starts_with('.') && !text.starts_with("//") && !text.starts_with('$');
}

std::string title_of(const ControlFlow::Block& block, const Listing& listing) {
  const std::optional<uint32_t>& first = listing.lines[block.first_instruction].address;
  const std::optional<uint32_t>& last = listing.lines[block.last_line].address;
  const std::string place =
      first && last ? fmt::format("{:04x}–{:04x}", *first, *last) : fmt::format("line {}", block.first_instruction + 1);
  if (block.label.empty()) return block.is_entry ? place + "  entry" : place;
  return place + "  " + block.label;
}

Box describe(const FlowGraph& graph, const ControlFlow::Block& block, const SourceLines& texts) {
  const Listing& listing = graph.output->listing;
  Box box{.title = title_of(block, listing)};
  std::map<std::pair<int, std::string_view>, FlowGraph::Source> sources;
  for (int line = block.first_instruction; line <= block.last_line; ++line) {
    const SourcePosition* source = own_source(listing.lines[line]);
    if (source == nullptr || !is_code(listing.lines[line])) continue;
    ++sources.try_emplace({source->line, source->file}, FlowGraph::Source{source->line, {}, line}).first->second.lines;
  }
  for (const auto& [place, source] : sources) box.sources.push_back(source);
  std::vector<std::string> remarks;
  if (box.sources.size() > kMostSources) {
    std::ranges::sort(box.sources, {},
                      [](const FlowGraph::Source& each) { return std::pair(-each.lines, each.number); });
    remarks.push_back(fmt::format("and {} more source lines", box.sources.size() - kMostSources + 1));
    box.sources.resize(kMostSources - 1);
    std::ranges::sort(box.sources, {}, &FlowGraph::Source::number);
  }
  for (FlowGraph::Source& source : box.sources)
    source.text = texts.text_of(*own_source(listing.lines[source.first_line]));
  for (const ControlFlow::Edge& edge : block.edges) {
    if (edge.way == Way::Call) remarks.push_back("calls " + graph.flow.blocks[edge.to].label);
  }
  box.footer = join(remarks, "; ");
  const int rows = FlowGraph::kTitleRows + static_cast<int>(box.sources.size()) + (remarks.empty() ? 0 : 1);
  box.height = rows * FlowGraph::kRowHeight + 2 * FlowGraph::kPadding;
  return box;
}

class Arranger {
 public:
  explicit Arranger(FlowGraph& graph) : graph_(graph), boxes_(graph.boxes), blocks_(graph.flow.blocks) {}

  void arrange() {
    rank_boxes();
    place_boxes();
    route_edges();
    move_into_view();
  }

 private:
  /// Boxes side by side, and how far they and the edges beside them reach.
  struct Rank {
    std::vector<int> blocks;
    int top = 0;
    int bottom = 0;
    int left = 0;
    int right = 0;
  };

  void rank_boxes() {
    std::vector<bool> is_done(boxes_.size());
    sources_.resize(boxes_.size());
    for (const int block : graph_.flow.order) {
      int& rank = boxes_[block].rank;
      if (sources_[block].empty()) rank = static_cast<int>(ranks_.size());
      if (rank == std::ssize(ranks_)) ranks_.emplace_back();
      ranks_[rank].blocks.push_back(block);
      is_done[block] = true;
      for (const ControlFlow::Edge& edge : blocks_[block].edges) {
        if (edge.way == Way::Call || is_done[edge.to]) continue;
        boxes_[edge.to].rank = std::max(boxes_[edge.to].rank, rank + 1);
        sources_[edge.to].push_back(block);
      }
    }
  }

  /// Each box goes under those that lead to it, as far as its neighbours allow.
  void place_boxes() {
    int top = 0;
    for (Rank& rank : ranks_) {
      int64_t wanted = 0;
      for (const int block : rank.blocks) {
        int64_t sum = 0;
        for (const int source : sources_[block]) sum += boxes_[source].x;
        boxes_[block].x = static_cast<int>(sum / std::max<int64_t>(1, std::ssize(sources_[block])));
        wanted += boxes_[block].x;
      }
      std::ranges::sort(rank.blocks, {}, [this](int block) { return std::pair(boxes_[block].x, block); });
      int next = boxes_[rank.blocks.front()].x;
      for (const int block : rank.blocks) {
        next = (boxes_[block].x = std::max(boxes_[block].x, next)) + kStep;
        wanted -= boxes_[block].x;
      }
      rank.top = rank.bottom = top;
      for (const int block : rank.blocks) {
        boxes_[block].x += static_cast<int>(wanted / std::ssize(rank.blocks));
        boxes_[block].y = top;
        rank.bottom = std::max(rank.bottom, top + boxes_[block].height);
      }
      rank.left = boxes_[rank.blocks.front()].x;
      rank.right = boxes_[rank.blocks.back()].x + FlowGraph::kBoxWidth;
      top = rank.bottom + kRankGap;
    }
  }

  /// Short edges are routed first, so that long ones go round them.
  void route_edges() {
    for (int block = 0; block < std::ssize(blocks_); ++block) {
      for (const ControlFlow::Edge& edge : blocks_[block].edges) {
        if (edge.way != Way::Call) graph_.routes.push_back({block, edge});
      }
    }
    std::ranges::sort(graph_.routes, {}, [this](const FlowGraph::Route& route) {
      return std::pair(std::abs(boxes_[route.edge.to].rank - boxes_[route.from].rank), route.from);
    });
    for (FlowGraph::Route& each : graph_.routes) route(each);
  }

  /// An edge to the next rank goes straight there. One further down passes on the right, and one up on the left.
  void route(FlowGraph::Route& route) {
    const Box& from = boxes_[route.from];
    const Box& to = boxes_[route.edge.to];
    const int below = ranks_[from.rank].bottom;
    constexpr int kMiddle = FlowGraph::kBoxWidth / 2;
    if (to.rank == from.rank + 1) {
      const int lean = std::clamp((to.x - from.x) / 4, -kMiddle / 3, kMiddle / 3);
      const int start = from.x + kMiddle + lean;
      const int end = to.x + kMiddle - lean;
      route.points = {{start, from.y + from.height}, {start, below + 6}, {end, to.y - 12}, {end, to.y}};
    } else {
      const bool rises = to.rank <= from.rank;
      const auto passed = std::span(ranks_).subspan(rises ? to.rank : from.rank + 1,
                                                    rises ? from.rank - to.rank + 1 : to.rank - from.rank - 1);
      const int port = rises ? kMiddle / 3 : FlowGraph::kBoxWidth - kMiddle / 3;
      int lane = std::min(from.x, to.x) + port;
      for (const Rank& rank : passed)
        lane = rises ? std::min(lane, rank.left - kLaneGap) : std::max(lane, rank.right + kLaneGap);
      for (Rank& rank : passed) (rises ? rank.left : rank.right) = lane;
      const int out = below + (rises ? 8 : 13);
      const int in = to.y - (rises ? 14 : 19);
      route.points = {{from.x + port, from.y + from.height},
                      {from.x + port, out},
                      {lane, out},
                      {lane, in},
                      {to.x + port, in},
                      {to.x + port, to.y}};
    }
  }

  void move_into_view() {
    const int shift = kBorder - std::ranges::min(ranks_, {}, &Rank::left).left;
    graph_.width = std::ranges::max(ranks_, {}, &Rank::right).right + shift + kBorder;
    graph_.height = ranks_.back().bottom + 2 * kBorder;
    for (Box& box : boxes_) {
      box.x += shift;
      box.y += kBorder;
    }
    for (FlowGraph::Route& route : graph_.routes) {
      for (FlowGraph::Point& point : route.points) point = {point.x + shift, point.y + kBorder};
      const auto [top, bottom] = std::ranges::minmax(route.points, {}, &FlowGraph::Point::y);
      route.top = top.y;
      route.bottom = bottom.y;
    }
  }

  FlowGraph& graph_;
  std::vector<Box>& boxes_;
  const std::vector<ControlFlow::Block>& blocks_;
  std::vector<std::vector<int>> sources_;  ///< By block: those above that lead to it.
  std::vector<Rank> ranks_;
};

}  // namespace

std::vector<bool> FlowGraph::blocks_with(const std::vector<int>& lines) const {
  std::vector<bool> found(boxes.size());
  size_t block = 0;
  for (const int line : lines) {
    while (block < found.size() && flow.blocks[block].last_line < line) ++block;
    if (block == found.size()) break;
    if (!found[block] && line >= flow.blocks[block].first_instruction)
      found[block] = is_code(output->listing.lines[line]);
  }
  return found;
}

FlowGraph lay_out_graph(std::shared_ptr<const StageOutput> output, const ProfileRecord* profile,
                        const Texts& more_texts) {
  FlowGraph graph{.output = std::move(output)};
  const Listing& listing = graph.output->listing;
  graph.flow = read_control_flow(listing);
  if (graph.flow.blocks.empty()) return graph;
  const SourceLines texts(graph.output->texts, more_texts);
  for (const ControlFlow::Block& block : graph.flow.blocks) {
    graph.boxes.push_back(describe(graph, block, texts));
    graph.loops += block.loop_instructions > 0;
  }
  for (const auto& [line, note] : profile != nullptr ? notes_on_listing(*profile, listing) : LineNotes()) {
    const int block = graph.flow.block_at(line);
    if (block >= 0) graph.largest_heat = std::max(graph.largest_heat, graph.boxes[block].heat += note.share);
  }
  Arranger(graph).arrange();
  return graph;
}

}  // namespace tilescope::gui
