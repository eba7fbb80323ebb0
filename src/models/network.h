// An architecture is an encoder and a decoder. Attention over the source, copying, the output layer and the loss are
// added by Model, and the bookkeeping of search by Decoder, so they serve every architecture.
#pragma once

#include <set>

#include "models/settings.h"
#include "ops/attention.h"
#include "ops/dropout.h"
#include "ops/forms.h"
#include "ops/parameters.h"

namespace convoy {

struct Embeddings {
  Parameter *source = nullptr, *target = nullptr;
};

// What an architecture is built from. Its parameters should be added in the order in which they are used, so that their
// gradients finish in the reverse order.
struct Blueprint {
  const ModelSettings& settings;
  ParameterSet& parameters;
  Vocabularies vocabularies;
  at::ScalarType precision;

  Embeddings add_embeddings(Axis width, float spread) const;
};

// What a network works out from the source, and keeps while it decodes.
struct NetworkState {
  Tensor memory;                  // [source rows, width]
  std::vector<Tensor> recurrent;  // a row for each slot of the target; search reorders them with its hypotheses
  std::vector<Tensor> fixed;      // anything else
};

// What a decoder reads. In training that is whole sentences. In search it is one token of each hypothesis, with each a
// sentence of its own in `rows`, and a history.
struct DecoderInput {
  const Rows& source;
  const Rows& rows;
  const Rows& by_source;  // the same rows, as sentences that pair with the source's
  const ops::History* history = nullptr;
  Tensor* attention_map = nullptr;  // if set, a network with attention of its own leaves its weights there
};

class Network {
 public:
  virtual ~Network() = default;

  virtual NetworkState encode(const Rows& source, ops::Noise& noise) const = 0;
  // [rows, output_axis()]. It leaves `state` as it is after the last token.
  virtual Tensor decode(NetworkState& state, const DecoderInput& input, ops::Noise& noise) const = 0;

  // Whether the work on a batch depends on its numbers of tokens alone, and not on its sentences' number or lengths.
  virtual bool is_padding_free() const { return false; }

  struct Traits {
    Embeddings embeddings;
    Axis memory, output;
    bool has_attention = false;  // of its own
    ops::OpSet ops = 0;          // that it uses beyond embeddings, linear layers and LSTMs
    std::set<int> lstm_widths;   // as stored
  };
  virtual Traits traits() const = 0;
};

}  // namespace convoy
