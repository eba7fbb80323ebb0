#pragma once

#include <vector>

#include "base/files.h"

namespace convoy {

// Writes report.html into the first run: one page that needs no network and runs no script. Returns its path.
fs::path write_report(const std::vector<fs::path>& runs);

}  // namespace convoy
