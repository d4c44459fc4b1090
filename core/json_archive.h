#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilescope {

/// A text that is not JSON, or not of the expected shape: "launch.grid[1] should be an integer".
class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A cursor that either writes a JSON text or reads one, so that one function, `transfer(JsonArchive&, T&)`, states a
/// type's shape for both directions. Writing never changes the value. Reading ignores unknown keys.
class JsonArchive {
 public:
  using Body = std::function<void(JsonArchive&)>;

  static std::string write(const Body& body);
  /// Throws JsonError.
  static void read(std::string_view text, const Body& body);

  bool reading() const { return node_ != nullptr; }

  void value(bool& value);
  void value(int64_t& value);
  void value(uint64_t& value);
  /// JSON has no infinity or NaN: they are the strings "inf", "-inf" and "nan".
  void value(double& value);
  /// Bytes that are not UTF-8 are written as U+FFFD.
  void value(std::string& value);
  /// For a path, which must survive whatever it holds: a string, or if it is not UTF-8 an array of bytes.
  void exact(std::string& value);
  void base64(std::string& bytes);
  /// An index, as one of `names`.
  void choice(size_t& index, std::span<const std::string_view> names);

  /// Writes null if `is_null`, and returns whether the value is null.
  bool null(bool is_null);
  /// Writes `size` elements, or tells `resize` how many there are and reads them.
  void array(size_t size, const std::function<void(size_t)>& resize, const std::function<void(size_t)>& element);
  /// The keys of the object being read.
  std::vector<std::string> keys() const;

  /// Makes the current value an object, and transfers its member `key` by calling `body`. In reading, an absent member
  /// is skipped, or if `required` is an error.
  template <class Function>
  void member(std::string_view key, Function body, bool required = false) {
    if (!enter(key, required)) return;
    body();
    leave();
  }
  template <class T>
  void field(std::string_view key, T& value) {
    member(key, [&] { transfer(*this, value); });
  }
  template <class T>
  void required(std::string_view key, T& value) {
    member(key, [&] { transfer(*this, value); }, true);
  }
  /// A member that is not written while it is empty or zero.
  template <class T>
  void sparse(std::string_view key, T& value) {
    if (reading() || !(value == T{})) field(key, value);
  }

  /// In reading, throws "<the current value> should <expectation>" unless `holds`.
  void expect(bool holds, std::string_view expectation) const;

 private:
  struct Step {
    const nlohmann::json* parent;
    std::string_view key;
    size_t index;
  };

  bool enter(std::string_view key, bool required);
  void leave();
  void descend(const nlohmann::json& child, std::string_view key, size_t index);
  void finish_value();

  const nlohmann::json* node_ = nullptr;
  std::vector<Step> steps_;
  std::string text_;
  std::vector<bool> open_objects_{false};  ///< In writing: whether each value under way has become an object.
};

inline void transfer(JsonArchive& json, bool& value) { json.value(value); }
inline void transfer(JsonArchive& json, double& value) { json.value(value); }
inline void transfer(JsonArchive& json, std::string& value) { json.value(value); }

template <std::integral T>
void transfer(JsonArchive& json, T& value) {
  std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t> wide = value;
  json.value(wide);
  json.expect(std::in_range<T>(wide), "be a smaller number");
  if (json.reading()) value = static_cast<T>(wide);
}

template <class T>
void transfer(JsonArchive& json, std::optional<T>& value) {
  if (json.null(!value)) return;
  transfer(json, json.reading() ? value.emplace() : *value);
}

template <class T>
void transfer(JsonArchive& json, std::vector<T>& values) {
  json.array(values.size(), [&](size_t size) { values.resize(size); }, [&](size_t i) { transfer(json, values[i]); });
}

/// An enumeration whose values count from 0, by the names of its values in order.
template <class Enum>
void transfer_enum(JsonArchive& json, Enum& value, std::initializer_list<std::string_view> names) {
  auto index = static_cast<size_t>(value);
  json.choice(index, names);
  if (json.reading()) value = static_cast<Enum>(index);
}

/// A value that has its own `name_of`, and a function that reads such a name.
template <class T>
void transfer_named(JsonArchive& json, T& value, std::optional<T> (*parse)(std::string_view), std::string_view kind) {
  std::string name(name_of(value));
  json.value(name);
  if (!json.reading()) return;
  const std::optional<T> parsed = parse(name);
  json.expect(parsed.has_value(), "name " + std::string(kind));
  value = *parsed;
}

template <class T>
std::string to_json(const T& value) {
  return JsonArchive::write([&](JsonArchive& json) { transfer(json, const_cast<T&>(value)); });
}

/// Throws JsonError.
template <class T>
T from_json(std::string_view text) {
  T value{};
  JsonArchive::read(text, [&](JsonArchive& json) { transfer(json, value); });
  return value;
}

}  // namespace tilescope
