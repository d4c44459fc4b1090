#pragma once

// Lets a newer request stop a worker's compile at a point where nothing is left half done.

namespace tilescope {

/// Not a std::exception, so that it passes the handlers that turn one into a failed report.
struct Superseded {};

/// Says, from any thread, whether the job that this process is doing is no longer wanted.
void set_superseded(bool now);
bool is_superseded();

/// Throws Superseded if so.
void stop_if_superseded();

}  // namespace tilescope
