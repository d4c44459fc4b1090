// A stand-in for libcupti.so, which reads parameters as the words that NVIDIA's headers lay out. As the real one does,
// it takes no samples after the range profiler until that is de-initialised, and takes new code for the old until it
// has been finalised. FAKE_CUPTI_MOOD is "forbidden", "busy", "new", "silent" or "overflow".

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <string_view>

namespace {

using Word = uint64_t;

constexpr int kInvalidParameter = 1;
constexpr int kOutOfMemory = 8;
constexpr int kNotInitialized = 15;
constexpr int kBusy = 26;
constexpr int kNoPrivileges = 35;
constexpr int kPasses = 3;

const char* counters[] = {"dram__bytes_op_read", "dram__bytes_op_write", "sm__cycles_active", "smsp__inst_executed",
                          "sm__warps_active"};
const char* throughputs[] = {"dram__throughput", "sm__throughput"};
const char* suffixes[] = {".sum", ".avg"};
const char* reasons[] = {"smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
                         "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued"};

bool initialised = false;
bool attached = false;
bool stale = false;
bool finalised = false;
int pass = 0;
Word period = 0;
Word* buffer = nullptr;

bool in_mood(std::string_view mood) {
  const char* current = std::getenv("FAKE_CUPTI_MOOD");
  return current != nullptr && mood == current;
}

int access_status() { return in_mood("forbidden") ? kNoPrivileges : in_mood("busy") ? kBusy : 0; }
bool overflows() { return in_mood("overflow") && period < 14; }

template <class T>
T* at(Word address) {
  return reinterpret_cast<T*>(address);
}
template <class T>
Word word(T* address) {
  return reinterpret_cast<Word>(address);
}

void fill(Word* record, const char* function, Word address, uint32_t samples) {
  record[2] = address;
  record[4] = word(function);
  record[5] = std::size(reasons);
  for (uint32_t reason = 0; reason < std::size(reasons); ++reason)
    at<Word>(record[6])[reason] = Word{samples} << 32 | reason;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuptiGetVersion(unsigned* version) { return *version = in_mood("new") ? 140000 : 26, 0; }
int cuptiFinalize() { return attached = stale = false, finalised = true, 0; }

int cuptiPCSamplingEnable(Word*) { return stale = attached, attached = true, access_status(); }
int cuptiPCSamplingDisable(Word*) { return 0; }
int cuptiPCSamplingStart(Word*) { return 0; }
int cuptiPCSamplingGetNumStallReasons(Word* p) { return *at<size_t>(p[3]) = std::size(reasons), 0; }

int cuptiPCSamplingGetStallReasons(Word* p) {
  for (uint32_t i = 0; i < std::size(reasons); ++i) {
    at<uint32_t>(p[4])[i] = i;
    std::strncpy(at<char*>(p[5])[i], reasons[i], 128);
  }
  return 0;
}

int cuptiPCSamplingSetConfigurationAttribute(Word* p) {
  for (const Word* setting = at<Word>(p[4]); setting < at<Word>(p[4]) + 4 * p[3]; setting += 4) {
    if (setting[0] == 1) period = setting[1];
    if (setting[0] == 8) buffer = at<Word>(setting[1]);
  }
  return 0;
}

int cuptiPCSamplingStop(Word*) {
  if (initialised || in_mood("silent") || overflows()) return 0;
  const char* name = stale && !in_mood("overflow") ? "the kernel before" : "twice";
  fill(at<Word>(buffer[7]), name, 0x10, 30);
  fill(at<Word>(buffer[7]) + 8, name, 0x20, 10);
  fill(at<Word>(buffer[7]) + 16, "another", 0x10, 500);
  return buffer[4] = 3, 0;
}

int cuptiPCSamplingGetData(Word*) { return buffer[4] = 0, overflows() ? kOutOfMemory : 0; }

int cuptiProfilerInitialize(Word*) { return finalised && !attached ? kNotInitialized : (initialised = true, 0); }
int cuptiProfilerDeInitialize(Word*) { return initialised = false, 0; }
int cuptiDeviceGetChipName(Word* p) { return p[3] = word("FK100"), 0; }
int cuptiProfilerGetCounterAvailability(Word* p) { return p[3] = 1, access_status(); }
int cuptiProfilerHostInitialize(Word* p) { return p[5] = 1, 0; }
int cuptiProfilerHostDeinitialize(Word*) { return 0; }

int cuptiProfilerHostGetBaseMetrics(Word* p) {
  const auto kind = static_cast<int>(p[3]);
  p[4] = kind == 0 ? word(counters) : word(throughputs);
  return p[5] = kind == 0 ? std::size(counters) : kind == 2 ? std::size(throughputs) : 0, 0;
}

int cuptiProfilerHostGetSubMetrics(Word* p) { return p[5] = std::size(suffixes), p[6] = word(suffixes), 0; }
int cuptiProfilerHostConfigAddMetrics(Word*) { return 0; }
int cuptiProfilerHostGetConfigImageSize(Word* p) { return p[3] = 1, 0; }
int cuptiProfilerHostGetConfigImage(Word*) { return 0; }

int cuptiRangeProfilerEnable(Word* p) { return pass = 0, p[3] = 1, access_status(); }
int cuptiRangeProfilerDisable(Word*) { return 0; }
int cuptiRangeProfilerGetCounterDataSize(Word* p) { return p[7] = 1, 0; }
int cuptiRangeProfilerCounterDataImageInitialize(Word*) { return 0; }
int cuptiRangeProfilerSetConfig(Word* p) { return p[0] == 90 ? 0 : kInvalidParameter; }
int cuptiRangeProfilerStart(Word*) { return 0; }
int cuptiRangeProfilerStop(Word* p) { return *reinterpret_cast<bool*>(&p[5]) = ++pass == kPasses, 0; }
int cuptiRangeProfilerDecodeData(Word*) { return pass == kPasses ? 0 : kInvalidParameter; }

/// A metric's value is the length of its name.
int cuptiProfilerHostEvaluateToGpuValues(Word* p) {
  for (Word i = 0; i < p[7]; ++i) {
    const std::string_view name = at<const char*>(p[6])[i];
    at<double>(p[8])[i] = name.starts_with("sm__warps_active") ? NAN : static_cast<double>(name.size());
  }
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
