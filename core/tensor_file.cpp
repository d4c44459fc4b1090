#include "core/tensor_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/file.h"
#include "core/file_pieces.h"
#include "core/json_archive.h"
#include "core/parallel.h"
#include "core/text.h"

namespace tilescope {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kLongestHeader = uint64_t{100} << 20;
constexpr double kMostElements = 0x1p59;

struct Spelling {
  DType dtype;
  std::string_view npy;
  std::string_view safetensors;
};

constexpr std::array<Spelling, 15> kSpellings{{
    {DType::Bool, "b1", "BOOL"},
    {DType::I8, "i1", "I8"},
    {DType::I16, "i2", "I16"},
    {DType::I32, "i4", "I32"},
    {DType::I64, "i8", "I64"},
    {DType::U8, "u1", "U8"},
    {DType::U16, "u2", "U16"},
    {DType::U32, "u4", "U32"},
    {DType::U64, "u8", "U64"},
    {DType::F8E4M3, "", "F8_E4M3"},
    {DType::F8E5M2, "", "F8_E5M2"},
    {DType::F16, "f2", "F16"},
    {DType::BF16, "", "BF16"},
    {DType::F32, "f4", "F32"},
    {DType::F64, "f8", "F64"},
}};

struct Header {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  bool column_major = false;
  bool big_endian = false;
  uint64_t data_start = 0;

  double data_bytes() const {
    double bytes = byte_size(dtype);
    for (const int64_t extent : shape) bytes *= static_cast<double>(extent);
    return bytes;
  }
};

class Reader {
 public:
  Reader(const std::string& path, SourcePosition named_at) : path_(path), named_at_(std::move(named_at)) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error) refuse("cannot be read: " + error.message());
    stream_.open(path, std::ios::binary);
    if (!stream_) refuse(fmt::format("cannot be read: {}", std::strerror(errno)));
  }

  Array read(const std::string& key) {
    const Header header = key.empty() && !path_.ends_with(".safetensors") ? npy_header() : safetensors_header(key);
    if (std::ranges::any_of(header.shape, [](int64_t extent) { return extent < 0; })) refuse("has a negative extent");
    if (header.data_start > size_ || !(header.data_bytes() <= static_cast<double>(size_ - header.data_start))) {
      refuse(fmt::format("is truncated: it is too short for its {}; save it again",
                         describe_array(header.dtype, header.shape)));
    }
    // An empty tensor passes the test above, whatever its other extents are.
    double span = 1;
    for (const int64_t extent : header.shape) span *= static_cast<double>(std::max<int64_t>(extent, 1));
    if (span > kMostElements) refuse("has a damaged shape in its header; save it again");
    Array array(file_name_of(path_), header.dtype, header.shape, header.column_major);
    Storage& storage = array.memory.storages().front();
    take_data(header.data_start, storage);
    for (size_t at = 0; header.big_endian && at < storage.size(); at += byte_size(header.dtype)) {
      std::reverse(storage.data() + at, storage.data() + at + byte_size(header.dtype));
    }
    return array;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError("tensor-file", fmt::format("{} {}", path_, why), named_at_);
  }

  void take(void* into, size_t bytes) {
    if (!stream_.read(static_cast<char*>(into), static_cast<std::streamsize>(bytes)))
      refuse("is truncated; save it again");
  }

  /// On all cores, as one is held up by its page faults.
  void take_data(uint64_t start, Storage& storage) const {
    constexpr int64_t kPieceBytes = int64_t{8} << 20;
    for_each_piece(static_cast<int64_t>(storage.size()), kPieceBytes, [&](int64_t first, int64_t size) {
      std::ifstream stream(path_, std::ios::binary);
      stream.seekg(static_cast<std::streamoff>(start + first));
      if (!stream.read(reinterpret_cast<char*>(storage.data() + first), size)) refuse("is truncated; save it again");
    });
  }

  /// A little-endian length of `length_bytes`, then that much text.
  std::string take_header(size_t length_bytes) {
    uint64_t length = 0;
    take(&length, length_bytes);
    if (length > std::min(size_, kLongestHeader)) refuse("is truncated, or has a damaged header; save it again");
    std::string text(length, '\0');
    take(text.data(), text.size());
    return text;
  }

  /// What follows `'key':` in a .npy header, which is a Python dictionary.
  std::string_view npy_field(std::string_view text, std::string_view key) const {
    const size_t colon = text.find(':', text.find(key));
    if (colon == std::string_view::npos) refuse(fmt::format("has no '{}' in its header; save it again", key));
    return trim(text.substr(colon + 1));
  }

  std::vector<int64_t> npy_shape(std::string_view text) const {
    std::vector<int64_t> shape;
    for (size_t at = text.find_first_not_of("( "); at >= text.size() || text[at] != ')';) {
      if (at >= text.size()) refuse("has a damaged shape in its header; save it again");
      const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
      at = error == std::errc() ? text.find_first_not_of("L, ", end - text.data()) : text.size();
    }
    return shape;
  }

  Header npy_header() {
    std::array<char, 8> start{};
    if (size_ >= start.size()) take(start.data(), start.size());
    if (std::string_view(start.data(), kNpyMagic.size()) != kNpyMagic) {
      refuse("is not a .npy file; write it with numpy.save (archives and pickles are never loaded)");
    }
    const int version = static_cast<unsigned char>(start[6]);
    if (version < 1 || version > 3) refuse(fmt::format("has .npy version {}; only 1 to 3 are known", version));
    const std::string text = take_header(version == 1 ? 2 : 4);
    std::string_view type = npy_field(text, "descr");
    type = type.empty() ? type : type.substr(1, type.find(type.front(), 1) - 1);
    const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
    if (code.starts_with('O')) refuse("holds pickled objects, which are never loaded; save a numeric array");
    const auto spelling = std::ranges::find(kSpellings, code, &Spelling::npy);
    if (code.empty() || spelling == kSpellings.end()) {
      refuse(fmt::format("has the dtype '{:.20}'; save booleans, integers, or floats of 16 to 64 bits", type));
    }
    return {.dtype = spelling->dtype,
            .shape = npy_shape(npy_field(text, "shape")),
            .column_major = npy_field(text, "fortran_order").starts_with("True"),
            .big_endian = type.starts_with('>'),
            .data_start = static_cast<uint64_t>(stream_.tellg())};
  }

  void require_key(const std::string& key, std::vector<std::string> keys) const {
    std::erase(keys, "__metadata__");
    if (std::ranges::count(keys, key) > 0) return;
    const std::string hint = suggest_nearest(key, keys);
    keys.resize(std::min<size_t>(keys.size(), 8));
    refuse(fmt::format("has no tensor '{}'{}", key, hint.empty() ? "; its keys include " + join(keys, ", ") : hint));
  }

  Header safetensors_header(const std::string& key) try {
    Header header;
    std::string type;
    std::vector<uint64_t> offsets;
    JsonArchive::read(take_header(8), [&](JsonArchive& json) {
      require_key(key, json.keys());
      json.member(key, [&] {
        json.required("dtype", type);
        json.required("shape", header.shape);
        json.required("data_offsets", offsets);
        json.expect(offsets.size() == 2, "have two offsets");
      });
    });
    const auto spelling = std::ranges::find(kSpellings, type, &Spelling::safetensors);
    if (spelling == kSpellings.end()) refuse(fmt::format("holds '{}' as {}, which is not supported", key, type));
    header.dtype = spelling->dtype;
    header.data_start = static_cast<uint64_t>(stream_.tellg()) + std::min(offsets[0], size_);
    if (offsets[1] < offsets[0] || static_cast<double>(offsets[1] - offsets[0]) != header.data_bytes()) {
      refuse(fmt::format("gives '{}' a size that does not fit its shape; save it again", key));
    }
    return header;
  } catch (const JsonError&) {
    refuse("has a damaged safetensors header; save it again");
  }

  std::string path_;
  SourcePosition named_at_;
  std::ifstream stream_;
  uint64_t size_ = 0;
};

std::string npy_preamble(DType dtype, const std::vector<int64_t>& shape) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kFixedBytes = 10;
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", byte_size(dtype) == 1 ? '|' : '<',
                  kSpellings[static_cast<size_t>(dtype)].npy, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - (kFixedBytes + text.size()) % kAlignment, ' ').push_back('\n');
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(text.size()) + static_cast<char>(text.size() >> 8) +
         text;
}

Array packed_copy(const TensorSet& tensors, const Tensor& tensor, DType dtype) {
  Array copy(tensor.name, dtype, tensor.spec.shape);
  copy.memory.generate(copy.tensor(), [&](int64_t first, std::span<uint64_t> bits) {
    tensors.read_bits(tensor, first, bits);
    if (dtype == tensor.spec.dtype) return;
    std::array<double, kPieceElements> values;
    element_values(tensor.spec.dtype, bits, values);
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = element_bits(dtype, values[i]);
  });
  return copy;
}

}  // namespace

Array::Array(std::string name, DType dtype, std::vector<int64_t> shape, bool column_major) {
  TensorSpec spec{.dtype = dtype, .shape = std::move(shape)};
  spec.strides.resize(spec.shape.size());
  uint64_t stride = 1;  // Unsigned: it may wrap for a shape that TensorSet then refuses.
  for (size_t i = 0; i < spec.shape.size(); ++i) {
    const size_t axis = column_major ? i : spec.shape.size() - 1 - i;
    spec.strides[axis] = static_cast<int64_t>(stride);
    stride *= spec.shape[axis];
  }
  memory = TensorSet({{std::move(name), std::move(spec), {}}});
}

Array read_array(const std::string& path, const std::string& key, const SourcePosition& named_at) {
  return Reader(path, named_at).read(key);
}

void write_npy(const std::string& path, const TensorSet& tensors, const Tensor& tensor) {
  const DType dtype = kSpellings[static_cast<size_t>(tensor.spec.dtype)].npy.empty() ? DType::F32 : tensor.spec.dtype;
  if (dtype != tensor.spec.dtype || !tensor.is_contiguous()) {
    const Array copy = packed_copy(tensors, tensor, dtype);
    return write_npy(path, copy.memory, copy.tensor());
  }
  const std::string preamble = npy_preamble(dtype, tensor.spec.shape);
  if (tensor.element_count() == 0) return write_file(path, preamble);
  const std::byte* data = tensors.storages()[tensor.storage].data() + tensor.spec.offset * byte_size(dtype);
  const size_t size = tensor.element_count() * byte_size(dtype);
  write_file_pieces(path, {preamble, std::string_view(reinterpret_cast<const char*>(data), size)});
}

}  // namespace tilescope
