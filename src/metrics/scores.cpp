#include "metrics/scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/arithmetic.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/random.h"
#include "metrics/tokenization.h"
#include "metrics/white.h"
#include "text/cleaning.h"
#include "text/unicode.h"

namespace convoy {

void ScoringSettings::declare_tokenize(Options& options) {
  options
      .add("tokenize", tokenize,
           "BLEU's tokenisation; auto goes by the references' script, and none is for tokenised text")
      .one_of({"auto", "13a", "intl", "zh", "char", "none"})
      .adjustable();
}

void ScoringSettings::declare(Options& options) {
  declare_tokenize(options);
  options.add("lowercase", lowercase, "Make BLEU and chrF case-insensitive");
}

Scores::Counts& Scores::Counts::operator+=(const Counts& other) {
  bleu += other.bleu;
  chrf += other.chrf;
  rouge = {rouge.one + other.rouge.one, rouge.two + other.rouge.two, rouge.longest + other.rouge.longest};
  white += other.white;
  sentences += other.sentences;
  return *this;
}

std::array<double, Scores::kNames.size()> Scores::Counts::scores() const {
  return {bleu.score(),
          chrf.score(),
          ratio(rouge.one, sentences),
          ratio(rouge.two, sentences),
          ratio(rouge.longest, sentences),
          ratio(white, sentences)};
}

Scores::Scores(const Strings& hypotheses, const std::vector<Strings>& references, const ScoringSettings& settings)
    : sentences_(hypotheses.size()), references_(references.empty() ? 1 : references[0].size()), settings_(settings) {
  if (settings_.tokenize == "auto") settings_.tokenize = choose_tokenization(references);
  std::atomic<bool> is_normalized = false;
  const auto normalize = [&](const std::string& text) {
    std::string normalized = composed(text);
    if (normalized != text) is_normalized = true;
    return settings_.lowercase ? lowercase_in_context(normalized) : std::move(normalized);
  };
  parallel_for(hypotheses.size(), [&](size_t i, int /*thread*/) {
    const std::string hypothesis = normalize(hypotheses[i]);
    Strings given;
    std::ranges::transform(references[i], std::back_inserter(given), normalize);

    Counts& counts = sentences_[i];
    counts.sentences = 1;
    counts.bleu = count_bleu(hypothesis, given, settings_.tokenize);
    const CharacterNgrams ngrams = character_ngrams(hypothesis);
    for (const std::string& reference : given) {
      const ChrfCounts chrf = count_chrf(ngrams, character_ngrams(reference));
      if (&reference == given.data() || chrf.score() > counts.chrf.score()) counts.chrf = chrf;
      const Rouge own = rouge(hypothesis, reference), best = counts.rouge;
      counts.rouge = {std::max(best.one, own.one), std::max(best.two, own.two), std::max(best.longest, own.longest)};
      counts.white = std::max(counts.white, white_similarity(hypothesis, reference));
    }
  });
  is_normalized_ = is_normalized;
}

Json Scores::values() const {
  Counts total;
  for (const Counts& sentence : sentences_) total += sentence;
  Json values;
  for (size_t i = 0; i < kNames.size(); ++i) values[kNames[i]] = total.scores()[i];
  return values;
}

Json Scores::intervals() const {
  constexpr size_t kResamplings = 1000, kTail = kResamplings / 40;
  std::vector<std::array<double, kNames.size()>> samples(kResamplings);
  parallel_for(kResamplings, [&](size_t sample, int /*thread*/) {
    Random random{sample};
    Counts total;
    for (size_t i = 0; i < sentences_.size(); ++i) total += sentences_[random.below(sentences_.size())];
    samples[sample] = total.scores();
  });
  Json intervals;
  for (size_t i = 0; i < kNames.size(); ++i) {
    std::ranges::sort(samples, {}, [&](const auto& scores) { return scores[i]; });
    intervals[kNames[i]] = {samples[kTail][i], samples[kResamplings - 1 - kTail][i]};
  }
  return intervals;
}

Json Scores::signatures() const {
  const std::string prefix = fmt::format("nrefs:{}|case:{}", references_, settings_.lowercase ? "lc" : "mixed");
  const char* suffix = is_normalized_ ? "|norm:nfc" : "";
  return {{"bleu", fmt::format("{}|eff:no|tok:{}|smooth:exp{}", prefix, settings_.tokenize, suffix)},
          {"chrf", fmt::format("{}|eff:yes|nc:6|nw:0|space:no{}", prefix, suffix)}};
}

size_t select_mbr_candidate(const Strings& candidates, const std::vector<double>& weights,
                            const std::string& similarity) {
  std::vector<CharacterNgrams> ngrams;
  if (similarity == "chrf") std::ranges::transform(candidates, std::back_inserter(ngrams), character_ngrams);
  std::vector<double> agreement(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    for (size_t j = 0; j < candidates.size(); ++j) {
      agreement[i] += weights[j] * (ngrams.empty() ? white_similarity(candidates[i], candidates[j])
                                                   : count_chrf(ngrams[i], ngrams[j]).score());
    }
  }
  return std::ranges::max_element(agreement) - agreement.begin();
}

}  // namespace convoy
