#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "app/gui/models/session.h"
#include "core/layout_map.h"

namespace tilescope::gui {

/// The types and layouts of one revision, as one toolchain built it.
struct BuildLayouts {
  /// What decides the answer.
  struct Key {
    uint64_t revision = 0;
    bool has_listing = false;
    std::string arch;

    bool operator==(const Key&) const = default;
  };

  Key key;
  std::string toolchain;  ///< For the screen.
  Texts texts;            ///< The documents that its positions refer to.
  std::shared_ptr<const LayoutMap> map;
};

/// Has a worker of its own link the names of the source to each build's listing. The worker runs no toolchain and no
/// program, and is asked only for what is wanted.
class LayoutMaps {
 public:
  LayoutMaps(Session& session, const std::string& worker_program);

  /// For the documents as they are now; null until `arrived`. While the build has no listing of them, it has only
  /// types.
  std::shared_ptr<const BuildLayouts> current(const Build& build);
  /// The build's listing with layouts, if that is of the documents as they are now.
  const StageOutput* listing_of(const Build& build) const;
  /// Why there is no such listing.
  std::string why_no_listing(const Build& build) const;
  bool has_tiles() const;
  bool busy() const { return asked_.has_value(); }

  Signal<> arrived;

 private:
  BuildLayouts::Key key_of(const Build& build) const;
  void ask(const Build& build);
  void take_answer(const Report& report);

  Session& session_;
  WorkerClient worker_;
  Background encoder_;
  std::map<const Build*, std::shared_ptr<const BuildLayouts>> answers_;
  std::optional<std::pair<const Build*, BuildLayouts>> asked_;
};

}  // namespace tilescope::gui
