#include "checkpoints/average.h"

#include <algorithm>

#include "base/strings.h"
#include "checkpoints/lookup.h"
#include "cli/command.h"
#include "cli/output.h"

namespace convoy {
namespace {

class Average final : public Command {
 public:
  Average() : Command("average", "Make a model from the mean of several checkpoints' weights") {
    options.add("MODEL", paths_, "Checkpoints, or a run for all that it has kept").positional();
    options.add("last", last_, "Take only this many of a run's newest checkpoints; 0 is all");
    options.add("allow-unrelated", allow_unrelated_, "Accept models that do not descend from the same initial weights");
    options.add("out", out_, "The new model's folder").required();
  }

  ExitStatus run(const World& /*world*/) override {
    FolderWriter writer(out_, kCheckpointFormat);
    std::vector<StoredFolder> checkpoints;
    for (const std::string& path : paths_) {
      if (!is_checkpoint_path(path)) {
        std::ranges::move(find_last_models(path, last_), std::back_inserter(checkpoints));
        continue;
      }
      options.reject_unused_flags({"last"}, fmt::format("on {}, which is one checkpoint; name its run", path));
      checkpoints.push_back(find_model(path));
    }
    average_checkpoints(checkpoints, allow_unrelated_, writer);
    Strings updates;
    for (const StoredFolder& checkpoint : checkpoints) updates.push_back(to_text(checkpoint.manifest().at("update")));
    print_output("{} is the mean of {} checkpoints: updates {}.\n", out_, checkpoints.size(), join(updates, ", "));
    return kDone;
  }

 private:
  Strings paths_;
  int last_ = 0;
  bool allow_unrelated_ = false;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> make_average_command() { return std::make_unique<Average>(); }

}  // namespace convoy
