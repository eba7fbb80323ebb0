#pragma once

#include "text/byte_source.h"

namespace convoy {

// A file or a pipe as it is. "-" is standard input, from its current offset; it can be opened only once.
class RawInput final : public ByteSource {
 public:
  explicit RawInput(const std::string& path);
  RawInput(const RawInput&) = delete;
  RawInput& operator=(const RawInput&) = delete;
  ~RawInput() override;

  static bool is_standard_input(const std::string& path) {
    return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0";
  }

  // Before the first read(), which still returns these bytes.
  bool starts_with(std::string_view bytes);
  size_t read(char* to, size_t size) override;
  std::string name() const override { return name_; }
  bool ready() const override;
  int64_t get_byte_count() const { return byte_count_; }

 private:
  std::string name_, peeked_;
  int descriptor_ = 0;
  int64_t byte_count_ = 0;
};

}  // namespace convoy
