#include "cli/command.h"

#include "cli/recipes.h"

#define CONVOY_COMMANDS(each)                                                                                  \
  each(prepare) each(train) each(generate) each(evaluate) each(score) each(inspect) each(report) each(average) \
      each(discriminate) each(export) each(doctor)

namespace convoy {

#define CONVOY_DECLARE(name) std::unique_ptr<Command> make_##name##_command();
CONVOY_COMMANDS(CONVOY_DECLARE)

Commands make_commands() {
  Commands commands;
#define CONVOY_ADD(name) commands.push_back(make_##name##_command());
  CONVOY_COMMANDS(CONVOY_ADD)
  return commands;
}

void Command::declare_recipe() {
  options.add("recipe", recipe_name, "A TOML file of options, or a built-in one: " + built_in_recipe_names())
      .single_file()
      .unsaved();
}

void Command::assign_arguments() {
  options.assign(flags, {});
  if (!recipe_name.empty()) {
    use_recipe(load_recipe(recipe_name),
               {is_built_in_recipe(recipe_name) ? Origin::kRecipe : Origin::kRecipeFile, recipe_name});
  }
  options.check_required();
}

void Command::use_recipe(Json tables, SettingsSource source) {
  recipe = std::move(tables);
  recipe_source = std::move(source);
  options.assign(table_of(recipe, name), recipe_source);
}

}  // namespace convoy
