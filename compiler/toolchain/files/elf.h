#pragma once

#include <elf.h>

#include <string>
#include <string_view>
#include <vector>

namespace tilescope::toolchain {

constexpr size_t kInstructionBytes = 16;

/// The sections and symbols of a cubin, as views into its bytes. All that it does throws InputError, placed in `file`,
/// for anything but a whole cubin.
class Elf {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
    std::string_view bytes;
  };

  struct Symbol : Elf64_Sym {
    std::string_view name;
  };

  /// An entry of .nv.info or .nv.compat.
  struct Attribute {
    uint8_t code;
    std::string_view value;
  };

  explicit Elf(std::string_view bytes, std::string file = {});

  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Section>& sections() const { return sections_; }
  /// Null if there is none.
  const Section* section(std::string_view name) const;
  std::string_view bytes_of(std::string_view name) const;
  std::vector<Symbol> symbols() const;
  std::vector<Attribute> attributes(std::string_view section_name) const;
  /// Those that apply to the section of that name. One without an addend of its own has 0.
  std::vector<Elf64_Rela> relocations(std::string_view section_name) const;

  bool is_new_abi() const;
  /// 90 for sm_90.
  int sm() const;

  [[noreturn]] void damaged() const;

  template <class T>
  T load(std::string_view bytes, size_t offset) const {
    T value;
    slice(bytes, offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const;
  std::string_view slice(std::string_view bytes, size_t offset, size_t size) const;
  std::string_view string_at(std::string_view table, size_t offset) const;

  std::string file_;
  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace tilescope::toolchain
