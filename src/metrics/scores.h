#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/options.h"
#include "metrics/bleu.h"
#include "metrics/chrf.h"
#include "metrics/rouge.h"

namespace convoy {

struct ScoringSettings {
  std::string tokenize = "auto";
  bool lowercase = false;

  // Training compares cleaned texts, and so has no use for `lowercase`.
  void declare_tokenize(Options& options);
  void declare(Options& options);
};

// All the similarity scores of a set of hypotheses. With several references, ROUGE and White take the best one.
class Scores {
 public:
  static constexpr std::array kNames = {"bleu", "chrf", "rouge1", "rouge2", "rougeL", "white"};

  // references[i] are those of hypotheses[i].
  Scores(const Strings& hypotheses, const std::vector<Strings>& references, const ScoringSettings& settings = {});

  // The scores by name. BLEU and chrF are the corpus's; the others are means over sentences.
  Json values() const;
  // By name, the range that holds 95% of each score over 1,000 resamplings of the sentences (Koehn 2004).
  Json intervals() const;
  // How sacreBLEU describes these settings, for BLEU and chrF. If composing accents changed any text, which sacreBLEU
  // does not do, they end with "|norm:nfc".
  Json signatures() const;
  // With "auto" resolved.
  const ScoringSettings& get_settings() const { return settings_; }

 private:
  struct Counts {
    BleuCounts bleu;
    ChrfCounts chrf;
    Rouge rouge;
    double white = 0;
    int64_t sentences = 0;

    Counts& operator+=(const Counts& other);
    std::array<double, kNames.size()> scores() const;
  };

  std::vector<Counts> sentences_;
  size_t references_ = 1;
  ScoringSettings settings_;
  bool is_normalized_ = false;
};

// MBR decoding: the index of the candidate with the highest weighted similarity to all, by "chrf" or "white".
size_t select_mbr_candidate(const Strings& candidates, const std::vector<double>& weights,
                            const std::string& similarity);

}  // namespace convoy
