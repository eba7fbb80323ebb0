#pragma once

#include <functional>

#include "search/frontier.h"

namespace convoy {

// What a caller needs of each sentence's candidates.
struct CandidateSettings {
  // If duplicate texts leave fewer, the sentence is searched again with a wider beam.
  int min_count = 1;
  // Reorders them, given the cleaned source. It is called from several threads.
  std::function<void(const std::string& source, Hypotheses& candidates)> rerank;
};

// From lines of text to hypotheses, in batches of like length.
class Translator {
 public:
  Translator(Ensemble models, SearchSettings settings, CandidateSettings candidates = {});

  // A line that is blank, or copied, gets one hypothesis. `first_line` numbers the lines, for errors and for sampling.
  // If it is asked to stop, the result is incomplete.
  std::vector<Hypotheses> translate(const Strings& lines, int64_t first_line = 1,
                                    const std::stop_token& stop = {}) const;
  // The same without the text, for sources that are tokens already. `keys` has a number for each.
  std::vector<Hypotheses> search(const std::vector<EncodedPair>& sources, const std::vector<int64_t>& keys,
                                 const std::stop_token& stop = {}) const;

  int batch_size() const { return settings_.batch_size; }

 private:
  // A line, or one of its sentences.
  struct Segment {
    std::string source;  // cleaned
    int64_t line_number = 0, index_in_line = 0;
    Hypotheses* result = nullptr;
  };

  void translate_segments(std::vector<Segment> segments, const std::stop_token& stop) const;
  void complete_candidates(const std::vector<Segment>& segments, const std::stop_token& stop) const;

  Ensemble models_;
  SearchSettings settings_;
  CandidateSettings candidates_;
  TokenTables tables_;
};

// Cuts each side to what a model takes.
void cut_to_limit(EncodedPair& pair);

}  // namespace convoy
