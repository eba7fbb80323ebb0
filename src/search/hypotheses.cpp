#include "search/hypotheses.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/arithmetic.h"
#include "metrics/scores.h"
#include "text/sentences.h"

namespace convoy {
namespace {

// A line's score is the mean of its sentences' scores, weighted by the lengths of their best hypotheses.
double get_score_weight(const Hypotheses& sentence) { return static_cast<double>(sentence.front().tokens.size() + 1); }

// choose_index(sentence index) is the index of the hypothesis to use.
template <class ChooseIndex>
Hypothesis join_hypotheses(std::span<const Hypotheses> sentences, ChooseIndex choose_index) {
  Hypothesis line;
  double total_weight = 0;
  for (size_t i = 0; i < sentences.size(); ++i) {
    const Hypothesis& part = sentences[i][choose_index(i)];
    line.tokens.insert(line.tokens.end(), part.tokens.begin(), part.tokens.end());
    append_sentence(line.text, part.text);
    line.log_probability += part.log_probability;
    line.score += get_score_weight(sentences[i]) * part.score;
    line.is_source_truncated |= part.is_source_truncated;
    line.reached_max_length |= part.reached_max_length;
    total_weight += get_score_weight(sentences[i]);
  }
  line.score = ratio(line.score, total_weight);
  return line;
}

}  // namespace

void remove_duplicate_texts(Hypotheses& hypotheses) {
  std::set<std::string> texts;
  std::erase_if(hypotheses, [&](const Hypothesis& hypothesis) { return !texts.insert(hypothesis.text).second; });
}

void apply_mbr(Hypotheses& hypotheses, const std::string& similarity, bool are_samples) {
  const double highest = std::ranges::max_element(hypotheses, {}, &Hypothesis::log_probability)->log_probability;
  Strings texts;
  std::vector<double> weights;
  for (const Hypothesis& hypothesis : hypotheses) {
    texts.push_back(hypothesis.text);
    weights.push_back(are_samples ? 1 : std::exp(hypothesis.log_probability - highest));
  }
  const auto chosen = hypotheses.begin() + static_cast<ptrdiff_t>(select_mbr_candidate(texts, weights, similarity));
  std::rotate(hypotheses.begin(), chosen, chosen + 1);
}

Hypotheses join_beam_hypotheses(std::span<const Hypotheses> sentences, size_t count) {
  std::vector<std::tuple<double, size_t, size_t>> alternatives;  // the score's loss, the sentence, its hypothesis
  for (size_t i = 0; i < sentences.size(); ++i) {
    for (size_t index = 1; index < sentences[i].size(); ++index) {
      alternatives.emplace_back(get_score_weight(sentences[i]) * (sentences[i][0].score - sentences[i][index].score), i,
                                index);
    }
  }
  std::ranges::sort(alternatives);
  Hypotheses joined{join_hypotheses(sentences, [](size_t) { return 0; })};
  for (const auto& [loss, sentence, index] : std::span(alternatives).first(std::min(count - 1, alternatives.size()))) {
    joined.push_back(join_hypotheses(sentences, [sentence, index](size_t i) { return i == sentence ? index : 0; }));
  }
  remove_duplicate_texts(joined);
  return joined;
}

Hypotheses join_samples(std::span<const Hypotheses> sentences, size_t count) {
  Hypotheses joined;
  for (size_t index = 0; index < count; ++index) {
    joined.push_back(join_hypotheses(sentences, [&](size_t i) { return index % sentences[i].size(); }));
  }
  return joined;
}

}  // namespace convoy
