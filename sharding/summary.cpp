#include "sharding/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/strings.h"

namespace convoy {
namespace {

constexpr const char* kBlank = "blank";

// Unknown words and byte fallback are not covered. The table includes the OOV words that a model may copy.
std::vector<uint8_t> mark_covered_tokens(const Tokenizer& tokenizer) {
  std::vector<uint8_t> is_covered(tokenizer.size() + kMaxTokens);
  for (Token token = kSpecialTokens; token < tokenizer.size(); ++token) {
    is_covered[token] = tokenizer.get_fallback_byte(token) == 0 ? 1 : 0;
  }
  return is_covered;
}

}  // namespace

bool Tally::admit(const TextPair& pair, bool is_valid, const std::string& file) {
  ++read_;
  if (is_valid && !pair.source.empty() && !pair.target.empty()) return true;
  drop(!is_valid                                    ? "with invalid UTF-8"
       : pair.source.empty() && pair.target.empty() ? kBlank
                                                    : "with an empty side",
       pair, file);
  return false;
}

void Tally::drop(const char* reason, const TextPair& pair, const std::string& file) {
  Drops& drops = drops_[reason];
  if (drops.count++ > 0) return;
  drops.example = fmt::format("{}, line {}: {} -> {}", file, with_commas(pair.line), excerpt(pair.source, 30),
                              excerpt(pair.target, 30));
}

double Tally::dropped_share() const {
  int64_t blank = 0, dropped = 0;
  for (const auto& [reason, drops] : drops_) (reason == kBlank ? blank : dropped) += drops.count;
  return ratio(dropped, read_ - blank);
}

Strings Tally::describe_drops() const {
  Strings lines;
  for (const auto& [reason, drops] : drops_) {
    lines.push_back(fmt::format("{} {}, such as {}", with_commas(drops.count), reason, drops.example));
  }
  return lines;
}

void Summary::add_input(const std::string& name, const std::string& format, const TextPair& first_pair) {
  inputs_ += fmt::format("{}: {}\n  first pair, line {}: {} -> {}\n", name, format, with_commas(first_pair.line),
                         excerpt(first_pair.source), excerpt(first_pair.target));
}

void Summary::observe(const std::string& set, const EncodedPair& pair, const Codec& codec) {
  if (is_covered_[0].empty()) is_covered_ = {mark_covered_tokens(codec.source()), mark_covered_tokens(codec.target())};
  const auto count = [](SideCounts& counts, const Tokens& tokens, const std::vector<uint8_t>& is_covered) {
    counts.tokens += std::ssize(tokens);
    counts.known += std::ranges::count_if(tokens, [&](Token token) { return is_covered[token] != 0; });
    ++counts.lengths[std::bit_width(std::clamp<size_t>(tokens.size(), 2, kMaxTokens) - 1) - 1];
  };
  auto& sides = counts_[set];
  count(sides[0], pair.source, is_covered_[0]);
  count(sides[1], pair.target, is_covered_[1]);
}

std::string Summary::text(const Codec& codec, const Json& manifest) const {
  std::string text = inputs_ + "\n";
  const auto line = [&]<class... Args>(fmt::format_string<Args...> format, Args&&... args) {
    text += fmt::format(format, std::forward<Args>(args)...) + "\n";
  };
  for (const auto& [set, tally] : tallies) {
    line("Read {} pairs for {}", with_commas(tally.read()), set);
    for (const std::string& drops : tally.describe_drops()) line("  dropped {}", drops);
  }

  line("\n{:<9}{:>12}{:>20}{:>20}{:>20}", "Kept", "pairs", "source coverage", "target coverage", "sources in train");
  for (const auto& [set, pairs] : manifest.at("pairs").items()) {
    if (pairs == 0) continue;
    const auto coverage = [&](int side) {
      return 100 * ratio(counts_.at(set)[side].known, counts_.at(set)[side].tokens);
    };
    line("{:<9}{:>12}{:>19.2f}%{:>19.2f}%{:>20}", set, with_commas(pairs), coverage(0), coverage(1),
         tallies.contains(set) && set != "train" ? with_commas(shared_sources.at(set)) : "-");
  }

  line("\n{:<13}{:>14}{:<22}{:>14}", "Tokens", "sources", "", "targets");
  const auto& [source, target] = counts_.at("train");
  const int64_t peak = std::max(std::ranges::max(source.lengths), std::ranges::max(target.lengths));
  for (size_t i = 0; i < source.lengths.size(); ++i) {
    if (source.lengths[i] + target.lengths[i] == 0) continue;
    const auto bar = [&](int64_t count) {
      return fmt::format("{:>14} {}", with_commas(count), std::string(divide_up(20 * count, peak), '#'));
    };
    line("{:>5} to {:<4}{:<36}{}", i == 0 ? 1 : (1 << i) + 1, 2 << i, bar(source.lengths[i]), bar(target.lengths[i]));
  }

  const std::string sizes = codec.settings().joint_vocab
                                ? with_commas(codec.source().size()) + " for both sides"
                                : fmt::format("{} for the source and {} for the target",
                                              with_commas(codec.source().size()), with_commas(codec.target().size()));
  line("\nVocabulary ({}): {}. Shards: {}.", codec.settings().tokenizer, sizes, manifest.at("shards").get<int>());
  return text;
}

}  // namespace convoy
