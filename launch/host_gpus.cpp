#include "base/files.h"
#include "launch/gpus.h"

namespace convoy {

bool host_has_gpus() {
  std::error_code absent;
  const bool listed = fs::directory_iterator("/proc/driver/nvidia/gpus", absent) != fs::directory_iterator();
  // Under WSL every display adapter is /dev/dxg, and only NVIDIA's driver adds libcuda.
  const bool is_wsl_gpu = fs::exists("/dev/dxg", absent) && fs::exists("/usr/lib/wsl/lib/libcuda.so.1", absent);
  return listed || is_wsl_gpu || fs::exists("/dev/nvidiactl", absent);
}

}  // namespace convoy
