#include "compiler/frontend/frontend.h"

namespace tilescope::frontend {

Program load_program(const Request& request, Findings& /*findings*/) {
  throw InputError("unsupported", "this build cannot read kernels yet", {request.file});
}

}  // namespace tilescope::frontend
