#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope {

struct OutlinedKernel {
  std::string name;  ///< As `--kernel` takes it.
  int line = 0;

  bool operator==(const OutlinedKernel&) const = default;
};

struct FileOutline {
  std::string file;
  std::vector<OutlinedKernel> kernels;  ///< Without the helpers that they call.
  std::string problem;                  ///< Why the list may lack some, or "".

  bool operator==(const FileOutline&) const = default;
};

/// The answer to an OutlineQuery.
struct Outline {
  std::vector<FileOutline> files;  ///< One for each that was asked about, in order.
  SourcePosition definition;       ///< Line 0 for a whole file, and no file if none was found.
  std::string why_undefined;       ///< A sentence, if none was found.

  bool operator==(const Outline&) const = default;
};

class JsonArchive;
/// As the member `outline` of a report, if there is one.
void transfer_outline(JsonArchive& json, std::shared_ptr<const Outline>& shared);

}  // namespace tilescope
