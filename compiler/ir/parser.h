#pragma once

#include <string>
#include <string_view>

#include "compiler/ir/kernel.h"

namespace tilescope::ir {

/// Reads the text that `print` writes (docs/tile-ir.md), and throws an InputError, `syntax`, at the first fault.
/// Each op is located where it stands in the text. Types are left to `verify`.
///
///     kernel sum(%x: *f32 {divisor=16}, %n: i32) {
///       %zero = constant 0 : i32
///       %one = constant 1 : i32
///       %start = constant 0.0 : f32
///       %total = for %zero, %n, %one, %start {stages=2} : f32 (%i: i32, %partial: f32) {
///         %p = addptr %x, %i : *f32
///         %item = load %p {volatile} : f32
///         %next = add %partial, %item : f32
///         yield %next
///       }
///       store %x, %total  // A yield of nothing is left out, and so is an empty else.
///     }
Kernel parse(std::string_view text, const std::string& file = "<tile>");

}  // namespace tilescope::ir
