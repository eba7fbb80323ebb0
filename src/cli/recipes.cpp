#include "cli/recipes.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "base/strings.h"
#include "cli/command.h"

namespace convoy {
namespace {

struct BuiltIn {
  std::string_view name, text;
};

constexpr std::array kBuiltIn{
#include "built_in_recipes.inc"
};

}  // namespace

std::string built_in_recipe_names() {
  Strings names;
  for (const BuiltIn& recipe : kBuiltIn) names.emplace_back(recipe.name);
  return join(names, ", ");
}

bool is_built_in_recipe(const std::string& name) { return std::ranges::count(kBuiltIn, name, &BuiltIn::name) > 0; }

Json load_recipe(const std::string& name) {
  const auto* built_in = std::ranges::find(kBuiltIn, name, &BuiltIn::name);
  if (built_in != kBuiltIn.end()) return parse_recipe(std::string(built_in->text), name);
  if (!fs::exists(name)) refuse("the recipe {} is neither a file nor one of {}", name, built_in_recipe_names());
  return parse_recipe(read_file(name), name);
}

Json parse_recipe(const std::string& toml, const std::string& name) {
  std::ostringstream as_json;
  try {
    as_json << toml::json_formatter(toml::parse(toml));
  } catch (const toml::parse_error& error) {
    refuse("{}, line {} is not TOML in UTF-8: {}", name, error.source().begin.line, error.description());
  }
  Json recipe = Json::parse(as_json.str());
  const Commands commands = make_commands();
  for (const auto& [key, table] : recipe.items()) {
    const auto command = std::ranges::find(commands, key, &Command::name);
    if (command == commands.end() || !table.is_object()) {
      refuse("{} has {} where a command's table, such as [prepare] or [train], should be", name, excerpt(key));
    }
    if (table.contains("recipe")) {
      refuse("{} names another recipe, and recipes do not nest; copy its keys instead", name);
    }
    (*command)->options.assign(table, {Origin::kRecipeFile, fmt::format("{} [{}]", name, key)});
  }
  return recipe;
}

// JSON's strings, numbers, booleans and arrays are also TOML's.
std::string recipe_as_toml(const Json& recipe) {
  std::string text;
  for (const auto& [command, table] : recipe.items()) {
    text += fmt::format("\n[{}]\n", command);
    for (const auto& [key, value] : table.items()) text += fmt::format("{} = {}\n", key, to_text(value));
  }
  return text;
}

}  // namespace convoy
