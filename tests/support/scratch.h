#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/errors.h"
#include "base/files.h"

namespace convoy {

// A folder that lasts as long as the object.
class Scratch {
 public:
  Scratch() {
    std::string name = fs::temp_directory_path() / "convoy-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

  std::string file(const std::string& name, std::string_view bytes) const {
    File(path_ / name, "w").write(bytes);
    return path_ / name;
  }

 private:
  fs::path path_;
};

inline auto is_refused_with(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

}  // namespace convoy
