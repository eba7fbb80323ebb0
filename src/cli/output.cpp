#include "cli/output.h"

#include <unistd.h>

#include "base/descriptors.h"
#include "launch/forwarding.h"

namespace convoy {

void write_output(std::string_view text) {
  static const ForwardedOutput forwarded;
  static uintmax_t byte_count = 0;
  write_descriptor(STDOUT_FILENO, text, "standard output");
  forwarded.wait_until_written(byte_count += text.size());
}

void print_scores(const Json& scores, bool as_json) {
  if (as_json) return print_output("{}\n", to_text(scores));
  const Json intervals = scores.value("intervals", Json::object()),
             signatures = scores.value("signatures", Json::object());
  for (const auto& [name, value] : scores.items()) {
    if (!value.is_number_float()) continue;
    std::string note =
        name == "oracle_white" ? "  the best of each n-best list: an oracle, since it looks at the reference" : "";
    if (name == "recited") note = "  the share of outputs that equal a training target";
    if (intervals.contains(name)) {
      note =
          fmt::format("  95% in [{:.4g}, {:.4g}]", intervals[name][0].get<double>(), intervals[name][1].get<double>());
    }
    if (signatures.contains(name)) note += "  " + signatures[name].get<std::string>();
    print_output("{:<18}{:>9.4f}{}\n", name, value.get<double>(), note);
  }
}

}  // namespace convoy
