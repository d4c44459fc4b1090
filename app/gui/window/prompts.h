#pragma once

#include <optional>
#include <string>
#include <vector>

class QWidget;

// The window's modal questions. Each blocks until it is answered.

namespace tilescope::gui {

enum class UnsavedAnswer { Save, Discard, Cancel };

UnsavedAnswer ask_about_unsaved(QWidget* parent, const std::vector<std::string>& paths);
bool ask_to_overwrite(QWidget* parent, const std::string& path);
bool ask_to_replace(QWidget* parent, const std::string& path);
bool ask_to_trust(QWidget* parent, const std::string& folder, const std::string& reason);
bool ask_to_remove(QWidget* parent, const std::string& toolchain, bool deletes_files);
bool ask_to_copy(QWidget* parent, const std::string& reason);

std::optional<std::string> ask_file_to_open(QWidget* parent, const std::string& folder);
std::optional<std::string> ask_file_to_save(QWidget* parent, const std::string& suggestion);
/// The answer has an extension: that of the suggestion, unless the user gives one.
std::optional<std::string> ask_file_to_export(QWidget* parent, const std::string& suggestion);
std::optional<std::string> ask_saved_profile(QWidget* parent, const std::string& folder);
std::optional<std::string> ask_folder(QWidget* parent);
std::optional<std::string> ask_runner(QWidget* parent, const std::string& suggestion);
/// From 1.
std::optional<int> ask_line(QWidget* parent, int current, int last);

void show_error(QWidget* parent, const std::string& message);
void show_about(QWidget* parent);

}  // namespace tilescope::gui
