#pragma once

#include <memory>

#include "base/errors.h"
#include "base/json.h"
#include "base/options.h"
#include "launch/world.h"

namespace convoy {

// One of convoy's commands. It declares its options in its constructor; by the time of run(), they hold the recipe's
// values and, over those, the flags'.
class Command {
 public:
  Command(std::string command_name, std::string one_line)
      : name(std::move(command_name)), summary(std::move(one_line)) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual ExitStatus run(const World& world) = 0;
  // Under a launcher, other commands run on rank 0 alone.
  virtual bool uses_all_ranks() const { return false; }

  // Assigns the flags, and the recipe that they name.
  void assign_arguments();
  // Assigns this command's table of `tables`.
  void use_recipe(Json tables, SettingsSource source);

  const std::string name, summary;
  Options options;
  std::string recipe_name;
  SettingsSource recipe_source;
  Json recipe = Json::object(), flags = Json::object();

 protected:
  void declare_recipe();
};

using Commands = std::vector<std::unique_ptr<Command>>;

// In the order of --help.
Commands make_commands();

// Parses the arguments into the flags of the command that they name. Returns null if it printed help instead.
Command* parse_arguments(const Commands& commands, int argc, char** argv, bool print);

}  // namespace convoy
