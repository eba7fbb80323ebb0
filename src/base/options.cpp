#include "base/options.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/errors.h"
#include "base/json.h"
#include "base/strings.h"

namespace convoy {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

// Checks a value against its option and stores it.
struct Assignment {
  const Option& option;
  const Json& value;
  std::string label;

  void expect(bool holds, const std::string& what) const {
    if (!holds) refuse("{} must be {}, not {}", label, what, to_text(value));
  }

  Strings strings_of(const Json& list) const {
    if (list.is_string()) return {list.get<std::string>()};
    expect(list.is_array() && std::ranges::all_of(list, &Json::is_string), "a string or a list of strings");
    return list;
  }

  void operator()(bool* field) const {
    expect(value.is_boolean(), "true or false");
    *field = value;
  }

  template <class Number>
  void operator()(Number* field) const {
    const bool whole = std::is_integral_v<Number>;
    expect(whole ? value.is_number_integer() : value.is_number(), whole ? "a whole number" : "a number");
    const double highest = std::min(option.highest, static_cast<double>(std::numeric_limits<Number>::max()));
    expect(value.get<double>() >= option.lowest, fmt::format("at least {}", option.lowest));
    expect(value.get<double>() <= highest, fmt::format("at most {}", highest));
    *field = value;
  }

  void operator()(std::string* field) const {
    expect(value.is_string(), "a string");
    const Strings& choices = option.choices;
    expect(choices.empty() || std::ranges::count(choices, value.get<std::string>()) > 0,
           "one of " + join(choices, ", "));
    *field = value;
  }

  void operator()(Strings* field) const { *field = strings_of(value); }

  void operator()(FileSets* field) const {
    const bool several = value.is_array() && std::ranges::all_of(value, &Json::is_array);
    field->clear();
    for (const Json& files : several ? value : Json::array({value})) {
      field->push_back(strings_of(files));
      expect(field->back().size() == 1 || field->back().size() == 2, "one file of pairs, or two parallel files");
    }
  }
};

}  // namespace

Json Option::value() const {
  return std::visit([](const auto* pointer) { return Json(*pointer); }, field);
}

std::string Option::describe() const {
  const Json current = value();
  std::string flag = current.is_boolean()  ? fmt::format("--{}{}", current ? "" : "no-", name)
                     : current.is_string() ? fmt::format("--{} {}", name, current.get<std::string>())
                                           : fmt::format("--{} {}", name, to_text(current));
  if (source.origin == Origin::kFlag) return flag;
  return fmt::format("{} ({})", flag, source.origin == Origin::kDefault ? "the default" : "from " + source.name);
}

Option& Options::add(Option option) {
  option.default_text = to_text(option.value());
  return options_.emplace_back(std::move(option));
}

const Option& Options::at(const std::string& name) const {
  const auto found = std::ranges::find(options_, name, &Option::name);
  if (found == options_.end()) fail("option {} is not declared", name);
  return *found;
}

bool Options::is_changed_by_flag(const std::string& name) const {
  const Option& option = at(name);
  return option.source.origin == Origin::kFlag && to_text(option.value()) != option.default_text;
}

void Options::assign(const Json& table, const SettingsSource& source) {
  for (const auto& entry : table.items()) {
    if (std::ranges::find(options_, entry.key(), &Option::name) == options_.end()) {
      refuse("{} has the unknown key {}{}", source.name, excerpt(entry.key()), suggestion_for(entry.key(), ""));
    }
  }
  assign_known(table, source);
}

void Options::assign_known(const Json& table, const SettingsSource& source) {
  const auto label = [&](const std::string& name) {
    return source.name.empty() ? "--" + name : source.name + ": " + name;
  };
  for (Option& option : options_) {
    if (!table.contains(option.name) || source.origin < option.source.origin) continue;
    const Json& value = table[option.name];
    std::visit(Assignment{option, value, label(option.name)}, option.field);
    option.source = source;
    if (option.rival.empty() || value == 0) continue;
    if (table.value(option.rival, Json(0)) != 0) {
      refuse("{} and {} exclude each other; give one", label(option.name), label(option.rival));
    }
    Option& rival = *std::ranges::find(options_, option.rival, &Option::name);
    *std::get<int*>(rival.field) = 0;
    rival.source = source;
  }
}

void Options::reject_unused_flags(const Strings& names, const std::string& condition) const {
  for (const std::string& name : names) {
    if (is_changed_by_flag(name)) refuse("--{} has no effect {}", name, condition);
  }
}

void Options::check_required() const {
  for (const Option& option : options_) {
    if (option.is_required && (option.value().empty() || option.value() == Json(""))) {
      refuse("{}{} is required: {}", option.is_positional ? "" : "--", option.name, option.help);
    }
  }
}

Json Options::saved_values() const {
  Json table = Json::object();
  for (const Option& option : options_) {
    if (option.on_resume != OnResume::kIgnore) table[option.name] = option.value();
  }
  return table;
}

std::string Options::suggestion_for(const std::string& name, const std::string& prefix) const {
  const auto distance = [&](const Option& option) { return edit_distance(name, option.name); };
  const auto nearest = std::ranges::min_element(options_, {}, distance);
  if (nearest == options_.end() || distance(*nearest) > 1 + name.size() / 4) return "";
  return fmt::format("; did you mean {}{}?", prefix, nearest->name);
}

}  // namespace convoy
