#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

CONVOY_HOST_DEVICE constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

}  // namespace convoy::kernels
