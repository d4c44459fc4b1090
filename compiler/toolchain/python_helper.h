#pragma once

#include <map>
#include <string>

#include "compiler/toolchain/build.h"

// Runs a front end that is a Python package. The other side, and the messages that pass between the two, are in
// resources/python/tilescope_helper/serve.py.
//
// An interpreter imports the package once and stays alive, and each build runs in a fork of it. So the user's modules
// are read afresh every time, and nothing that they do outlasts the build. Each thread keeps its last few interpreters,
// and they die with it.

namespace tilescope::toolchain {

struct PythonFrontEnd {
  std::string script;                           ///< Absolute, or a name in resources/python.
  std::map<std::string, std::string> settings;  ///< For the script, beside the request.
  double seconds = 240;                         ///< The time limit of one build.
};

/// Has the script build the request, in the interpreter of its front end. The build gains whatever the script has
/// reported by the time it ends or fails. Throws the failure that the script names; or MachineError ("tool-failed")
/// if it crashes, hangs or answers nonsense. Returns the texts that the script gave for its own caller, by name.
std::map<std::string, std::string> build_in_python(const PythonFrontEnd& front_end, const BuildRequest& request,
                                                   Build& build);

}  // namespace tilescope::toolchain
