#pragma once

#include "base/files.h"

namespace convoy {

// A new file of TensorBoard's events, with scalars only. It tells readers to forget earlier files' steps from
// `first_step` on.
class TensorBoardLog {
 public:
  TensorBoardLog(const fs::path& folder, int64_t first_step);

  void add(const std::string& tag, int64_t step, float value);
  void flush() { file_.flush(); }

 private:
  void write_event(int64_t step, const std::string& payload);

  File file_;
};

}  // namespace convoy
