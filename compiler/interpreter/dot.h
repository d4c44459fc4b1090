#pragma once

#include <vector>

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Computes dots, keeping its working memory between them.
class DotUnit {
 public:
  void run(const Step& step);

 private:
  std::vector<float> singles_;
  std::vector<double> doubles_;
};

}  // namespace tilescope::interpreter
