#include "app/jobs/running/python.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/file.h"
#include "core/job_protocol.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using Json = nlohmann::json;

bool has_packages(const std::string& python, bool needs_torch) {
  // Python would otherwise import modules from the working folder.
  Command command{{python, "-c",
                   "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
                   "sys.exit(not all(map(u.find_spec, sys.argv[1:])))",
                   "numpy"}};
  if (needs_torch) command.argv.emplace_back("torch");
  return paths::is_program(python) && run_process(command, {}, deadline_in(30)).succeeded();
}

/// Long enough for a slow machine to work through the launch's data.
double time_limit_seconds(const TensorSet& inputs) {
  const double chosen = std::strtod(paths::environment("TILESCOPE_REFERENCE_TIMEOUT").value_or("").c_str(), nullptr);
  if (chosen > 0) return std::min(chosen, 1e6);
  double elements = 0;
  for (const Tensor& tensor : inputs.tensors()) elements += static_cast<double>(tensor.element_count());
  return std::round(60 + elements * 1e-5);
}

MachineError no_room(std::string_view cause) {
  return {"temporary-directory", fmt::format("{}; set TMPDIR to a folder with more room", cause)};
}

/// The exchange that resources/python/run_reference.py describes.
class ReferenceCall {
 public:
  ReferenceCall(const Launch& launch, const TensorSet& inputs, const std::string& python)
      : launch_(launch),
        spec_(launch.reference),
        inputs_(inputs),
        python_(python),
        limit_seconds_(time_limit_seconds(inputs)),
        child_({{python, "-u", paths::resources() + "/python/run_reference.py"}, {"PYTHONUTF8=1"}}) {}

  std::map<std::string, Array> run() {
    try {
      return exchange();
    } catch (const Json::exception&) {
      refuse_rubbish();
    }
  }

 private:
  std::map<std::string, Array> exchange() {
    std::map<std::string, const LaunchValue*> offered;
    std::vector<std::string> names;
    for (const auto* entries : {&launch_.args, &launch_.lets}) {
      for (const NamedValue& entry : *entries) {
        if (offered.emplace(entry.name, &entry.value).second) names.push_back(entry.name);
      }
    }
    const Json request{{"file", spec_.python_file},
                       {"function", spec_.python_function},
                       {"torch", spec_.torch_arrays},
                       {"names", names},
                       {"folder", folder_.path()}};
    Json arguments = Json::object();
    for (const std::string name : ask(request, "needs")) {
      if (!offered.contains(name)) refuse_rubbish();
      arguments[name] = encode(name, *offered.at(name));
    }

    std::map<std::string, Array> arrays;
    const Json outputs = ask(arguments, "outputs");
    for (const auto& [name, path] : outputs.items()) arrays.emplace(name, read_array(path, {}, spec_.position));
    return arrays;
  }

  static Json encode_number(double value) {
    return std::isfinite(value) ? Json(value) : Json{{"float", fmt::format("{}", value)}};
  }

  static Json encode_scalar(const ScalarSpec& scalar) {
    if (is_float(scalar.dtype)) return encode_number(decode_float(scalar.dtype, scalar.bits));
    if (scalar.dtype == DType::Bool) return scalar.bits != 0;
    if (scalar.dtype == DType::U64) return scalar.bits;
    return wrap_integer(scalar.dtype, static_cast<int64_t>(scalar.bits));
  }

  Json encode_tensor(const std::string& name) {
    const std::string path = folder_.file(fmt::format("input{}.npy", files_written_++));
    try {
      write_npy(path, inputs_, inputs_.at(name));
    } catch (const InputError& error) {
      throw no_room(error.what());
    }
    return {{"npy", path}};
  }

  Json encode(const std::string& name, const LaunchValue& value) {
    const auto& data = value.data;
    if (const auto* flag = std::get_if<bool>(&data)) return *flag;
    if (const auto* integer = std::get_if<int64_t>(&data)) return *integer;
    if (const auto* number = std::get_if<double>(&data)) return encode_number(*number);
    if (const auto* text = std::get_if<std::string>(&data)) return *text;
    if (const auto* dtype = std::get_if<DType>(&data)) return name_of(*dtype);
    if (const auto* scalar = std::get_if<ScalarSpec>(&data)) return encode_scalar(*scalar);
    if (const auto* descriptor = std::get_if<DescriptorSpec>(&data)) return encode_tensor(descriptor->tensor);
    if (std::holds_alternative<TensorSpec>(data)) return encode_tensor(name);
    const auto* tuple = std::get_if<LaunchValue::Tuple>(&data);
    if (tuple == nullptr) return nullptr;
    Json items = Json::array();
    for (const LaunchValue& item : *tuple) items.push_back(encode(fmt::format("{}.{}", name, items.size()), item));
    return items;
  }

  [[noreturn]] void refuse(std::string_view what, int line = 0) const {
    const std::string message =
        fmt::format("the reference {}:{} {}", file_name_of(spec_.python_file), spec_.python_function, what);
    throw InputError("reference", message, line > 0 ? SourcePosition{spec_.python_file, line, 1} : spec_.position);
  }

  [[noreturn]] void refuse_rubbish() const {
    refuse(fmt::format("gave an answer that cannot be read; check that {} is a Python interpreter", python_));
  }

  [[noreturn]] void refuse_answer(const Json& answer) const {
    if (answer.contains("missing")) {
      throw MachineError("no-python",
                         fmt::format("the reference needs the module '{}', which {} does not have; install "
                                     "it there, or choose another interpreter with --python",
                                     answer.value("missing", ""), python_));
    }
    if (answer.contains("full")) throw no_room(answer.value("error", ""));
    refuse(answer.value("error", ""), answer.value("line", 0));
  }

  /// Passes on what the reference prints, up to a limit, as it may print in an endless loop.
  ChildProcess::State pump(Deadline deadline) {
    constexpr size_t kMostShownBytes = size_t{64} << 10;
    std::string printed;
    const ChildProcess::State state = child_.pump(out_, printed, deadline);
    const size_t room = kMostShownBytes - std::min(printed_bytes_, kMostShownBytes);
    std::fwrite(printed.data(), 1, std::min(printed.size(), room), stderr);
    if (room > 0 && printed.size() >= room)
      std::fputs("\n(the rest of what the reference prints is left out)\n", stderr);
    printed_bytes_ += printed.size();
    errors_ += printed;
    return state;
  }

  Json ask(const Json& question, const char* key) {
    constexpr size_t kKeptErrorBytes = 4096;
    child_.send(question.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
    const Deadline deadline = deadline_in(limit_seconds_);
    for (auto state = ChildProcess::State::Running;; state = pump(deadline)) {
      while (const std::optional<std::string> line = take_line(out_)) {
        const Json answer = Json::parse(*line, nullptr, false);
        if (answer.contains(key)) return answer[key];
        if (answer.contains("error")) refuse_answer(answer);
      }
      if (errors_.size() > kKeptErrorBytes) errors_.erase(0, errors_.size() - kKeptErrorBytes);
      if (state == ChildProcess::State::Ended) {
        refuse(fmt::format("gave no answer: {} {}{}{}", python_, child_.wait().describe(), errors_.empty() ? "" : "\n",
                           last_lines(errors_, 5)));
      }
      if (std::chrono::steady_clock::now() >= *deadline) {
        refuse(
            fmt::format("did not return within {} s; look for an endless loop in it, or allow more seconds with "
                        "TILESCOPE_REFERENCE_TIMEOUT",
                        limit_seconds_));
      }
    }
  }

  const Launch& launch_;
  const ReferenceSpec& spec_;
  const TensorSet& inputs_;
  const std::string& python_;
  double limit_seconds_;
  TemporaryDirectory folder_;
  int files_written_ = 0;
  ChildProcess child_;
  std::string out_;
  std::string errors_;
  size_t printed_bytes_ = 0;
};

}  // namespace

std::string find_python(const std::string& chosen, bool needs_torch) {
  if (!chosen.empty()) {
    const std::string path = chosen.find('/') == std::string::npos ? paths::find_program(chosen).value_or("") : chosen;
    if (paths::is_program(path)) return path;
    throw MachineError("no-python", fmt::format("--python {} is not a program; name a Python interpreter", chosen));
  }
  std::vector<std::string> candidates;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto folder = paths::environment(variable)) candidates.push_back(*folder + "/bin/python");
  }
  for (const std::string& folder : paths::own_python_environments()) candidates.push_back(folder + "/bin/python");
  if (const auto system = paths::find_program("python3")) candidates.push_back(*system);
  for (const std::string& candidate : candidates) {
    if (has_packages(candidate, needs_torch)) return candidate;
  }
  throw MachineError("no-python",
                     fmt::format("a Python reference needs Python 3 with {0}, and none was found; activate "
                                 "an environment that has {0}, or name its interpreter with --python",
                                 needs_torch ? "NumPy and PyTorch" : "NumPy"));
}

std::map<std::string, Array> call_python_reference(const Launch& launch, const TensorSet& inputs,
                                                   const std::string& python) {
  return ReferenceCall(launch, inputs, python).run();
}

}  // namespace tilescope::jobs
