#include "sharding/selection.h"

#include <algorithm>

#include "base/hash.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace convoy {

namespace {

// A script without spaces is counted by the usual length of its words.
double count_words(const std::string& text) {
  if (is_ascii(text)) return static_cast<double>(1 + std::ranges::count(text, ' '));
  constexpr std::array kWordsPerCharacter = {0.0, 0.6, 0.35, 0.22};  // by ScriptGroup
  double count = 0;
  for_each_word(text, [&](std::string_view run) {
    double run_count = 0;
    for (const char32_t character : code_points(run)) {
      run_count += kWordsPerCharacter.at(static_cast<size_t>(get_script_group(character)));
    }
    count += std::max(1.0, run_count);
  });
  return count;
}

}  // namespace

void FilterSettings::declare(Options& options) {
  options.add("max-source-words", max_source_words, "Drop pairs with a longer source; 0 is no limit");
  options.add("max-target-words", max_target_words, "Drop pairs with a longer target; 0 is no limit");
  options.add("max-ratio", max_ratio,
              "Drop pairs in which one side has over this many times the other's words; 0 is no limit");
  options.add("deduplicate", deduplicate, "Drop repeats of a pair");
  options.add("max-dropped", max_dropped, "Dropping a larger share of the pairs is an error").at_most(1);
}

const char* PairFilter::reason_to_drop(const TextPair& pair) {
  const auto exceeds = [](double value, double limit) { return limit > 0 && value > limit; };
  if (settings_.max_source_words > 0 || settings_.max_target_words > 0 || settings_.max_ratio > 0) {
    const double source = count_words(pair.source), target = count_words(pair.target);
    if (exceeds(source, settings_.max_source_words)) return "over --max-source-words";
    if (exceeds(target, settings_.max_target_words)) return "over --max-target-words";
    if (exceeds(std::max(source / target, target / source), settings_.max_ratio)) return "over --max-ratio";
  }
  if (settings_.deduplicate && !seen_.insert(hash_of(pair.target, hash_of(pair.source))).second) return "repeated";
  return nullptr;
}

}  // namespace convoy
