#include "app/jobs/remote/far_shell.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "app/jobs/remote/keeper.h"
#include "app/jobs/remote/link_messages.h"
#include "compiler/cache/cache.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/report.h"

namespace tilescope::jobs {
namespace {

/// The mark is printed in two parts so that an echo of the script is not taken for it.
constexpr std::string_view kPreamble = R"sh(
say() { printf '\n%s-link %s\n' tilescope "$*"; }
fits() { [ -x "$1" ] && [ "$("$1" identity </dev/null 2>/dev/null)" = "$identity" ]; }
if [ -t 0 ]; then say terminal; exit 1; fi
if [ -n "$TILESCOPE_HOME" ]; then data=$TILESCOPE_HOME/data; else data=${XDG_DATA_HOME:-$HOME/.local/share}/tilescope; fi
copy=$data/copies/$build
)sh";

constexpr std::string_view kServe = R"sh(
other=
same=
if [ "$("$own" build-name </dev/null 2>/dev/null)" = "$build" ]; then same=$own; fi
for program in "$same" "$copy/bin/tilescope" "$own" "$(command -v tilescope)" "$HOME/.local/bin/tilescope"; do
  if fits "$program"; then
    touch -c "$copy" 2>/dev/null
    say found
    while read -r word; do
      if [ "$word" = start ]; then "$program" far-worker; say ended $?; fi
    done
    exit 0
  fi
  if [ -x "$program" ]; then other=$("$program" --version </dev/null 2>/dev/null); fi
done
say missing "$other"
)sh";

constexpr std::string_view kUnpack = R"sh(
mkdir -p "$data/copies" && draft=$(mktemp -d "$data/copies/draft.XXXXXX") || exit 1
trap 'rm -rf "$draft"' EXIT
say machine "$(uname -sm)"
tar -xzof - -C "$draft" || exit 1
if ! fits "$draft/bin/tilescope"; then "$draft/bin/tilescope" --version >&2; say unfit; exit 1; fi
find "$data/copies" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} +
fits "$copy/bin/tilescope" || { rm -rf "$copy" && mv "$draft" "$copy" && touch "$copy"; } || exit 1
say copied "$copy"
)sh";

/// One compound command, which the shell reads whole before it leaves its stdin to anything else.
std::string script_of(std::string_view body) {
  return fmt::format("{{\nown={}\nbuild={}\nidentity={}{}{}exit 0\n}}\n", shell_quoted(paths::executable()),
                     shell_quoted(build_name()), shell_quoted(link_identity()), kPreamble, body);
}

}  // namespace

std::string build_name() {
  return fmt::format("{}-{:.12}", tilescope_version(), cache::key_of({cache::stamp_of(paths::executable())}));
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=@./:,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

Command far_shell_command(const std::string& runner) {
  const std::vector<std::string> words = split_command_line(runner);
  if (words.empty()) return {.argv = {"/bin/sh"}};
  const std::string& name = words.front();
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path ? !paths::is_program(name) : !paths::find_program(name)) {
    throw MachineError("runner", fmt::format("cannot start '{}': it is not {}; check --runner", name,
                                             is_path ? "a program" : "in PATH"));
  }
  Command command{.argv = {paths::executable(), std::string(kKeeperCommand)}, .shares_terminal = true};
  command.argv.insert(command.argv.end(), words.begin(), words.end());
  command.argv.emplace_back("sh");
  return command;
}

std::string worker_script() { return script_of(kServe); }

std::string unpacking_script() { return script_of(kUnpack); }

}  // namespace tilescope::jobs
