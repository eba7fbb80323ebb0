#include "kernels/search.h"

namespace convoy::kernels {

void run(const AppendTokens& args) {
  for (int row = 0; row < args.task_count; ++row) run_task(args, row);
}

void run(const AdvanceBeam& args) {
  for (int sentence = 0; sentence < args.task_count; ++sentence) run_task(args, sentence);
}

}  // namespace convoy::kernels
