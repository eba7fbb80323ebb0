// Plants faults in code that uses streams and graphs, and checks that the software GPU shows them.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <thread>

#include "ops/device.h"
#include "search/translator.h"
#include "simulation/runtime/device.h"
#include "support/tiny_models.h"

namespace convoy {
namespace {

class SoftwareGpu : public testing::Test {
 protected:
  SoftwareGpu() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    ops::enter_lane(gpu_, ops::Lane::kMain);
    values_ = at::zeros({4}, gpu_);
  }

  void add_one_on_gradient_stream() const {
    ops::enqueue_gradient_work(gpu_, ops::GradientStream::kVectors, [this] { values_.add_(1); });
  }

  const at::Device gpu_{at::kCUDA, 0};
  const testing::ExitedWithCode violation_{simulation::kViolationStatus};
  Tensor values_;
};

TEST_F(SoftwareGpu, RejectsSynchronizationDuringCapture) {
  EXPECT_EXIT(ops::capture_graph(gpu_, [&] { ops::synchronize(gpu_); }), violation_, "stream that is being captured");
}

TEST_F(SoftwareGpu, RejectsUnjoinedStreamInCapture) {
  EXPECT_EXIT(ops::capture_graph(gpu_, [&] { add_one_on_gradient_stream(); }), violation_, "not joined");
}

TEST_F(SoftwareGpu, RejectsAllocationBesideAnotherThreadsGlobalCapture) {
  const auto allocate_during_capture = [&] {
    cudaStreamBeginCapture(ops::current_stream(gpu_), cudaStreamCaptureModeGlobal);
    void* pointer = nullptr;
    std::thread([&] { cudaMalloc(&pointer, 8); }).join();
  };
  EXPECT_EXIT(allocate_during_capture(), violation_, "allocating memory during a capture");
}

TEST_F(SoftwareGpu, ReadInGraphBeforeItsDependencySeesTheOldValue) {
  const Tensor early = values_.clone(), late = values_.clone();
  ops::capture_graph(gpu_, [&] {
    add_one_on_gradient_stream();
    early.copy_(values_);
    ops::wait_for_gradient_work(gpu_);
    late.copy_(values_);
  })();
  EXPECT_EQ(early.sum().item<float>(), 0);
  EXPECT_EQ(late.sum().item<float>(), 4);
}

TEST_F(SoftwareGpu, GraphsOfGrowingSizesShareTheReservedBlock) {
  ops::reserve_graph_memory(gpu_, 100 << 20);
  const int64_t bytes_before = simulation::get_statistics().allocated_bytes;
  for (const int64_t megabytes : {30, 60, 90}) {
    ops::capture_graph(gpu_, [&] { values_.new_empty({megabytes << 20}, at::kByte); });
  }
  EXPECT_EQ(simulation::get_statistics().allocated_bytes, bytes_before);
}

TEST_F(SoftwareGpu, BeamStepTakesAtMostFiveLaunchesFromTheHost) {
  const auto model =
      random_model({.width = 8, .encoder_layers = 1, .decoder_layers = 2, .heads = 1}, {gpu_, at::kBFloat16});
  const auto count_launches = [&](int length) {
    const int64_t count_before = simulation::get_statistics().launch_count;
    Translator({model.get()}, {.beam = 2, .min_length = length, .max_length = length}).translate({"a b"});
    return simulation::get_statistics().launch_count - count_before;
  };
  count_launches(1);  // a model's first use makes its position table
  const double launches_per_step = static_cast<double>(count_launches(22) - count_launches(6)) / 16;
  EXPECT_GE(launches_per_step, 1);
  EXPECT_LE(launches_per_step, 5);
}

}  // namespace
}  // namespace convoy
