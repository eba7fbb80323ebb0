#include "models/model.h"

#include "base/errors.h"
#include "base/serializer.h"
#include "models/architectures.h"
#include "models/arrays.h"
#include "ops/padding.h"

namespace convoy {
namespace {

// Tokens are numbered from the commonest, so Zipf's law is a fair first guess at their log-probabilities. Without it a
// small LSTM spends its first epochs saturating its units to learn just that.
float zipf_prior(int64_t token) { return -std::log(static_cast<float>(token == kEndMark ? 1 : token + 3)); }

}  // namespace

Model::Model(ModelSettings settings, Codec codec, Hardware hardware, bool trainable)
    : settings_(std::move(settings)), codec_(std::move(codec)) {
  const bool joint = codec_.settings().joint_vocab;
  if (settings_.pointer && !joint) refuse("--pointer needs a corpus that was prepared with --joint-vocab");
  settings_.share_embeddings = settings_.share_embeddings && joint;
  network_ = make_network({settings_, parameters_, vocabularies(), hardware.precision});

  const Network::Traits traits = network_->traits();
  if (settings_.pointer || (settings_.attention && !traits.has_attention)) attention_.emplace(parameters_, traits);
  if (settings_.pointer) pointer_.emplace(parameters_, traits);
  if (settings_.coverage > 0 && !attention_) refuse("--coverage needs --pointer, or an LSTM with --attention");

  const Axis tokens = padded(codec_.target().size());
  if (settings_.tie_output && (traits.output.parts != 1 || traits.output.size != settings_.embedding_width())) {
    refuse("--tie-output needs embeddings as wide as the decoder's output, {}; add --no-tie-output",
           traits.output.logical());
  }
  output_weight_ = settings_.tie_output ? traits.embeddings.target
                                        : &parameters_.add("output.weight", {tokens, traits.output},
                                                           glorot(tokens.size, traits.output.logical()));
  // A Transformer's last norm has a shift, which does a bias's work without a pass over the logits.
  if (!traits.has_attention) output_bias_ = &parameters_.add("output.bias", {tokens}, {.centre = zipf_prior});
  parameters_.allocate(hardware.device, hardware.precision, trainable);
}

Model::Model(const StoredFolder& checkpoint, Hardware hardware)
    : Model(settings_in(checkpoint), Codec(checkpoint.read_all_named(Codec::kFilePrefix)), hardware,
            /*trainable=*/false) {
  load_arrays(parameters_, *checkpoint.open_hdf5(kModelFile), "", parameters_.master());
  parameters_.refresh_working();
}

ModelSettings Model::settings_in(const StoredFolder& checkpoint) {
  return Serializer::read<ModelSettings>(checkpoint.manifest().at("model"));
}

ShapeBuckets Model::get_shape_buckets() const {
  if (!device().is_cuda()) return ShapeBuckets::kNone;
  return network_->is_padding_free() && !attention_ ? ShapeBuckets::kTokens : ShapeBuckets::kTokensAndSentences;
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const Parameter& parameter : parameters_.all()) count += parameter.logical_in(parameters_.master()).numel();
  return count;
}

double Model::operations(int64_t source_tokens, int64_t target_tokens) const {
  double products = 0;
  for (const Parameter& parameter : parameters_.all()) {
    if (parameter.axes.size() == 1 || (parameter.name.ends_with("embedding") && &parameter != output_weight_)) continue;
    const bool on_source = parameter.name.starts_with("encoder") || parameter.name.starts_with("memory");
    products += static_cast<double>((on_source ? source_tokens : target_tokens) * parameter.axes[0].logical() *
                                    parameter.axes[1].logical());
  }
  return 6 * products;
}

Pointer::Mixture Model::mixture(const SourceAttention::Result& attended, const Rows& rows,
                                const PaddedSource& source) const {
  return pointer_.value()(logits(attended.output).narrow(1, 0, codec_.target().size()), attended, rows, source);
}

ops::Loss Model::loss(const Batch& batch, ops::Noise noise, Tensor* attention_map) const {
  const Rows &source = batch.source, &target = batch.target;
  const auto smoothing = static_cast<float>(settings_.label_smoothing);
  NetworkState state = network_->encode(source, noise);
  const Tensor hidden = network_->decode(
      state, {.source = source, .rows = target, .by_source = target, .attention_map = attention_map}, noise);

  const PaddedSource padded_source = attention_ ? PaddedSource(state.memory, source) : PaddedSource();
  SourceAttention::Result attended{.output = hidden};
  if (attention_) attended = (*attention_)(hidden, target, padded_source);
  if (attention_ && attention_map != nullptr) *attention_map = ops::unpad(attended.log_weights.exp(), target);
  // A Transformer has had dropout on every branch of its output.
  if (!network_->traits().has_attention) attended.output = ops::dropout(attended.output, noise.next(target));

  ops::Loss loss = pointer_ ? mixture(attended, target, padded_source).loss(batch, smoothing)
                            : ops::softmax_loss(attended.output, *output_weight_, output_bias_, batch, smoothing);
  if (settings_.coverage > 0) {
    loss.objective =
        loss.objective + settings_.coverage * coverage_loss(attended.log_weights, target) / batch.token_count[0];
  }
  return loss;
}

Model::Prediction Model::predict(const Tensor& hidden, const Rows& rows, const PaddedSource& source) const {
  if (!attention_) return {{logits(hidden), codec_.target().size()}, {}};
  const SourceAttention::Result attended = (*attention_)(hidden, rows, source);
  const Tensor weights = ops::unpad(attended.log_weights.exp(), rows);
  if (!pointer_) return {{logits(attended.output), codec_.target().size()}, weights};
  const Tensor all = mixture(attended, rows, source).log_probabilities();
  return {{all, extent(all, 1), /*normalised=*/true}, weights};
}

}  // namespace convoy
