#pragma once

#include <future>

namespace convoy {

// Whether work was started and has yet to end. It does not wait.
template <class Future>
bool is_running(const Future& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

}  // namespace convoy
