#pragma once

#include "compiler/layout/layout.h"

namespace tilescope::layout {

/// The shared layout that is cheapest to write from `writer` and read into each of `readers`: wide accesses,
/// ldmatrix or stmatrix, and no bank conflicts where the layouts allow that.
/// `copy_run`, if not 0, is the number of elements that the writer must move at once, as an asynchronous copy does;
/// they are its leading registers.
Layout choose_shared_layout(const Layout& writer, const std::vector<Layout>& readers, int element_bytes,
                            int copy_run = 0, bool with_stmatrix = false);

}  // namespace tilescope::layout
