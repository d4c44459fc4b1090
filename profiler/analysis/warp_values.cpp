#include "profiler/analysis/warp_values.h"

#include <algorithm>
#include <functional>

#include "core/diff/readers.h"

namespace tilescope::profiler {
namespace {

using diff::is_among;
using diff::Opcode;
using Sources = std::span<const WarpValue>;

struct IntegerType {
  int bits = 0;
  bool is_signed = false;

  uint64_t extend(uint64_t value) const {
    const int spare = 64 - bits;
    return is_signed ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
  }
  bool less(uint64_t a, uint64_t b) const {
    return is_signed ? static_cast<int64_t>(extend(a)) < static_cast<int64_t>(extend(b)) : extend(a) < extend(b);
  }
};

/// The opcode's types in order; none if any is not a plain integer.
std::vector<IntegerType> types_of(Opcode opcode) {
  std::vector<IntegerType> types;
  for (int i = 0; !opcode.modifier(i).empty(); ++i) {
    const std::string_view word = opcode.modifier(i);
    if (word == "pred") types.push_back({1});
    if (word.find_first_of("0123456789") == std::string_view::npos) continue;
    const int bits = diff::whole_number(word.substr(1)).value_or(0);
    const bool only_moved = word.front() == 'f' && is_among(opcode.base(), "mov selp");
    if (bits < 8 || bits > 64 || !(only_moved || is_among(word.substr(0, 1), "b s u"))) return {};
    types.push_back({bits, word.front() == 's'});
  }
  return types;
}

/// One lane's result from its first three sources.
using Rule = std::function<uint64_t(uint64_t, uint64_t, uint64_t)>;

Rule product_rule(Opcode opcode, IntegerType type) {
  const int shift = opcode.has("hi") ? type.bits : 0;
  return [=](uint64_t a, uint64_t b, uint64_t addend) {
    const auto widen = [&](uint64_t value) -> __uint128_t {
      return type.is_signed ? static_cast<__int128_t>(static_cast<int64_t>(type.extend(value))) : type.extend(value);
    };
    return static_cast<uint64_t>(widen(a) * widen(b) >> shift) + addend;
  };
}

Rule division_rule(bool remainder, IntegerType type) {
  return [=](uint64_t a, uint64_t b, uint64_t) -> uint64_t {
    a = type.extend(a);
    b = type.extend(b);
    if (b == 0) return ~uint64_t{0};
    if (!type.is_signed) return remainder ? a % b : a / b;
    const uint64_t quotient = b == ~uint64_t{0} ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
    return remainder ? a - quotient * b : quotient;
  };
}

Rule comparison_rule(Opcode opcode, IntegerType type) {
  const std::string_view test = opcode.modifier(0);
  const bool if_less = is_among(test, "lt le ne lo ls");
  const bool if_equal = is_among(test, "eq le ge ls hs");
  const bool if_greater = is_among(test, "gt ge ne hi hs");
  const char joined = opcode.has("and or xor") ? opcode.modifier(1).front() : ' ';
  return [=](uint64_t a, uint64_t b, uint64_t other) -> uint64_t {
    const uint64_t holds = type.less(a, b) ? if_less : type.less(b, a) ? if_greater : if_equal;
    return joined == 'a' ? holds & other : joined == 'o' ? holds | other : joined == 'x' ? holds ^ other : holds;
  };
}

uint64_t permute_bytes(uint64_t a, uint64_t b, uint64_t selector) {
  const uint64_t bytes = b << 32 | static_cast<uint32_t>(a);
  uint64_t result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    const uint64_t choice = selector >> 4 * byte;
    const uint64_t chosen = bytes >> 8 * (choice & 7) & 0xff;
    result |= ((choice & 8) != 0 ? (chosen >> 7) * 0xff : chosen) << 8 * byte;
  }
  return result;
}

Rule bit_rule(Opcode opcode, IntegerType type, Sources sources) {
  using U = uint64_t;
  const std::string_view base = opcode.base();
  if (base == "and") return [](U a, U b, U) { return a & b; };
  if (base == "or") return [](U a, U b, U) { return a | b; };
  if (base == "xor") return [](U a, U b, U) { return a ^ b; };
  if (base == "not") return [](U a, U, U) { return ~a; };
  if (base == "shl") return [](U a, U b, U) { return static_cast<uint32_t>(b) > 63 ? 0 : a << (b & 63); };
  const auto shift_right = [=](U a, uint32_t count) -> U {
    if (type.is_signed) return static_cast<int64_t>(type.extend(a)) >> std::min(count, 63U);
    return count > 63 ? 0 : type.extend(a) >> count;
  };
  if (base == "shr") return [=](U a, U b, U) { return shift_right(a, b); };
  if (base == "bfe") {
    return [=](U a, U start, U length) {
      const IntegerType field{std::min<int>(length & 0xff, 64), type.is_signed};
      return field.bits == 0 ? 0 : field.extend(shift_right(a, start & 0xff));
    };
  }
  if (opcode.text == "prmt.b32") return permute_bytes;
  if (base == "shf" && opcode.has("wrap")) {
    return [left = opcode.has("l")](U a, U b, U count) {
      return (b << 32 | static_cast<uint32_t>(a)) >> (left ? 32 - (count & 31) : count & 31);
    };
  }
  if (sources.size() != 4 || std::ranges::count(sources[3].lanes, sources[3].lanes[0]) != kLanes) return {};
  const U last = sources[3].lanes[0] & 0xff;
  if (base == "bfi" && last < 64) {
    return [=](U field, U into, U start) {
      const U mask = (start & 0xff) > 63 ? 0 : ((U{1} << last) - 1) << (start & 63);
      return (into & ~mask) | (field << (start & 63) & mask);
    };
  }
  if (base != "lop3") return {};
  return [=](U a, U b, U c) {
    U result = 0;
    for (int row = 0; row < 8; ++row) {
      if ((last >> row & 1) != 0)
        result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  };
}

Rule rule_of(Opcode opcode, const std::vector<IntegerType>& types, Sources sources) {
  using U = uint64_t;
  const std::string_view base = opcode.base();
  const IntegerType type = types.back();
  if (opcode.has("sat relu")) return {};
  // A generic address of shared or local memory must not pass for a tensor's.
  if (base == "mov" || (base == "cvta" && opcode.has("global"))) return [](U a, U, U) { return a; };
  if (base == "cvt") return [type, to = types.front()](U a, U, U) { return to.extend(type.extend(a)); };
  if (base == "add") return [](U a, U b, U) { return a + b; };
  if (base == "sub") return [](U a, U b, U) { return a - b; };
  if (base == "neg") return [](U a, U, U) { return -a; };
  if (base == "abs") return [=](U a, U, U) { return type.less(a, 0) ? -a : a; };
  if (base == "min") return [=](U a, U b, U) { return type.less(a, b) ? a : b; };
  if (base == "max") return [=](U a, U b, U) { return type.less(a, b) ? b : a; };
  if (base == "selp") return [](U a, U b, U first) { return (first & 1) != 0 ? a : b; };
  if (base == "mul" || base == "mad") return product_rule(opcode, type);
  if (base == "div" || base == "rem") return division_rule(base == "rem", type);
  if (base == "setp") return comparison_rule(opcode, type);
  return bit_rule(opcode, type, sources);
}

bool is_multiple_of_16(const WarpValue& value) {
  return value.known == kAllLanes && value.unaligned_by == 0 &&
         std::ranges::all_of(value.lanes, [](uint64_t lane) { return lane % 16 == 0; });
}

uint64_t unaligned_by(std::string_view base, Sources sources) {
  uint64_t all = 0;
  for (const WarpValue& source : sources) all |= source.unaligned_by;
  if (all == 0 || sources.size() < 2) return all;
  if (base == "shl" && sources[1].lanes[0] >= 4) return 0;
  if (is_among(base, "mul mad") && (is_multiple_of_16(sources[0]) || is_multiple_of_16(sources[1]))) {
    return sources.size() > 2 ? sources[2].unaligned_by : 0;
  }
  // A bound breaks a vector up only if it is on the index that neighbouring lanes step along.
  const auto steps = [](const WarpValue& value) { return value.lanes[0] != value.lanes[1]; };
  return base == "setp" && !steps(sources[0]) && !steps(sources[1]) ? 0 : all;
}

/// "mov.b64 %rd1, {%r1, %r2}" and its reverse.
std::vector<WarpValue> repack(int bits, Sources sources, size_t results) {
  const IntegerType part{bits / static_cast<int>(std::max(sources.size(), results))};
  if (part.bits == 0) return {};
  WarpValue whole{.known = kAllLanes, .unaligned_by = sources[0].unaligned_by};
  for (size_t i = 0; i < sources.size(); ++i) {
    whole.known &= sources[i].known;
    for (int lane = 0; lane < kLanes; ++lane) {
      whole.lanes[lane] |= (results > 1 ? sources[i].lanes[lane] : part.extend(sources[i].lanes[lane]))
                           << i * part.bits;
    }
  }
  std::vector<WarpValue> parts(results, whole);
  for (size_t i = 1; i < results; ++i) {
    for (uint64_t& lane : parts[i].lanes) lane >>= i * part.bits;
  }
  return parts;
}

/// Compilers use this one to tell ptxas that a value, such as the warp's number, is the same in every lane.
std::vector<WarpValue> shuffle(Opcode opcode, Sources sources) {
  if (!opcode.has("idx") || sources.size() < 3 || sources[2].known != kAllLanes || sources[2].lanes[0] != 31) return {};
  WarpValue result{.unaligned_by = sources[0].unaligned_by};
  for (int lane = 0; lane < kLanes; ++lane) {
    const int from = sources[1].lanes[lane] % kLanes;
    result.lanes[lane] = sources[0].lanes[from];
    if (has_lane(sources[1].known, lane) && has_lane(sources[0].known, from)) result.known |= LaneSet{1} << lane;
  }
  return {result};
}

}  // namespace

WarpValue WarpValue::uniform(uint64_t value) {
  WarpValue result{.known = kAllLanes};
  result.lanes.fill(value);
  return result;
}

LaneSet WarpValue::true_lanes() const {
  LaneSet set = 0;
  for (int lane = 0; lane < kLanes; ++lane) set |= static_cast<LaneSet>(lanes[lane] & 1) << lane;
  return set & known;
}

std::vector<WarpValue> compute(const PtxInstruction& instruction, Sources sources) {
  const Opcode opcode = instruction.opcode;
  const std::string_view base = opcode.base();
  if (std::ranges::none_of(sources, &WarpValue::known)) return {};
  const std::vector<IntegerType> types = types_of(opcode);
  if (types.empty()) return {};
  if (base == "shfl") return shuffle(opcode, sources);
  const size_t results = instruction.results().size();
  if (base == "mov" && sources.size() + results > 2) return repack(types[0].bits, sources, results);
  const Rule rule = rule_of(opcode, types, sources);
  if (!rule) return {};

  WarpValue result{.known = kAllLanes, .unaligned_by = unaligned_by(base, sources)};
  for (const WarpValue& source : sources) result.known &= source.known;
  const auto source = [&](size_t index, int lane) { return index < sources.size() ? sources[index].lanes[lane] : 0; };
  for (int lane = 0; lane < kLanes; ++lane)
    result.lanes[lane] = rule(source(0, lane), source(1, lane), source(2, lane));
  return {result};
}

}  // namespace tilescope::profiler
