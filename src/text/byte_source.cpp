#include "text/byte_source.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/errors.h"
#include "base/strings.h"

namespace convoy {
namespace {

class Converter final : public ByteSource {
 public:
  Converter(std::unique_ptr<ByteSource> source, const std::string& encoding)
      : source_(std::move(source)), encoding_(encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      refuse("--encoding {} is unknown; `iconv -l` lists the names", encoding);
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() override { iconv_close(converter_); }

  size_t read(char* to, size_t size) override {
    char* out = to;
    while (out == to) {
      const size_t held = pending_.size();
      pending_.resize(held + size / 8);  // small enough that its conversion fits
      pending_.resize(held + source_->read(&pending_[held], size / 8));
      const bool is_at_end = pending_.size() == held;
      if (pending_.empty()) return 0;

      char* in = pending_.data();
      size_t in_left = pending_.size(), out_left = size;
      const bool invalid =
          iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno == EILSEQ;
      line_ += std::count(to, out, '\n');
      // What precedes invalid bytes is returned first.
      if (out == to && (invalid || is_at_end)) {
        refuse("{}, line {} is not {} text; give its real encoding with --encoding", name(), with_commas(line_),
               encoding_);
      }
      pending_.erase(0, in - pending_.data());
    }
    return out - to;
  }

  std::string name() const override { return source_->name(); }
  double fraction_read() const override { return source_->fraction_read(); }
  bool ready() const override { return source_->ready(); }

 private:
  std::unique_ptr<ByteSource> source_;
  std::string encoding_, pending_;
  iconv_t converter_;
  int64_t line_ = 1;
};

}  // namespace

std::unique_ptr<ByteSource> converted(std::unique_ptr<ByteSource> source, const std::string& encoding) {
  return std::make_unique<Converter>(std::move(source), encoding);
}

}  // namespace convoy
