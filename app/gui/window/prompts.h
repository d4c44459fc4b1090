#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/launch.h"

class QWidget;

// The window's modal questions. Each blocks until it is answered.

namespace tilescope::gui {

enum class UnsavedAnswer { Save, Discard, Cancel };

UnsavedAnswer ask_about_unsaved(QWidget* parent, const std::vector<std::string>& paths);
bool ask_to_overwrite(QWidget* parent, const std::string& path);
bool ask_to_trust(QWidget* parent, const std::string& folder, const Launch& launch);

std::optional<std::string> ask_file_to_open(QWidget* parent, const std::string& folder);
std::optional<std::string> ask_file_to_save(QWidget* parent, const std::string& suggestion);
/// From 1.
std::optional<int> ask_line(QWidget* parent, int current, int last);

void show_error(QWidget* parent, const std::string& message);
void show_about(QWidget* parent);

}  // namespace tilescope::gui
