#include "search/memory.h"

#include <algorithm>

#include "base/errors.h"
#include "base/strings.h"
#include "ops/device.h"

namespace convoy {

int64_t estimate_score_bytes(const Ensemble& models, const SearchSettings& settings) {
  const Model& model = *models.front();
  const bool reads_logits = models.size() == 1 && !model.settings().pointer && settings.no_repeat_ngram == 0 &&
                            settings.beam < ops::kMaxKernelTokenCount &&
                            ops::uses_kernel(ops::Op::kBestTokens, model.parameters().working());
  // Otherwise there are several copies in fp32, and sampling also sorts them and sums them in fp64.
  const int64_t bytes_per_token = settings.sample ? 48
                                  : reads_logits  ? 2 * model.parameters().working().element_size()
                                                  : 20;
  return bytes_per_token * model.vocabularies().target;
}

size_t choose_sentence_count(const Ensemble& models, const SearchSettings& settings, size_t source_length) {
  const int64_t source_tokens = static_cast<int64_t>(source_length) + 1, beam = settings.beam;
  const int64_t target_tokens = beam * (settings.longest_output(source_length) + 1);
  int64_t sentence_bytes = beam * estimate_score_bytes(models, settings);
  for (const Model* model : models) {
    // Each layer keeps a key and a value of every token, and the encoder needs about eight more vectors for a while.
    const int64_t vector_bytes = model->settings().width * model->parameters().working().element_size();
    sentence_bytes +=
        vector_bytes * (2 * model->settings().decoder_layers * (source_tokens + target_tokens) + 8 * source_tokens);
  }
  // Training leaves an eighth of a GPU free.
  const at::Device device = models.front()->device();
  const int64_t budget_bytes = device.is_cuda() ? ops::get_total_gpu_bytes(device) / 16 : int64_t{2} << 30;
  if (sentence_bytes > 8 * budget_bytes) {
    refuse(
        "--beam {} with outputs of up to {} tokens needs {} GB for one sentence, over the limit of {} GB; lower --beam "
        "or --max-length",
        beam, with_commas(settings.longest_output(source_length)), sentence_bytes >> 30, 8 * budget_bytes >> 30);
  }
  return std::clamp<int64_t>(budget_bytes / sentence_bytes, 1, settings.batch_size);
}

}  // namespace convoy
