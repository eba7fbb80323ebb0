// What the process does before its libraries initialise. startup.cpp registers it with the dynamic loader.
#pragma once

namespace convoy {

// What mpirun sets for its ranks, and what any launcher that speaks PMIx does.
constexpr const char *kMpirunSizeVariable = "OMPI_COMM_WORLD_SIZE", *kPmixRankVariable = "PMIX_RANK";

// UCX takes HUP for its debugger as it loads. This gives it back its inherited disposition, such as nohup's.
void restore_hangup_signal();

}  // namespace convoy
