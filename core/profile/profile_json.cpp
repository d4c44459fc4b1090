#include <algorithm>

#include "core/profile/profile.h"
#include "core/report_json.h"

namespace tilescope {

static void transfer(JsonArchive& json, OccupancyLimit& limit) {
  json.required("resource", limit.resource);
  json.required("blocks", limit.blocks);
}

static void transfer(JsonArchive& json, Occupancy& occupancy) {
  json.field("threads", occupancy.threads);
  json.field("blocks", occupancy.blocks);
  json.field("warps", occupancy.warps);
  json.required("most_warps", occupancy.most_warps);
  json.expect(occupancy.most_warps > 0, "allow some warps");
  json.field("limits", occupancy.limits);
  json.field("limiter", occupancy.limiter);
  transfer_nullable(json, "one_more_block", occupancy.one_more_block);
  json.field("grid_blocks", occupancy.grid_blocks);
  json.field("multiprocessors", occupancy.multiprocessors);
  json.expect(occupancy.multiprocessors != 0, "have some multiprocessors");
}

static void transfer(JsonArchive& json, SharedBuffer& buffer) {
  transfer(json, buffer.position);
  json.field("purpose", buffer.purpose);
  json.field("bytes", buffer.bytes);
  json.field("offset", buffer.offset);
}

static void transfer(JsonArchive& json, InstructionFacts& instruction) {
  json.required("address", instruction.address);
  json.field("live_registers", instruction.live_registers);
  json.sparse("control", instruction.control);
}

static void transfer(JsonArchive& json, Spill& spill) {
  transfer(json, spill.position);
  json.field("stores", spill.stores);
  json.field("loads", spill.loads);
  json.field("bytes", spill.bytes);
  json.field("in_loop", spill.in_loop);
}

static void transfer(JsonArchive& json, LoopMix& loop) {
  transfer(json, loop.position);
  json.field("first_address", loop.first_address);
  json.field("last_address", loop.last_address);
  json.field("depth", loop.depth);
  json.field("instructions", loop.instructions);
  json.field("mix", loop.mix);
}

static void transfer(JsonArchive& json, AccessFacts& access) {
  transfer(json, access.position);
  json.field("kind", access.kind);
  transfer_nullable(json, "tensor", access.tensor);
  json.field("bits", access.bits);
  json.field("instructions", access.instructions);
  json.field("in_loop", access.in_loop);
  json.field("sectors", access.sectors);
  json.field("ideal_sectors", access.ideal_sectors);
  json.field("bank_conflicts", access.bank_conflicts);
}

void transfer(JsonArchive& json, Analysis& analysis) {
  json.field("occupancy", analysis.occupancy);
  json.field("shared", analysis.shared);
  json.field("spills", analysis.spills);
  json.field("loops", analysis.loops);
  json.field("accesses", analysis.accesses);
  json.field("instructions", analysis.instructions);
}

void transfer(JsonArchive& json, Advice& advice) {
  json.required("code", advice.code);
  transfer(json, advice.position);
  json.field("problem", advice.problem);
  json.field("evidence", advice.evidence);
  json.field("change", advice.change);
}

void transfer(JsonArchive& json, Missing& missing) {
  json.required("part", missing.part);
  json.field("why", missing.why);
}

static void transfer(JsonArchive& json, DeviceFacts& device) {
  json.field("id", device.id);
  json.field("name", device.name);
  json.field("sm", device.sm);
  json.field("multiprocessors", device.multiprocessors);
  json.field("memory_bytes", device.memory_bytes);
  json.field("l2_bytes", device.l2_bytes);
  json.field("sm_clock_mhz", device.sm_clock_mhz);
  json.field("memory_clock_mhz", device.memory_clock_mhz);
  json.field("bus_bits", device.bus_bits);
}

static void transfer(JsonArchive& json, Timing& timing) {
  json.field("mode", timing.mode);
  json.required("median_us", timing.median_us);
  json.field("lower_quartile_us", timing.lower_quartile_us);
  json.field("upper_quartile_us", timing.upper_quartile_us);
  json.field("uncertainty", timing.uncertainty);
  json.field("settled", timing.settled);
  json.field("throttled", timing.throttled);
  json.field("sm_clock_mhz", timing.sm_clock_mhz);
  json.required("samples_us", timing.samples_us);
  json.expect(!timing.samples_us.empty(), "have some samples");
}

static void transfer(JsonArchive& json, InstructionSamples& instruction) {
  json.required("address", instruction.address);
  json.required("counts", instruction.counts);
  // Far beyond any measurement, and small enough that the sum of a whole report's cannot overflow.
  const auto is_count = [](int64_t count) { return count >= 0 && count <= int64_t{1} << 36; };
  json.expect(std::ranges::all_of(instruction.counts, is_count), "have counts in range");
}

static void transfer(JsonArchive& json, Sampling& sampling) {
  json.required("reasons", sampling.reasons);
  json.field("dropped", sampling.dropped);
  json.field("period_cycles", sampling.period_cycles);
  json.field("launches", sampling.launches);
  json.required("instructions", sampling.instructions);
  for (const InstructionSamples& instruction : sampling.instructions) {
    json.expect(instruction.counts.size() == sampling.reasons.size(), "have a count for each reason");
  }
}

void transfer(JsonArchive& json, Peak& peak) {
  json.required("unit", peak.unit);
  json.field("formula", peak.formula);
  json.field("measured", peak.measured);
}

static void transfer(JsonArchive& json, Work& work) {
  json.required("origin", work.origin);
  json.field("unit", work.unit);
  json.field("operations", work.operations);
  json.field("bytes", work.bytes);
}

/// `analysis` tells whether a report has a profile.
void transfer_profile(JsonArchive& json, std::shared_ptr<const Profile>& shared) {
  bool present = shared != nullptr;
  if (json.reading()) json.member("analysis", [&] { present = true; });
  if (!present) return;
  Profile profile = shared != nullptr ? *shared : Profile();
  if (!json.reading()) {
    std::optional<double> time_us;
    if (profile.timing) time_us = profile.timing->median_us;
    json.field("time_us", time_us);
  }
  json.field("advice", profile.advice);
  json.field("missing", profile.missing);
  json.field("gpu", profile.device);
  json.field("timing", profile.timing);
  json.sparse("against_baseline", profile.against_baseline);
  json.member("counters", [&] {
    if (json.reading()) {
      for (const std::string& name : json.keys()) profile.counters[name] = {};
    }
    for (auto& [name, value] : profile.counters) json.field(name, value);
  });
  json.sparse("asked_metrics", profile.asked_metrics);
  json.field("peaks", profile.peaks);
  json.field("work", profile.work);
  json.field("sampling", profile.sampling);
  json.field("analysis", profile.analysis);
  if (json.reading()) shared = std::make_shared<const Profile>(std::move(profile));
}

}  // namespace tilescope
