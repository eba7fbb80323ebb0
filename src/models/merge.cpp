// After Ludwig: one LSTM reads the source, another the target so far, and their states are joined. One pass over the
// target gives the state of every prefix.
#include "base/errors.h"
#include "models/layers.h"
#include "ops/padding.h"

namespace convoy {
namespace {

class MergeNetwork final : public Network {
 public:
  explicit MergeNetwork(const Blueprint& blueprint)
      : width_(blueprint.settings.width),
        embeddings_(blueprint.add_embeddings(padded(blueprint.settings.embedding_width()), kLstmEmbeddingSpread)),
        encoder_(blueprint, "encoder", *embeddings_.source, blueprint.settings.encoder_layers,
                 blueprint.settings.bidirectional),
        decoder_(blueprint, "decoder", *embeddings_.target, blueprint.settings.decoder_layers, false) {}

  NetworkState encode(const Rows& source, ops::Noise& noise) const override {
    std::vector<Tensor> finals;
    const Tensor memory = encoder_(source, finals, noise);
    return {.memory = memory, .fixed = {finals[finals.size() - 2]}};
  }

  Tensor decode(NetworkState& state, const DecoderInput& input, ops::Noise& noise) const override {
    return at::cat({ops::spread(state.fixed[0], input.by_source), decoder_(input.rows, state.recurrent, noise)}, 1);
  }

  Traits traits() const override {
    return {.embeddings = embeddings_,
            .memory = padded(width_),
            .output = padded(width_, 2),
            .lstm_widths = {encoder_.get_stored_width(), decoder_.get_stored_width()}};
  }

 private:
  int width_;
  Embeddings embeddings_;
  LstmStack encoder_, decoder_;
};

}  // namespace

std::unique_ptr<Network> make_merge(const Blueprint& blueprint) {
  if (blueprint.settings.attention || blueprint.settings.pointer) {
    refuse(
        "--architecture merge has no attention, so it cannot take --attention or --pointer; use --architecture lstm");
  }
  return std::make_unique<MergeNetwork>(blueprint);
}

}  // namespace convoy
