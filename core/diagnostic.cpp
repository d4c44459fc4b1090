#include "core/diagnostic.h"

namespace tilescope {

InputError::InputError(std::string code, std::string message, SourcePosition position)
    : InputError(Diagnostic{Severity::Error, std::move(code), std::move(message), std::move(position)}) {}

MachineError::MachineError(std::string code, std::string message)
    : Failure(ExitStatus::MachineLacks, {Severity::Error, std::move(code), std::move(message)}) {}

InternalError::InternalError(std::string_view message)
    : Failure(ExitStatus::Internal,
              {Severity::Error, "internal", std::string(message) + ". This is a bug in Tilescope; please report it"}) {}

}  // namespace tilescope
