#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilescope::profiler {

/// The instruction words of one function of a cubin; empty if it is not there, or the cubin is damaged.
std::string_view machine_code(std::string_view cubin, std::string_view entry);

/// The scheduling bits of the instruction at `address`, as InstructionFacts::control words them; "" past the end.
std::string control_text(std::string_view code, uint32_t address);

}  // namespace tilescope::profiler
