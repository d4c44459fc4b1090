#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/toml_document.h"

namespace tilescope::gui {

class Session;

using Overrides = std::map<std::string, std::string>;

/// What a session's launch holds at one moment, by the paths of a launch file. There are three layers: the overrides
/// hide what is written, which hides what the compiler took or guessed.
class LaunchValues {
 public:
  /// `written` is the launch file, or null. Both must outlive this.
  LaunchValues(const Session& session, const TomlDocument* written);

  const Session& session() const { return session_; }
  bool has_file() const { return written_ != nullptr; }
  /// The session's, with `@config` replaced by its values.
  const Overrides& overrides() const { return overrides_; }

  /// Of "NAME" or "NAME.FIELD", as `--set` would place it.
  TomlPath path_of(const std::string& setting) const;
  /// The other way. "" for what `--set` cannot reach.
  static std::string setting_name(const TomlPath& path);

  /// The names of a section in any layer; the arguments in the kernel's order.
  std::vector<std::string> names(const std::string& section) const;

  std::optional<TomlValue> value(const TomlPath& path) const;
  const TomlValue* written(const TomlPath& path) const;
  /// As the newest compile that got that far evaluated it.
  const TomlValue* evaluated(const TomlPath& path) const { return evaluated_.find(path); }
  /// For a tensor, whether any part of it is; for a field, also whether the whole is.
  bool is_overridden(const TomlPath& path) const;
  bool is_guessed(const TomlPath& path) const;

 private:
  const std::string* override_of(const TomlPath& path) const;
  std::optional<TomlValue> whole_value(const TomlPath& entry) const;

  const Session& session_;
  const TomlDocument* written_;
  TomlDocument evaluated_;
  Overrides overrides_;
};

/// Of the entry that a tensor's field belongs to; any other path as it is.
TomlPath entry_of(TomlPath path);

/// One of `Report::configurations`, by name.
Overrides settings_by_name(const std::vector<std::string>& settings);

/// Those of the newest compile that got as far as the kernel.
const std::vector<std::vector<std::string>>& current_configurations(const Session& session);

}  // namespace tilescope::gui
