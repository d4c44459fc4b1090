#include "app/cli/output_file.h"

#include "core/file.h"

namespace tilescope::cli {
namespace {

void protect_inputs(const std::string& output, const Report& report) {
  for (const Report& variant : report.variants) protect_inputs(output, variant);
  for (const SourceText& source : report.sources) refuse_overwrite(output, source.file);
  refuse_overwrite(output, report.launch_file);
  if (!report.launch) return;
  refuse_overwrite(output, report.launch->source);
  refuse_overwrite(output, report.launch->reference.python_file);
  for (const ReferenceSpec::File& expected : report.launch->reference.files) refuse_overwrite(output, expected.path);
  for (const NamedTensor& tensor : tensors_of(*report.launch)) refuse_overwrite(output, tensor.spec.file);
}

}  // namespace

void refuse_overwrite(const std::string& output, const std::string& input) {
  if (!is_same_file(output, input)) return;
  throw InputError("usage", "-o would overwrite this input file; choose another name", {absolute_path(output)});
}

void write_output(const std::string& output, std::string_view bytes, const Report& report) {
  protect_inputs(output, report);
  write_file(absolute_path(output), bytes);
}

}  // namespace tilescope::cli
