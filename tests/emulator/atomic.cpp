#include "tests/emulator/atomic.h"

#include <cstring>

namespace tilescope::emulator {
namespace {

uint64_t add_floats(DType dtype, uint64_t a, uint64_t b) {
  // The f32 form flushes subnormals in global memory; the others do not.
  const auto flushed = [&](uint64_t bits) {
    return dtype == DType::F32 && (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
  };
  return flushed(encode_float(dtype, decode_float(dtype, flushed(a)) + decode_float(dtype, flushed(b))));
}

/// The new contents of the memory. `value` is also what cas compares with.
uint64_t combine(const std::string& verb, DType dtype, uint64_t old, uint64_t value, uint64_t replacement) {
  if (verb == "add") return is_float(dtype) ? add_floats(dtype, old, value) : old + value;
  if (verb == "and") return old & value;
  if (verb == "or") return old | value;
  if (verb == "xor") return old ^ value;
  if (verb == "exch") return value;
  if (verb == "cas") return old == value ? replacement : old;
  const bool less = is_signed_integer(dtype) ? wrap_integer(dtype, old) < wrap_integer(dtype, value) : old < value;
  return less == (verb == "min") ? old : value;
}

/// Takes only the types that the ISA gives the operation.
std::string take_type(Mnemonic& name, const std::string& verb, bool halves, bool vector) {
  if (halves) return verb == "add" ? name.take({"f16", "bf16", "f16x2", "bf16x2"}) : "";
  if (vector) return verb == "add" ? name.take({"f32"}) : "";
  if (verb == "add") return name.take({"u32", "s32", "u64", "f32", "f64"});
  if (verb == "min" || verb == "max") return name.take({"u32", "s32", "u64", "s64"});
  return verb == "cas" ? name.take({"b16", "b32", "b64"}) : name.take({"b32", "b64"});
}

}  // namespace

std::optional<Atomic> Atomic::parse(Mnemonic& name, bool returns, const std::vector<size_t>& operands) {
  const bool global = name.take_all("global");
  returns ? name.take({"relaxed", "acquire", "release", "acq_rel"}) : name.take({"relaxed", "release"});
  name.take({"cta", "gpu", "sys"});
  if (!global && !name.take_all("global")) return std::nullopt;
  Atomic atomic{name.take({"add", "min", "max", "and", "or", "xor"})};
  if (atomic.verb.empty() && returns) atomic.verb = name.take({"exch", "cas"});
  const bool halves = name.take_all("noftz");
  const std::string vector = name.take({"v2", "v4", "v8"});
  std::string type = take_type(name, atomic.verb, halves, !vector.empty());
  if (atomic.verb.empty() || type.empty()) return std::nullopt;
  if (type.ends_with("x2")) {
    atomic.packed = 2;
    type.resize(type.size() - 2);
  }
  if (type != "bf16") type[0] = type[0] == 's' ? 'i' : type[0] == 'b' ? 'u' : type[0];
  atomic.dtype = *parse_dtype(type);

  const int count = vector.empty() ? 1 : vector[1] - '0';
  const int address = returns ? count : 0;
  if (count * atomic.packed * byte_size(atomic.dtype) > 16) return std::nullopt;
  if (operands.size() != address + 1 + count + (atomic.verb == "cas")) return std::nullopt;
  atomic.results.assign(operands.begin(), operands.begin() + address);
  atomic.address = operands[address];
  atomic.values.assign(operands.begin() + address + 1, operands.begin() + address + 1 + count);
  atomic.replacement = operands.back();
  return atomic;
}

void Atomic::run(GlobalMemory& global, std::span<uint64_t> registers) const {
  const int size = byte_size(dtype);
  const int bytes = size * packed * static_cast<int>(values.size());
  std::byte* memory = global.at(registers[address], bytes, bytes);
  for (size_t i = 0; i < values.size(); ++i) {
    uint64_t result = 0;
    for (int part = 0; part < packed; ++part, memory += size) {
      uint64_t old = 0;
      std::memcpy(&old, memory, size);
      const uint64_t value = packed == 1 ? registers[values[i]] : registers[values[i]] >> (16 * part) & 0xffff;
      const uint64_t updated = combine(verb, dtype, old, value, registers[replacement]);
      std::memcpy(memory, &updated, size);
      result |= old << (16 * part);
    }
    if (!results.empty()) registers[results[i]] = result;
  }
}

}  // namespace tilescope::emulator
