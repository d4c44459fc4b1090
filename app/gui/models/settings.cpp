#include "app/gui/models/settings.h"

#include <QSettings>

#include "core/paths.h"

namespace tilescope::gui {
namespace {

QSettings settings() { return {QString::fromStdString(paths::config_folder() + "/window.ini"), QSettings::IniFormat}; }

}  // namespace

std::vector<std::string> remembered(const std::string& key) {
  std::vector<std::string> values;
  for (const QString& value : settings().value(QString::fromStdString(key)).toStringList()) {
    values.push_back(value.toStdString());
  }
  return values;
}

void remember(const std::string& key, const std::vector<std::string>& values) {
  QStringList list;
  for (const std::string& value : values) list << QString::fromStdString(value);
  settings().setValue(QString::fromStdString(key), list);
}

}  // namespace tilescope::gui
