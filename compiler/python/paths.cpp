#include "compiler/python/paths.h"

#include <filesystem>

#include "compiler/python/sources.h"
#include "core/file.h"

namespace tilescope::python {
namespace {

std::string text_of(const Value& path) { return type_name(path) == "Path" ? repr(path) : to_string(path, "a path"); }

std::string joined(const Values& parts) {
  std::string path;
  for (const Value& part : parts) {
    const std::string next = text_of(part);
    if (next.starts_with('/')) path.clear();
    path += path.empty() || path.ends_with('/') ? next : '/' + next;
    reserve_text(path.size());
  }
  return path;
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

class Path : public Object {
 public:
  explicit Path(std::string text) : text_(text.empty() ? "." : std::move(text)) {
    while (text_.size() > 1 && text_.ends_with('/')) text_.pop_back();
  }

  std::string type_name() const override { return "Path"; }
  std::string repr() const override { return text_; }

  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "parent") return make_object<Path>(parent_of(text_));
    if (name == "name") return file_name_of(text_);
    if (name == "parents") {
      Values parents;
      for (std::string path = text_; path != "." && parent_of(path) != path; path = parent_of(path)) {
        parents.push_back(make_object<Path>(parent_of(path)));
      }
      return Value::tuple(std::move(parents));
    }
    if (name != "resolve" && name != "absolute" && name != "as_posix") fail_unknown(fmt::format("a path's '{}'", name));
    const Value result = name == "as_posix"
                             ? Value(text_)
                             : make_object<Path>(name == "resolve" ? real_path(text_) : absolute_path(text_));
    return native_function(std::string(name), [result](const Arguments& /*arguments*/) { return Value(result); });
  }

  std::optional<Value> binary(BinaryOperator op, const Value& left, const Value& right) const override {
    return op == BinaryOperator::Div ? std::optional(make_object<Path>(joined({left, right}))) : std::nullopt;
  }

  std::optional<Value> compare(CompareOperator /*op*/, const Value& /*left*/, const Value& /*right*/) const override {
    fail_unknown("a comparison of paths");
  }

 private:
  std::string text_;
};

Value absolute(const Given& a) { return absolute_path(joined({".", a[0]})); }

Value normal(const Given& a) { return Path(std::filesystem::path(text_of(a[0])).lexically_normal().string()).repr(); }

constexpr Native kFunctions[]{
    {"os.fspath", "path", [](const Given& a) { return Value(text_of(a[0])); }},
    {"os.path.abspath", "path", absolute},
    {"os.path.realpath", "path", [](const Given& a) { return Value(real_path(joined({".", a[0]}))); }},
    {"os.path.normpath", "path", normal},
    {"os.path.dirname", "p", [](const Given& a) { return Value(parent_of(text_of(a[0]))); }},
    {"os.path.join", "*parts", [](const Given& a) { return Value(joined(*a[0].items())); }},
    {"pathlib.Path", "*parts", [](const Given& a) { return make_object<Path>(joined(*a[0].items())); }},
};

}  // namespace

std::span<const Native> path_functions() { return kFunctions; }

}  // namespace tilescope::python
