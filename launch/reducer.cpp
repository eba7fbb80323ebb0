#include "launch/reducer.h"

#include "launch/gpus.h"

namespace convoy {
namespace {

// The cores that would overlap a sum are busy with the backward pass, so it simply blocks.
class MpiReducer final : public Reducer {
 public:
  explicit MpiReducer(const World& world) : world_(world) {}
  void start(std::span<float> values, CUstream_st* /*producer*/) override { world_.sum(values); }
  void finish(CUstream_st* /*consumer*/) override {}

 private:
  const World& world_;
};

}  // namespace

std::unique_ptr<Reducer> make_reducer(const World& world, const Placement& placement) {
  if (placement.on_gpu() && world.size() > 1) return make_nccl_reducer(world, placement.shares_gpu);
  return std::make_unique<MpiReducer>(world);
}

}  // namespace convoy
