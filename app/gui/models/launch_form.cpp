#include "app/gui/models/launch_form.h"

#include <algorithm>

#include "core/file.h"
#include "core/launch_file_text.h"
#include "core/text.h"
#include "core/toml_edits.h"
#include "core/toml_quoting.h"

namespace tilescope::gui {
namespace {

using Kind = ValueRow::Kind;

std::string launch_file_of(const Session& session) {
  const Report& report = session.report();
  if (!report.launch_file.empty() || !report.kernel.empty()) return report.launch_file;
  // The compile has not come far enough to tell.
  return extension_of(session.file()) == ".toml" ? session.file() : session.launched_report().launch_file;
}

/// That of the value itself, and those of its fields.
void erase_overrides(Overrides& overrides, const TomlPath& path) {
  const std::string name = LaunchValues::setting_name(path);
  std::erase_if(overrides, [&](const auto& each) { return each.first == name || each.first.starts_with(name + "."); });
}

/// Whole values sort before their fields.
void write_overrides(TomlDocument& document, const LaunchValues& values) {
  for (const auto& [name, expression] : values.overrides()) {
    const TomlPath path = values.path_of(name);
    const TomlPath entry = entry_of(path);
    if (!values.is_guessed(entry)) remove_guess_mark(document, entry);
    const TomlPath& target = document.find(entry) != nullptr ? path : entry;
    if (const std::optional<TomlValue> value = values.value(target)) set_value(document, target, *value);
  }
}

/// A guessed descriptor and the tensor made up for it exist only together, so neither can be overridden alone.
void pin_descriptor(const LaunchValues& values, const TomlPath& entry, Overrides& overrides) {
  for (const std::string& name : values.names("args")) {
    const std::optional<TomlValue> argument = values.value({"args", name});
    const TomlValue* base = argument ? argument->find("descriptor") : nullptr;
    if (base == nullptr || (entry.back() != name && entry.back() != base->text)) continue;
    const std::optional<TomlValue> tensor = values.value({"let", base->text});
    if (!tensor || !values.is_guessed({"let", base->text})) continue;
    overrides.emplace(name, setting_of(*argument));
    overrides.emplace(base->text, setting_of(*tensor));
  }
}

bool is_kind_of_reference(const TomlPath& path) {
  return path.front() == "reference" && is_listed(" python files toolchain ", path.back());
}

}  // namespace

LaunchForm::LaunchForm(Session& session, std::function<void(const std::string&, const std::string&)> replace_text)
    : session_(session), replace_text_(std::move(replace_text)) {
  session.opened.connect([this] {
    problems_ = {};
    refusal_.reset();
    temporary_ = false;
    reset();
    follow_file();
  });
  session.compile_finished.connect([this] {
    follow_file();
    problems_.take_report(values());
  });
  session.documents_changed.connect([this] { follow_file(); });
  session.compile_started.connect([this] { changed(); });
}

void LaunchForm::follow_file() {
  if (const std::string file = launch_file_of(session_); file != file_) {
    file_ = file;
    document_.reset();
  }
  const Document* open = session_.document(file_);
  const SourceText* compiled = session_.report().source(file_);
  const std::string* text = open != nullptr ? &open->text() : compiled != nullptr ? &compiled->text : nullptr;
  is_broken_ = !file_.empty() && !document_;
  if (text != nullptr && (!document_ || document_->text != *text)) {
    std::optional<TomlDocument> parsed = TomlDocument::parse(*text);
    is_broken_ = !parsed;
    refusal_.reset();
    if (parsed) {
      const std::optional<TomlDocument> before = std::exchange(document_, std::move(parsed));
      if (before && !session_.choices().overrides.empty()) drop_outdated_overrides(*before);
    }
  }
  changed();
}

// Else an edit of the text would seem to do nothing.
void LaunchForm::drop_outdated_overrides(const TomlDocument& before) {
  const LaunchValues now = values();
  const auto spelled = [](const TomlValue* value) { return value != nullptr ? value->spelled() : ""; };
  Overrides kept;
  std::vector<std::string> dropped;
  for (const auto& [name, expression] : now.overrides()) {
    const TomlPath path = now.path_of(name);
    if (now.written(path) == nullptr || spelled(now.written(path)) == spelled(before.find(path))) {
      kept[name] = expression;
    } else {
      dropped.push_back(name);
    }
  }
  if (dropped.empty()) return;
  choose(std::move(kept));
  session_.noticed("Dropped the temporary " + join(dropped, ", ") + ", since the launch file now says otherwise.");
}

bool LaunchForm::is_editable() const { return !session_.is_saved_report() && !session_.file().empty() && !is_broken_; }

void LaunchForm::set_temporary(bool temporary) {
  temporary_ = temporary;
  changed();
}

std::vector<ValueRow> LaunchForm::rows() const {
  std::vector<ValueProblem> problems = problems_.all();
  if (refusal_) problems.push_back(refusal_->problem);
  std::vector<ValueRow> rows = value_rows(values(), problems);
  finish_rows(rows);
  return rows;
}

SourcePosition LaunchForm::place_of(const TomlPath& path) const {
  const TomlValue* value = document_ ? document_->find(path) : nullptr;
  return {file_, value != nullptr ? document_->line_of(*value) : 0, 1};
}

void LaunchForm::finish_rows(std::vector<ValueRow>& rows) const {
  for (ValueRow& row : rows) {
    const bool is_reference = !row.path.empty() && row.path.front() == "reference";
    const bool is_field = row.kind == Kind::Field;
    const bool adds = row.kind == Kind::Section && !row.path.empty() && !is_reference;
    row.editable = is_reference ? is_field && edits_file()
                                : is_editable() && (is_field || adds || row.kind == Kind::Configuration);
    if (adds && row.editable) row.hint = "+ add";
    if (refusal_ && refusal_->problem.path == row.path && refusal_->label == row.label) {
      row.text = refusal_->typed;
      row.hint.clear();
    }
    finish_rows(row.children);
  }
}

void LaunchForm::enter(const ValueRow& row, const std::string& typed) {
  refusal_.reset();
  try {
    apply(changes_for(row, trim(typed)));
  } catch (const InputError& error) {
    refusal_ = {row.label, typed, {row.path, error.diagnostic()}};
  }
  changed();
}

LaunchForm::Changes LaunchForm::changes_for(const ValueRow& row, std::string_view typed) const {
  if (row.kind == Kind::Section) {
    if (typed.empty()) return {};
    const size_t equals = std::min(typed.find('='), typed.size() - 1);
    const std::string name(trim(typed.substr(0, equals)));
    const std::string_view text = trim(typed.substr(equals + 1));
    if (name.empty() || text.empty() || toml_key(name) != name) {
      throw InputError("usage", "write NAME = VALUE, as in n = 4096 or x = f16[n]");
    }
    const FieldType type = name.ends_with("_flags") && row.path.front() == "options" ? FieldType::Flags : row.type;
    return changes_for({.path = {row.path.front(), name}, .type = type}, text);
  }
  if (typed.empty()) return {{row.path, std::nullopt}};
  const std::optional<TomlValue> old = values().value(row.path);
  const TomlValue value = field_value(typed, row.type, old ? &*old : nullptr);
  Changes changes;
  if (old && is_tensor(*old) && is_tensor(value) && !typed.starts_with('{')) {
    // Only what was typed, so that a guessed shape goes on following the sizes.
    for (const std::string field : {"dtype", "shape"}) {
      const bool is_typed = value.find(field) != nullptr && (field == "dtype" || typed.ends_with(']'));
      if (is_typed) changes.emplace_back(TomlPath{row.path[0], row.path[1], field}, *value.find(field));
    }
    return changes;
  }
  changes.emplace_back(row.path, value);
  if (!is_kind_of_reference(row.path)) return changes;
  for (const std::string other : {"python", "files", "toolchain"}) {
    if (other != row.path.back()) changes.emplace_back(TomlPath{"reference", other}, std::nullopt);
  }
  if (row.path.back() != "python") changes.emplace_back(TomlPath{"reference", "arrays"}, std::nullopt);
  return changes;
}

void LaunchForm::use_configuration(size_t number) {
  const std::vector<std::vector<std::string>>& all = current_configurations(session_);
  if (number >= all.size()) return;
  const LaunchValues now = values();
  Overrides unset;
  // What only another configuration sets, such as maxnreg, must not linger.
  for (const std::vector<std::string>& other : all) unset.merge(settings_by_name(other));
  Changes changes;
  for (const std::string& setting : all[number]) {
    const auto [name, expression] = *settings_by_name({setting}).begin();
    changes.emplace_back(now.path_of(name), value_of_setting(expression));
    unset.erase(name);
  }
  for (const auto& [name, expression] : unset) changes.emplace_back(now.path_of(name), std::nullopt);
  attempt([&] { apply(changes); });
}

void LaunchForm::apply(const Changes& changes) {
  if (changes.empty() || !is_editable()) return;
  const LaunchValues now = values();
  const bool lifts_override = changes.size() == 1 && !changes[0].second && now.is_overridden(changes[0].first);
  edits_file() && !lifts_override ? write_values(changes) : override_values(changes);
  const TomlPath& first = changes.front().first;
  problems_.note_edit(changes.size() > 1 ? entry_of(first) : first, session_.revision());
}

void LaunchForm::override_values(const Changes& changes) {
  const LaunchValues now = values();
  Overrides overrides = now.overrides();
  for (const auto& [path, value] : changes) {
    const std::string name = LaunchValues::setting_name(path);
    if (name.empty()) continue;
    if (value && !now.has_file()) pin_descriptor(now, entry_of(path), overrides);
    erase_overrides(overrides, path);
    if (value) {
      // A launch file's paths start at its folder, and those of an override at the working directory.
      const bool is_path = path.size() == 3 && path.back() == "file";
      const std::string folder = folder_of(file_.empty() ? session_.source().file : file_);
      overrides[name] = is_path ? absolute_path(value->text, folder) : setting_of(*value);
    } else if (path.size() == 3 && overrides.contains(path[1])) {
      TomlValue whole = value_of_setting(overrides[path[1]]);
      std::erase_if(whole.children, [field = path.back()](const TomlValue& member) { return member.key == field; });
      overrides[path[1]] = setting_of(whole);
    }
  }
  choose(std::move(overrides));
}

void LaunchForm::write_values(const Changes& changes) {
  const LaunchValues now = values();
  Overrides overrides = now.overrides();
  TomlDocument document = *document_;
  for (const auto& [path, value] : changes) {
    const TomlPath entry = entry_of(path);
    remove_guess_mark(document, entry);
    // A field is edited as part of the tensor that is on show, wherever that comes from.
    if (path != entry && (overrides.erase(entry.back()) > 0 || document.find(entry) == nullptr)) {
      if (const std::optional<TomlValue> whole = now.value(entry)) set_value(document, entry, *whole);
    }
    erase_overrides(overrides, path);
    value ? set_value(document, path, *value) : remove_value(document, path);
  }
  commit(document.text, std::move(overrides));
}

void LaunchForm::keep_overrides() {
  if (!is_editable() || !document_) return;
  attempt([&] {
    TomlDocument document = *document_;
    write_overrides(document, values());
    commit(document.text, {});
  });
}

void LaunchForm::drop_overrides() { choose({}); }

void LaunchForm::commit(const std::string& text, Overrides overrides) {
  const std::string file = file_;
  session_.add_document(file);
  if (session_.document(file)->text() != document_->text) {
    follow_file();
    throw InputError("file", file_name_of(file) + " has just changed on disk; make the edit again");
  }
  choose(std::move(overrides));
  if (text == document_->text) return;
  document_ = TomlDocument::parse(text);  // This is no edit by hand.
  replace_text_(file, text);
  session_.compile_now();
}

void LaunchForm::choose(Overrides overrides) {
  Choices choices = session_.choices();
  choices.overrides = std::move(overrides);
  session_.choose(choices);
}

void LaunchForm::attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    session_.noticed(error.what());
  }
}

std::string LaunchForm::proposed_file() const {
  std::string usual = launch_file_beside(session_.source().file);
  if (!is_name_taken(usual)) return usual;
  std::string kernel = session_.launched_report().kernel;
  std::erase_if(kernel, std::not_fn(is_bare_key_character));
  const std::string own = usual.substr(0, usual.rfind('.')) + "_" + kernel + ".toml";
  return is_name_taken(own) ? "" : own;
}

std::string LaunchForm::new_file_text(const std::string& path) const {
  const std::optional<Launch>& launch = session_.report().launch;
  std::optional<TomlDocument> document = launch ? TomlDocument::parse(launch_file_text(*launch, path)) : std::nullopt;
  if (!document)
    throw InputError("launch", "there is no launch to write until the kernel compiles; fix its error first");
  write_overrides(*document, values());
  return document->text;
}

}  // namespace tilescope::gui
