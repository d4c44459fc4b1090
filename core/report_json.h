#pragma once

#include "core/json_archive.h"
#include "core/report.h"

// The JSON shapes of a report's parts (docs/reports.md), for whatever embeds one of them.

namespace tilescope {

/// The extents of a block or a cluster.
void transfer(JsonArchive& json, std::array<int, 3>& extents);
void transfer(JsonArchive& json, DType& dtype);
void transfer(JsonArchive& json, JobKind& kind);
void transfer(JsonArchive& json, SourcePosition& position);
void transfer(JsonArchive& json, Diagnostic& diagnostic);
void transfer(JsonArchive& json, SourceText& source);
void transfer(JsonArchive& json, AbiParameter& parameter);
void transfer(JsonArchive& json, Binary& binary);
void transfer(JsonArchive& json, Resources& resources);
void transfer(JsonArchive& json, Guess& guess);
void transfer(JsonArchive& json, Launch& launch);
void transfer(JsonArchive& json, Listing& listing);
void transfer(JsonArchive& json, Report& report);

/// A line or column, which is null when it is unknown.
void transfer_ordinal(JsonArchive& json, std::string_view key, int& ordinal);

/// A string that is null when it is empty.
void transfer_nullable(JsonArchive& json, std::string_view key, std::string& text);

/// A part that copies of a report share, and that is left out when there is none.
template <class Part>
void transfer_shared(JsonArchive& json, std::string_view key, std::shared_ptr<const Part>& shared) {
  std::optional<Part> part;
  if (shared) part = *shared;
  json.sparse(key, part);
  if (json.reading() && part) shared = std::make_shared<const Part>(std::move(*part));
}

}  // namespace tilescope
