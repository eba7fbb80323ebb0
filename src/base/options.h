// An option is declared once, beside the field that it sets. Flags, recipes and --help follow from that.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <variant>
#include <vector>

namespace convoy {

using Json = nlohmann::ordered_json;
using Strings = std::vector<std::string>;
// For a flag that may be repeated and takes one or two files each time.
using FileSets = std::vector<Strings>;

// What a resumed run does about a change of an option's value.
enum class OnResume : std::uint8_t { kRefuse, kAllow, kIgnore };

// Where an option's value came from, from the weakest to the strongest.
enum class Origin : std::uint8_t {
  kDefault,
  kFitted,      // computed from the corpus or the model
  kModel,       // stored with the model that is loaded or fine-tuned
  kRecipe,      // a built-in recipe, or the corpus's
  kRun,         // stored with the run that is resumed
  kRecipeFile,  // a recipe file that --recipe names
  kModelShape,  // required by the weights of --init-from
  kFlag,
};

struct SettingsSource {
  Origin origin = Origin::kFlag;
  std::string name;  // for messages; empty for flags
};

class Serializer;

struct Option {
  std::string name, help, group;
  std::variant<bool*, int*, int64_t*, double*, std::string*, Strings*, FileSets*> field;
  double lowest = 0, highest = std::numeric_limits<double>::max();
  Strings choices{};
  std::string rival{};  // an option that this one replaces, by setting it to 0
  bool is_positional = false, is_required = false, is_single_file = false;
  OnResume on_resume = OnResume::kRefuse;
  SettingsSource source{.origin = Origin::kDefault};
  std::string default_text{};  // the first value, as JSON

  Option& at_least(double value) { return set(lowest, value); }
  Option& at_most(double value) { return set(highest, value); }
  Option& one_of(Strings values) { return set(choices, std::move(values)); }
  Option& instead_of(std::string other) { return set(rival, std::move(other)); }
  Option& positional() { return set(is_positional, true).required(); }
  Option& required() { return set(is_required, true); }
  // Repeating the flag is an error, where otherwise the last value is used.
  Option& single_file() { return set(is_single_file, true); }
  Option& adjustable() { return set(on_resume, OnResume::kAllow); }
  // It says where or how the program runs, not what it computes, and so is not saved.
  Option& unsaved() { return set(on_resume, OnResume::kIgnore); }

  Json value() const;
  // "--beam 5", and the source unless that is a flag.
  std::string describe() const;

 private:
  template <class T>
  Option& set(T& member, T value) {
    member = std::move(value);
    return *this;
  }
};

// A view of settings' fields, which must outlive it.
class Options {
 public:
  Options() = default;

  template <class Settings>
  static Options of(Settings& settings) {
    Options options;
    settings.declare(options);
    return options;
  }

  // Starts a section of --help.
  void group(std::string title) { group_ = std::move(title); }

  template <class T>
  Option& add(std::string name, T& field, std::string help) {
    return add(Option{std::move(name), std::move(help), group_, &field});
  }

  const std::deque<Option>& all() const { return options_; }

  const Option& at(const std::string& name) const;
  Origin get_origin(const std::string& name) const { return at(name).source.origin; }
  // Whether a flag gave the option a value other than its default.
  bool is_changed_by_flag(const std::string& name) const;

  // Sets fields from a table of values by name. A value from a stronger origin is kept, so sources can come in any
  // order.
  void assign(const Json& table, const SettingsSource& source);
  // As assign, for a table that also holds other options.
  void assign_known(const Json& table, const SettingsSource& source);
  void check_required() const;
  // Rejects the first of `names` that is_changed_by_flag: "--NAME has no effect CONDITION".
  void reject_unused_flags(const Strings& names, const std::string& condition) const;

  // The values of all but the unsaved options.
  Json saved_values() const;

  // "; did you mean X?" if some option's name is close to `name`.
  std::string suggestion_for(const std::string& name, const std::string& prefix) const;

 private:
  Option& add(Option option);

  std::deque<Option> options_;
  std::string group_ = "Options";
};

// The saved options' values, by option name.
template <class Settings>
auto get_option_values(Settings settings) {
  return Options::of(settings).saved_values();
}

}  // namespace convoy
