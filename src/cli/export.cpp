#include "export/export.h"

#include "checkpoints/lookup.h"
#include "cli/command.h"
#include "cli/output.h"

namespace convoy {
namespace {

class Export final : public Command {
 public:
  Export() : Command("export", "Write a model in another program's format") {
    options.add("MODEL", path_, "A run (its best checkpoint) or one checkpoint").positional();
    options.add("format", format_, "ctranslate2 holds Transformers; safetensors holds any model")
        .one_of({"ctranslate2", "safetensors"})
        .required();
    options.add("out", out_, "The new folder").required();
  }

  ExitStatus run(const World& /*world*/) override {
    StagedFolder folder(out_);
    const StoredFolder checkpoint = find_model(path_);
    FileContents files = format_ == "safetensors" ? as_safetensors(checkpoint) : as_ctranslate2(checkpoint);
    files["search.json"] = to_text(checkpoint.manifest().at("search"), 2) + "\n";
    for (const auto& [file, bytes] : files) write_file(folder.path() / file, bytes);
    folder.commit();
    print_output("{} has {} for {}.\n", out_, checkpoint.path().string(), format_);
    return kDone;
  }

 private:
  std::string path_, format_, out_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<Export>(); }

}  // namespace convoy
