#include "train/evaluator.h"

#include "base/errors.h"
#include "base/log.h"
#include "base/random.h"
#include "base/strings.h"
#include "search/assessment.h"

namespace convoy {
namespace {

constexpr size_t kSamples = 5, kSamplesLogged = 2;

void log_scores(const std::string& set, int64_t update, const Json& scores, const std::vector<Hypotheses>& found) {
  const auto truncated_count = std::ranges::count_if(found, [](const Hypotheses& line) {
    return line.front().reached_max_length || line.front().is_source_truncated;
  });
  const auto of = [&](const char* name) { return scores.at(name).get<double>(); };
  log::info(
      "{} at update {}: loss {:.4f}, accuracy {:.2f}%, BLEU {:.2f}, chrF {:.2f}, ROUGE {:.1f}/{:.1f}/{:.1f}, White "
      "{:.3f}{}",
      set, with_commas(update), of("loss"), 100 * of("accuracy"), of("bleu"), of("chrf"), of("rouge1"), of("rouge2"),
      of("rougeL"), of("white"),
      truncated_count == 0
          ? ""
          : fmt::format("; {} of {} lines truncated at a length limit", truncated_count, found.size()));
}

std::vector<Json> samples_of(const Model& model, int64_t update, const std::vector<TextPair>& pairs,
                             const Strings& outputs) {
  std::vector<Json> samples;
  for (size_t i = 0; i < std::min(kSamples, pairs.size()); ++i) {
    samples.push_back(
        {{"update", update}, {"source", pairs[i].source}, {"output", outputs[i]}, {"reference", pairs[i].target}});
    if (i < kSamplesLogged) {
      log::info("  {} -> {} (reference {})", excerpt(pairs[i].source), excerpt(outputs[i]), excerpt(pairs[i].target));
    }
  }
  if (Json map = attention_map(model, {pairs[0].source, outputs[0]}); !map.is_null()) {
    samples[0]["attention"] = std::move(map);
  }
  return samples;
}

}  // namespace

Evaluator::Evaluator(const TrainSettings& settings, const Corpus& corpus, const Workplace& workplace, RunFolder& folder)
    : settings_(settings), workplace_(workplace), folder_(folder) {
  for (const std::string& set : corpus.validation_sets()) {
    Random{0}.shuffle(sets_.emplace_back(set, corpus.held_out(set)).second);
  }
}

void Evaluator::cancel() {
  stop_.request_stop();
  if (verdict_.valid()) verdict_.wait();
}

void Evaluator::start(int64_t update, std::shared_future<void> saved, int sample) {
  verdict_ = std::async(std::launch::async, [this, update, saved = std::move(saved), sample] {
    if (saved.valid()) saved.get();
    workplace_.enter(ops::Lane::kEvaluating);
    try {
      return validate(folder_.store().open_model(update), sample);
    } catch (const DamageError& damage) {
      log::warn("a validation is left out: {}", damage.what());
      return Verdict{};
    }
  });
}

Evaluator::Verdict Evaluator::validate(const StoredFolder& checkpoint, int sample) const {
  const int64_t update = checkpoint.manifest().at("update");
  const Model model(checkpoint, workplace_.hardware);
  const Translator translator({&model}, settings_.search);
  Verdict verdict{{{"event", "valid"}, {"update", update}}, {}};
  for (const auto& [set, pairs] : sets_) {
    const std::vector<TextPair> chosen(pairs.begin(), pairs.begin() + std::min<ptrdiff_t>(sample, std::ssize(pairs)));
    Json scores = loss_and_accuracy(model, pairs, stop_.get_token());
    if (!std::isfinite(scores.at("loss").get<double>())) {
      refuse<DivergenceError>("the validation loss at update {} is not finite", with_commas(update));
    }
    const std::vector<Hypotheses> found = translator.translate(sources_of(chosen), 1, stop_.get_token());
    if (stop_.stop_requested()) break;
    const Strings outputs = best_texts(found);
    scores.update(score_against_targets(outputs, chosen, settings_.scoring).values());
    const bool is_first_set = set == sets_.front().first;
    // Before the log shows the score, so that RUN means this checkpoint from then on, if it is the best.
    if (is_first_set) folder_.record_validation(update, compute_merit(scores, settings_.best_by));
    log_scores(set, update, scores, found);
    if (is_first_set) {
      verdict.event.update(scores);
      verdict.samples = samples_of(model, update, chosen, outputs);
    } else {
      verdict.event[set] = scores;
    }
  }
  return verdict;
}

}  // namespace convoy
