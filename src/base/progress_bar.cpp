#include "base/progress_bar.h"

#include <indicators/progress_bar.hpp>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <iostream>

#include "base/log.h"

namespace convoy {

ProgressBar::ProgressBar(const std::string& label) {
  if (isatty(STDERR_FILENO) == 0 || log::is_muted()) return;
  namespace option = indicators::option;
  bar_ = std::make_unique<indicators::ProgressBar>(option::PrefixText{label + " "}, option::BarWidth{30},
                                                   option::ShowPercentage{true}, option::ShowElapsedTime{true},
                                                   option::Stream{std::cerr});
}

ProgressBar::~ProgressBar() {
  if (bar_) std::cerr << "\r\033[K" << std::flush;
}

void ProgressBar::show(double fraction) {
  if (!bar_ || since_drawn_.seconds() < 0.1) return;
  since_drawn_.restart();
  bar_->set_progress(static_cast<size_t>(std::clamp(100 * fraction, 0.0, 99.0)));  // at 100 it would end its line
}

}  // namespace convoy
