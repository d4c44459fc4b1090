#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.h"

// NVIDIA's profiling library. Its few structures are declared where they are used, so that building needs no headers.

namespace tilescope::profiler::cupti {

/// How every structure of parameters starts.
struct Header {
  size_t size = 0;
  void* reserved = nullptr;
};

class Library {
 public:
  /// Loads the first of `paths` that suits a driver for that CUDA (13000 for 13.0); it stays loaded. Throws
  /// MachineError, which ends with `cure`.
  Library(const std::vector<std::string>& paths, int driver_version, std::string_view cure);

  const std::string& path() const { return path_; }
  /// "13.0".
  std::string version() const;

  /// Calls `function` with a structure that starts with a Header, and gives its status. CUPTI tells the versions of a
  /// structure apart by their size without padding at the end, which a structure that has any must state as `kSize`.
  template <class Parameters>
  int try_call(const char* function, Parameters& parameters) const {
    if constexpr (requires { Parameters::kSize; }) {
      parameters.header.size = Parameters::kSize;
    } else {
      parameters.header.size = sizeof(Parameters);
    }
    return invoke(function, &parameters);
  }

  /// Throws MachineError, with the cure, unless it succeeds.
  template <class Parameters>
  Parameters call(const char* function, Parameters parameters) const {
    if (const int status = try_call(function, parameters); status != 0) throw explain(function, status);
    return parameters;
  }

  /// Lets go of the driver, with the GPU idle. While it holds on, CUPTI misses the code that is loaded between two
  /// samplings, and takes its samples for those of the code that was there before.
  void detach() const;
  /// After that, only sampling takes hold again by itself.
  void attach(void* context) const;

  MachineError explain(std::string_view function, int status) const;

 private:
  int invoke(const char* function, void* parameters) const;

  void* handle_ = nullptr;
  std::string path_;
  unsigned version_ = 0;
};

/// Throws MachineError if the driver's settings show that this user may not profile. Trying may fail all the same.
void require_permission();

/// Calls a function that ends what another began, whatever has happened since.
template <class Parameters>
class Ending {
 public:
  Ending(const Library& library, const char* function, Parameters parameters)
      : library_(library), function_(function), parameters_(parameters) {}
  Ending(const Ending&) = delete;
  Ending& operator=(const Ending&) = delete;
  ~Ending() { library_.try_call(function_, parameters_); }

 private:
  const Library& library_;
  const char* function_;
  Parameters parameters_;
};

struct Nothing {
  Header header;
};

/// The parameters of a function that takes one context or object.
struct One {
  Header header;
  void* object = nullptr;
};

}  // namespace tilescope::profiler::cupti
