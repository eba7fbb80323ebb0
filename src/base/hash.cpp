#include "base/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace convoy {
namespace {

std::string in_hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

uint64_t hash_of(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string digest_of(std::string_view bytes) { return in_hexadecimal(XXH3_128bits(bytes.data(), bytes.size())); }

std::string digest_of_file(const fs::path& path) {
  File file(path, "r");
  const Digest digest;
  std::string block(1 << 18, '\0');
  while (const size_t got = file.read(block.data(), block.size())) {
    XXH3_128bits_update(digest.state_.get(), block.data(), got);
  }
  return digest.finish();
}

Digest::Digest() : state_(XXH3_createState(), XXH3_freeState) { XXH3_128bits_reset(state_.get()); }

void Digest::add(std::string_view field) {
  const uint64_t size = field.size();
  XXH3_128bits_update(state_.get(), &size, sizeof size);
  XXH3_128bits_update(state_.get(), field.data(), field.size());
}

std::string Digest::finish() const { return in_hexadecimal(XXH3_128bits_digest(state_.get())); }

}  // namespace convoy
