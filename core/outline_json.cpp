#include "core/outline.h"
#include "core/report_json.h"

namespace tilescope {

static void transfer(JsonArchive& json, OutlinedKernel& kernel) {
  json.required("name", kernel.name);
  json.field("line", kernel.line);
}

static void transfer(JsonArchive& json, FileOutline& outline) {
  json.member("file", [&] { json.exact(outline.file); });
  json.field("kernels", outline.kernels);
  json.sparse("problem", outline.problem);
}

static void transfer(JsonArchive& json, Outline& outline) {
  json.field("files", outline.files);
  json.sparse("definition", outline.definition);
  json.sparse("why_undefined", outline.why_undefined);
}

void transfer_outline(JsonArchive& json, std::shared_ptr<const Outline>& shared) {
  transfer_shared(json, "outline", shared);
}

}  // namespace tilescope
