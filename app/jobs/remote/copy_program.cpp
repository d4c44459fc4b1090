#include "app/jobs/remote/copy_program.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <filesystem>

#include "app/jobs/remote/connection.h"
#include "app/jobs/remote/far_shell.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

namespace fs = std::filesystem;

std::string own_machine() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {}", names.sysname, names.machine);
}

/// The program finds them in ../lib. As in the package, glibc stays the host's own.
void link_libraries(const std::string& folder) {
  const ProcessResult traced = run_process({{paths::executable()}, {"LD_TRACE_LOADED_OBJECTS=1", "LD_PRELOAD="}});
  for (const std::string_view line : split_lines(traced.out)) {
    const size_t arrow = line.find(" => /");
    if (arrow == line.npos) continue;
    const std::string name(trim(line.substr(0, arrow)));
    if (is_listed(" libc libm libmvec libdl librt libpthread libresolv libutil ", name.substr(0, name.find('.'))))
      continue;
    if (name.find('/') != name.npos) continue;
    fs::create_symlink(line.substr(arrow + 4, line.rfind(" (") - arrow - 4), folder + "/" + name);
  }
}

std::string pack() {
  const TemporaryDirectory staging;
  for (const char* folder : {"bin", "lib", "share/tilescope"}) fs::create_directories(staging.file(folder));
  fs::create_symlink(paths::executable(), staging.file("bin/tilescope"));
  fs::create_symlink(paths::resources() + "/python", staging.file("share/tilescope/python"));
  link_libraries(staging.file("lib"));
  ProcessResult packed = run_process(
      {{"tar", "-chf", "-", "-I", "gzip -1", "--exclude=__pycache__", "-C", staging.path(), "bin", "lib", "share"}});
  if (!packed.succeeded())
    throw MachineError("installation", "tar cannot pack Tilescope: " + last_lines(packed.err, 3));
  return std::move(packed.out);
}

}  // namespace

std::string copy_program(const std::string& runner, const JobObserver& observer) {
  observer.progress({"packing Tilescope"});
  const std::string archive = pack();
  Connection connection(runner, unpacking_script());
  if (const std::string machine = connection.first_words(observer, {}).body; machine != own_machine()) {
    connection.fail(fmt::format("leads to {}, and this Tilescope is built for {}; install that machine's own there",
                                machine, own_machine()));
  }
  observer.progress({"copying " + bytes_text(archive.size())});
  connection.send(archive);
  connection.close_input();
  while (true) {
    const std::optional<LinkLine> line = parse_link_line(connection.listen().value_or(""));
    if (line && line->verb == "copied") return line->body;
    if (line && line->verb == "unfit") {
      connection.fail("cannot run this Tilescope, as happens with an older glibc; build one on that machine");
    }
  }
}

}  // namespace tilescope::jobs
