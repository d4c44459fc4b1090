#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/diagnostic.h"

// A profile as the tables that the terminal, the window and CSV files share.

namespace tilescope {

struct Report;

struct Cell {
  std::string text;              ///< "missing" for a value that was not measured.
  std::optional<double> number;  ///< To sort by, and for CSV: in microseconds, bytes or percent.
};

struct TableRow {
  std::vector<Cell> cells;
  SourcePosition position;  ///< Line 0 if the row is about no line.
};

struct Table {
  std::string name;  ///< "summary", "advice", "lines", "stalls", "counters", "roofline", "occupancy", ...
  std::string title;
  std::vector<std::string> header;
  std::vector<TableRow> rows;
  std::string note;  ///< With no rows, why there are none.
};

/// Always the same tables in the same order. `report` has a profile. With a `baseline`, which has one too, the tables
/// of single figures gain its values and the change.
std::vector<Table> tables_of(const Report& report, const Report* baseline = nullptr);

/// Of those tables.
std::vector<std::string> table_names();

/// RFC 4180. A text that a spreadsheet would take for a formula starts with an apostrophe.
std::string to_csv(const Table& table);

/// "94.2 µs, at 91% of the memory's bandwidth", or with no time, why not.
std::string profile_headline(const Report& report);

/// "265 µs to 290 µs: 9.4% slower (+8.9% to +9.9%)"; "" if either has no time.
std::string baseline_headline(const Report& report, const Report& baseline);

}  // namespace tilescope
