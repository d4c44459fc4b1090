#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tilescope {

/// What the fake driver's cuTensorMapEncodeTiled writes into a tensor map: its arguments, for up to three axes.
struct FakeTensorMap {
  uint64_t address;
  std::array<uint64_t, 3> extents;
  std::array<uint64_t, 2> strides;
  std::array<uint32_t, 3> box;
  int data_type;
  int swizzle;
  int fill;
};

/// What the fake driver was given for a launch.
struct FakeLaunch {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  std::map<int, std::array<unsigned, 3>> attributes;  ///< The first words of each, by its CUlaunchAttributeID.
  std::vector<std::string> parameters;                ///< The bytes of each.
  std::vector<size_t> room;                           ///< For each that is an address: the bytes allocated from there.
  bool from_library = false;
};

}  // namespace tilescope
