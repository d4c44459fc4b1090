#include <fmt/core.h>

#include <algorithm>

#include "core/profile/figures.h"
#include "core/text.h"
#include "profiler/advice/rules.h"

namespace tilescope::profiler {
namespace {

constexpr std::string_view kGlobalStalls = "long_scoreboard lg_throttle drain";
constexpr std::string_view kSharedStalls = "short_scoreboard mio_throttle";
constexpr double kLeastShareOfBytes = 0.1;  // Keeps a scale or a bias beside large tiles from being blamed.
constexpr double kLeastWaste = 3;           // Two instructions that share each sector are ordinary.
constexpr double kLeastConflicts = 4;

/// An access's share of the sum of `amount` over all of them, loops weighed in.
template <class Amount>
double share_of(const Subject& subject, const Access& access, Amount amount) {
  double whole = 0;
  for (const Access& other : subject.accesses) whole += other.weight * amount(other);
  return whole > 0 ? access.weight * amount(access) / whole : 0;
}

/// In sectors. One whose addresses are not known is taken to be dense, and a bulk copy to be a small tile.
double useful_sectors(const Access& access) {
  constexpr double kBulkSectors = 64;
  if (!access.is_global()) return 0;
  return access.facts.bits == 0 ? kBulkSectors : access.facts.ideal_sectors.value_or(access.facts.bits / 8);
}

double touched_sectors(const Access& access) { return access.facts.sectors.value_or(useful_sectors(access)); }

/// A slow access also delays the others in its queue, so it answers for its share of all such stalls.
Finding weigh(const Subject& subject, const Access& access, Advice advice, double share, std::string_view reasons) {
  const std::optional<double> own = subject.stalls_caused_by(access.steps);
  if (!own) return {std::move(advice), share};
  advice.evidence += fmt::format("; {} of the samples wait at it or for it", percent(*own));
  return {std::move(advice), std::max(*own, share * subject.stalls_for(reasons).value_or(0))};
}

/// "this load of x".
std::string subject_text(const AccessFacts& facts) {
  const char* verb = facts.kind.ends_with("store")    ? "store to"
                     : facts.kind.ends_with("atomic") ? "atomic on"
                                                      : "load of";
  return fmt::format("this {} {}", verb, facts.tensor);
}

std::optional<TensorSpec> tensor_named(const Report& build, const std::string& name) {
  for (NamedTensor& tensor : tensors_of(*build.launch)) {
    if (tensor.name == name) return std::move(tensor.spec);
  }
  return std::nullopt;
}

struct Culprits {
  std::vector<std::string> facts;  ///< "K = 1001 is not a multiple of 16".
  std::vector<std::string> cures;
};

Culprits culprits_of(const Subject& subject, const Access& access) {
  Culprits culprits;
  const Abi& abi = subject.build.abi;
  for (size_t index = 0; index < std::min<size_t>(abi.size(), 64); ++index) {
    if ((access.unaligned_by >> index & 1) == 0) continue;
    const AbiParameter& parameter = abi[index];
    if (parameter.pointer) {
      culprits.facts.push_back(parameter.name + " does not start at a multiple of 16 bytes");
      culprits.cures.push_back("start " + parameter.name + " at a multiple of 16 bytes");
    } else {
      const int64_t value = wrap_integer(parameter.dtype, parameter.bits);
      // Only the tile compilers insist on 16 elements; by hand, 16 bytes are enough.
      const bool is_whole_vectors = value % (128 / access.facts.bits) == 0;
      if (!subject.is_tile_language() && is_whole_vectors) continue;
      culprits.facts.push_back(fmt::format("{} = {} is not a multiple of 16", parameter.name, value));
      std::string cure = value > 16 && value < INT32_MAX ? fmt::format("pad {} to {}", parameter.name, (value | 15) + 1)
                                                         : "make " + parameter.name + " a multiple of 16";
      const bool is_argument = std::ranges::count(subject.build.launch->args, parameter.name, &NamedValue::name) > 0;
      if (is_whole_vectors && is_argument)
        cure += subject.in_own_terms({" (or declare it tl.constexpr)", " (or declare it ct.Constant)", ""});
      // A descriptor's fields. Triton copies through it by TMA, for which 16 bytes are enough.
      if (is_whole_vectors && !is_argument && subject.is_embedded_triton()) cure = kUseTriton;
      if (std::ranges::count(culprits.cures, cure) == 0) culprits.cures.push_back(std::move(cure));
    }
  }
  return culprits;
}

std::string widening(const Subject& subject, const Access& access, const Culprits& culprits) {
  const int elements = 128 / access.facts.bits;
  std::string cure = join(culprits.cures, " and ");
  if (cure.empty() && access.starts_unaligned) {
    cure = fmt::format("make every offset and stride in its address a multiple of {} elements", elements);
  }
  const std::string vectors =
      fmt::format("give each thread {} neighbouring elements, moved as one float4 or uint4", elements);
  if (!cure.empty()) return subject.in_own_terms({cure, cure, cure + ", then " + vectors});
  return subject.in_own_terms(
      {fmt::format(
           "keep % and // out of its offsets and mask; if the offsets always come in aligned runs, say so with "
           "tl.max_contiguous(tl.multiple_of(offsets, {0}), {0}). A mask that depends on data has the same effect: "
           "use tl.where on the values instead",
           elements),
       "use ct.load and ct.store on whole tiles in place of ct.gather and ct.scatter, along an axis of stride 1",
       vectors});
}

bool is_narrow(const Subject& subject, const Access& access) {
  const AccessFacts& facts = access.facts;
  const int bytes = facts.bits / 8;
  if (!facts.sectors || facts.kind.ends_with("atomic") || bytes > 4 || access.lane_stride != bytes) return false;
  // A thread with a single element has nothing to widen. In CUDA C++, a word for each thread is the usual idiom.
  const bool could_be_wider = subject.is_tile_language() ? facts.instructions >= 4 : bytes < 4;
  const std::optional<TensorSpec> tensor = tensor_named(subject.build, facts.tensor);
  return could_be_wider && tensor && byte_size(tensor->dtype) == bytes &&
         share_of(subject, access, useful_sectors) >= kLeastShareOfBytes;
}

}  // namespace

void find_narrow_accesses(const Subject& subject, Findings& findings) {
  const auto has_cause = [&](const Access& access) {
    return (access.unaligned_by != 0 || access.starts_unaligned) && is_narrow(subject, access);
  };
  // A tile's layout passes from one access to the next, so one with no cause of its own follows from another's.
  const bool only_causes = subject.is_tile_language() && std::ranges::any_of(subject.accesses, has_cause);
  for (const Access& access : subject.accesses) {
    if (only_causes ? !has_cause(access) : !is_narrow(subject, access)) continue;
    const AccessFacts& facts = access.facts;
    const int bytes = facts.bits / 8;
    Culprits culprits = culprits_of(subject, access);
    if (culprits.facts.empty() && access.starts_unaligned)
      culprits.facts.emplace_back("it does not start at a multiple of 16 bytes");
    culprits.facts.push_back(fmt::format("it takes {} instruction{} of {} bits, where one can move 128",
                                         facts.instructions, facts.instructions == 1 ? "" : "s", facts.bits));
    Advice advice{"narrow-access", facts.position,
                  fmt::format("{} moves {} byte{} at a time", subject_text(facts), bytes, bytes == 1 ? "" : "s"),
                  join(culprits.facts, "; "), widening(subject, access, culprits)};
    findings.push_back(
        weigh(subject, access, std::move(advice), share_of(subject, access, useful_sectors), kGlobalStalls));
  }
}

void find_uncoalesced_accesses(const Subject& subject, Findings& findings) {
  for (const Access& access : subject.accesses) {
    const AccessFacts& facts = access.facts;
    if (!facts.sectors || *facts.sectors < kLeastWaste * *facts.ideal_sectors || !access.lane_stride) continue;
    // The tile is dense, and its compiler chose to deal it out in this order.
    if (subject.is_tile_language() && access.density > 0.75) continue;
    // A narrow access beside wide ones has few of the bytes, and can still have most of the sectors.
    const double share = share_of(subject, access, touched_sectors);
    if (share_of(subject, access, useful_sectors) < kLeastShareOfBytes && share < 0.5) continue;

    std::string evidence = fmt::format("a warp touches {:.3g} sectors of 32 bytes where {:.3g} would do",
                                       *facts.sectors, *facts.ideal_sectors);
    if (*access.lane_stride != 0)
      evidence += fmt::format("; its lanes are {} bytes apart", std::abs(*access.lane_stride));
    Advice advice{
        "uncoalesced", facts.position, subject_text(facts) + " is scattered over memory", evidence,
        subject.in_own_terms(
            {fmt::format("let the tile span at least 32 bytes along the axis of {0} whose stride is 1, or store {0} so "
                         "that the tile's long axis is that one",
                         facts.tensor),
             fmt::format(
                 "give the tile a shape of at least 32 bytes along the axis of {0} whose stride is 1, or store {0} "
                 "so that the tile's long axis is that one",
                 facts.tensor),
             fmt::format("let threadIdx.x step through neighbouring elements of {}, by way of a __shared__ tile if the "
                         "threads need them in another order",
                         facts.tensor)})};
    findings.push_back(weigh(subject, access, std::move(advice), share, kGlobalStalls));
  }
}

void find_bank_conflicts(const Subject& subject, Findings& findings) {
  // Global and shared accesses share one pipe, which moves 128 bytes in each pass.
  const auto passes = [](const Access& access) {
    return std::max(access.facts.bits / 32.0, 1.0) * access.facts.bank_conflicts.value_or(1);
  };
  const std::optional<double> measured = figure(subject.profile(), "bank_conflicts");
  if (measured && *measured < 10) return;
  for (const Access& access : subject.accesses) {
    const AccessFacts& facts = access.facts;
    const double share = share_of(subject, access, passes);
    if (facts.bank_conflicts.value_or(1) < kLeastConflicts || share < 0.25) continue;
    std::string evidence = fmt::format("it takes {:.3g} times the passes that it needs", *facts.bank_conflicts);
    if (measured)
      evidence += fmt::format("; conflicts are {:.0f}% of the kernel's passes through shared memory", *measured);
    Advice advice{
        "bank-conflicts", facts.position, "the lanes of a warp meet in the same banks of shared memory", evidence,
        subject.in_own_terms(
            {"the compiler lays this buffer out: try another tile shape or num_warps, or do without the transposition "
             "or reshape",
             "the compiler lays this buffer out: try another tile shape, or do without the transposition or reshape",
             fmt::format("pad each row of the __shared__ array by {} bytes, or XOR the column with the row",
                         std::max(facts.bits / 8, 4))})};
    if (subject.is_tile_language() && facts.kind == "global to shared" && facts.sectors > facts.ideal_sectors) {
      advice.change = fmt::format(
          "the copy transposes the tile for its dot: store {} with a stride of 1 along the axis that the dot sums over",
          facts.tensor);
    }
    findings.push_back(weigh(subject, access, std::move(advice), share, kSharedStalls));
  }
}

}  // namespace tilescope::profiler
