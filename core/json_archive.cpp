#include "core/json_archive.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/text.h"

namespace tilescope {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxDepth = 100;
constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The library's own writer, which is many times slower, gets only what needs decoding or a numbered escape.
std::string quote(std::string_view text, Json::error_handler_t on_bad_bytes = Json::error_handler_t::replace) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  const auto is_plain = [&](char c) { return is_printable(c) && c != '"' && c != '\\'; };
  std::string quoted;
  quoted.reserve(text.size() + text.size() / 8 + 2);
  quoted += '"';
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* special = std::find_if_not(at, text.end(), is_plain);
    quoted.append(at, special);
    if (special == text.end()) break;
    at = special + 1;
    if (is_printable(*special) || *special == '\n' || *special == '\t') {
      quoted += '\\';
      quoted += *special == '\n' ? 'n' : *special == '\t' ? 't' : *special;
    } else {
      at = std::find_if(at, text.end(), is_printable);
      const std::string escaped = Json(std::string_view(special, at)).dump(-1, ' ', false, on_bad_bytes);
      quoted.append(escaped, 1, escaped.size() - 2);
    }
  }
  quoted += '"';
  return quoted;
}

bool is_utf8(std::string_view text) {
  const bool is_ascii = std::ranges::none_of(text, [](unsigned char byte) { return byte > 0x7F; });
  return is_ascii || quote(text) == quote(text, Json::error_handler_t::ignore);
}

std::string encode_base64(std::string_view bytes) {
  std::string text;
  uint32_t pending = 0;
  int bits = 0;
  for (const unsigned char byte : bytes) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) text += kBase64Digits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += kBase64Digits[pending << (6 - bits) & 63];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char c : text) {
    const size_t digit = kBase64Digits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    pending = pending << 6 | digit;
    for (bits += 6; bits >= 8; bits -= 8) bytes += static_cast<char>(pending >> (bits - 8));
  }
  return bytes;
}

}  // namespace

std::string JsonArchive::write(const Body& body) {
  JsonArchive archive;
  body(archive);
  archive.finish_value();
  return std::move(archive.text_);
}

void JsonArchive::read(std::string_view text, const Body& body) {
  Json root;
  try {
    root = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const size_t start = message.find("] ") + 2;  // After the library's own code for the error.
    throw JsonError(std::string(message.substr(start, message.find("; last read") - start)));
  }
  JsonArchive archive;
  archive.node_ = &root;
  body(archive);
}

void JsonArchive::value(bool& value) {
  if (!reading()) {
    text_ += value ? "true" : "false";
    return;
  }
  expect(node_->is_boolean(), "be true or false");
  value = node_->get<bool>();
}

void JsonArchive::value(int64_t& value) {
  if (!reading()) {
    text_ += std::to_string(value);
    return;
  }
  expect(node_->is_number_integer(), "be an integer");
  expect(!node_->is_number_unsigned() || std::in_range<int64_t>(node_->get<uint64_t>()), "be a smaller number");
  value = node_->get<int64_t>();
}

void JsonArchive::value(uint64_t& value) {
  if (!reading()) {
    text_ += std::to_string(value);
    return;
  }
  expect(node_->is_number_unsigned(), "be an integer that is not negative");
  value = node_->get<uint64_t>();
}

void JsonArchive::value(double& value) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!reading()) {
    text_ += std::isfinite(value) ? Json(value).dump() : quote(std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
  } else if (node_->is_number()) {
    value = node_->get<double>();
  } else {
    const std::string name = node_->is_string() ? node_->get<std::string>() : "";
    expect(name == "inf" || name == "-inf" || name == "nan", "be a number");
    value = name == "nan" ? std::nan("") : name == "inf" ? kInfinity : -kInfinity;
  }
}

void JsonArchive::value(std::string& value) {
  if (!reading()) {
    text_ += quote(value);
    return;
  }
  expect(node_->is_string(), "be a string");
  value = node_->get_ref<const std::string&>();
}

void JsonArchive::exact(std::string& value) {
  if (reading() ? !node_->is_array() : is_utf8(value)) return this->value(value);
  std::vector<uint8_t> bytes(value.begin(), value.end());
  transfer(*this, bytes);
  if (reading()) value.assign(bytes.begin(), bytes.end());
}

void JsonArchive::base64(std::string& bytes) {
  std::string text = encode_base64(bytes);
  value(text);
  if (!reading()) return;
  std::optional<std::string> decoded = decode_base64(text);
  expect(decoded.has_value(), "be base64");
  bytes = std::move(*decoded);
}

void JsonArchive::choice(size_t& index, std::span<const std::string_view> names) {
  std::string name(names[index]);
  value(name);
  index = std::ranges::find(names, name) - names.begin();
  if (index == names.size()) expect(false, "be one of " + join({names.begin(), names.end()}, ", "));
}

bool JsonArchive::null(bool is_null) {
  if (reading()) return node_->is_null();
  if (is_null) text_ += "null";
  return is_null;
}

void JsonArchive::array(size_t size, const std::function<void(size_t)>& resize,
                        const std::function<void(size_t)>& element) {
  if (reading()) {
    expect(node_->is_array(), "be an array");
    size = node_->size();
    resize(size);
  } else {
    text_ += '[';
  }
  for (size_t i = 0; i < size; ++i) {
    if (reading()) {
      descend((*node_)[i], {}, i);
    } else {
      if (i > 0) text_ += ',';
      open_objects_.push_back(false);
    }
    element(i);
    leave();
  }
  if (!reading()) text_ += ']';
}

std::vector<std::string> JsonArchive::keys() const {
  expect(node_->is_object(), "be an object");
  std::vector<std::string> keys;
  for (const auto& [key, ignored] : node_->get_ref<const Json::object_t&>()) keys.push_back(key);
  return keys;
}

void JsonArchive::expect(bool holds, std::string_view expectation) const {
  if (holds || !reading()) return;
  std::string path;
  for (const Step& step : steps_) {
    if (step.parent->is_array()) {
      path += "[" + std::to_string(step.index) + "]";
    } else {
      path += (path.empty() ? "" : ".") + std::string(step.key);
    }
  }
  throw JsonError((path.empty() ? "it" : path) + " should " + std::string(expectation));
}

bool JsonArchive::enter(std::string_view key, bool required) {
  if (!reading()) {
    text_ += open_objects_.back() ? ',' : '{';
    text_ += quote(key);
    text_ += ':';
    open_objects_.back() = true;
    open_objects_.push_back(false);
    return true;
  }
  expect(node_->is_object(), "be an object");
  const auto found = node_->find(key);
  if (found == node_->end()) {
    if (required) expect(false, "have the field '" + std::string(key) + "'");
    return false;
  }
  descend(*found, key, 0);
  return true;
}

void JsonArchive::leave() {
  if (!reading()) return finish_value();
  node_ = steps_.back().parent;
  steps_.pop_back();
}

void JsonArchive::descend(const Json& child, std::string_view key, size_t index) {
  if (steps_.size() >= kMaxDepth) throw JsonError("it is nested too deeply");
  steps_.push_back({node_, key, index});
  node_ = &child;
}

void JsonArchive::finish_value() {
  // A value of which nothing was written is an object with no members.
  const bool is_empty = text_.empty() || text_.back() == ':' || text_.back() == ',' || text_.back() == '[';
  if (open_objects_.back()) text_ += '}';
  if (is_empty) text_ += "{}";
  open_objects_.pop_back();
}

}  // namespace tilescope
