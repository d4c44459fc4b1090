#pragma once

#include <string>
#include <vector>

#include "compiler/toolchain/catalog.h"
#include "core/report.h"

// The toolchains that a bisection goes through.

namespace tilescope::jobs {

using toolchain::ToolchainSpec;

std::string id_of(const ToolchainSpec& spec);

/// Throws InputError unless versions lead from one end to the other.
void check_ends(const ToolchainSpec& good, const ToolchainSpec& bad);

bool is_installed(const ToolchainSpec& spec);

/// Prefix: any installed version that starts so will do. Exact: a local build such as 3.4.0+abc does not stand
/// for 3.4.0.
enum class Match { Prefix, Exact };

/// Installs what is missing, and writes each version out in full. Returns whether anything was installed.
bool provide(ToolchainSpec& spec, Match match, const JobObserver& observer);

/// From one end to the other, both included: through the front ends between them with the good end's ptxas, then
/// through the assemblers. Released versions and installed ones both count; if the index cannot be read, `warnings`
/// gains one that says so. An end that names no ptxas is taken to have the one that its build used.
std::vector<ToolchainSpec> versions_between(const ToolchainSpec& good, const Report& good_build,
                                            const ToolchainSpec& bad, const Report& bad_build,
                                            std::vector<Diagnostic>& warnings);

}  // namespace tilescope::jobs
