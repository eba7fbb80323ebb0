// parse_arguments, on CLI11. It only turns words into typed values; Options checks them, as it does a recipe's.
#include <CLI/CLI.hpp>

#include <charconv>

#include "base/strings.h"
#include "cli/command.h"

namespace convoy {
namespace {

// A word that is no number stays a string, which Options then refuses by name.
Json as_number(const std::string& word) {
  const char* end = word.data() + word.size();
  int64_t whole = 0;
  double real = 0;
  if (const auto [last, error] = std::from_chars(word.data(), end, whole); last == end && error == std::errc()) {
    return whole;
  }
  if (const auto [last, error] = std::from_chars(word.data(), end, real); last == end && error == std::errc()) {
    return real;
  }
  return word;
}

CLI::Option* add_to(CLI::App& app, const Option& option, Json& flags) {
  const std::string &key = option.name, name = option.is_positional ? key : "--" + key;
  const Json value = option.value();
  if (value.is_boolean()) {
    const auto set = [&flags, key](int64_t count) { flags[key] = count > 0; };
    return app.add_flag_function(name + ",!--no-" + key, set, option.help + (value ? " [on]" : ""))->take_last();
  }
  if (std::holds_alternative<FileSets*>(option.field)) {
    const auto add = [&flags, key](const Strings& files) { flags[key].push_back(files); };
    return app.add_option_function<Strings>(name, add, option.help)->trigger_on_parse()->type_name("FILE [FILE]");
  }
  if (value.is_array()) {
    return app
        .add_option_function<Strings>(
            name, [&flags, key](const Strings& words) { flags[key] = words; }, option.help)
        ->type_name("PATH");
  }
  const auto set = [&flags, key, numeric = value.is_number()](const std::string& word) {
    flags[key] = numeric ? as_number(word) : Json(word);
  };
  const std::string kind = value.is_number_float()  ? "X"
                           : value.is_number()      ? "N"
                           : option.choices.empty() ? "TEXT"
                                                    : join(option.choices, "|");
  const std::string shown = value.is_string() ? value.get<std::string>() : fmt::format("{}", value.get<double>());
  const auto repeats = option.is_single_file ? CLI::MultiOptionPolicy::Throw : CLI::MultiOptionPolicy::TakeLast;
  return app.add_option_function<std::string>(name, set, option.help)
      ->multi_option_policy(repeats)
      ->type_name(kind)
      ->default_str(shown);
}

[[noreturn]] void refuse_extra(const std::string& word, const Command* command) {
  if (command == nullptr) refuse("{} is not a command; see convoy --help", excerpt(word));
  if (!word.starts_with("--")) {
    refuse("{} does not expect {}; see convoy {} --help", command->name, excerpt(word), command->name);
  }
  const std::string option = word.substr(0, word.find('=')),
                    suggestion = command->options.suggestion_for(option.substr(2), "--");
  refuse("{} has no option {}{}", command->name, option,
         suggestion.empty() ? fmt::format("; see convoy {} --help", command->name) : suggestion);
}

}  // namespace

Command* parse_arguments(const Commands& commands, int argc, char** argv, bool print) {
  CLI::App app("Convoy trains sequence-to-sequence models, on anything from a laptop to a cluster of GPUs.", "convoy");
  app.set_version_flag("--version", "convoy " CONVOY_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->enable_default_flag_values(false);
  for (const auto& command : commands) {
    CLI::App* part = app.add_subcommand(command->name, command->summary)->group("Commands");
    part->get_help_ptr()->group("Options");
    for (const Option& option : command->options.all()) add_to(*part, option, command->flags)->group(option.group);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (print) app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    refuse("{}; see --help", error.what());
  }
  Command* chosen = nullptr;
  for (const auto& command : commands) {
    if (app.got_subcommand(command->name)) chosen = command.get();
  }
  if (const Strings extra = app.remaining(/*recurse=*/true); !extra.empty()) refuse_extra(extra.front(), chosen);
  if (chosen == nullptr) refuse("name a command, such as prepare, train or generate; see convoy --help");
  return chosen;
}

}  // namespace convoy
