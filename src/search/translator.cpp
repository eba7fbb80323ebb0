#include "search/translator.h"

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <bit>
#include <future>
#include <numeric>

#include "base/arithmetic.h"
#include "base/errors.h"
#include "base/parallel.h"
#include "base/strings.h"
#include "ops/device.h"
#include "search/beam_search.h"
#include "search/memory.h"
#include "search/sampling.h"
#include "text/sentences.h"

namespace convoy {
namespace {

struct EncodedGroup {
  std::vector<EncodedPair> sources;
  std::vector<EncodedSource> uncut_sources;
  std::vector<int64_t> keys;
};

std::vector<std::string> split_line(const std::string& line, const SearchSettings& settings) {
  const std::string text = clean(line);
  if (text.empty()) return {};
  return settings.split_sentences ? split_sentences(text) : std::vector{text};
}

}  // namespace

void cut_to_limit(EncodedPair& pair) {
  for (Tokens* tokens : {&pair.source, &pair.target, &pair.copies}) {
    tokens->resize(std::min<size_t>(tokens->size(), kMaxTokens - 1));
  }
}

Translator::Translator(Ensemble models, SearchSettings settings, CandidateSettings candidates)
    : models_(std::move(models)),
      settings_(settings),
      candidates_(std::move(candidates)),
      tables_(build_token_tables(*models_.front())) {
  const Model& first = *models_.front();
  for (const Model* model : models_) {
    if (model != &first &&
        (model->codec().digest() != first.codec().digest() || model->settings().pointer != first.settings().pointer)) {
      refuse(
          "the models of an ensemble must share one tokenizer, and either all copy or none; use prepare "
          "--tokenizer-from");
    }
  }
  if (settings.coverage_penalty > 0 && !first.attends()) {
    refuse("--coverage-penalty needs a model with --pointer, or an LSTM with --attention");
  }
  if (settings_.batch_size == 0) {
    settings_.batch_size = std::max(1, (first.device().is_cuda() ? 2560 : 320) / settings.beam);
  }
}

std::vector<Hypotheses> Translator::search(const std::vector<EncodedPair>& sources, const std::vector<int64_t>& keys,
                                           const std::stop_token& stop) const {
  const c10::InferenceMode without_autograd;
  std::vector<size_t> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return sources[i].source.size(); });

  std::vector<Hypotheses> results(sources.size());
  for (size_t first = 0, last = 0; first < order.size() && !stop.stop_requested(); first = last) {
    last =
        std::min(order.size(), first + choose_sentence_count(models_, settings_, sources[order[first]].source.size()));
    // Batches grow as their sentences get shorter, and powers of two bound the sum of all these blocks.
    const uint64_t score_bytes = (last - first) * settings_.beam * estimate_score_bytes(models_, settings_);
    ops::reserve_graph_memory(tables_.kinds.device(), static_cast<int64_t>(std::bit_ceil(score_bytes)));
    std::vector<EncodedPair> batch;
    std::vector<int64_t> batch_keys;
    for (size_t i = first; i < last; ++i) {
      batch.push_back({sources[order[i]].source, {}, sources[order[i]].copies});
      batch_keys.push_back(keys[order[i]]);
    }
    Frontier frontier(models_, tables_, batch, settings_);
    auto found = settings_.sample ? sample(frontier, settings_, batch_keys) : beam_search(frontier, settings_, stop);
    for (size_t i = first; i < last; ++i) results[order[i]] = std::move(found[i - first]);
  }
  return results;
}

// On a GPU the segments go through a pipeline, a batch at a time: one is searched while the next is tokenised and the
// one before is detokenised. Their tokens are not known beforehand, so they are sorted by their bytes.
void Translator::translate_segments(std::vector<Segment> segments, const std::stop_token& stop) const {
  const Codec& codec = models_.front()->codec();
  constexpr int kMinGroupSize = 256;  // enough to pay for two threads
  const size_t group_size = tables_.kinds.is_cuda() ? round_up(kMinGroupSize, settings_.batch_size) : segments.size();
  const bool is_pipelined = group_size < segments.size();
  if (is_pipelined) {
    std::ranges::stable_sort(segments, std::greater(), [](const Segment& one) { return one.source.size(); });
  }
  const auto start_task = [&](auto task) {
    return std::async(is_pipelined ? std::launch::async : std::launch::deferred, [task = std::move(task)]() mutable {
      at::init_num_threads();
      return task();
    });
  };
  const auto encode_group = [&](size_t first) {
    const size_t count = std::min(group_size, segments.size() - first);
    EncodedGroup group{std::vector<EncodedPair>(count), std::vector<EncodedSource>(count), std::vector<int64_t>(count)};
    parallel_for(count, [&](size_t i, int /*thread*/) {
      const Segment& segment = segments[first + i];
      const EncodedSource& source = group.uncut_sources[i] = codec.encode_source(segment.source);
      cut_to_limit(group.sources[i] = {source.tokens, {}, source.copies});
      group.keys[i] = segment.line_number + (segment.index_in_line << 40);
    });
    return group;
  };
  const auto decode_group = [&](size_t first, const EncodedGroup& group, std::vector<Hypotheses>& found) {
    parallel_for(found.size(), [&](size_t i, int /*thread*/) {
      if (found[i].empty()) {
        refuse("no output for line {} meets the search's limits; lower --min-length or --no-repeat-ngram",
               with_commas(segments[first + i].line_number));
      }
      for (Hypothesis& hypothesis : found[i]) {
        hypothesis.text = codec.decode_target(hypothesis.tokens, group.uncut_sources[i]);
        hypothesis.is_source_truncated = group.uncut_sources[i].tokens.size() >= kMaxTokens;
        hypothesis.reached_max_length =
            std::ssize(hypothesis.tokens) >= settings_.longest_output(group.sources[i].source.size());
      }
      if (!settings_.sample) remove_duplicate_texts(found[i]);
      *segments[first + i].result = std::move(found[i]);
    });
  };

  std::future<EncodedGroup> encoding = start_task([&] { return encode_group(0); });
  std::future<void> decoding;
  for (size_t first = 0; first < segments.size(); first += group_size) {
    EncodedGroup group = encoding.get();
    if (first + group_size < segments.size()) {
      encoding = start_task([&, first] { return encode_group(first + group_size); });
    }
    std::vector<Hypotheses> found = search(group.sources, group.keys, stop);
    if (stop.stop_requested()) break;
    if (decoding.valid()) decoding.get();
    decoding = start_task([&, first, group = std::move(group), found = std::move(found)]() mutable {
      decode_group(first, group, found);
    });
  }
  if (decoding.valid()) decoding.get();
}

void Translator::complete_candidates(const std::vector<Segment>& segments, const std::stop_token& stop) const {
  for (Translator wider = *this; wider.settings_.beam < std::min(kMaxBeamSize, 4 * candidates_.min_count);) {
    std::vector<Segment> incomplete;
    std::ranges::copy_if(segments, std::back_inserter(incomplete),
                         [&](const Segment& segment) { return std::ssize(*segment.result) < candidates_.min_count; });
    wider.settings_.beam = std::min(kMaxBeamSize, 2 * wider.settings_.beam);
    wider.translate_segments(std::move(incomplete), stop);
  }
  if (!candidates_.rerank) return;
  parallel_for(segments.size(),
               [&](size_t i, int /*thread*/) { candidates_.rerank(segments[i].source, *segments[i].result); });
}

std::vector<Hypotheses> Translator::translate(const Strings& lines, int64_t first_line,
                                              const std::stop_token& stop) const {
  std::vector<std::vector<Hypotheses>> by_sentence(lines.size());
  std::vector<std::vector<Segment>> segments_by_line(lines.size());
  parallel_for(lines.size(), [&](size_t i, int /*thread*/) {
    const Strings sentences = split_line(lines[i], settings_);
    by_sentence[i].resize(std::max<size_t>(sentences.size(), 1), Hypotheses(1));
    for (int64_t index = 0; index < std::ssize(sentences); ++index) {
      Hypotheses& result = by_sentence[i][index];
      if (settings_.copy_untranslatable && !has_translatable_text(sentences[index])) {
        result.front().text = sentences[index];
      } else {
        segments_by_line[i].push_back(
            {models_.front()->codec().clean(sentences[index]), first_line + static_cast<int64_t>(i), index, &result});
      }
    }
  });
  std::vector<Segment> segments;
  for (auto& line : segments_by_line) std::ranges::move(line, std::back_inserter(segments));
  translate_segments(segments, stop);
  complete_candidates(segments, stop);

  std::vector<Hypotheses> results;
  for (std::vector<Hypotheses>& sentences : by_sentence) {
    const auto join = settings_.sample ? join_samples : join_beam_hypotheses;
    results.push_back(sentences.size() == 1 ? std::move(sentences.front()) : join(sentences, settings_.beam));
  }
  return results;
}

}  // namespace convoy
