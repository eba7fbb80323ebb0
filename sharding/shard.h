// One HDF5 file of training pairs: for each side, flat tokens and the offsets of their sentences.
#pragma once

#include "sharding/corpus.h"
#include "sharding/verified_file.h"

namespace convoy {

void write_shard(const std::vector<EncodedPair>& pairs, Hdf5Writer& file);

class ShardReader {
 public:
  // Checks the file's digest, so that no damaged data is ever parsed.
  ShardReader(const Corpus& corpus, int shard);

  int64_t rows() const { return rows_; }
  // Rows past the end are left out.
  std::vector<EncodedPair> read(int64_t first, int64_t count);
  const VerifiedFile& get_file() const { return file_; }

 private:
  VerifiedFile file_;
  int64_t rows_;
};

}  // namespace convoy
