#include "app/gui/models/api_catalog.h"

#include "app/gui/models/python_text.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

struct Catalog {
  std::map<std::string, ApiEntry> entries;
  std::map<std::string, std::string> aliases;
};

ApiEntry parse_entry(std::string path, std::string_view line) {
  const size_t bar = line.find(" | ");
  const std::string_view head = line.substr(0, bar);
  ApiEntry entry{.path = std::move(path), .is_function = head.ends_with(')')};
  if (bar != std::string_view::npos) entry.description = line.substr(bar + 3);
  if (!entry.is_function) return entry;
  const PythonText signature(head, 0);
  for (const std::string_view item : signature.items_after(head.find('('), head.size())) {
    if (!item.empty()) entry.parameters.emplace_back(head.substr(item.data() - signature.code().data(), item.size()));
  }
  return entry;
}

void add_file(const std::string& text, Catalog& catalog) {
  std::string prefix;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with('[')) prefix = line == "[]" ? "" : std::string(line.substr(1, line.size() - 2)) + ".";
    const std::string_view name = leading_name(line);
    if (name.empty()) continue;
    const std::string path = prefix + std::string(name);
    if (line.substr(name.size()).starts_with(" = ")) {
      catalog.aliases[path] = line.substr(name.size() + 3);
    } else {
      catalog.entries[path] = parse_entry(path, line);
    }
  }
}

const Catalog& catalog() {
  static const Catalog loaded = [] {
    Catalog all;
    try {
      for (const char* name : {"triton", "libdevice", "cutile"}) {
        add_file(read_file(paths::resources() + "/completion/" + name + ".txt"), all);
      }
    } catch (const Failure&) {
      return all;  // Typing must go on, with the file's own names.
    }
    return all;
  }();
  return loaded;
}

}  // namespace

const ApiEntry* find_api(const std::string& dotted) {
  std::string path;
  for (size_t start = 0; start <= dotted.size();) {
    const size_t end = std::min(dotted.find('.', start), dotted.size());
    path += (start == 0 ? "" : ".") + dotted.substr(start, end - start);
    if (const auto alias = catalog().aliases.find(path); alias != catalog().aliases.end()) path = alias->second;
    start = end + 1;
  }
  const auto found = catalog().entries.find(path);
  return found != catalog().entries.end() ? &found->second : nullptr;
}

std::map<std::string, const ApiEntry*> api_members(const std::string& dotted) {
  std::map<std::string, const ApiEntry*> members;
  const ApiEntry* owner = find_api(dotted);
  if (owner == nullptr) return members;
  const std::string prefix = owner->path + ".";
  const auto add_from = [&](const auto& table) {
    for (auto each = table.lower_bound(prefix); each != table.end() && each->first.starts_with(prefix); ++each) {
      const std::string name = each->first.substr(prefix.size());
      const ApiEntry* entry = name.find('.') == std::string::npos ? find_api(each->first) : nullptr;
      if (entry != nullptr) members[name] = entry;
    }
  };
  add_from(catalog().entries);
  add_from(catalog().aliases);
  return members;
}

}  // namespace tilescope::gui
