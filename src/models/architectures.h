#pragma once

#include <memory>

#include "base/options.h"

namespace convoy {

class Network;
struct Blueprint;

Strings architecture_names();
std::unique_ptr<Network> make_network(const Blueprint& blueprint);

}  // namespace convoy
