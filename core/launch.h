#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/diagnostic.h"
#include "core/dtype.h"

namespace tilescope {

/// How a tensor is filled. `first` and `second` are mean and deviation, low and high, or the value alone.
struct Initializer {
  enum class Kind { Normal, Uniform, Integers, Full, Arange };
  Kind kind = Kind::Full;
  double first = 0;
  double second = 0;

  bool operator==(const Initializer&) const = default;
};

enum class Role { In, Out, InOut };

struct TensorSpec {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  ///< In elements; always one for each axis.
  int64_t offset = 0;            ///< In elements, from the start of the storage, which is 256-byte aligned.
  std::string view_of;           ///< The tensor that owns the storage, or "" if this one does.
  std::optional<Initializer> init;
  std::string file;  ///< An absolute path to a .npy or .safetensors file, or "".
  std::string file_key;
  std::optional<Role> role;
  bool partial = false;

  bool operator==(const TensorSpec&) const = default;
};

/// A scalar of a fixed type.
struct ScalarSpec {
  DType dtype = DType::I32;
  uint64_t bits = 0;

  bool operator==(const ScalarSpec&) const = default;
};

/// A tensor descriptor made on the host.
struct DescriptorSpec {
  std::string tensor;
  std::vector<int64_t> block;

  bool operator==(const DescriptorSpec&) const = default;
};

/// An evaluated entry of a launch file. `std::monostate` is None, and a vector is a tuple.
struct LaunchValue {
  using Tuple = std::vector<LaunchValue>;
  std::variant<std::monostate, bool, int64_t, double, std::string, DType, ScalarSpec, TensorSpec, DescriptorSpec, Tuple>
      data;

  bool operator==(const LaunchValue&) const = default;
};

struct NamedValue {
  std::string name;
  LaunchValue value;
  SourcePosition position;  ///< Where the value was written, for diagnostics.

  bool operator==(const NamedValue&) const = default;
};

struct CompileOptions {
  int num_warps = 4;
  int num_stages = 3;
  int num_ctas = 1;
  std::optional<int> maxnreg;
  bool enable_fp_fusion = true;
  std::vector<std::string> ptxas_flags;
  std::vector<std::string> nvrtc_flags;
  std::vector<NamedValue> others;  ///< Triton's remaining options, by their names.

  bool operator==(const CompileOptions&) const = default;
};

struct ReferenceSpec {
  enum class Kind { Interpreter, Python, Files, Toolchain };
  struct File {
    std::string tensor;
    std::string path;
    std::string key;  ///< For a .safetensors file.

    bool operator==(const File&) const = default;
  };

  Kind kind = Kind::Interpreter;
  std::string python_file;
  std::string python_function;
  bool torch_arrays = false;
  std::vector<File> files;
  std::string toolchain;
  std::optional<double> rtol;
  std::optional<double> atol;
  SourcePosition position;

  bool operator==(const ReferenceSpec&) const = default;
};

struct Guess {
  std::string name;
  std::string value;  ///< As a launch file would spell it.

  bool operator==(const Guess&) const = default;
};

enum class Language { Triton, CuTile, Cuda, Llvm, Ptx, Cubin };

/// "triton", "cutile", "cuda", "llvm", "ptx" or "cubin".
std::string_view name_of(Language language);

/// One launch of one kernel, with every expression evaluated and every path absolute.
struct Launch {
  std::string file;  ///< The launch file, or "" if there is none.
  std::string source;
  Language language = Language::Triton;
  std::string kernel;
  std::array<int64_t, 3> grid{1, 1, 1};
  std::optional<std::array<int, 3>> block;  ///< Only for the languages that are written for one thread.
  int shared_bytes = 0;                     ///< Dynamic shared memory, likewise.
  CompileOptions options;
  std::vector<NamedValue> args;  ///< One for each kernel parameter, in the kernel's order.
  std::vector<NamedValue> lets;
  std::vector<NamedValue> globals;
  ReferenceSpec reference;
  std::vector<Guess> guesses;

  bool operator==(const Launch&) const = default;
};

struct NamedTensor {
  std::string name;
  TensorSpec spec;
  SourcePosition position;
};

/// Every tensor of `args`, then of `lets`. Element 1 of a tuple `xs` is named "xs.1".
std::vector<NamedTensor> tensors_of(const Launch& launch);

}  // namespace tilescope
