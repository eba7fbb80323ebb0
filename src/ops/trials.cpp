#include "ops/trials.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <cmath>

#include "base/random.h"
#include "ops/adam.h"
#include "ops/add_norm.h"
#include "ops/attention.h"
#include "ops/backprop.h"
#include "ops/best_tokens.h"
#include "ops/embedding.h"
#include "ops/linear.h"
#include "ops/loss.h"
#include "ops/lstm.h"

namespace convoy::ops {
namespace {

// With spare rows, empty slots, and one token far commoner than the rest.
PackedBatch random_batch(const TrialShape& shape) {
  Random random{shape.seed};
  std::vector<EncodedPair> pairs(shape.sentences);
  std::vector<KeyedPair> keyed;
  BatchShape room;
  for (EncodedPair& pair : pairs) {
    for (Tokens* side : {&pair.source, &pair.target}) {
      side->resize(random.below(shape.longest));
      for (Token& token : *side) token = random.below(3) == 0 ? 2 : static_cast<Token>(random.below(shape.vocabulary));
    }
    keyed.push_back({&pair, room.source.rows, room.target.rows});
    room.add(static_cast<int>(pair.source.size()) + 1, static_cast<int>(pair.target.size()) + 1);
  }
  const int tokens = room.target.rows;
  room.add(5, 3);
  PackedBatch batch = pack(keyed, room.capacity(ShapeBuckets::kNone), {shape.vocabulary, shape.vocabulary});
  batch.words[kUpdateNumber] = 7;
  batch.words[kUpdateTokens] = tokens;
  return batch;
}

// Makes an op's arguments. They are the same in any precision, because all are exact in bf16.
class Scene {
 public:
  Scene(at::Device device, at::ScalarType precision, const TrialShape& trial)
      : shape(trial),
        heads(head_axis(trial.width / trial.heads, trial.heads, kernel_precision(device))),
        batch(random_batch(trial), device),
        noise(trial.seed, 0.25, batch),
        device_(device),
        precision_(precision),
        random_{trial.seed, 1} {}

  Tensor values(int64_t rows, int64_t columns, float spread = 1) {
    std::vector<float> drawn(rows * columns);
    for (float& value : drawn) value = (2 * random_.uniform() - 1) * spread;
    return to_tensor(drawn).to(at::kBFloat16).to(device_, precision_).view({rows, columns});
  }

  // A copy, since ops may overwrite their inputs.
  Tensor input(int64_t rows, int64_t columns, bool wide = false) {
    const Tensor drawn = values(rows, columns);
    return leaves_.emplace_back(wide ? widened(drawn) : drawn).requires_grad_().clone();
  }

  Parameter& parameter(std::vector<Axis> axes, float spread = 1) {
    ParameterSet& set = sets_.emplace_back();
    Parameter& made = set.add("trial", std::move(axes), {});
    set.allocate(device_, precision_, /*trainable=*/true);
    const Tensor view = made.logical_in(set.master());
    view.copy_(values(1, view.numel(), spread).view(view.sizes()));
    set.refresh_working();
    return made;
  }

  // The outputs and then all gradients, of `objective` or else of a random projection of the outputs.
  Tensors with_gradients(Tensors outputs, Tensor objective = {}) {
    for (size_t i = 0, count = objective.defined() ? 0 : outputs.size(); i < count; ++i) {
      const Tensor term = widened(outputs[i] * values(outputs[i].size(0), outputs[i].size(1))).sum();
      objective = i == 0 ? term : objective + term;
    }
    run_backward(objective);
    for (const Tensor& leaf : leaves_) outputs.push_back(leaf.grad());
    for (const ParameterSet& set : sets_) outputs.push_back(set.gradient());
    return outputs;
  }

  const TrialShape shape;
  const Axis heads;
  const Batch batch;
  Noise noise;

 private:
  at::Device device_;
  at::ScalarType precision_;
  Random random_;
  Tensors leaves_;
  std::deque<ParameterSet> sets_;
};

float spread_for(int inputs) { return 2 / std::sqrt(static_cast<float>(inputs)); }

Tensors try_linear(Scene& s) {
  const int width = s.shape.width;
  Parameter &weight = s.parameter({{2 * width}, {width}}, spread_for(width)), &bias = s.parameter({{2 * width}});
  const Tensor x = s.input(s.batch.source.count(), width);
  return s.with_gradients({linear(x, weight), linear(x, weight, &bias), linear(x, weight, &bias, Activation::kRelu)});
}

Tensors try_embedding(Scene& s) {
  Parameter& table = s.parameter({padded(s.shape.vocabulary), {s.shape.width}});
  const Tensor positions = s.values(s.shape.longest + 1, s.shape.width).to(at::kFloat);
  return s.with_gradients(
      {embed(s.batch.source, table, s.noise.next(s.batch.source), 3, positions), embed(s.batch.target, table, {})});
}

Tensors try_dropout(Scene& s) {
  return s.with_gradients({dropout(s.input(s.batch.source.count(), s.shape.width), s.noise.next(s.batch.source))});
}

Tensors try_add_norm(Scene& s) {
  // With padding, which the projections around a norm keep at zero and give no gradient.
  const Axis width = padded(std::max(3, s.shape.width - 3));
  const int rows = s.batch.source.count();
  const Tensor real = at::arange(width.stored(), s.batch.words.options()) < width.size;
  const Norm norm{&s.parameter({width}), &s.parameter({width})};
  const Tensor x = s.input(rows, width.stored()) * real, branch = s.input(rows, width.stored()) * real;
  const auto [sum, normed] = add_norm(x, branch, s.parameter({width}), s.noise.next(s.batch.source), norm);
  return s.with_gradients({sum * real, normed, layer_norm(x, norm)});
}

Tensors try_lstm(Scene& s) {
  const Rows& rows = s.batch.source;
  const int width = s.shape.width;
  Parameter& recurrent = s.parameter({{width, 4}, {width}}, spread_for(width));
  const LstmState initial{s.input(rows.slots(), width), s.input(rows.slots(), width, /*wide=*/true)};
  const LstmResult onward = lstm(s.input(rows.count(), int64_t{4} * width), rows, recurrent, initial, false);
  const LstmResult back = lstm(s.input(rows.count(), int64_t{4} * width), rows, recurrent, {}, true);
  return s.with_gradients({onward.outputs, onward.final.hidden, onward.final.cell, back.outputs, back.final.hidden});
}

Tensors try_attention(Scene& s) {
  const Rows &source = s.batch.source, &target = s.batch.target;
  const int64_t width = s.heads.stored();
  const Tensor qkv = s.input(target.count(), 3 * width), q = s.input(target.count(), width),
               kv = s.input(source.count(), 2 * width);
  return s.with_gradients({self_attention(qkv, target, s.heads, false), self_attention(qkv, target, s.heads, true),
                           cross_attention(q, target, kv, source, s.heads)});
}

Tensors try_history(Scene& s) {
  const int64_t rows = s.shape.sentences, width = s.heads.stored();
  const int position = s.shape.longest, earlier_rows = position * s.shape.sentences;
  const Tensor draws = s.values(rows, position + 3).abs().to(at::kFloat);
  const History history{(draws * (earlier_rows - 1)).to(at::kInt), s.shape.sentences};
  const Tensor cache = s.values(history.get_cache_row_count(), 2 * width);
  const Tensor positions = history.ancestors.new_full({rows}, position);
  return {attend_history(s.values(rows, 3 * width), positions, cache, history, s.heads), cache, history.ancestors};
}

Tensors try_loss(Scene& s) {
  Parameter& weight = s.parameter({padded(s.shape.vocabulary), {s.shape.width}}, spread_for(s.shape.width));
  Parameter& bias = s.parameter({padded(s.shape.vocabulary)});
  bias.master[2].fill_(16);  // far ahead, so that rounding cannot change which rows are hits
  bias.working[2].fill_(16);
  const Loss loss = softmax_loss(s.input(s.batch.target.count(), s.shape.width), weight, &bias, s.batch, 0.1F);
  return s.with_gradients({loss.by_row[0], loss.by_row[1]}, loss.objective);
}

Tensors try_adam(Scene& s) {
  ParameterSet& set = *s.parameter({{s.shape.vocabulary}, {s.shape.width}}).set;
  const Tensor start = set.master().clone(), rate = start.new_full({1}, 0.1, at::kFloat);
  const AdamBuffers buffers(set, /*averaging=*/true);
  for (const float size : {1.0F, 0.001F, INFINITY, 2.0F}) {
    set.all()[0].gradient.copy_(s.values(s.shape.vocabulary, s.shape.width)).mul_(size);
    adam_step(set, buffers, {0.9F, 0.98F, 1e-8F, 0.1F, 1, 0.5F}, rate);
  }
  return {set.master() - start,  set.working(),           set.gradient() + 1, buffers.first_moment,
          buffers.second_moment, buffers.average - start, buffers.counters};
}

Tensors try_best_tokens(Scene& s) {
  const NextTokens next{s.values(s.shape.sentences, padded(s.shape.vocabulary).stored(), 8), s.shape.vocabulary};
  const auto options = s.batch.words.options();
  const Bans bans{(at::arange(next.scores.size(1), options) % 4).to(at::kByte),
                  (at::arange(s.shape.sentences, options) % 3).to(at::kByte)};
  const BestTokens best = best_tokens(next, bans, 6);
  return {best.log_probabilities,
          bans.applied_to(next.log_probabilities()).gather(1, best.tokens)};  // ties may go either way
}

// In the order of Op.
constexpr std::array<Tensors (*)(Scene&), kOpNames.size()> kTrials = {
    try_linear,    try_embedding, try_dropout, try_add_norm, try_lstm,
    try_attention, try_history,   try_loss,    try_adam,     try_best_tokens};

}  // namespace

double kernel_error(Op op, at::Device device, const TrialShape& shape) {
  const c10::AutoGradMode with_gradients(true);
  Scene fast(device, kernel_precision(device), shape),
      exact(device, device.is_cuda() ? at::kFloat : at::kDouble, shape);
  const auto trial = kTrials.at(static_cast<size_t>(op));
  const Tensors results = trial(fast), expected = trial(exact);
  double worst = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor got = results[i].detach().to(at::kCPU, at::kDouble),
                 wanted = expected[i].detach().to(at::kCPU, at::kDouble);
    const auto error = ((got - wanted).norm() / (wanted.norm() + 1e-3)).item<double>();
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

std::vector<KernelFault> find_faulty_kernels(OpSet wanted, at::Device device, const TrialShape& shape) {
  std::vector<KernelFault> faults;
  for (size_t index = 0; index < kOpNames.size(); ++index) {
    const auto op = static_cast<Op>(index);
    if ((wanted & only(op)) == 0) continue;
    try {
      const double error = kernel_error(op, device, shape);
      if (error > allowed_error(device)) faults.push_back({op, fmt::format("it is off by {:.2g}", error)});
    } catch (const std::runtime_error& error) {
      faults.push_back({op, error.what()});
    }
  }
  return faults;
}

}  // namespace convoy::ops
