#pragma once

#include <memory>
#include <string>

#include "base/stopwatch.h"

namespace indicators {
class ProgressBar;
}

namespace convoy {

// A bar on standard error if that is a terminal, and nothing otherwise.
class ProgressBar {
 public:
  explicit ProgressBar(const std::string& label);
  ~ProgressBar();

  // Cheap enough to call at every step. `fraction` is from 0 to 1.
  void show(double fraction);

 private:
  std::unique_ptr<indicators::ProgressBar> bar_;
  Stopwatch since_drawn_;
};

}  // namespace convoy
