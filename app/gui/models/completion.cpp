#include "app/gui/models/completion.h"

#include <algorithm>
#include <set>

#include "app/gui/models/api_catalog.h"
#include "app/gui/models/python_text.h"
#include "app/gui/models/text_search.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr const char* kKeywords[] = {"False", "None",     "True",   "and",    "as",   "assert", "break",
                                     "class", "continue", "def",    "elif",   "else", "except", "for",
                                     "from",  "if",       "import", "in",     "is",   "lambda", "not",
                                     "or",    "pass",     "raise",  "return", "try",  "while",  "with"};
constexpr const char* kBuiltins[] = {"abs", "bool", "float", "int",   "isinstance",
                                     "len", "max",  "min",   "print", "range"};

std::string bracketed(const std::vector<std::string>& parameters) { return "(" + join(parameters, ", ") + ")"; }

/// The `mask` of `mask=m`, or "" for a positional argument.
std::string_view keyword_of(std::string_view argument) {
  const std::string_view name = leading_name(argument);
  const std::string_view rest = trim(argument.substr(name.size()));
  return rest.starts_with('=') && !rest.starts_with("==") ? name : std::string_view();
}

int parameter_for(const std::vector<std::string>& parameters, const std::vector<std::string_view>& arguments) {
  const std::string_view keyword = keyword_of(arguments.back());
  const bool follows_keyword = std::ranges::any_of(arguments, [](auto each) { return !keyword_of(each).empty(); });
  size_t positional = 0;
  for (int i = 0; i < std::ssize(parameters); ++i) {
    const std::string& parameter = parameters[i];
    if (!keyword.empty() && (leading_name(parameter) == keyword || parameter.starts_with("**"))) return i;
    if (follows_keyword || parameter == "/") continue;
    if (parameter == "*" || parameter.starts_with("**")) break;
    if (parameter.starts_with('*') || ++positional == arguments.size()) return i;
  }
  return -1;
}

class Reader {
 public:
  Reader(std::string_view text, size_t caret)
      : text_(text, caret), caret_(caret), imports_(text_.imports()), functions_(text_.enclosing_functions()) {}

  Completions complete() const {
    const std::string_view dotted = text_.dotted_name_before(caret_);
    const size_t dot = dotted.rfind('.');
    Completions found{.start = caret_ - dotted.size() + (dot + 1), .after_dot = dot != std::string_view::npos};
    if (!text_.in_code() || (!dotted.empty() && dotted[0] >= '0' && dotted[0] <= '9')) return found;
    const std::string_view statement = text_.statement_so_far();
    const bool is_import = is_listed(" import from ", leading_name(statement));
    if (found.after_dot) {
      if (!is_import) add_members(dotted.substr(0, dot), found.items);
      return found;
    }
    const std::string_view before = trim(statement.substr(0, statement.size() - dotted.size()));
    found.is_expected = !is_import && !is_listed(" def class async ", leading_name(statement)) && before != "for" &&
                        !before.ends_with(" for") && !before.ends_with(" as") && !before.ends_with("lambda");
    add_keyword_arguments(dotted, found.items);
    add_names(found.items);
    return found;
  }

  std::optional<CallHelp> call() const {
    const std::vector<size_t>& open = text_.open_brackets();
    for (size_t i = open.size(); i-- > 0;) {
      if (std::optional<CallHelp> help = call_opened_at(open[i])) return help;
    }
    return std::nullopt;
  }

 private:
  /// Its name in the catalogue. `tl` and `ct` are taken as meant before their imports have been typed.
  std::optional<std::string> library_name(std::string_view dotted) const {
    const std::string root(leading_name(dotted));
    const auto import = imports_.find(root);
    const std::string module = import != imports_.end() ? import->second
                               : root == "tl"           ? "triton.language"
                               : root == "ct"           ? "cuda.tile"
                                                        : "";
    return module.empty() ? std::nullopt : std::optional(module + std::string(dotted.substr(root.size())));
  }

  /// The classes that a value in a kernel may be of, by its name and by the look of what was assigned to it.
  std::vector<std::string> classes_of(std::string_view value) const {
    const auto is_of = [](const char* package) {
      return [package](const auto& import) { return import.second.starts_with(package); };
    };
    if (std::ranges::none_of(functions_, &PythonText::Function::is_kernel)) return {};
    if (value.ends_with(".dtype") || value.ends_with(".type")) return {};
    const std::string origin = text_.names_bound(&functions_.back())[std::string(value)];
    const auto is_from = [&](const char* call) { return origin.find(call) != std::string::npos; };
    if (std::ranges::any_of(imports_, is_of("cuda.tile")) && std::ranges::none_of(imports_, is_of("triton"))) {
      if (is_from(".tiled_view(")) return {"cuda.tile.TiledView"};
      if (is_from(".get_raw_memory(")) return {"cuda.tile._stub.RawArrayMemory"};
      return {"cuda.tile.Tile", "cuda.tile.Array"};
    }
    const bool is_descriptor = is_from("make_tensor_descriptor(") || value.find("desc") != std::string_view::npos;
    return {is_descriptor ? "triton.language.tensor_descriptor" : "triton.language.tensor"};
  }

  static Completion completion_of(const std::string& name, const ApiEntry& entry, bool is_method) {
    std::vector<std::string> parameters = entry.parameters;
    if (is_method && !parameters.empty()) parameters.erase(parameters.begin());
    return {name, entry.is_function ? bracketed(parameters) : "", entry.description};
  }

  void add_members(std::string_view owner, std::vector<Completion>& items) const {
    const std::optional<std::string> library = library_name(owner);
    std::map<std::string, const ApiEntry*> members = library ? api_members(*library) : decltype(members)();
    for (const std::string& type : library ? std::vector<std::string>() : classes_of(owner)) {
      members.merge(api_members(type));
    }
    for (const auto& [name, entry] : members) items.push_back(completion_of(name, *entry, !library));
    // Classes and private names go last.
    std::ranges::rotate(items, std::ranges::lower_bound(items, "a", {}, &Completion::text));
  }

  void add_keyword_arguments(std::string_view typed, std::vector<Completion>& items) const {
    if (text_.open_brackets().empty()) return;
    const size_t open = text_.open_brackets().back();
    const std::optional<CallHelp> help = call_opened_at(open);
    const std::vector<std::string_view> given = text_.items_after(open, caret_);
    if (!help || given.back() != typed) return;
    const auto first_keyword = std::ranges::find_if(given, [](auto each) { return !keyword_of(each).empty(); });
    const auto positional = std::min(first_keyword, given.end() - 1) - given.begin();
    const std::vector<std::string>& parameters = help->parameters;
    const auto slash = std::ranges::find(parameters, "/");
    const auto star = std::ranges::find_if(parameters, [](const auto& each) { return each.starts_with('*'); });
    const auto taken = std::min(positional, star - parameters.begin());
    for (auto each = std::max(parameters.begin() + taken, slash == parameters.end() ? parameters.begin() : slash);
         each != parameters.end(); ++each) {
      const std::string_view name = leading_name(*each);
      if (name.empty() || std::ranges::count(given, name, keyword_of) > 0) continue;
      items.push_back({std::string(name) + "=", "argument", *each + ", of " + help->name});
    }
  }

  void add_names(std::vector<Completion>& items) const {
    std::set<std::string> seen;
    const auto add = [&](Completion item) {
      if (!item.text.empty() && seen.insert(item.text).second) items.push_back(std::move(item));
    };
    const auto add_bound = [&](const PythonText::Function* scope, const char* kind) {
      for (const auto& [name, statement] : text_.names_bound(scope)) {
        const std::string_view first = leading_name(statement);
        add({name, first == "def" ? "function" : first == "class" ? "class" : kind, statement});
      }
    };
    for (size_t i = functions_.size(); i-- > 0;) {
      for (const std::string& parameter : functions_[i].parameters) {
        const size_t stars = std::min(parameter.find_first_not_of('*'), parameter.size());
        add({std::string(leading_name(std::string_view(parameter).substr(stars))), "parameter", parameter});
      }
      add_bound(&functions_[i], "local");
    }
    add_bound(nullptr, "global");
    for (const auto& [name, dotted] : imports_) {
      const ApiEntry* entry = find_api(dotted);
      add(entry != nullptr ? completion_of(name, *entry, false) : Completion{name, "import", dotted});
    }
    for (const char* name : kBuiltins) add({name, "builtin"});
    for (const char* name : kKeywords) add({name, "keyword"});
  }

  /// Where the `[grid]` before a launch's arguments starts, else `open`.
  size_t end_of_callee(size_t open) const {
    const std::string& code = text_.code();
    if (open == 0 || code[open - 1] != ']') return open;
    int depth = 0;
    for (size_t at = open; at-- > 0;) {
      depth += code[at] == ']' ? 1 : code[at] == '[' ? -1 : 0;
      if (depth == 0) return at;
    }
    return open;
  }

  std::optional<CallHelp> call_opened_at(size_t open) const {
    const size_t end = end_of_callee(open);
    const std::string_view callee = text_.dotted_name_before(end);
    const size_t start = end - callee.size();
    const bool is_definition = std::string_view(text_.code()).substr(0, start).ends_with("def ");
    if (text_.code()[open] != '(' || callee.empty() || is_definition) return std::nullopt;
    CallHelp help{start, std::string(callee)};
    const size_t dot = callee.rfind('.');
    const std::optional<std::string> library = library_name(callee);
    if (const auto own = dot == std::string_view::npos ? text_.function_named(callee) : std::nullopt) {
      help.parameters = own->parameters;
      help.description = own->summary;
    } else {
      const ApiEntry* entry = library ? find_api(*library) : nullptr;
      if (!library && dot != std::string_view::npos) {
        for (const std::string& type : classes_of(callee.substr(0, dot))) {
          if (entry == nullptr) entry = find_api(type + std::string(callee.substr(dot)));
        }
      }
      if (entry == nullptr || !entry->is_function) return std::nullopt;
      const bool has_self = !library && !entry->parameters.empty();
      help.parameters.assign(entry->parameters.begin() + (has_self ? 1 : 0), entry->parameters.end());
      help.description = entry->description;
    }
    help.current = parameter_for(help.parameters, text_.items_after(open, caret_));
    return help;
  }

  PythonText text_;
  size_t caret_;
  std::map<std::string, std::string> imports_;
  std::vector<PythonText::Function> functions_;
};

}  // namespace

Completions completions_at(std::string_view text, size_t caret) { return Reader(text, caret).complete(); }

std::vector<const Completion*> matching(const std::vector<Completion>& items, std::string_view typed, bool loosely) {
  const std::string lowered = lower_case(typed);
  std::vector<std::pair<int, const Completion*>> ranked;
  for (const Completion& item : items) {
    const size_t at = lower_case(item.text).find(lowered);
    if (at == std::string::npos || (at > 0 && !loosely)) continue;
    ranked.emplace_back(item.text == typed ? 0 : item.text.starts_with(typed) ? 1 : at == 0 ? 2 : 3, &item);
  }
  std::ranges::sort(ranked);
  std::vector<const Completion*> best;
  for (const auto& [rank, item] : ranked) best.push_back(item);
  return best;
}

std::optional<CallHelp> call_at(std::string_view text, size_t caret) { return Reader(text, caret).call(); }

}  // namespace tilescope::gui
