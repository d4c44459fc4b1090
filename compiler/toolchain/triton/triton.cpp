#include "compiler/toolchain/triton/triton.h"

#include "compiler/toolchain/python_helper.h"

namespace tilescope::toolchain {

void build_with_triton(const BuildRequest& request, Build& build) {
  const std::string& id = request.toolchain.front_end.id;
  const std::optional<Tool>& named = request.toolchain.ptxas;
  PythonFrontEnd front_end{"build_triton.py"};
  if (named) front_end.settings = {{"ptxas", named->path}, {"ptx_version", std::to_string(newest_ptx_version(*named))}};

  build.launch = request.launch;
  request.observer.progress({"starting " + id});
  std::map<std::string, std::string> found = build_in_python(front_end, request, build);

  const auto release = parse_release(found["banner"]);
  if (!release) {
    throw MachineError("tool-failed", id + " would assemble with " + found["ptxas"] +
                                          ", which gives no version; name another, as in " + id + "+ptxas");
  }
  build.ptxas = named.value_or(Tool{found["ptxas"], *release});
  const std::vector<std::string>& flags = request.launch.options.ptxas_flags;
  build.ptxas_flags.insert(build.ptxas_flags.end(), flags.begin(), flags.end());
}

}  // namespace tilescope::toolchain
