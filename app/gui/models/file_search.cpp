#include "app/gui/models/file_search.h"

#include <algorithm>
#include <sstream>
#include <tuple>

#include "app/gui/models/text_search.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostFiles = 50'000;
constexpr size_t kMostResults = 200;

using Kernels = std::map<std::string, std::vector<OutlinedKernel>>;

/// How a word matches, from best to worst. Each counts as its number.
enum class Fit { StartsName = 0, InName = 1, InPath = 3, SpreadInName = 4, SpreadInPath = 8 };

bool is_spread_in(std::string_view word, std::string_view text) {
  size_t at = 0;
  return std::ranges::all_of(word, [&](char c) { return (at = text.find(c, at) + 1) != 0; });
}

std::optional<Fit> fit_of(const std::string& word, const std::string& name, const std::string& path) {
  if (const size_t at = name.find(word); at != std::string::npos) return at == 0 ? Fit::StartsName : Fit::InName;
  if (path.find(word) != std::string::npos) return Fit::InPath;
  if (is_spread_in(word, name)) return Fit::SpreadInName;
  return word.find('/') != std::string::npos && is_spread_in(word, path) ? std::optional(Fit::SpreadInPath)
                                                                         : std::nullopt;
}

std::vector<FileChoice> best_matches(const std::string& root, const std::string& text, const FolderListing& files,
                                     const Kernels& kernels) {
  std::istringstream stream(lower_case(text));
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  std::vector<std::pair<std::tuple<int, size_t, size_t>, FileChoice>> ranked;
  const auto consider = [&](const std::string& file, const OutlinedKernel& kernel) {
    const std::string name = lower_case(kernel.name.empty() ? file_name_of(file) : kernel.name);
    const std::string path = lower_case(relative_to(file, root));
    int cost = 0;
    // A file's path alone would bring up all of its kernels.
    bool is_named = kernel.name.empty();
    for (const std::string& word : words) {
      const std::optional<Fit> fit = fit_of(word, name, path);
      if (!fit) return;
      cost += static_cast<int>(*fit);
      is_named |= fit != Fit::InPath && fit != Fit::SpreadInPath;
    }
    if (is_named) ranked.push_back({{cost, std::min(name.size(), name.rfind('.')), ranked.size()}, {file, kernel}});
  };
  for (const FolderEntry& file : files.entries) consider(file.path, {});
  for (const auto& [file, held] : kernels) {
    for (const OutlinedKernel& kernel : held) consider(file, kernel);
  }
  std::ranges::sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<FileChoice> best;
  for (size_t i = 0; i < std::min(ranked.size(), kMostResults); ++i) best.push_back(std::move(ranked[i].second));
  return best;
}

}  // namespace

FileSearch::FileSearch(KernelIndex& kernels) : index_(kernels) {
  index_.outlined.connect([this](const std::vector<FileOutline>& outlines) {
    if (files_ == nullptr) return;
    for (const FileOutline& outline : outlines) add_kernels(outline);
    if (!ranker_.busy() || index_.waiting() == 0) rank();
  });
}

void FileSearch::add_kernels(const FileOutline& outline) {
  kernels_.erase(outline.file);
  if (!outline.kernels.empty() && lies_under(outline.file, root_)) kernels_[outline.file] = outline.kernels;
}

void FileSearch::search(const std::string& root, const std::string& text) {
  if (text.empty() || root != root_) {
    walker_.drop();
    ranker_.drop();
    files_.reset();
    kernels_.clear();
    results_.clear();
    index_.want({});
  }
  root_ = root;
  text_ = text;
  behind_ = !text.empty();
  if (text.empty()) return changed();
  if (files_ != nullptr) return rank();
  if (walker_.busy()) return;
  walker_.start([this, root](const std::atomic<bool>& dropped) -> Background::Delivery {
    return [this, files = std::make_shared<const FolderListing>(list_files_under(root, kMostFiles, dropped))] {
      files_ = files;
      for (const FolderEntry& file : files->entries) {
        if (const FileOutline* outline = index_.find(file.path)) add_kernels(*outline);
      }
      index_.want(files->entries);
      rank();
    };
  });
}

void FileSearch::rank() {
  ranker_.start([this, root = root_, text = text_, files = files_, kernels = kernels_](const auto& /*dropped*/) {
    return Background::Delivery([this, best = best_matches(root, text, *files, kernels)] {
      results_ = best;
      behind_ = false;
      changed();
    });
  });
}

}  // namespace tilescope::gui
