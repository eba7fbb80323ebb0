// Stored keys are written out in each type's serialize(), so renaming a member or an option changes no stored file. A
// change of the keys needs a new format version, and a migration from the last one.
#pragma once

#include "base/json.h"

namespace convoy {

// Visits a value's fields, to write them or to read them.
class Serializer {
 public:
  template <class T>
  static Json write(T value) {
    Json json = Json::object();
    Serializer serializer(json, /*is_reading=*/false);
    value.serialize(serializer);
    return json;
  }

  // Fields that are not stored keep their values in `value`.
  template <class T>
  static T read(Json json, T value = {}) {
    Serializer serializer(json, /*is_reading=*/true);
    value.serialize(serializer);
    return value;
  }

  template <class T>
  Serializer& field(const char* key, T& value) {
    if (is_reading_) {
      json_.at(key).get_to(value);
    } else {
      json_[key] = value;
    }
    return *this;
  }

  // For a key that older files lack. It is not written while it has that value, so they are written as they were.
  template <class T>
  Serializer& optional_field(const char* key, T& value, const T& value_if_absent) {
    if (is_reading_ ? json_.contains(key) : value != value_if_absent) return field(key, value);
    value = value_if_absent;
    return *this;
  }

  // Valid until this serializer's next call.
  Serializer enter_object(const char* key) { return {json_[key], is_reading_}; }

 private:
  Serializer(Json& json, bool is_reading) : json_(json), is_reading_(is_reading) {}

  Json& json_;
  bool is_reading_;
};

}  // namespace convoy
