// A recipe has a table for each command, whose keys are that command's flags.
#pragma once

#include "base/json.h"

namespace convoy {

std::string built_in_recipe_names();
bool is_built_in_recipe(const std::string& name);

// A file's or a built-in recipe's tables. All are checked now, so that a slip in [train] does not wait for training.
Json load_recipe(const std::string& name);
Json parse_recipe(const std::string& toml, const std::string& name);

inline Json table_of(const Json& recipe, const std::string& command) { return recipe.value(command, Json::object()); }

std::string recipe_as_toml(const Json& recipe);

}  // namespace convoy
