#include "train/buckets.h"

#include <algorithm>
#include <utility>

#include "ops/device.h"

namespace convoy {

GradientBuckets::GradientBuckets(ParameterSet& parameters, Reducer& reducer, int64_t bucket_floats)
    : parameters_(parameters), reducer_(reducer) {
  std::vector<const Parameter*> from_last;
  for (const Parameter& parameter : parameters.all()) from_last.push_back(&parameter);
  std::ranges::sort(from_last, std::greater(), &Parameter::offset);

  std::span<float> rest(parameters.gradient().mutable_data_ptr<float>(), parameters.gradient().numel());
  std::vector<const Parameter*> members;
  for (const Parameter* parameter : from_last) {
    // A big parameter starts a bucket of its own: an embedding finishes last, and should hold up nothing else.
    // Vectors, which finish all along, go with the last bucket.
    const int64_t start = members.empty() ? std::ssize(rest) : members.back()->offset;
    const bool is_full = std::max(parameter->gradient.numel(), std::ssize(rest) - start) >= bucket_floats;
    if (is_full && !members.empty() && parameter->offset >= parameters.first_matrix()) {
      buckets_.push_back({rest.subspan(start), std::exchange(members, {})});
      rest = rest.first(start);
    }
    members.push_back(parameter);
  }
  buckets_.push_back({rest, members});
}

void GradientBuckets::sum_during(const std::function<void()>& backward) {
  started_ = 0;
  parameters_.on_gradient = [this] { start_finished(/*all=*/false); };
  backward();
  parameters_.on_gradient = nullptr;
  const at::Device device = parameters_.gradient().device();
  start_finished(/*all=*/true);
  ops::wait_for_gradient_work(device);
  reducer_.finish(ops::current_stream(device));
}

void GradientBuckets::start_finished(bool all) {
  const at::Device device = parameters_.gradient().device();
  const auto is_finished = [](const Parameter* parameter) { return parameter->pending == 0; };
  // The last bucket has the vectors, whose stream is only waited for at the end.
  const size_t end = all ? buckets_.size() : buckets_.size() - 1;
  for (; started_ < end && (all || std::ranges::all_of(buckets_[started_].parameters, is_finished)); ++started_) {
    ops::enqueue_gradient_work(
        device, ops::GradientStream::kMatrices,
        [this, device, values = buckets_[started_].values] { reducer_.start(values, ops::current_stream(device)); });
  }
}

}  // namespace convoy
