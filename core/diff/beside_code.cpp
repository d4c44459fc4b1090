#include "core/diff/beside_code.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "core/elf_sections.h"

namespace tilescope {
namespace {

using elf::load;
using elf::Section;
using elf::sections_of;
using elf::slice;
using elf::string_at;

using Extents = std::array<int, 3>;

/// What a cubin holds for one kernel, apart from its instructions and from every name that the cubin itself defines.
class Surroundings {
 public:
  /// Where an address is put, then the place or the external name that it leads to, and the offset there.
  using Address = std::tuple<std::string_view, uint64_t, std::string_view, uint64_t>;

  explicit Surroundings(const Binary& binary)
      : cluster(binary.cluster), entry_(binary.entry), sections_(sections_of(binary.cubin)) {
    if (sections_.empty()) data.emplace("", binary.cubin);
    for (const Section& section : sections_) {
      const std::string_view role = role_of(section);
      if (role == kFunction) functions.insert(section.bytes);
      if (holds_values(role) && !section.bytes.empty()) data.emplace(role, section.bytes);
      if (section.header.sh_type == SHT_REL || section.header.sh_type == SHT_RELA) read_relocations(section);
      if (section.name == ".nv.info." + entry_) read_attributes(section.bytes);
      if (section.name == ".nv.host") read_host_code(section.bytes);
    }
  }

  std::multiset<std::pair<std::string_view, std::string_view>> data;  ///< Tables and initial values, by role.
  std::multiset<Address> addresses;                                   ///< Those that the loader fills in.
  std::multiset<std::string_view> functions;                          ///< Those outside the kernel's own section.
  std::vector<std::string_view> host_code;  ///< With which the driver makes a tile kernel's tensor maps.
  Extents cluster;
  int64_t most_threads = 0;
  int most_cluster_blocks = 0;

 private:
  static constexpr std::string_view kCode = "code";
  static constexpr std::string_view kFunction = "function";

  /// Bank 0 is the parameters' room, and bank 4 holds only addresses.
  static bool holds_values(std::string_view role) {
    return role == ".nv.global.init" ||
           (role.starts_with(".nv.constant") && role != ".nv.constant0" && role != ".nv.constant4");
  }

  /// Every kernel has a bank 0, and no other function does.
  bool is_other_kernel(std::string_view owner) const {
    return owner != entry_ && std::ranges::count(sections_, ".nv.constant0." + std::string(owner), &Section::name) > 0;
  }

  /// A section's name without its owner's, or "" if it is debug information or another kernel's.
  std::string_view role_of(const Section& section) const {
    const std::string_view name = section.name;
    if (name.starts_with(".nv.global")) return name;
    const bool is_code = name.starts_with(".text.");
    if (!is_code && !name.starts_with(".nv.constant")) return "";
    const size_t dot = name.find('.', std::string_view(".text").size());
    const std::string_view owner = dot == std::string_view::npos ? "" : name.substr(dot + 1);
    if (is_other_kernel(owner)) return "";
    return !is_code ? name.substr(0, dot) : owner == entry_ ? kCode : kFunction;
  }

  Section section_at(size_t index) const { return index < sections_.size() ? sections_[index] : Section{}; }

  void read_relocations(const Section& table) {
    const std::string_view place = role_of(section_at(table.header.sh_info));
    // The kernel's own listing names what its instructions refer to.
    if (place.empty() || place == kCode) return;
    const Section symbols = section_at(table.header.sh_link);
    const size_t size = table.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t at = 0; at + size <= table.bytes.size(); at += size) {
      const auto entry = load<Elf64_Rela>(table.bytes.substr(at, size), 0);
      const auto symbol = load<Elf64_Sym>(symbols.bytes, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
      const Section home = section_at(symbol.st_shndx);
      std::string_view target = role_of(home);
      if (target == kFunction) target = home.bytes;
      if (target.empty()) target = string_at(section_at(symbols.header.sh_link).bytes, symbol.st_name);
      addresses.emplace(place, entry.r_offset, target, symbol.st_value + entry.r_addend);
    }
  }

  /// Each is a format, a code and two bytes, which in format 4 count the bytes that follow.
  void read_attributes(std::string_view rest) {
    constexpr char kMaxThreads = 0x05;
    constexpr char kRequiredThreads = 0x10;
    constexpr char kCluster = 0x3d;
    constexpr char kMaxClusterBlocks = 0x3f;
    for (; rest.size() >= 4; rest = slice(rest, 4 + (rest[0] == 4 ? load<uint16_t>(rest, 2) : 0))) {
      // Tritons differ in which of the two they give for the same block.
      if (rest[1] == kMaxThreads || rest[1] == kRequiredThreads) {
        most_threads = int64_t{load<uint16_t>(rest, 4)} * load<uint16_t>(rest, 8) * load<uint16_t>(rest, 12);
      }
      if (rest[1] == kCluster) cluster = load<Extents>(rest, 4);
      if (rest[1] == kMaxClusterBlocks) most_cluster_blocks = load<uint16_t>(rest, rest[0] == 4 ? 4 : 2);
    }
  }

  void read_host_code(std::string_view object) {
    for (const Section& section : sections_of(object)) {
      const bool is_name = section.bytes == entry_ + '\0';
      if ((section.header.sh_flags & SHF_ALLOC) != 0 && !is_name) host_code.push_back(section.bytes);
    }
  }

  std::string entry_;
  std::vector<Section> sections_;
};

bool ends_in_sass(const Report& build) { return !build.stages.empty() && build.stages.back().name == "sass"; }

}  // namespace

std::vector<std::string> differences_beside_code(const Report& left, const Report& right) {
  std::vector<std::string> found;
  const auto note = [&](bool differs, const char* what) {
    if (differs) found.emplace_back(what);
  };
  note(left.arch != right.arch, "the target");
  note(left.resources != right.resources, "resources");
  if (!left.binary || !right.binary) return found;

  const Binary& old_binary = *left.binary;
  const Binary& new_binary = *right.binary;
  const Surroundings before(old_binary);
  const Surroundings after(new_binary);
  note(old_binary.threads != new_binary.threads || old_binary.block != new_binary.block, "the block");
  note(before.most_threads != after.most_threads, "launch bounds");
  note(old_binary.cluster != new_binary.cluster || before.cluster != after.cluster ||
           before.most_cluster_blocks != after.most_cluster_blocks,
       "the cluster");
  note(old_binary.cooperative != new_binary.cooperative, "cooperative launch");
  note(old_binary.dynamic_shared_bytes != new_binary.dynamic_shared_bytes, "dynamic shared memory");
  note(before.data != after.data, "constant data");
  note(before.addresses != after.addresses, "addresses of variables or functions");
  note(before.functions != after.functions, "functions outside the kernel");
  note(before.host_code != after.host_code, "the host code that makes tensor maps");
  note(found.empty() && !(ends_in_sass(left) && ends_in_sass(right)) && old_binary.cubin != new_binary.cubin,
       "the cubin");
  return found;
}

}  // namespace tilescope
