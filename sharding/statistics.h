// What a sample of a corpus's training pairs says about its task. Defaults are fitted to it.
#pragma once

#include "sharding/corpus.h"

namespace convoy {

struct CorpusStatistics {
  // 99.5% of the targets have at most this many times their source's tokens, plus `extra_token_count`.
  double length_ratio = 0;
  // Of the sources:
  double multi_sentence_fraction = 0, untranslatable_fraction = 0;
};

CorpusStatistics compute_corpus_statistics(const Corpus& corpus, int extra_token_count);

}  // namespace convoy
