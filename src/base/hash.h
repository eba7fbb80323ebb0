// XXH3, for telling whether data changed. It is no defence against forgery.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"

struct XXH3_state_s;

namespace convoy {

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

uint64_t hash_of(std::string_view bytes, uint64_t seed = 0);

// A digest is a 128-bit hash in hexadecimal.
std::string digest_of(std::string_view bytes);
std::string digest_of_file(const fs::path& path);

// The digest of a sequence of fields. Where one field ends and the next begins matters.
class Digest {
 public:
  Digest();
  void add(std::string_view field);
  std::string finish() const;

 private:
  friend std::string digest_of_file(const fs::path& path);
  std::shared_ptr<XXH3_state_s> state_;
};

}  // namespace convoy
