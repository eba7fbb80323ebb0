#include "cli/command.h"
#include "cli/output.h"
#include "report/page.h"

namespace convoy {
namespace {

class Report final : public Command {
 public:
  Report() : Command("report", "Write a page of plots, report.html, into the first run") {
    options.add("RUN", runs_, "One run, or several to overlay").positional();
  }

  ExitStatus run(const World& /*world*/) override {
    print_output("{}\n", write_report({runs_.begin(), runs_.end()}).string());
    return kDone;
  }

 private:
  Strings runs_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<Report>(); }

}  // namespace convoy
