#include "compiler/toolchain/nvrtc/nvrtc.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>

#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/files/binding.h"
#include "compiler/toolchain/files/files.h"
#include "compiler/toolchain/files/ptx_module.h"
#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/nvrtc/cuda_project.h"
#include "compiler/toolchain/nvrtc/nvrtc_log.h"
#include "compiler/toolchain/scan.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

using Status = NvrtcResult::Status;

const NamedValue* find_value(const Launch& launch, std::string_view name) {
  const auto found = std::ranges::find(launch.lets, name, &NamedValue::name);
  return found == launch.lets.end() ? nullptr : &*found;
}

std::string cpp_literal(const NamedValue& named) {
  constexpr std::array kTypes{"bool",
                              "signed char",
                              "short",
                              "int",
                              "long long",
                              "unsigned char",
                              "unsigned short",
                              "unsigned int",
                              "unsigned long long",
                              "__nv_fp8_e4m3",
                              "__nv_fp8_e5m2",
                              "__half",
                              "__nv_bfloat16",
                              "float",
                              "double"};
  const auto& data = named.value.data;
  if (const auto* flag = std::get_if<bool>(&data)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&data)) return std::to_string(*integer);
  if (const auto* text = std::get_if<std::string>(&data)) return *text;
  if (const auto* dtype = std::get_if<DType>(&data)) return kTypes.at(static_cast<size_t>(*dtype));
  throw InputError(
      "argument",
      "'" + named.name + "' is a template argument, so it must be an integer, a boolean, a dtype or a string",
      named.position);
}

/// Where there is no launch file, every `--set` has become an argument, even one that is meant for a template.
void move_template_values(const std::vector<KernelDefinition>& kernels, Launch& launch) {
  for (const KernelDefinition& kernel : kernels) {
    if (!launch.kernel.empty() && !names_kernel(launch.kernel.substr(0, launch.kernel.find('<')), kernel.name))
      continue;
    for (const CppParameter& parameter : kernel.template_parameters) {
      const auto given = std::ranges::find(launch.args, parameter.name, &NamedValue::name);
      if (given == launch.args.end()) continue;
      launch.lets.push_back(std::move(*given));
      launch.args.erase(given);
    }
  }
}

/// Puts the launch's values for their names among the template arguments.
std::string with_values(std::string_view kernel, const Launch& launch) {
  std::string expression(kernel.substr(0, kernel.find('<')));
  for (std::string_view rest = kernel.substr(expression.size()); !rest.empty();) {
    const auto end = std::ranges::find_if(rest, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string_view word = rest.substr(0, std::max<size_t>(end - rest.begin(), 1));
    const NamedValue* value = expression.ends_with("::") ? nullptr : find_value(launch, word);
    expression += value != nullptr ? cpp_literal(*value) : std::string(word);
    rest.remove_prefix(word.size());
  }
  return expression;
}

std::string guess_argument(const CppParameter& parameter) {
  if (parameter.type == "typename" || parameter.type == "class") return "float";
  if (contains(parameter.type, "bool")) return "false";
  std::string name;
  for (const unsigned char c : parameter.name) name += static_cast<char>(std::tolower(c));
  if (contains(name, "thread") || name == "block" || name.starts_with("blocksize") || name == "block_size")
    return "128";
  return contains(name, "tile") || contains(name, "block") ? "32" : "4";
}

/// An instance of a template, from the launch's values for its parameters, their defaults, and guesses.
std::string instance_of(const KernelDefinition& kernel, Launch& launch) {
  std::vector<std::string> arguments;
  bool is_guess = false;
  bool has_skipped = false;
  for (const CppParameter& parameter : kernel.template_parameters) {
    const NamedValue* value = find_value(launch, parameter.name);
    if (value != nullptr && has_skipped) {
      throw InputError(
          "kernel", fmt::format("'{}' follows a template parameter that has no value; give that one too", value->name),
          value->position);
    }
    has_skipped = has_skipped || (value == nullptr && parameter.is_optional);
    if (has_skipped) continue;
    is_guess = is_guess || value == nullptr;
    arguments.push_back(value != nullptr ? cpp_literal(*value) : guess_argument(parameter));
  }
  std::string instance = kernel.name + "<" + join(arguments, ", ") + ">";
  if (is_guess) launch.guesses.push_back({"kernel", "\"" + instance + "\""});
  return instance;
}

/// ptxas refuses the PTX of a debug build without its DWARF tables, so those stay.
Listing listing_of(const std::string& ptx) {
  Listing listing = ptx_listing(ptx);
  const std::string_view target = after(ptx, "\n.target ");
  if (!contains(target.substr(0, target.find('\n')), "debug")) return listing;
  const std::vector<std::string_view> texts = split_lines(ptx);
  listing.lines.erase(std::ranges::mismatch(listing.lines, texts, {}, &ListingLine::text).in1, listing.lines.end());
  while (listing.lines.size() < texts.size()) listing.lines.push_back({std::string(texts[listing.lines.size()])});
  return listing;
}

class Compilation {
 public:
  Compilation(const BuildRequest& request, Build& build)
      : request_(request),
        nvrtc_(request.toolchain.front_end),
        build_(build),
        project_(read_cuda_project(request, build)) {
    for (const KernelDefinition& kernel : project_.kernels) add_name(kernel.name);
  }

  void run() {
    Launch& launch = build_.launch;
    move_template_values(project_.kernels, launch);
    const bool is_instance = contains(launch.kernel, "<");
    compile(is_instance ? with_values(launch.kernel, launch) : "");
    if (const KernelDefinition* kernel = is_instance ? nullptr : template_to_instantiate()) {
      compile(instance_of(*kernel, launch));
    }
    report_log();
    build_.stages.push_back(ptx_);
    list_kernels();
    if (!result_.lowered_name.empty()) launch.kernel = result_.lowered_name;
    KernelEntry entry = choose_entry(entries_, build_);
    name_parameters(entry);
    if (!request_.toolchain.ptxas) {
      build_.resources = parse_resources(result_.log, entry.symbol);
      build_.binary.cubin = std::move(result_.cubin);
      if (build_.binary.cubin.empty() || build_.resources->registers == 0) {
        throw InputError("nvrtc", "NVRTC built no kernel; check nvrtc_flags and ptxas_flags in [options]",
                         {launch.file});
      }
    }
    bind_launch(entry, request_.target, build_);
  }

 private:
  void add_name(const std::string& name) {
    if (std::ranges::count(build_.kernel_names, name) == 0) build_.kernel_names.push_back(name);
  }

  NvrtcResult invoke(const std::string& expression, bool assembles) const {
    const CompileOptions& options = request_.launch.options;
    NvrtcJob job = project_.job;
    job.name_expression = expression;
    const std::string chip = request_.target.chip_name();
    job.options.push_back("--gpu-architecture=" + (assembles ? chip : "compute_" + std::string(after(chip, "_"))));
    const auto is_about_lines = [](const std::string& flag) {
      return flag == "-G" || flag.ends_with("-device-debug") || flag.ends_with("-lineinfo") ||
             flag.ends_with("-line-info");
    };
    if (std::ranges::none_of(job.options, is_about_lines)) job.options.emplace_back("--generate-line-info");
    if (!options.enable_fp_fusion) job.options.emplace_back("--fmad=false");
    if (options.maxnreg) job.options.push_back(fmt::format("--maxrregcount={}", *options.maxnreg));
    if (assembles) {
      job.options.emplace_back("--ptxas-options=-v");
      for (const std::string& flag : options.ptxas_flags) job.options.push_back("--ptxas-options=" + flag);
    }
    return run_nvrtc(job, nvrtc_.id);
  }

  void compile(const std::string& expression) {
    result_ = invoke(expression, !request_.toolchain.ptxas);
    // Even a declaration of a host function is refused, such as the hundreds of <cuda.h>, which defines CUtensorMap.
    if (!has_host_functions_ && result_.status == Status::Refused &&
        contains(result_.log, "considered a host function")) {
      has_host_functions_ = true;
      project_.job.options.emplace_back("--device-as-default-execution-space");
      result_ = invoke(expression, !request_.toolchain.ptxas);
    }
    if (std::ranges::count(result_.architectures, request_.target.sm) == 0) refuse_target();
    // When its assembler fails, NVRTC keeps back the PTX that the complaint is about.
    const bool assembler_failed = result_.status == Status::Refused && contains("\n" + result_.log, "\nptxas");
    ptx_ = listing_of(assembler_failed ? invoke(expression, false).ptx : result_.ptx);
    entries_ = read_ptx(ptx_).entries;
    if (result_.status == Status::Compiled) return;
    if (assembler_failed) build_.stages.push_back(ptx_);
    fail(expression);
  }

  [[noreturn]] void refuse_target() const {
    std::vector<std::string> names;
    for (const Target& target : known_targets()) {
      if (std::ranges::count(result_.architectures, target.sm) > 0) names.push_back(target.name());
    }
    throw MachineError("toolchain-mismatch",
                       fmt::format("{} cannot build for {}, only for {}; use a newer one, which `tilescope toolchains "
                                   "install nvrtc` fetches",
                                   nvrtc_.id, request_.target.name(), join(names, ", ")));
  }

  bool is_users(const SourcePosition& position) const {
    return std::ranges::count(build_.sources, position.file, &SourceText::file) > 0;
  }

  /// Moves what lies in a library's header to the user's line that led there.
  void place(Diagnostic& diagnostic, const std::string& expression) const {
    const Launch& launch = request_.launch;
    const SourcePosition whole{launch.file.empty() ? launch.source : launch.file};
    std::vector<SourcePosition>& callers = diagnostic.callers;
    for (SourcePosition& caller : callers) {
      if (caller.file.empty()) caller.file = launch.source;
    }
    std::erase_if(callers, [&](const SourcePosition& caller) { return !is_users(caller); });
    if (diagnostic.position.file == kNameExpressionFile) {
      diagnostic.message = fmt::format("cannot instantiate '{}': {}; the source has {}", expression, diagnostic.message,
                                       join(build_.kernel_names, ", "));
      diagnostic.code = "kernel";
      diagnostic.position = whole;
    } else if (diagnostic.position.file.empty()) {
      diagnostic.position = whole;
    } else if (!is_users(diagnostic.position) && !callers.empty()) {
      diagnostic.message += fmt::format("\nin {}:{}", diagnostic.position.file, diagnostic.position.line);
      diagnostic.position = callers.front();
      callers.erase(callers.begin());
    }
  }

  std::string cure(const Diagnostic& error, const std::string& expression) const {
    if (result_.status == Status::BadOption) return "; check nvrtc_flags in [options]";
    if (contains(error.message, "open source file")) {
      return "; add its folder with -I in nvrtc_flags. NVRTC has few standard headers: use <cuda/std/...>, and put "
             "host code under #ifndef __CUDACC_RTC__";
    }
    if (has_host_functions_ || contains(error.message, "host function")) {
      return "\nNVRTC takes all code for the device's; put host code under #ifndef __CUDACC_RTC__";
    }
    const bool is_guess = std::ranges::count(build_.launch.guesses, "kernel", &Guess::name) > 0;
    return is_guess ? "\n'" + expression + "' is a guess; name an instance with --kernel" : "";
  }

  [[noreturn]] void fail(const std::string& expression) {
    std::vector<Diagnostic> errors;
    for (Diagnostic& diagnostic : read_nvrtc_log(result_.log, ptx_)) {
      // A bad name expression draws several errors, and so does a source that failed before it.
      if (diagnostic.position.file == kNameExpressionFile && !errors.empty()) continue;
      place(diagnostic, expression);
      if (diagnostic.severity != Severity::Error) {
        build_.diagnostics.push_back(std::move(diagnostic));
        continue;
      }
      if (errors.empty()) diagnostic.message += cure(diagnostic, expression);
      errors.push_back(std::move(diagnostic));
    }
    note_borrowed_headers();
    if (errors.empty()) {
      throw InputError("nvrtc", "NVRTC refused the source:\n" + last_lines(result_.log, 6), {request_.launch.source});
    }
    build_.diagnostics.insert(build_.diagnostics.end(), errors.begin(), errors.end() - 1);
    throw InputError(errors.back());
  }

  void note_borrowed_headers() {
    if (project_.borrowed_headers.empty() || result_.has_own_headers) return;
    build_.diagnostics.push_back({Severity::Note, "headers",
                                  fmt::format("{} has no CUDA headers beside it, so those of {} are used", nvrtc_.id,
                                              project_.borrowed_headers)});
  }

  void report_log() {
    for (Diagnostic& diagnostic : read_nvrtc_log(result_.log, ptx_)) {
      place(diagnostic, "");
      build_.diagnostics.push_back(std::move(diagnostic));
    }
    note_borrowed_headers();
  }

  /// The template that the launch means, unless the source has made the instance itself.
  const KernelDefinition* template_to_instantiate() const {
    const Launch& launch = build_.launch;
    const auto kernel = std::ranges::find_if(project_.kernels, [&](const KernelDefinition& definition) {
      return definition.is_template && (launch.kernel.empty() || names_kernel(launch.kernel, definition.name));
    });
    if (kernel == project_.kernels.end()) return nullptr;
    const auto is_meant = [&](const KernelEntry& entry) {
      return names_kernel(kernel->name, kernel_name(entry.symbol));
    };
    if (launch.kernel.empty() && !std::ranges::all_of(entries_, is_meant)) return nullptr;
    const bool has_values = std::ranges::any_of(kernel->template_parameters, [&](const CppParameter& parameter) {
      return find_value(launch, parameter.name) != nullptr;
    });
    return has_values || std::ranges::none_of(entries_, is_meant) ? &*kernel : nullptr;
  }

  /// What was compiled, and the templates that were not.
  void list_kernels() {
    build_.kernel_names = kernel_names(entries_);
    const std::vector<std::string> compiled = build_.kernel_names;
    for (const KernelDefinition& kernel : project_.kernels) {
      const auto is_instance = [&](const std::string& name) { return names_kernel(kernel.name, name); };
      if (kernel.is_template && std::ranges::none_of(compiled, is_instance)) add_name(kernel.name);
    }
  }

  /// Of the definitions that could be the entry's, the line information tells which was compiled.
  void name_parameters(KernelEntry& entry) const {
    const std::string name = kernel_name(entry.symbol);
    const KernelDefinition* found = nullptr;
    for (const KernelDefinition& kernel : project_.kernels) {
      const bool holds_entry = kernel.position.file == entry.position.file && entry.position.line <= kernel.last_line &&
                               entry.position.line >= kernel.position.line;
      const bool has_name = names_kernel(kernel.name, name) || names_kernel(name, kernel.name);
      if (has_name && holds_entry && kernel.parameters.size() == entry.parameters.size()) found = &kernel;
    }
    if (found == nullptr) return;
    for (size_t i = 0; i < entry.parameters.size(); ++i) {
      entry.parameters[i].name = found->parameters[i].name;
      if (!entry.symbol.starts_with("_Z")) apply_cpp_type(found->parameters[i].type, entry.parameters[i]);
    }
  }

  const BuildRequest& request_;
  const Part& nvrtc_;
  Build& build_;
  CudaProject project_;
  bool has_host_functions_ = false;
  NvrtcResult result_;
  Listing ptx_;
  std::vector<KernelEntry> entries_;
};

}  // namespace

void build_with_nvrtc(const BuildRequest& request, Build& build) {
  const auto start = std::chrono::steady_clock::now();
  request.observer.progress({"compiling with " + request.toolchain.front_end.id});
  start_build(request, build);
  build.versions.push_back({"nvrtc", request.toolchain.front_end.version});
  Compilation(request, build).run();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  build.timings.push_back({request.toolchain.ptxas ? "ptx" : "cubin", time.count()});
}

}  // namespace tilescope::toolchain
