// Stands in for libFuzzer in a build that has none: tries each file that is named, once.

#include <cstdio>

#include "core/file.h"
#include "tests/fuzz/harness.h"

int main(int count, char** paths) {
  for (int i = 1; i < count; ++i) {
    std::fprintf(stderr, "Running: %s\n", paths[i]);
    tilescope::fuzz::try_input(tilescope::read_file(paths[i]));
  }
}
