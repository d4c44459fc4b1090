#include "profiler/peaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/text.h"

namespace tilescope::profiler {
namespace {

constexpr unsigned kThreads = 256;
constexpr int kHopper = 90;
/// Sums that do not wait for each other.
constexpr int kChains = 8;

/// Multiply-adds for each SM and cycle; dense, with f32 sums. GeForce cards give half of these on the tensor cores.
struct Rates {
  int sm;
  int f32;
  int f64;
  int f16_tensor;
};
constexpr std::array<Rates, 7> kRates{{{80, 64, 32, 1024},
                                       {86, 128, 2, 512},
                                       {87, 128, 2, 1024},
                                       {89, 128, 2, 512},
                                       {90, 128, 64, 2048},
                                       {100, 128, 64, 4096},
                                       {120, 128, 2, 512}}};

struct TensorFormat {
  std::string_view unit;
  std::string_view operand;
  std::string_view sum;
  int depth;
};

std::vector<TensorFormat> tensor_formats(int sm) {
  std::vector<TensorFormat> formats{{"tf32", "tf32", "f32", 8}, {"f16", "f16", "f32", 16}, {"i8", "s8", "s32", 32}};
  if (sm >= 89) formats.push_back({"f8", "e4m3", "f32", 32});
  return formats;
}

/// One turn of a loop, on the registers %sum.
struct Loop {
  std::string unit;
  std::string type;
  int sums = 0;
  std::string body;
  double operations = 0;  ///< Of one block.
};

std::string sums_text(int first, int count) {
  std::vector<std::string> names;
  for (int i = first; i < first + count; ++i) names.push_back(fmt::format("%sum{}", i));
  return "{" + join(names, ", ") + "}";
}

Loop scalar_loop(const std::string& unit) {
  constexpr int kLength = 128;
  Loop loop{unit, unit, kChains, "", 2.0 * kLength * kThreads};
  for (int i = 0; i < kLength; ++i)
    loop.body += fmt::format("  fma.rn.{0} %sum{1}, %sum{1}, %zero, %zero;\n", unit, i % kChains);
  return loop;
}

Loop mma_loop(const TensorFormat& format) {
  Loop loop{std::string(format.unit), std::string(format.sum), 4 * kChains, "",
            2.0 * 16 * 8 * format.depth * kChains * kThreads / 32};
  for (int i = 0; i < kChains; ++i) {
    loop.body +=
        fmt::format("  mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{2}.{1} {3}, {{%a, %a, %a, %a}}, {{%a, %a}}, {3};\n",
                    format.depth, format.sum, format.operand, sums_text(4 * i, 4));
  }
  return loop;
}

Loop wgmma_loop(const TensorFormat& format) {
  constexpr int kInFlight = 4;
  const std::string_view scales = format.unit == "i8" ? "" : format.unit == "f16" ? ", 1, 1, 0" : ", 1, 1";
  Loop loop{std::string(format.unit), std::string(format.sum), 128, "  wgmma.fence.sync.aligned;\n",
            2.0 * 64 * 256 * format.depth * kInFlight * kThreads / 128};
  for (int i = 0; i < kInFlight; ++i) {
    loop.body +=
        fmt::format("  wgmma.mma_async.sync.aligned.m64n256k{0}.{1}.{2}.{2} {3}, {{%a, %a, %a, %a}}, %b, 1{4};\n",
                    format.depth, format.sum, format.operand, sums_text(0, 128), scales);
  }
  loop.body += "  wgmma.commit_group.sync.aligned;\n  wgmma.wait_group.sync.aligned 0;\n";
  return loop;
}

std::vector<Loop> loops_for(int sm) {
  std::vector<Loop> loops{scalar_loop("f32"), scalar_loop("f64")};
  // From sm_100 to sm_119, mma.sync reaches only a part of what the tensor cores can do.
  if (sm >= 100 && sm < 120) return loops;
  for (const TensorFormat& format : tensor_formats(sm))
    loops.push_back(sm == kHopper ? wgmma_loop(format) : mma_loop(format));
  return loops;
}

/// The sums start from the sink and end there, so that the assembler can drop nothing.
std::string kernel_text(const Loop& loop) {
  std::string text = fmt::format(R"(
.visible .entry loop_{0}(.param .u64 sink, .param .u64 turns) {{
  .shared .align 128 .b8 tile[8192];
  .reg .{1} %sum<{2}>, %zero;
  .reg .b64 %sink, %turns, %b;
  .reg .b32 %a;
  .reg .pred %more;
  ld.param.u64 %sink, [sink];
  ld.param.u64 %turns, [turns];
  ld.volatile.global.{1} %zero, [%sink];
  ld.volatile.global.b32 %a, [%sink];
  mov.u64 %b, tile;
  bfe.u64 %b, %b, 4, 14;
  or.b64 %b, %b, 0x1000080000;
)",
                                 loop.unit, loop.type, loop.sums);
  for (int i = 0; i < loop.sums; ++i)
    text += fmt::format("  add.{} %sum{}, %zero, {};\n", loop.type, i,
                        std::to_string(i) + (loop.type == "s32" ? "" : ".0"));
  text += "again:\n" + loop.body +
          "  sub.u64 %turns, %turns, 1;\n  setp.ne.u64 %more, %turns, 0;\n  @%more bra.uni again;\n";
  for (int i = 0; i < loop.sums; i += loop.sums / kChains)
    text += fmt::format("  add.{} %zero, %zero, %sum{};\n", loop.type, i);
  return text + fmt::format("  st.global.{} [%sink+8], %zero;\n  ret;\n}}\n", loop.type);
}

double best_seconds(const GpuContext& context, const std::function<void()>& work) {
  constexpr int kTries = 3;
  const cuda::Driver& driver = context.driver();
  const cuda::Event start = context.create_event();
  const cuda::Event end = context.create_event();
  double best = HUGE_VAL;
  for (int i = 0; i < kTries; ++i) {
    work();  // Keeps the GPU busy while the next is queued.
    context.require(driver.record_event(start, nullptr), "record an event");
    work();
    context.require(driver.record_event(end, nullptr), "record an event");
    context.wait();
    float milliseconds = 0;
    context.require(driver.elapsed_ms(&milliseconds, start, end), "read an event");
    best = std::min(best, milliseconds * 1e-3);
  }
  return best;
}

double measure_bandwidth(const GpuContext& context, const PtxModule& helpers) {
  const size_t bytes = std::min<size_t>(size_t{2} << 30, context.device().memory_bytes >> 24 << 21);
  const cuda::Address buffer = context.allocate(bytes);
  context.require(context.driver().set_words(buffer, 0x3f812345, bytes / 4, nullptr), "fill a buffer");
  const auto copy = [&] {
    context.require(context.driver().copy_on_device(buffer, buffer + bytes / 2, bytes / 2, nullptr), "copy a buffer");
  };
  const auto read = [&] { read_through(helpers, buffer, bytes); };
  return static_cast<double>(bytes) / std::min(best_seconds(context, copy), best_seconds(context, read));
}

}  // namespace

DeviceFacts facts_of(const GpuContext& context) {
  const DeviceInfo& device = context.device();
  DeviceFacts facts{fmt::format("cuda:{}", device.index),      device.name,    device.sm, device.multiprocessors,
                    static_cast<int64_t>(device.memory_bytes), device.l2_bytes};
  if (const auto kilohertz = context.attribute(cuda::DeviceAttribute::ClockRate)) facts.sm_clock_mhz = *kilohertz / 1e3;
  if (const auto kilohertz = context.attribute(cuda::DeviceAttribute::MemoryClockRate))
    facts.memory_clock_mhz = *kilohertz / 1e3;
  facts.bus_bits = context.attribute(cuda::DeviceAttribute::MemoryBusWidth);
  return facts;
}

std::vector<Peak> peaks_by_formula(const DeviceFacts& device) {
  std::vector<Peak> peaks{{"dram"}, {"f32"}, {"f64"}};
  if (device.memory_clock_mhz && device.bus_bits)
    peaks[0].formula = 2 * *device.memory_clock_mhz * 1e6 * *device.bus_bits / 8;
  const auto* rates = std::ranges::find(kRates, device.sm, &Rates::sm);
  const bool is_known = rates != kRates.end() && device.sm_clock_mhz;
  const double scale = 2e6 * device.sm_clock_mhz.value_or(0) * device.multiprocessors;
  if (is_known) {
    peaks[1].formula = scale * rates->f32;
    peaks[2].formula = scale * rates->f64;
  }
  for (const TensorFormat& format : tensor_formats(device.sm)) {
    peaks.push_back({std::string(format.unit)});
    if (is_known) peaks.back().formula = scale * rates->f16_tensor * format.depth / 16;
  }
  return peaks;
}

bool are_held_back(const std::vector<Peak>& peaks, int sm) {
  // An H200 alone reaches 0.88 or more of each, and two processes that take turns get half each.
  constexpr double kLeastShare = 0.7;
  const bool has_known_tensor_rates = sm == 80 || sm == kHopper;
  return std::ranges::any_of(peaks, [&](const Peak& peak) {
    const bool is_judged = has_known_tensor_rates || peak.unit == "dram" || peak.unit == "f32";
    return is_judged && peak.measured && peak.formula && *peak.measured < kLeastShare * *peak.formula;
  });
}

std::string peak_ptx(int sm) {
  std::string text = sm == kHopper ? ".version 8.0\n.target sm_90a\n"
                     : sm >= 89    ? ".version 8.4\n.target sm_89\n"
                                   : ".version 7.0\n.target sm_80\n";
  text += ".address_size 64\n";
  for (const Loop& loop : loops_for(sm)) text += kernel_text(loop);
  return text;
}

void measure_peaks(const GpuContext& context, const PtxModule* helpers, std::vector<Peak>& peaks) {
  constexpr double kSeconds = 2e-3;
  constexpr double kUnknownRate = 1e12;
  const GpuContext::Scope scope(context);
  if (helpers == nullptr) return;
  peaks.front().measured = measure_bandwidth(context, *helpers);
  const std::optional<PtxModule> module = PtxModule::load(context, peak_ptx(context.device().sm));
  if (!module) return;
  const cuda::Address sink = context.allocate(16);
  context.require(context.driver().set_bytes(sink, 0, 16, nullptr), "clear a buffer");
  const unsigned blocks = 4 * context.device().multiprocessors;
  for (const Loop& loop : loops_for(context.device().sm)) {
    Peak& peak = *std::ranges::find(peaks, loop.unit, &Peak::unit);
    const double turns = std::ceil(kSeconds * peak.formula.value_or(kUnknownRate) / (loop.operations * blocks));
    const std::string name = "loop_" + loop.unit;
    const auto run = [&] { module->launch(name.c_str(), blocks, kThreads, {sink, static_cast<uint64_t>(turns)}); };
    peak.measured = turns * loop.operations * blocks / best_seconds(context, run);
  }
}

}  // namespace tilescope::profiler
