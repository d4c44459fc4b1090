#include "compiler/python/probes.h"

#include <algorithm>
#include <utility>

#include "compiler/python/literals.h"
#include "compiler/python/module.h"
#include "compiler/python/runtime.h"
#include "core/file.h"
#include "core/target.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

constexpr const char* kTritonVersion = "3.6.0";

// Lists of names, each with a space on both sides.
constexpr std::string_view kLanguageNames =
    " PropagateNan TRITON_MAX_TENSOR_NUMEL abs add advance arange argmax argmin associative_scan assume atomic_add"
    " atomic_and atomic_cas atomic_max atomic_min atomic_or atomic_xchg atomic_xor bfloat16 bitonic_merge block_type"
    " broadcast broadcast_to cast cat cdiv ceil clamp condition const constexpr constexpr_type core cos cumprod cumsum"
    " debug_barrier device_assert device_print div_rn dot dot_scaled dtype erf exp exp2 expand_dims extra fdiv flip"
    " float16 float32 float64 float8e4b15 float8e4b8 float8e4nv float8e5 float8e5b16 floor fma full gather histogram"
    " inline_asm_elementwise int1 int16 int32 int64 int8 interleave join load load_tensor_descriptor log log2"
    " make_block_ptr make_tensor_descriptor map_elementwise math max max_constancy max_contiguous maximum min minimum"
    " mul multiple_of num_programs pair_uniform_to_normal permute philox philox_impl pi32_t pointer_type program_id"
    " rand rand4x randint randint4x randn randn4x random range ravel reduce reduce_or reshape rsqrt semantic sigmoid "
    "sin"
    " slice softmax sort split sqrt sqrt_rn standard static_assert static_print static_range store"
    " store_tensor_descriptor str_to_ty sub sum swizzle2d target_info tensor tensor_descriptor tensor_descriptor_type"
    " topk trans tuple tuple_type uint16 uint32 uint64 uint8 uint_to_uniform_float umulhi view void where xor_sum zeros"
    " zeros_like ";
constexpr std::string_view kMathNames =
    " abs ceil core cos div_rn erf exp exp2 fdiv floor fma log log2 rsqrt sin sqrt sqrt_rn umulhi ";
constexpr std::string_view kOtherNames =
    " triton.Config triton.autotune triton.constexpr_function triton.heuristics triton.jit triton.language"
    " triton.set_allocator triton.language.extra.cuda triton.language.extra.libdevice"
    " triton.language.extra.cuda.libdevice torch.cuda torch.version torch.xpu ";

thread_local std::string triton_folder;

std::string installed_text(const std::string& file) {
  const std::string path = triton_folder + file;
  return is_file(path) ? read_file(path) : "";
}

std::optional<Value> triton_version() {
  if (triton_folder.empty()) return kTritonVersion;
  constexpr std::string_view kStart = "__version__ = ";
  const std::string text = installed_text("/__init__.py");
  const size_t at = text.find(kStart);
  if (at == std::string::npos) return std::nullopt;
  const size_t quote = at + kStart.size();
  const size_t end = text.find_first_of("'\"", quote + 1);
  return end == std::string::npos ? std::nullopt : std::optional<Value>(text.substr(quote + 1, end - quote - 1));
}

/// `inner` is "/language" for triton.language.
bool has_installed_module(const std::string& inner) {
  return is_file(triton_folder + inner + ".py") || is_file(triton_folder + inner + "/__init__.py");
}

/// Whether the installed package has a submodule of that name, or lists it in `__all__`.
bool installed_exports(const std::string& inner, std::string_view name) {
  return has_installed_module(fmt::format("{}/{}", inner, name)) ||
         installed_text(inner + "/__init__.py").find(fmt::format("\"{}\"", name)) != std::string::npos;
}

/// Beside `__all__`, triton.language imports a few names, each on a line of its own.
bool installed_language_has(std::string_view name) {
  return installed_exports("/language", name) ||
         installed_text("/language/__init__.py").find(fmt::format("\n    {},\n", name)) != std::string::npos;
}

/// `packaging.version.Version`, as far as its release numbers decide.
class Version : public Object {
 public:
  explicit Version(const std::string& text) : text_(text) {
    std::string_view rest = text;
    do {
      rest.remove_prefix(release_.empty() ? 0 : 1);
      const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
      if (digits == 0 || digits > 9) fail_unknown(fmt::format("the meaning of the version '{}'", text));
      release_.emplace_back(*parse_digits(rest.substr(0, digits), 10));
      rest.remove_prefix(digits);
    } while (rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9');
    suffix_ = rest;
  }

  std::string type_name() const override { return "Version"; }
  std::string repr() const override { return text_; }

  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "release") return Value::tuple(release_);
    if (name == "base_version") return text_.substr(0, text_.size() - suffix_.size());
    if (name == "major" || name == "minor" || name == "micro")
      return padded(3)[name == "major" ? 0 : name == "minor" ? 1 : 2];
    return std::nullopt;
  }

  std::optional<Value> compare(CompareOperator op, const Value& left, const Value& right) const override {
    const auto* a = left.get_if<Version>();
    const auto* b = right.get_if<Version>();
    if (a == nullptr || b == nullptr) return std::nullopt;
    const size_t length = std::max(a->release_.size(), b->release_.size());
    Values x = a->padded(length);
    Values y = b->padded(length);
    if (a->suffix_ != b->suffix_ && equal(Value::tuple(x), Value::tuple(y))) {
      if (!a->suffix_.empty() && !b->suffix_.empty())
        fail_unknown(fmt::format("the order of {} and {}", a->text_, b->text_));
      x.emplace_back(a->lateness());
      y.emplace_back(b->lateness());
    }
    return python::compare(op, Value::tuple(std::move(x)), Value::tuple(std::move(y)));
  }

 private:
  Values padded(size_t length) const {
    Values numbers = release_;
    numbers.resize(std::max(length, numbers.size()), 0);
    return numbers;
  }

  /// Against the release itself.
  int lateness() const { return suffix_.empty() ? 0 : suffix_[0] == '+' || suffix_.starts_with(".post") ? 1 : -1; }

  std::string text_;
  Values release_;
  std::string suffix_;
};

/// The best-known GPU of a target.
Value typical_name(int sm) {
  constexpr std::pair<int, const char*> kNames[]{
      {80, "A100"}, {86, "A10"}, {89, "L40S"}, {90, "H100"}, {100, "B200"}, {103, "B300"}, {120, "GeForce RTX 5090"},
      {121, "GB10"}};
  for (const auto& [target, name] : kNames) {
    if (target == sm) return fmt::format("NVIDIA {}", name);
  }
  fail_unknown("the GPU's name");
}

/// Of which a kernel's source knows only what all GPUs of one target share.
class DeviceProperties : public Object {
 public:
  explicit DeviceProperties(int sm) : sm_(sm) {}

  std::string type_name() const override { return "device properties"; }
  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "major" || name == "minor") return name == "major" ? sm_ / 10 : sm_ % 10;
    if (name == "warp_size" || name == "warpSize") return 32;
    if (name == "name") return typical_name(sm_);
    if (name == "shared_memory_per_block") return 48 * 1024;
    const auto target = std::ranges::find(known_targets(), sm_, &Target::sm);
    if ((name == "shared_memory_per_block_optin" || name == "max_shared_mem") && target != known_targets().end()) {
      return target->max_shared_bytes;
    }
    fail_unknown(fmt::format("the GPU's '{}'", name));
  }

  /// Triton's driver gives them as a dictionary.
  std::optional<Value> subscript(const Value& index) const override { return attribute(to_string(index, "the key")); }

 private:
  int sm_;
};

struct Probe {
  std::string_view names;
  Value (*answer)(const Arguments&, int sm);
};

const std::string& subject_of(const Arguments& arguments) {
  if (arguments.positional.size() != 1 || !arguments.keywords.empty()) fail_unknown("the result of this call");
  require_known(arguments.positional[0]);
  return to_string(arguments.positional[0], "the argument");
}

int known(int sm) {
  if (sm == 0) fail_unknown("the GPU's kind");
  return sm;
}

std::string installed(const std::string& module) {
  if (!is_known_library(module)) fail_unknown(fmt::format("whether '{}' is installed", module));
  return module;
}

constexpr Probe kProbes[]{
    {" torch.cuda.is_available torch.utils._triton.has_triton torch.utils._triton.has_triton_package"
     " triton.language.target_info.is_cuda ",
     [](const Arguments&, int) { return Value(true); }},
    {" torch.xpu.is_available torch.mps.is_available torch.backends.mps.is_available torch.mtia.is_available"
     " triton.language.target_info.is_hip triton.language.target_info.is_hip_cdna3"
     " triton.language.target_info.is_hip_cdna4 ",
     [](const Arguments&, int) { return Value(false); }},
    {" torch.cuda.current_device triton.runtime.driver.active.get_current_device ",
     [](const Arguments&, int) { return Value(0); }},
    {" torch.cuda.is_bf16_supported ", [](const Arguments&, int) { return Value(true); }},
    {" torch.cuda.get_device_name ", [](const Arguments&, int sm) { return typical_name(sm); }},
    {" platform.system ", [](const Arguments&, int) { return Value("Linux"); }},
    {" torch.cuda.get_device_capability ",
     [](const Arguments&, int sm) { return Value::tuple({known(sm) / 10, sm % 10}); }},
    {" triton.language.target_info.cuda_capability_geq ",
     [](const Arguments& arguments, int sm) {
       const Given given(bind_arguments("cuda_capability_geq", "major, minor?", arguments));
       return compare(CompareOperator::GtE, Value::tuple({known(sm) / 10, sm % 10}),
                      Value::tuple({given[0], given.get(1, 0)}));
     }},
    {" torch.cuda.get_device_properties triton.runtime.driver.active.utils.get_device_properties ",
     [](const Arguments&, int sm) { return make_object<DeviceProperties>(known(sm)); }},
    {" triton.runtime.driver.active.get_current_target triton.language.target_info.current_target ",
     [](const Arguments&, int sm) {
       const Value arch =
           sm != 0 ? Value(sm) : Value(External{"triton.runtime.driver.active.get_current_target().arch"});
       return make_record("GPUTarget", {{"backend", "cuda"}, {"warp_size", 32}, {"arch", arch}});
     }},
    {" packaging.version.parse packaging.version.Version pkg_resources.parse_version ",
     [](const Arguments& arguments, int) { return make_object<Version>(subject_of(arguments)); }},
    {" importlib.metadata.version ",
     [](const Arguments& arguments, int) {
       const std::optional<Value> version = subject_of(arguments) == "triton" ? triton_version() : std::nullopt;
       if (!version) fail_unknown(fmt::format("the version of '{}'", subject_of(arguments)));
       return *version;
     }},
    {" importlib.util.find_spec ",
     [](const Arguments& arguments, int) {
       return make_record("ModuleSpec", {{"name", installed(subject_of(arguments))}});
     }},
    {" importlib.import_module ",
     [](const Arguments& arguments, int) {
       const std::string& module = subject_of(arguments);
       return external(is_listed(kOtherNames, module) ? module : installed(module));
     }},
};

const Probe* find_probe(std::string_view name) {
  const auto* found = std::ranges::find_if(kProbes, [&](const Probe& probe) { return is_listed(probe.names, name); });
  return found == std::end(kProbes) ? nullptr : found;
}

}  // namespace

ProbedTriton::ProbedTriton(std::string folder) : before_(std::exchange(triton_folder, std::move(folder))) {}

ProbedTriton::~ProbedTriton() { triton_folder = std::move(before_); }

bool triton_lacks_module(const std::string& module) {
  // An editable install keeps what its back ends add to triton.language.extra elsewhere.
  if (triton_folder.empty() || !module.starts_with("triton.tools.")) return false;
  std::string inner = module.substr(module.find('.'));
  std::ranges::replace(inner, '.', '/');
  return !has_installed_module(inner);
}

void set_target(Module& module, int sm) { module.program().sm = sm; }

std::optional<Value> find_probed_constant(std::string_view package, std::string_view name) {
  if (package == "triton" && name == "__version__") return triton_version();
  if (package == "torch.version" && (name == "hip" || name == "xpu")) return Value();
  if (package == "sys" && name == "platform") return "linux";
  return std::nullopt;
}

bool is_probe(std::string_view name) { return find_probe(name) != nullptr; }

Value answer_probe(std::string_view name, const Arguments& arguments, const Module& caller) {
  return find_probe(name)->answer(arguments, caller.program().sm);
}

std::optional<bool> library_has(const External& library, std::string_view name) {
  const std::string dotted = fmt::format("{}.{}", library.name, name);
  if (library.name == "triton.language.math" && !name.starts_with('_')) {
    return is_listed(kMathNames, name) ||
           (!triton_folder.empty() &&
            installed_text("/language/math.py").find(fmt::format("\ndef {}(", name)) != std::string::npos);
  }
  if (!triton_folder.empty()) {
    const bool is_public = !name.starts_with('_') || name.starts_with("_experimental");
    if (library.name == "triton.language" && is_public) return installed_language_has(name);
    if (library.name == "triton" && is_listed(kOtherNames, dotted)) return installed_exports("", name);
  }
  if (is_listed(kOtherNames, dotted) || is_probe(dotted) || !external(dotted).is<External>()) return true;
  // Private names may be those of `tl.core`, which has the same canonical name.
  if (library.name == "triton.language" && (!name.starts_with('_') || name.starts_with("_experimental"))) {
    return is_listed(kLanguageNames, name);
  }
  return std::nullopt;
}

}  // namespace tilescope::python
