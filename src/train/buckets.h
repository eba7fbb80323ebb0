#pragma once

#include "launch/reducer.h"
#include "ops/parameters.h"

namespace convoy {

// Sums the flat gradient across the ranks in buckets, each as soon as the backward pass is done with it. Buckets always
// go from the last to the first, so all ranks agree on the order.
class GradientBuckets {
 public:
  GradientBuckets(ParameterSet& parameters, Reducer& reducer, int64_t bucket_floats = int64_t{6} << 20);

  // Runs an update's last backward pass. When it returns, work on the current stream sees the summed gradient.
  void sum_during(const std::function<void()>& backward);

 private:
  struct Bucket {
    std::span<float> values;
    std::vector<const Parameter*> parameters;
  };

  void start_finished(bool all);

  ParameterSet& parameters_;
  Reducer& reducer_;
  std::vector<Bucket> buckets_;  // in the order of their sums
  size_t started_ = 0;
};

}  // namespace convoy
