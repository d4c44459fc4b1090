#include "compiler/toolchain/store.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "core/file.h"
#include "core/json_archive.h"
#include "core/paths.h"

namespace tilescope::toolchain {
namespace {

constexpr int kManifestFormat = 1;
constexpr const char* kManifest = "/tilescope.json";
constexpr const char* kScratchPrefix = ".partial-";

void transfer_manifest(JsonArchive& json, StoredPart& part) {
  int format = kManifestFormat;
  json.required("format", format);
  json.expect(format == kManifestFormat, "be of format 1");
  json.sparse("python", part.python);
  json.sparse("python_minor", part.python_minor);
}

void add_parts(const std::string& store, bool is_own, std::vector<StoredPart>& parts) {
  for (const PartKind kind :
       {PartKind::Triton, PartKind::CuTile, PartKind::Nvrtc, PartKind::Ptxas, PartKind::Cupti, PartKind::Sanitizer}) {
    const std::string prefix = std::string(name_of(kind)) + "-";
    for (const std::string& name : names_in(store, prefix)) {
      StoredPart part{kind, name.substr(prefix.size()), {}, 0, store + "/" + name, is_own};
      if (!is_file(part.folder + kManifest)) continue;
      try {
        JsonArchive::read(head_of(part.folder + kManifest), [&](JsonArchive& json) { transfer_manifest(json, part); });
      } catch (const JsonError&) {
        part.python.clear();  // If it needs one, it is listed as broken, and can be installed again or removed.
      }
      parts.push_back(std::move(part));
    }
  }
}

MachineError cannot_write(const std::string& path) {
  return {"toolchain-store", fmt::format("cannot write {}: {}; free some space, or set TILESCOPE_TOOLCHAIN_HOME to a "
                                         "folder that you may write",
                                         path, std::strerror(errno))};
}

}  // namespace

std::string own_store() {
  const auto chosen = paths::environment("TILESCOPE_TOOLCHAIN_HOME");
  return chosen ? absolute_path(*chosen) : paths::data_folder() + "/toolchains";
}

std::vector<StoredPart> stored_parts() {
  std::vector<std::string> others = folders_in_variable("TILESCOPE_TOOLCHAIN_PATH");
  if (std::getenv("TILESCOPE_TOOLCHAIN_PATH") == nullptr) {
    if (const auto root = paths::checkout()) others.push_back(*root + "/.deps/toolchains");
  }
  std::vector<StoredPart> parts;
  add_parts(own_store(), true, parts);
  for (const std::string& store : others) {
    if (real_path(store) != real_path(own_store())) add_parts(store, false, parts);
  }
  return parts;
}

Staging::Staging() : path_(own_store() + "/" + kScratchPrefix + "XXXXXX") {
  if (!make_folders(own_store()) || mkdtemp(path_.data()) == nullptr) throw cannot_write(own_store());
  // Locked before it has its name, so that a sweep never finds it free.
  lock_.emplace(path_ + "/new", FileLock::Wait::Yes);
  std::rename((path_ + "/new").c_str(), (path_ + "/lock").c_str());
  // Our children die with us, but theirs are only asked to: the inner shell stays, and sees our end of its pipe close.
  // The second try is for a pip that was still writing during the first.
  constexpr const char* kScript =
      R"(trap "" TERM; exec 3<&0 >/dev/null 2>&1; (read -r _ <&3; rm -rf -- "$0"; sleep 1; rm -rf -- "$0") & wait)";
  janitor_.emplace(Command{{"/bin/sh", "-c", kScript, path_}, {"PATH=/usr/bin:/bin"}});
}

Staging::~Staging() { remove_tree(path_); }

void Staging::publish(const StoredPart& part) const {
  StoredPart manifest = part;
  write_file(part.folder + kManifest,
             JsonArchive::write([&](JsonArchive& json) { transfer_manifest(json, manifest); }));
  const std::string target = fmt::format("{}/{}-{}", own_store(), name_of(part.kind), part.version);
  if (std::rename(part.folder.c_str(), target.c_str()) == 0) return;
  if (errno != ENOTEMPTY && errno != EEXIST) throw cannot_write(target);
  if (!is_file(target + kManifest)) {
    throw MachineError("toolchain-store", target + " is in the way, and Tilescope did not install it; move it away");
  }
}

void Staging::withdraw(const StoredPart& part) const {
  if (std::rename(part.folder.c_str(), (path_ + "/removed").c_str()) != 0 && errno != ENOENT) {
    throw cannot_write(part.folder);
  }
}

void sweep_store() {
  constexpr int64_t kSecondsToLock = 60;
  for (const std::string& name : names_in(own_store(), kScratchPrefix)) {
    const std::string folder = own_store() + "/" + name;
    const int64_t age = std::time(nullptr) - stamp_of(folder).value_or(FileStamp{}).modified_ns / 1'000'000'000;
    const bool is_abandoned =
        is_file(folder + "/lock") ? FileLock(folder + "/lock", FileLock::Wait::No).is_held() : age > kSecondsToLock;
    if (is_abandoned) remove_tree(folder);
  }
}

}  // namespace tilescope::toolchain
