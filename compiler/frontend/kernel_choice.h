#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/launch_file.h"
#include "compiler/python/evaluator.h"

namespace tilescope::frontend {

/// Which kernel of a Python file is meant: the request's, else the launch file's, else the first. It takes two steps,
/// since globals that are set in its module may decide what the name means. Each throws InputError.
class KernelChoice {
 public:
  /// Keeps references to its arguments. `outer` is the source file.
  KernelChoice(const Request& request, const LaunchFile& file, python::Evaluator& evaluator, python::Module& outer,
               Findings& findings)
      : request_(request), file_(file), evaluator_(evaluator), outer_(outer), findings_(findings), module_(&outer) {}

  /// Lists the kernels in the findings, and finds the module of the wanted one. Returns its NAME or NAME@LINE.
  std::string locate();
  /// Names it in the findings. Nothing if only running the file would show it, which an installed toolchain may do.
  std::optional<python::NamedFunction> confirm();

  /// The confirmed kernel, as the globals now define it.
  python::NamedFunction kernel();
  /// The source file, or the string, function or class in it that holds the kernel.
  python::Module& module() const { return *module_; }
  /// Of the literal that holds the kernel, if one does.
  std::optional<SourcePosition> string_position() const;

 private:
  /// Adds the entry kernels among `functions` to the findings. If all are helpers, gives those instead.
  std::vector<std::string> list_kernels(const python::Module& module,
                                        const std::vector<python::NamedFunction>& functions);
  /// Adds the kernels inside functions and classes to the findings, and gives the scope of each, helpers included.
  std::map<std::string, python::Module*> list_nested_kernels();
  /// "NAME@LINE" tells apart kernels of one name in different functions.
  python::Module& scope_of_namesake(const std::string& wanted);
  std::optional<python::NamedFunction> find_function(const std::string& name);
  /// Only a launch file can give the arguments of such a kernel.
  bool is_made_by_running(const std::string& name);
  [[noreturn]] void fail_for_unknown_kernel(const std::string& name);

  const Request& request_;
  const LaunchFile& file_;
  python::Evaluator& evaluator_;
  python::Module& outer_;
  Findings& findings_;
  python::Module* module_;
  const python::ast::Constant* string_ = nullptr;
  std::string name_;
  std::vector<std::string> passed_over_;  ///< The other entry kernels, where nothing chose among them.
};

}  // namespace tilescope::frontend
