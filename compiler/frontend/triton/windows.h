#pragma once

// Block pointers and tensor descriptors, which both come down to block_load and block_store.

#include "compiler/frontend/triton/call.h"

namespace tilescope::triton {

/// Fails unless a descriptor may have blocks of that shape and dtype.
void check_descriptor_block(Emitter& e, const ir::Shape& block, DType dtype);
/// The bytes to which a descriptor's base and outer strides are aligned.
constexpr int kDescriptorAlignment = 16;

Value make_block_pointer(Call& call);
Value advance_block_pointer(Call& call);
Value make_descriptor(Call& call);

/// The descriptor `desc` of the call, placed at its `offsets`.
Window place_descriptor(Call& call);
std::vector<int64_t> all_axes(const Window& window);

ir::Value load_window(Emitter& e, const Window& window, const std::vector<int64_t>& checked,
                      std::vector<ir::Attribute> attributes = {});
void store_window(Emitter& e, const Window& window, ir::Value value, const std::vector<int64_t>& checked,
                  std::vector<ir::Attribute> attributes = {});

struct Addresses {
  ir::Value pointers;
  ir::Value inside;  ///< Within the extents.
};
Addresses addresses_of(Emitter& e, const Window& window);

}  // namespace tilescope::triton
