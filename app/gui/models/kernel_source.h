#pragma once

#include <map>
#include <string>

#include "core/launch.h"

namespace tilescope::gui {

/// The contents of files, by absolute path.
using Texts = std::map<std::string, std::string>;

struct KernelSource {
  std::string file;  ///< "" for a launch file that is not TOML, from which nothing can be built.
  Language language = Language::Triton;

  bool operator==(const KernelSource&) const = default;
};

/// The source that a job on `file` would compile: the one that a launch file names, else the file itself.
/// The window must know before it sends the job, because some toolchains execute that source.
KernelSource kernel_source_of(const std::string& file, const Texts& unsaved);

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace tilescope::gui
