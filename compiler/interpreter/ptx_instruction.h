#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace tilescope::interpreter {

/// A type of PTX, such as .u32 or .bf16x2.
struct PtxType {
  std::string_view name;
  char kind = 'b';  ///< b, u, s or f.
  int bits = 32;    ///< Of one lane.
  int lanes = 1;
  // For floats.
  int mantissa = 0;
  int bias = 0;
  double largest = 0;
  bool has_infinity = true;
};

/// Null for an unknown name, which is given without its dot.
const PtxType* find_ptx_type(std::string_view name);
/// The bits of the nearest value of a float type.
uint64_t encode_ptx_float(const PtxType& type, double value);

/// What an instruction with one result does to the bits of its registers.
struct PtxInstruction {
  std::vector<const PtxType*> sources;
  std::function<uint64_t(const uint64_t* sources)> compute;
  bool rounds = false;
  bool approximates = false;
};

constexpr size_t kMostPtxSources = 4;

/// Nullopt unless every part of `mnemonic`, such as "cvt.rn.f16x2.f32", is understood.
std::optional<PtxInstruction> find_ptx_instruction(std::string_view mnemonic);

}  // namespace tilescope::interpreter
