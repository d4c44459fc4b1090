#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/gui/models/value_problems.h"

namespace tilescope::gui {

/// The launch of a session as a form. A change goes into the text of the launch file; with no file, or on request, it
/// becomes an override.
class LaunchForm {
 public:
  /// `replace_text` must change an open document, by way of its editor.
  LaunchForm(Session& session, std::function<void(const std::string& path, const std::string& text)> replace_text);

  const Session& session() const { return session_; }
  /// The launch file in use, or "".
  const std::string& file() const { return file_; }
  std::vector<ValueRow> rows() const;
  /// In the launch file. It has no line if the value is not written there.
  SourcePosition place_of(const TomlPath& path) const;
  /// Not for a saved report, nor while the file is not valid TOML; the rows are then those of its last valid text.
  bool is_editable() const;
  bool edits_file() const { return is_editable() && !file_.empty() && !temporary_; }
  bool temporary() const { return temporary_; }
  void set_temporary(bool temporary);

  /// Takes what was typed: a field's value, or "NAME = VALUE" for a section. An empty field loses its override, or else
  /// its line. What no launch file could hold stays in the row, with the reason.
  void enter(const ValueRow& row, const std::string& typed);
  void use_configuration(size_t number);
  /// Moves the overrides into the file.
  void keep_overrides();
  void drop_overrides();

  /// A free name for a new launch file beside the source, or "" if the usual ones are taken.
  std::string proposed_file() const;
  /// The newest compile's launch, with the overrides as they were typed. Throws InputError if there is none.
  std::string new_file_text(const std::string& path) const;

  Signal<> reset;  ///< Another file has been opened.
  Signal<> changed;

 private:
  /// With no value, a removal.
  using Changes = std::vector<std::pair<TomlPath, std::optional<TomlValue>>>;
  struct Refusal {
    std::string label;
    std::string typed;
    ValueProblem problem;
  };

  LaunchValues values() const { return {session_, document_ ? &*document_ : nullptr}; }
  void follow_file();
  void drop_outdated_overrides(const TomlDocument& before);
  void finish_rows(std::vector<ValueRow>& rows) const;
  Changes changes_for(const ValueRow& row, std::string_view typed) const;
  void apply(const Changes& changes);
  void override_values(const Changes& changes);
  void write_values(const Changes& changes);
  void commit(const std::string& text, Overrides overrides);
  void choose(Overrides overrides);
  /// Shows the failure, if `action` throws one, as a notice.
  void attempt(const std::function<void()>& action);

  Session& session_;
  std::function<void(const std::string&, const std::string&)> replace_text_;
  std::string file_;
  std::optional<TomlDocument> document_;
  bool is_broken_ = false;
  bool temporary_ = false;
  ValueProblems problems_;
  std::optional<Refusal> refusal_;
};

}  // namespace tilescope::gui
