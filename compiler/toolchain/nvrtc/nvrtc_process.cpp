#include "compiler/toolchain/nvrtc/nvrtc_process.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "core/diagnostic.h"
#include "core/file.h"
#include "core/json_archive.h"
#include "core/paths.h"
#include "core/process.h"

namespace tilescope::toolchain {

// Outside the anonymous namespace, since the archive looks for them beside their types.
static void transfer(JsonArchive& json, NvrtcJob& job) {
  json.member("library", [&] { json.exact(job.library); }, true);
  json.member("file", [&] { json.exact(job.file); });
  json.member("text", [&] { json.base64(job.text); });
  json.field("options", job.options);
  json.field("name_expression", job.name_expression);
  json.field("header_folder", job.header_folder);
  json.field("other_headers", job.other_headers);
}

static void transfer(JsonArchive& json, NvrtcResult& result) {
  json.member(
      "status", [&] { transfer_enum(json, result.status, {"compiled", "refused", "bad-option", "unusable"}); }, true);
  json.field("log", result.log);
  json.member("ptx", [&] { json.base64(result.ptx); });
  json.member("cubin", [&] { json.base64(result.cubin); });
  json.field("lowered_name", result.lowered_name);
  json.field("architectures", result.architectures);
  json.field("has_own_headers", result.has_own_headers);
}

namespace {

using Status = NvrtcResult::Status;

constexpr int kCompileSeconds = 240;
constexpr size_t kLogLines = 6;

// Values of nvrtcResult.
constexpr int kSuccess = 0;
constexpr int kInvalidOption = 5;
constexpr int kCompilationError = 6;

class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    // NVRTC asks for this by its bare name, which finds the one in its own folder only if that is already loaded.
    const char* variant = path.find("libnvrtc.alt.") == std::string::npos ? "" : ".alt";
    dlopen(fmt::format("{}/libnvrtc-builtins{}.so.{}.{}", folder_of(path), variant, major, minor).c_str(), RTLD_NOW);
  }

  bool has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  /// The arguments must have the very types that the function declares.
  template <class Result = int, class... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    void* function = dlsym(handle_, name.c_str());
    if (function == nullptr) throw std::runtime_error("it has no function " + name);
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

  /// What nvrtcGet`what` gives, or "".
  std::string output(void* program, const std::string& what) const {
    size_t size = 0;
    if (call("nvrtcGet" + what + "Size", program, &size) != kSuccess || size == 0) return "";
    std::string bytes(size, '\0');
    return call("nvrtcGet" + what, program, bytes.data()) == kSuccess ? bytes : "";
  }

  std::string text(void* program, const std::string& what) const {
    const std::string bytes = output(program, what);
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  void* handle_;
};

NvrtcResult compile(NvrtcJob job) {
  const Library nvrtc(job.library);
  NvrtcResult result;
  int count = 0;
  nvrtc.call("nvrtcGetNumSupportedArchs", &count);
  result.architectures.resize(count);
  nvrtc.call("nvrtcGetSupportedArchs", result.architectures.data());

  const char* unpack = "nvrtcInstallBundledHeaders";
  const char* reason = nullptr;
  result.has_own_headers = !job.header_folder.empty() && nvrtc.has(unpack) &&
                           nvrtc.call(unpack, job.header_folder.c_str(), 0U, &reason) == kSuccess;
  if (result.has_own_headers) job.other_headers = {job.header_folder, job.header_folder + "/cccl"};
  for (const std::string& folder : job.other_headers) job.options.push_back("--include-path=" + folder);

  void* program = nullptr;
  const char* const* no_headers = nullptr;
  int status =
      nvrtc.call("nvrtcCreateProgram", &program, job.text.c_str(), job.file.c_str(), 0, no_headers, no_headers);
  const auto destroy = [&](void* made) { nvrtc.call("nvrtcDestroyProgram", &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const char* expression = job.name_expression.c_str();
  if (status == kSuccess && *expression != '\0') status = nvrtc.call("nvrtcAddNameExpression", program, expression);
  std::vector<const char*> options;
  for (const std::string& option : job.options) options.push_back(option.c_str());
  if (status == kSuccess) {
    status = nvrtc.call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
    result.log = nvrtc.text(program, "ProgramLog");
  }
  if (status == kInvalidOption || status == kCompilationError) {
    result.status = status == kInvalidOption ? Status::BadOption : Status::Refused;
    return result;
  }
  if (status != kSuccess) {
    throw std::runtime_error(nvrtc.call<const char*>("nvrtcGetErrorString", status) + (": " + result.log));
  }
  result.status = Status::Compiled;
  result.ptx = nvrtc.text(program, "PTX");
  result.cubin = nvrtc.output(program, "CUBIN");
  const char* lowered = nullptr;
  if (*expression != '\0' && nvrtc.call("nvrtcGetLoweredName", program, expression, &lowered) == kSuccess) {
    result.lowered_name = lowered;
  }
  return result;
}

}  // namespace

NvrtcResult run_nvrtc(const NvrtcJob& job, const std::string& id) {
  const auto failure = [&](const std::string& what, std::string_view log) {
    return MachineError("tool-failed", fmt::format("{} ({}) {}; try another version, or install this one again\n{}", id,
                                                   job.library, what, last_lines(log, kLogLines)));
  };
  // With a driver, NVRTC would answer from the driver's cache, without the assembler's log.
  const Command command{{paths::sibling_program("tilescope"), std::string(kNvrtcCommand)}, {"CUDA_CACHE_DISABLE=1"}};
  const ProcessResult process = run_process(command, to_json(job), deadline_in(kCompileSeconds));
  if (process.timed_out) throw failure(fmt::format("did not finish in {} seconds", kCompileSeconds), process.err);
  if (!process.succeeded()) throw failure(process.exit.describe(), process.err);
  NvrtcResult result;
  try {
    result = from_json<NvrtcResult>(process.out);
  } catch (const JsonError&) {
    throw failure("gave no answer", process.err);
  }
  if (result.status == Status::Unusable) throw failure("cannot be used", result.log);
  return result;
}

int serve_nvrtc() {
  std::string input;
  std::array<char, 65536> buffer;
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), stdin)) input.append(buffer.data(), count);
  // Whatever the library prints must not mix with the answer.
  std::FILE* answer = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  NvrtcResult result;
  try {
    result = compile(from_json<NvrtcJob>(input));
  } catch (const std::runtime_error& error) {
    result.log = error.what();
  }
  return answer != nullptr && std::fputs(to_json(result).c_str(), answer) >= 0 && std::fclose(answer) == 0 ? 0 : 1;
}

}  // namespace tilescope::toolchain
