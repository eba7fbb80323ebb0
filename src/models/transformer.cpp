// The encoder-decoder Transformer (Vaswani et al. 2017), pre-norm or post-norm.
#include <ATen/ops/constant_pad_nd.h>

#include <mutex>
#include <optional>

#include "base/errors.h"
#include "models/layers.h"
#include "models/positions.h"
#include "ops/add_norm.h"
#include "ops/embedding.h"

namespace convoy {
namespace {

ops::Norm add_norm_parameters(ParameterSet& set, const std::string& name, Axis width) {
  return {&set.add(name + ".gain", {width}, {.centre = [](int64_t) { return 1.0F; }}),
          &set.add(name + ".shift", {width}, {})};
}

Axis heads_of(const Blueprint& blueprint) {
  const ModelSettings& settings = blueprint.settings;
  return ops::head_axis(settings.width / settings.heads, settings.heads, blueprint.precision);
}

// A projection in, something between, and a projection out whose result joins the residual stream.
struct Sublayer {
  Sublayer(ParameterSet& set, const std::string& name, Axis width, Axis projected, Axis inner)
      : norm(add_norm_parameters(set, name + ".norm", width)),
        in(set, name + ".in", projected, width),
        out(set, name + ".out", width, inner) {}

  ops::Norm norm;
  Linear in, out;
};

// The sublayers of one side. Adding a branch and the norm that follows are one op: under post-norm that is the
// sublayer's own norm, and under pre-norm the next one's.
class Stack {
 public:
  Stack(const Blueprint& blueprint, const std::string& name, int layers, bool with_cross_attention) {
    const Axis width = padded(blueprint.settings.width), heads = heads_of(blueprint);
    const Axis inner = padded(blueprint.settings.feed_forward > 0 ? blueprint.settings.feed_forward : 4 * width.size);
    for (int layer = 0; layer < layers; ++layer) {
      const std::string prefix = fmt::format("{}.{}.", name, layer);
      sublayers_.emplace_back(blueprint.parameters, prefix + "self", width, heads.times(3), heads);
      if (with_cross_attention) sublayers_.emplace_back(blueprint.parameters, prefix + "cross", width, heads, heads);
      sublayers_.emplace_back(blueprint.parameters, prefix + "feed_forward", width, inner, inner);
    }
    if (blueprint.settings.norm == "pre") last_norm_ = add_norm_parameters(blueprint.parameters, name + ".norm", width);
    per_layer_ = sublayers_.size() / layers;
  }

  // attend(projected, layer, whether it is cross-attention) is what lies between an attention sublayer's projections.
  Tensor operator()(Tensor x, const Rows& rows, ops::Noise& noise,
                    const std::function<Tensor(const Tensor&, size_t, bool)>& attend) const {
    Tensor input = last_norm_ ? ops::layer_norm(x, sublayers_[0].norm) : x;
    for (size_t i = 0; i < sublayers_.size(); ++i) {
      const Sublayer& sublayer = sublayers_[i];
      const bool feeds_forward = i % per_layer_ == per_layer_ - 1;
      const Tensor inner = feeds_forward ? sublayer.in(input, ops::Activation::kRelu)
                                         : attend(sublayer.in(input), i / per_layer_, i % per_layer_ == 1);
      const ops::Norm norm = !last_norm_                 ? sublayer.norm
                             : i + 1 < sublayers_.size() ? sublayers_[i + 1].norm
                                                         : *last_norm_;
      const auto [sum, normed] =
          ops::add_norm(x, ops::linear(inner, *sublayer.out.weight), *sublayer.out.bias, noise.next(rows), norm);
      x = last_norm_ ? sum : normed;
      input = normed;
    }
    return input;
  }

 private:
  std::vector<Sublayer> sublayers_;
  std::optional<ops::Norm> last_norm_;  // under pre-norm
  size_t per_layer_;
};

class Transformer final : public Network {
 public:
  explicit Transformer(const Blueprint& blueprint)
      : width_(padded(blueprint.settings.width)),
        heads_(heads_of(blueprint)),
        embeddings_(blueprint.add_embeddings(width_, std::sqrt(3 / static_cast<float>(width_.size)))),
        encoder_(blueprint, "encoder", blueprint.settings.encoder_layers, false),
        memory_projections_(add_memory_projections(blueprint)),
        decoder_(blueprint, "decoder", blueprint.settings.decoder_layers, true) {}

  // `fixed` gets each decoder layer's keys and values of the source and, in search, then each one's cache.
  NetworkState encode(const Rows& source, ops::Noise& noise) const override {
    const auto attend = [&](const Tensor& qkv, size_t /*layer*/, bool /*cross*/) {
      return ops::self_attention(qkv, source, heads_, false);
    };
    NetworkState state{.memory = encoder_(embed(source, *embeddings_.source, noise), source, noise, attend)};
    for (const Linear& projection : memory_projections_) state.fixed.push_back(projection(state.memory));
    return state;
  }

  Tensor decode(NetworkState& state, const DecoderInput& input, ops::Noise& noise) const override {
    const size_t layers = memory_projections_.size();
    while (input.history != nullptr && state.fixed.size() < 2 * layers) {
      state.fixed.push_back(state.memory.new_empty({input.history->get_cache_row_count(), heads_.times(2).stored()}));
    }
    const auto attend = [&](const Tensor& projected, size_t layer, bool cross) {
      // Late layers align best, but not the last.
      if (cross && input.attention_map != nullptr && layer == layers * 2 / 3) {
        *input.attention_map =
            ops::cross_attention_map(projected, input.by_source, state.fixed[layer], input.source, heads_);
      }
      if (cross) return ops::cross_attention(projected, input.by_source, state.fixed[layer], input.source, heads_);
      if (input.history != nullptr) {
        return ops::attend_history(projected, input.rows.positions, state.fixed[layers + layer], *input.history,
                                   heads_);
      }
      return ops::self_attention(projected, input.rows, heads_, true);
    };
    return decoder_(embed(input.rows, *embeddings_.target, noise), input.rows, noise, attend);
  }

  bool is_padding_free() const override { return ops::uses_attention_kernel(embeddings_.target->working, heads_); }

  Traits traits() const override {
    using enum ops::Op;
    return {embeddings_, width_, width_, /*has_attention=*/true, only(kAddNorm) | only(kAttention) | only(kHistory)};
  }

 private:
  std::vector<Linear> add_memory_projections(const Blueprint& blueprint) const {
    std::vector<Linear> projections;
    projections.reserve(blueprint.settings.decoder_layers);
    for (int layer = 0; layer < blueprint.settings.decoder_layers; ++layer) {
      projections.emplace_back(blueprint.parameters, fmt::format("memory.{}", layer), heads_.times(2), width_);
    }
    return projections;
  }

  Tensor embed(const Rows& rows, Parameter& table, ops::Noise& noise) const {
    std::call_once(positions_made_, [&] {
      const Tensor real = to_tensor(sinusoids(kMaxTokens, width_.size), table.master.device()).view({-1, width_.size});
      positions_ = at::constant_pad_nd(real, {0, width_.stored() - width_.size});
    });
    return ops::embed(rows, table, noise.next(rows), std::sqrt(static_cast<float>(width_.size)), positions_);
  }

  Axis width_, heads_;
  Embeddings embeddings_;
  Stack encoder_;
  std::vector<Linear> memory_projections_;
  Stack decoder_;
  mutable std::once_flag positions_made_;  // at first use, when the device is known
  mutable Tensor positions_;
};

}  // namespace

std::unique_ptr<Network> make_transformer(const Blueprint& blueprint) {
  const ModelSettings& settings = blueprint.settings;
  if (settings.width % settings.heads != 0) {
    refuse("--width {} must be a multiple of --heads {}", settings.width, settings.heads);
  }
  if (settings.embedding_width() != settings.width) {
    refuse("a Transformer's embeddings have its --width, {}; leave --embedding at 0", settings.width);
  }
  return std::make_unique<Transformer>(blueprint);
}

}  // namespace convoy
