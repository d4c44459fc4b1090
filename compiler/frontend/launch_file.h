#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/document.h"
#include "core/launch.h"

namespace tilescope::frontend {

/// A launch file with its outline checked and nothing evaluated. An absent section is an empty table.
struct LaunchFile {
  std::string path;    ///< "" for the empty file that guessing starts from.
  std::string source;  ///< Absolute.
  SourcePosition source_position;
  Language language = Language::Triton;  ///< Set once the kernel has been chosen.
  bool installed = false;                ///< Whether an installed toolchain builds it, whose options only it knows.
  std::optional<Node> kernel;
  std::optional<Node> grid;
  std::optional<Node> block, shared_bytes;
  Node args, lets, options, globals, reference, tune;
  std::vector<int> guessed_lines;       ///< Those that end with the comment `# guessed`.
  std::vector<std::string> added_lets;  ///< Names that only a `--set` defines; each must be used by some expression.

  /// Whether the entry is marked as a guess, and no `--set` has replaced it.
  bool is_guess(const Node& entry) const;

  /// Makes a path written at `node` absolute: against this file, or the working directory if it is from `--set`.
  std::string path_at(const Node& node, const std::string& written) const;
};

/// Throws InputError. Without a `source` key, x.toml means x.py, else x.cu, x.ll, x.ptx or x.cubin.
LaunchFile parse_launch_file(const std::string& path, std::string_view text);

/// What `[options]` takes.
const std::vector<std::string>& option_names(Language language);

/// Whether the source says what a tile does, and leaves the threads to the compiler.
constexpr bool is_tile_language(Language language) {
  return language == Language::Triton || language == Language::CuTile;
}

/// Applies "NAME=EXPR" or "NAME.FIELD=EXPR" to the section that has, or would have, that name.
void apply_setting(LaunchFile& file, const std::string& setting, const std::vector<std::string>& parameters,
                   const std::vector<std::string>& module_names);

}  // namespace tilescope::frontend
