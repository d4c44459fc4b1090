#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

/// Where kernels run: a device of this machine, or of the one behind a runner.
struct Place {
  std::string device;  ///< "cpu", "cuda", "cuda:N", or "" for the first GPU, else the CPU.
  std::string runner;  ///< As `--runner` takes it; "" for this machine.

  bool operator==(const Place&) const = default;
};

/// As `JobRequest::device` holds them: "cuda:1", "cuda:0@ssh host", and a line for each of several.
std::string places_text(const std::vector<Place>& places);

/// Gives at least one.
std::vector<Place> parse_places(std::string_view text);

/// Whether the text names a runner, or several places.
bool is_elsewhere(std::string_view text);

/// Whether the runner keeps a share of a cluster from others for as long as it is connected.
bool holds_allocation(std::string_view runner);

}  // namespace tilescope
