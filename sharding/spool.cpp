#include "sharding/spool.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/progress_bar.h"

namespace convoy {
namespace {

struct RecordHeader {
  int64_t line;
  uint32_t source_bytes, target_bytes;
};

}  // namespace

void Spool::add(const TextPair& pair) {
  const RecordHeader header{pair.line, static_cast<uint32_t>(pair.source.size()),
                            static_cast<uint32_t>(pair.target.size())};
  file_.write(bytes_of<RecordHeader>({&header, 1}));
  file_.write(pair.source);
  file_.write(pair.target);
  text_bytes_ += std::ssize(pair.source) + std::ssize(pair.target);
  ++size_;
}

void Spool::read_pair(TextPair& pair) {
  RecordHeader header{};
  file_.read(&header, sizeof header);
  pair.line = header.line;
  pair.source.resize(header.source_bytes);
  pair.target.resize(header.target_bytes);
  file_.read(pair.source.data(), header.source_bytes);
  file_.read(pair.target.data(), header.target_bytes);
}

void Spool::replay(const std::string& label, const std::function<void(std::vector<TextPair>&, int64_t)>& visit) {
  ProgressBar bar(label);
  file_.rewind();
  std::vector<TextPair> block;
  for (int64_t first = 0; first < size_; first += std::ssize(block)) {
    block.clear();
    for (size_t bytes = 0; bytes < (2U << 20) && first + std::ssize(block) < size_;) {
      read_pair(block.emplace_back());
      bytes += block.back().source.size() + block.back().target.size() + sizeof(TextPair);
    }
    bar.show(ratio(first, size_));
    visit(block, first);
  }
}

void Spool::scan(int64_t count, const std::function<void(const TextPair&, int64_t)>& visit) {
  file_.rewind();
  TextPair pair;
  for (int64_t index = 0; index < count; ++index) {
    read_pair(pair);
    visit(pair, index);
  }
}

}  // namespace convoy
