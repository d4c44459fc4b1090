#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/report.h"

namespace tilescope {

/// What `tilescope export` wrote, and how to call it.
struct ExportResult {
  struct Parameter {
    std::string name;  ///< As the launch has it.
    std::string identifier;
    std::string kind;  ///< "tensor", "int", "float" or "bool".
    bool written = false;
  };
  struct Term {
    std::string label;
    std::string text;
  };

  std::string form;  ///< "torch", "c" or "repro".
  std::string name;
  std::string path;  ///< The file, or for "c" the folder; "" if nothing was written.
  std::string usage;
  std::vector<Parameter> parameters;  ///< Those that a launcher requires, in its order.
  std::vector<Term> contract;
};

/// The report, with the result as its `export`.
std::string export_to_json(const Report& report, const ExportResult& result);

/// Throws JsonError.
ExportResult export_from_json(std::string_view text);

/// Letters, digits and underscores for a kernel: "rms_norm" for "_rms_norm<half, 256>".
std::string export_name(std::string_view kernel);

/// Of the file or the folder that an export makes unless it is given another.
std::string export_file_name(const std::string& name, std::string_view form);

}  // namespace tilescope
