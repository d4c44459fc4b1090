#include "compiler/toolchain/files/cubin.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/files/line_table.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"

namespace tilescope::toolchain {
namespace {

/// The codes of .nv.info, named as nvdisasm prints them after "EIATTR_".
enum class Code : uint8_t {
  MaxThreads = 0x05,
  Reqntid = 0x10,
  KparamInfo = 0x17,
  Regcount = 0x2f,
  CudaApiVersion = 0x37,
  CtaPerCluster = 0x3d,
  KparamInfoV2 = 0x45,
  Annotations = 0x55,
};

constexpr uint8_t kAcceleratorTargetCode = 0x09;  // In .nv.compat.
constexpr uint8_t kEntrySymbolFlag = 0x10;
constexpr int kAbiOfCuda13 = 8;
constexpr size_t kInstructionBytes = 16;
constexpr int kReservedSharedBytes = 1024;  // From sm_90 on, the section counts these bytes of the system's too.
constexpr size_t kMostParameters = 8192;

struct Attribute {
  Code code;
  std::string_view value;
};

struct Section {
  std::string_view name;
  Elf64_Shdr header;
  std::string_view bytes;
};

class Reader {
 public:
  Reader(std::string_view bytes, const std::string& file) : bytes_(bytes), file_(file) {
    if (bytes.starts_with("\x50\xed\x55\xba")) refuse("is a fat binary; take a cubin out with `cuobjdump -xelf all`");
    if (!bytes.starts_with(ELFMAG)) refuse("is not a cubin: it does not start as an ELF file does");
    header_ = load<Elf64_Ehdr>(bytes, 0);
    if (header_.e_machine != EM_CUDA || header_.e_ident[EI_CLASS] != ELFCLASS64) {
      refuse("is not a cubin but other machine code; take its cubins out with `cuobjdump -xelf all`");
    }
    if (header_.e_type != ET_EXEC) refuse("is relocatable device code; link it with nvlink, or build it without -rdc");
    slice(bytes, header_.e_phoff, size_t{header_.e_phnum} * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < header_.e_shnum; ++i) {
      sections_.push_back({.header = load<Elf64_Shdr>(bytes, header_.e_shoff + i * sizeof(Elf64_Shdr))});
    }
    if (header_.e_shstrndx >= sections_.size()) damaged();
    const Elf64_Shdr names = sections_[header_.e_shstrndx].header;
    for (Section& section : sections_) {
      section.name = string_at(slice(bytes, names.sh_offset, names.sh_size), section.header.sh_name);
      // The processor's own types include some that take no room in the file, under other names than NOBITS.
      const bool is_stored =
          section.header.sh_type < SHT_NOBITS || section.name.starts_with(".nv.info") || section.name == ".nv.compat";
      if (is_stored) section.bytes = slice(bytes, section.header.sh_offset, section.header.sh_size);
    }
  }

  Cubin read() const {
    Cubin cubin{.arch = arch(), .ptxas_version = ptxas_version(), .ptx = embedded_ptx()};
    cubin.marks_spills = is_new_abi();
    const std::string_view symbols = bytes_of(".symtab");
    for (size_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
      const auto symbol = load<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
      const std::string name(string_at(bytes_of(".strtab"), symbol.st_name));
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & kEntrySymbolFlag) == 0) continue;
      if (bytes_of(".text." + name).empty()) continue;
      cubin.entries.push_back(entry(name));
      cubin.resources.push_back({registers(index), spill_bytes(name, cubin.marks_spills), shared_bytes(name)});
    }
    return cubin;
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    throw InputError("cubin", file_name_of(file_) + " " + why, {file_});
  }
  [[noreturn]] void damaged() const { refuse("is damaged or cut short; build or copy it again"); }

  std::string_view slice(std::string_view bytes, size_t offset, size_t size) const {
    if (offset > bytes.size() || size > bytes.size() - offset) damaged();
    return bytes.substr(offset, size);
  }

  template <class T>
  T load(std::string_view bytes, size_t offset) const {
    T value;
    slice(bytes, offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  std::string_view string_at(std::string_view table, size_t offset) const {
    const size_t end = table.find('\0', offset);
    if (end == std::string_view::npos) damaged();
    return table.substr(offset, end - offset);
  }

  const Section* section(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
  }

  std::string_view bytes_of(std::string_view name) const {
    const Section* found = section(name);
    return found == nullptr ? std::string_view() : found->bytes;
  }

  /// Each is a format, a code and two bytes: the value, or in format 4 the size of the value that follows.
  std::vector<Attribute> attributes(std::string_view section_name) const {
    std::vector<Attribute> found;
    for (std::string_view rest = bytes_of(section_name); !rest.empty();) {
      const auto field = load<uint16_t>(rest, 2);
      const bool is_sized = rest[0] == 4;
      found.push_back({static_cast<Code>(rest[1]), is_sized ? slice(rest, 4, field) : rest.substr(2, 2)});
      rest.remove_prefix(4 + (is_sized ? field : 0));
    }
    return found;
  }

  /// The section is host code, which the driver runs to prepare a launch.
  bool is_from_tileiras() const { return section(".nv.host") != nullptr; }
  bool is_new_abi() const { return header_.e_ident[EI_ABIVERSION] >= kAbiOfCuda13; }
  int sm() const { return static_cast<int>(header_.e_flags >> (is_new_abi() ? 8 : 0) & 0xff); }

  std::string arch() const {
    bool is_specific = sm() >= 90 && (header_.e_flags & (is_new_abi() ? 0x8 : 0x800)) != 0;
    for (const Attribute& attribute : attributes(".nv.compat")) {
      if (attribute.code == Code{kAcceleratorTargetCode}) is_specific = load<uint8_t>(attribute.value, 0) != 0;
    }
    return fmt::format("sm_{}{}", sm(), is_specific ? "a" : "");
  }

  std::string ptxas_version() const {
    if (const auto release = parse_release(bytes_of(".note.nv.tkinfo"))) return Tool{"", *release}.version();
    for (const Section& info : sections_) {
      if (!info.name.starts_with(".nv.info")) continue;
      for (const Attribute& attribute : attributes(info.name)) {
        if (attribute.code != Code::CudaApiVersion) continue;
        const auto version = load<uint32_t>(attribute.value, 0);
        return fmt::format("{}.{}", version / 10, version % 10);
      }
    }
    return "";
  }

  Extents extents(std::string_view value) const {
    const auto found = load<Extents>(value, 0);
    if (std::ranges::any_of(found, [](int extent) { return extent < 1 || extent > UINT16_MAX; })) damaged();
    return found;
  }

  KernelEntry entry(const std::string& name) const {
    KernelEntry kernel{.symbol = name, .is_tile_kernel = is_from_tileiras(), .position = {file_}};
    for (const auto& [code, value] : attributes(".nv.info." + name)) {
      if (code == Code::Reqntid) kernel.required_block = extents(value);
      if (code == Code::MaxThreads) kernel.largest_block = extents(value);
      if (code == Code::CtaPerCluster) kernel.cluster = extents(value);
      if (code != Code::KparamInfo && code != Code::KparamInfoV2) continue;
      const size_t ordinal = load<uint16_t>(value, 4);
      if (ordinal >= kMostParameters) damaged();
      const auto facts = load<uint32_t>(value, 8);
      kernel.parameters.resize(std::max(kernel.parameters.size(), ordinal + 1));
      EntryParameter& parameter = kernel.parameters[ordinal];
      parameter.bytes = static_cast<int>(code == Code::KparamInfo ? facts >> 18 : facts & 0xffff);
      if (parameter.bytes > sizeof(uint64_t)) parameter.kind = EntryParameter::Kind::Aggregate;
    }
    apply_mangled_types(kernel);
    return kernel;
  }

  int registers(size_t symbol) const {
    for (const auto& [code, value] : attributes(".nv.info")) {
      if (code == Code::Regcount && load<uint32_t>(value, 0) == symbol) return load<uint16_t>(value, 4);
    }
    damaged();
  }

  int shared_bytes(const std::string& name) const {
    const Section* shared = section(".nv.shared." + name);
    const int bytes = shared == nullptr ? 0 : static_cast<int>(shared->header.sh_size & INT32_MAX);
    return sm() >= 90 && bytes >= kReservedSharedBytes ? bytes - kReservedSharedBytes : bytes;
  }

  /// How many bytes the instruction at `address` stores to local memory, which is the same from sm_70 on.
  int local_store_bytes(std::string_view code, size_t address) const {
    constexpr uint16_t kStl = 0x187;
    constexpr std::array kBytes{1, 1, 2, 2, 4, 8, 16, 16};
    if ((load<uint16_t>(code, address) & 0x1ff) != kStl) return 0;
    return kBytes[load<uint16_t>(code, address + 8) >> 9 & 7];
  }

  /// As ptxas counts them: the bytes of all spilling stores.
  int spill_bytes(const std::string& name, bool& is_marked) const {
    constexpr uint32_t kSpillOrRefill = 1;
    const std::string_view code = bytes_of(".text." + name);
    int bytes = 0;
    for (const auto& [kind, value] : attributes(".nv.info." + name)) {
      if (kind != Code::Annotations) continue;
      is_marked = true;
      for (size_t at = 0; at + 8 <= value.size(); at += 8) {
        if (load<uint32_t>(value, at) == kSpillOrRefill)
          bytes += local_store_bytes(code, load<uint32_t>(value, at + 4));
      }
    }
    for (size_t at = 0; !is_marked && at + kInstructionBytes <= code.size(); at += kInstructionBytes) {
      bytes += local_store_bytes(code, at);
    }
    return bytes;
  }

  /// The section has a zero byte after each line, and no indentation.
  std::optional<Listing> embedded_ptx() const {
    std::string_view rest = bytes_of(".nv_debug_ptx_txt");
    Listing listing{"ptx"};
    while (!rest.empty() && !rest.starts_with(".nv_intermediate_source_section")) {
      const std::string_view line = rest.substr(0, rest.find('\0'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      const bool is_flush = line.empty() || line.ends_with(':') || contains(".{})", line.substr(0, 1));
      listing.lines.push_back({(is_flush ? "" : "\t") + std::string(line)});
    }
    while (!listing.lines.empty() && listing.lines.back().text.empty()) listing.lines.pop_back();
    link_embedded_ptx(bytes_of(".debug_line"), bytes_of(".nv_debug_line_sass"), is_from_tileiras(), listing);
    return listing.lines.empty() ? std::nullopt : std::optional(std::move(listing));
  }

  std::string_view bytes_;
  const std::string& file_;
  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace

const Resources& Cubin::resources_of(std::string_view symbol) const {
  const auto found = std::ranges::find(entries, symbol, &KernelEntry::symbol);
  check(found != entries.end(), "the cubin lacks the kernel that it was built for");
  return resources[found - entries.begin()];
}

Cubin read_cubin(std::string_view bytes, const std::string& file) { return Reader(bytes, file).read(); }

}  // namespace tilescope::toolchain
