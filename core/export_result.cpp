#include "core/export_result.h"

#include <algorithm>
#include <cctype>

#include "core/report_json.h"

namespace tilescope {

static void transfer(JsonArchive& json, ExportResult::Parameter& parameter) {
  json.required("name", parameter.name);
  json.required("identifier", parameter.identifier);
  json.required("kind", parameter.kind);
  json.field("written", parameter.written);
}

static void transfer(JsonArchive& json, ExportResult::Term& term) {
  json.required("label", term.label);
  json.required("text", term.text);
}

static void transfer(JsonArchive& json, ExportResult& result) {
  json.field("form", result.form);
  json.field("name", result.name);
  json.field("path", result.path);
  json.field("usage", result.usage);
  json.field("parameters", result.parameters);
  json.field("contract", result.contract);
}

std::string export_to_json(const Report& report, const ExportResult& result) {
  return JsonArchive::write([&](JsonArchive& json) {
    transfer(json, const_cast<Report&>(report));
    if (!result.path.empty()) json.field("export", const_cast<ExportResult&>(result));
  });
}

ExportResult export_from_json(std::string_view text) {
  ExportResult result;
  JsonArchive::read(text, [&](JsonArchive& json) { json.field("export", result); });
  return result;
}

std::string export_name(std::string_view kernel) {
  std::string name(kernel.substr(0, kernel.find_first_of("<@")));
  std::ranges::replace_if(name, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  name.erase(0, name.find_first_not_of('_'));
  return name.empty() ? "kernel" : name;
}

std::string export_file_name(const std::string& name, std::string_view form) {
  return name + (form == "c" ? "_launcher" : form == "repro" ? "_repro.py" : "_op.py");
}

}  // namespace tilescope
