// The encoder's last state starts the decoder (Sutskever et al. 2014).
#include "models/layers.h"

namespace convoy {
namespace {

class LstmNetwork final : public Network {
 public:
  explicit LstmNetwork(const Blueprint& blueprint)
      : settings_(blueprint.settings),
        embeddings_(blueprint.add_embeddings(padded(settings_.embedding_width()), kLstmEmbeddingSpread)),
        encoder_(blueprint, "encoder", *embeddings_.source, settings_.encoder_layers, settings_.bidirectional),
        decoder_(blueprint, "decoder", *embeddings_.target, settings_.decoder_layers, false) {}

  NetworkState encode(const Rows& source, ops::Noise& noise) const override {
    std::vector<Tensor> finals;
    NetworkState state{.memory = encoder_(source, finals, noise)};
    // The top layers pair up; decoder layers below the encoder's depth start from zeros.
    for (int64_t i = std::ssize(finals) - int64_t{2} * settings_.decoder_layers; i < std::ssize(finals); ++i) {
      const Tensor& like = finals[i & 1];
      state.recurrent.push_back(i >= 0 ? finals[i] : like.new_zeros(like.sizes()));
    }
    return state;
  }

  Tensor decode(NetworkState& state, const DecoderInput& input, ops::Noise& noise) const override {
    return decoder_(input.rows, state.recurrent, noise);
  }

  Traits traits() const override {
    return {.embeddings = embeddings_,
            .memory = padded(settings_.width),
            .output = padded(settings_.width),
            .lstm_widths = {encoder_.get_stored_width(), decoder_.get_stored_width()}};
  }

 private:
  ModelSettings settings_;
  Embeddings embeddings_;
  LstmStack encoder_, decoder_;
};

}  // namespace

std::unique_ptr<Network> make_lstm(const Blueprint& blueprint) { return std::make_unique<LstmNetwork>(blueprint); }

}  // namespace convoy
