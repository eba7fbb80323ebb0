// To add an architecture, write its make_<name> in a file of its own, and add the name to the list below.
#include "models/architectures.h"

#include "base/errors.h"
#include "models/network.h"

#define CONVOY_ARCHITECTURES(each) each(transformer) each(lstm) each(merge)

namespace convoy {

#define CONVOY_DECLARE(name) std::unique_ptr<Network> make_##name(const Blueprint& blueprint);
CONVOY_ARCHITECTURES(CONVOY_DECLARE)

Strings architecture_names() {
#define CONVOY_NAME(name) #name,
  return {CONVOY_ARCHITECTURES(CONVOY_NAME)};
}

std::unique_ptr<Network> make_network(const Blueprint& blueprint) {
#define CONVOY_MAKE(name) \
  if (blueprint.settings.architecture == #name) return make_##name(blueprint);
  CONVOY_ARCHITECTURES(CONVOY_MAKE)
  fail("there is no architecture called {}", blueprint.settings.architecture);
}

}  // namespace convoy
