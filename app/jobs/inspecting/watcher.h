#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/frontend/triton/probe.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/watcher.h"
#include "core/inspection.h"

namespace tilescope::jobs {

/// One marker of a probed kernel.
struct Site {
  const ir::Op* op;
  triton::Marker marker;
  std::vector<const ir::Op*> loops;  ///< Round it, outermost first.
  bool in_test = false;              ///< Of the innermost, a `while`, whose test runs once more than its body.
};

/// In the kernel's order. Of a name that is both read and assigned, as by `+=`, only the assignments.
std::vector<Site> find_sites(const ir::Kernel& kernel);

/// Notes the last write to one element.
class WriteWatcher : public interpreter::Watcher {
 public:
  WriteWatcher(const Tensor& tensor, const std::vector<int64_t>& coordinates);

  /// It must be set before the program runs.
  const interpreter::Interpreter* engine = nullptr;
  std::optional<ir::Loc> store;
  std::vector<int64_t> turns;

  void ran(const interpreter::SeenOp& seen) override;

 private:
  const Tensor& tensor_;
  int64_t offset_ = 0;
};

/// Notes which sites a program reaches at the chosen turns of their loops, and what one of them holds then.
class SiteWatcher : public interpreter::Watcher {
 public:
  /// With no `wanted` site, the first to be reached is taken. Turns that `turns` lacks are 0.
  SiteWatcher(const std::vector<Site>& sites, std::optional<size_t> wanted, std::vector<int64_t> turns);

  /// It must be set before the program runs.
  const interpreter::Interpreter* engine = nullptr;

  void ran(const interpreter::SeenOp& seen) override;
  void entered(const interpreter::SeenOp& loop) override;

  int64_t turn(size_t depth) const { return depth < turns_.size() ? turns_[depth] : 0; }
  /// How often one of the loops round the site comes to it.
  int64_t turns_of(const ir::Op* loop, const Site& site) const;
  bool reached(size_t site) const { return reached_.contains(site); }
  size_t chosen() const { return chosen_.value_or(0); }
  const std::optional<TileValues>& tile() const { return tile_; }
  const std::optional<TensorAccess>& access() const { return access_; }

 private:
  bool is_chosen_turn(std::span<const int64_t> iterations) const;
  TileValues copy_tile(const interpreter::SeenTile& seen) const;
  void take_access(const interpreter::SeenOp& seen);

  const std::vector<Site>& sites_;
  std::map<const ir::Op*, size_t> site_of_;
  std::set<ir::Loc> calls_;
  std::vector<int64_t> turns_;

  std::map<const ir::Op*, int64_t> turns_made_;
  std::set<size_t> reached_;
  std::optional<size_t> chosen_;
  bool taken_ = false;
  std::optional<TileValues> tile_;
  std::optional<TensorAccess> access_;
};

}  // namespace tilescope::jobs
