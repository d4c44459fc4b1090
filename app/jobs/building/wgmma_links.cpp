#include "app/jobs/building/wgmma_links.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "core/text.h"

namespace tilescope::jobs {
namespace {

struct Statement {
  int line;  ///< From 1.
  bool starts_group;
};

std::vector<Statement> wgmma_statements(const Listing& ptx) {
  std::vector<Statement> statements;
  bool starts_group = true;
  for (int index = 0; index < std::ssize(ptx.lines); ++index) {
    const std::string_view text = trim(ptx.lines[index].text);
    if (text.starts_with("//")) continue;
    if (text.find("wgmma.mma_async") != std::string_view::npos) {
      statements.push_back({index + 1, std::exchange(starts_group, false)});
    }
    starts_group |= text.find("wgmma.commit_group") != std::string_view::npos;
  }
  return statements;
}

/// A group keeps its order, and the lines that it was given lie near its own. Where ptxas has serialised the products,
/// each is a group, and may be any statement.
void link_group(std::span<ListingLine* const> group, const std::vector<Statement>& statements, const Listing& ptx) {
  std::optional<size_t> best;
  int64_t least_distance = INT64_MAX;
  for (size_t first = 0; first + group.size() <= statements.size(); ++first) {
    if (group.size() > 1 && !statements[first].starts_group) continue;
    int64_t distance = 0;
    for (size_t i = 0; i < group.size(); ++i) distance += std::abs(*group[i]->ptx_line - statements[first + i].line);
    if (distance >= least_distance) continue;
    least_distance = distance;
    best = first;
  }
  for (size_t i = 0; best && i < group.size(); ++i) {
    const int line = statements[*best + i].line;
    group[i]->ptx_line = line;
    if (ptx.lines[line - 1].source.line == 0) continue;
    group[i]->source = ptx.lines[line - 1].source;
    group[i]->callers = ptx.lines[line - 1].callers;
  }
}

}  // namespace

void link_wgmma(Listing& sass, const Listing& ptx) {
  const std::vector<Statement> statements = wgmma_statements(ptx);
  std::vector<ListingLine*> group;
  for (ListingLine& line : sass.lines) {
    if (!line.ptx_line || line.text.find("GMMA.") == std::string::npos) continue;
    group.push_back(&line);
    // The last of a group names the scoreboard that counts it.
    if (line.text.find("gsb") != std::string::npos) link_group(std::exchange(group, {}), statements, ptx);
  }
}

}  // namespace tilescope::jobs
