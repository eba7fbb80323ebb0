#include "text/gzip.h"

#include <zlib.h>

#include <vector>

#include "base/errors.h"

namespace convoy {
namespace {

class GzipSource final : public ByteSource {
 public:
  explicit GzipSource(ByteSource& source) : source_(source) {
    constexpr int kGzipWindowBits = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;
  ~GzipSource() override { inflateEnd(&stream_); }

  size_t read(char* to, size_t size) override {
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = size;
    while (stream_.avail_out == size && fill_input()) {
      if (!is_inside_member_ && *stream_.next_in == 0) {  // padding
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) reject(stream_.msg != nullptr ? stream_.msg : zError(status));
      is_inside_member_ = status != Z_STREAM_END;
      if (!is_inside_member_) inflateReset(&stream_);
    }
    if (stream_.avail_out == size && is_inside_member_) reject("it is truncated");
    return size - stream_.avail_out;
  }

  std::string name() const override { return source_.name(); }

 private:
  // Returns false at the end of the source.
  bool fill_input() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = input_.data();
    stream_.avail_in = source_.read(reinterpret_cast<char*>(input_.data()), input_.size());
    return stream_.avail_in > 0;
  }

  [[noreturn]] void reject(const char* cause) const {
    refuse("cannot read {}: its gzip data is corrupt ({})", name(), cause);
  }

  ByteSource& source_;
  z_stream stream_{};
  std::vector<Bytef> input_ = std::vector<Bytef>(1 << 16);
  bool is_inside_member_ = false;
};

}  // namespace

std::unique_ptr<ByteSource> decompress_gzip(ByteSource& source) { return std::make_unique<GzipSource>(source); }

}  // namespace convoy
