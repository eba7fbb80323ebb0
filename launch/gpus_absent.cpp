#include "base/errors.h"
#include "launch/gpus.h"

namespace convoy {
namespace {

[[noreturn]] void refuse_gpus() {
  refuse(
      "this convoy was built without CUDA, so it cannot use a GPU; rebuild with ./dev build --cuda, or give --device "
      "cpu");
}

}  // namespace

std::vector<Gpu> visible_gpus() { refuse_gpus(); }

void select_gpu(int /*index*/) { refuse_gpus(); }

std::unique_ptr<Reducer> make_nccl_reducer(const World& /*world*/, bool /*shares_gpu*/) { refuse_gpus(); }

std::string gpu_library_versions() { return "no CUDA"; }

}  // namespace convoy
