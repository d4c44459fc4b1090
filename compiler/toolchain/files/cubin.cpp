#include "compiler/toolchain/files/cubin.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/files/elf.h"
#include "compiler/toolchain/files/line_table.h"
#include "compiler/toolchain/scan.h"

namespace tilescope::toolchain {
namespace {

/// The codes of .nv.info, named as nvdisasm prints them after "EIATTR_".
enum Code : uint8_t {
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
constexpr int kReservedSharedBytes = 1024;  // From sm_90 on, the section counts these bytes of the system's too.
constexpr size_t kMostParameters = 8192;

class Reader : Elf {
 public:
  Reader(std::string_view bytes, const std::string& file) : Elf(bytes, file), path_(file) {}

  Cubin read() const {
    Cubin cubin{.arch = arch(), .ptxas_version = ptxas_version(), .ptx = embedded_ptx()};
    cubin.marks_spills = is_new_abi();
    const std::vector<Symbol> all = symbols();
    for (size_t index = 0; index < all.size(); ++index) {
      const Symbol& symbol = all[index];
      const std::string name(symbol.name);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & kEntrySymbolFlag) == 0) continue;
      if (bytes_of(".text." + name).empty()) continue;
      cubin.entries.push_back(entry(name));
      cubin.resources.push_back({registers(index), spill_bytes(name, cubin.marks_spills), shared_bytes(name)});
    }
    return cubin;
  }

 private:
  /// The section is host code, which the driver runs to prepare a launch.
  bool is_from_tileiras() const { return section(".nv.host") != nullptr; }

  std::string arch() const {
    bool is_specific = sm() >= 90 && (header().e_flags & (is_new_abi() ? 0x8 : 0x800)) != 0;
    for (const Attribute& attribute : attributes(".nv.compat")) {
      if (attribute.code == kAcceleratorTargetCode) is_specific = load<uint8_t>(attribute.value, 0) != 0;
    }
    return fmt::format("sm_{}{}", sm(), is_specific ? "a" : "");
  }

  std::string ptxas_version() const {
    if (const auto release = parse_release(bytes_of(".note.nv.tkinfo"))) return Tool{"", *release}.version();
    for (const Section& info : sections()) {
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
    KernelEntry kernel{.symbol = name, .is_tile_kernel = is_from_tileiras(), .position = {path_}};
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

  const std::string& path_;
};

}  // namespace

const Resources& Cubin::resources_of(std::string_view symbol) const {
  const auto found = std::ranges::find(entries, symbol, &KernelEntry::symbol);
  check(found != entries.end(), "the cubin lacks the kernel that it was built for");
  return resources[found - entries.begin()];
}

Cubin read_cubin(std::string_view bytes, const std::string& file) { return Reader(bytes, file).read(); }

}  // namespace tilescope::toolchain
