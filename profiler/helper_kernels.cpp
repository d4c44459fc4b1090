#include "profiler/helper_kernels.h"

namespace tilescope::profiler {

std::optional<PtxModule> PtxModule::load(const GpuContext& context, const std::string& ptx) {
  cuda::Module module = nullptr;
  if (context.load_module(&module, ptx.c_str()) != cuda::Status::Success) return std::nullopt;
  return PtxModule(context, module);
}

void PtxModule::launch(const char* name, unsigned blocks, unsigned threads, std::vector<uint64_t> arguments) const {
  const cuda::Driver& driver = context_->driver();
  cuda::Function function = nullptr;
  context_->require(driver.module_function(&function, module_, name), "find a helper kernel");
  std::vector<void*> addresses;
  for (uint64_t& argument : arguments) addresses.push_back(&argument);
  context_->require(driver.launch(function, blocks, 1, 1, threads, 1, 1, 0, nullptr, addresses.data(), nullptr),
                    "launch a helper kernel");
}

std::string helper_ptx() {
  return R"(.version 7.0
.target sm_80
.address_size 64

.visible .entry stamp(.param .u64 to) {
  .reg .b64 %to, %cycles, %time, %wide;
  .reg .b32 %sm;
  ld.param.u64 %to, [to];
  mov.u64 %cycles, %clock64;
  mov.u64 %time, %globaltimer;
  mov.u32 %sm, %smid;
  cvt.u64.u32 %wide, %sm;
  st.global.u64 [%to], %cycles;
  st.global.u64 [%to+8], %time;
  st.global.u64 [%to+16], %wide;
  ret;
}

.visible .entry spin(.param .u64 nanoseconds) {
  .reg .b64 %end, %now;
  .reg .pred %early;
  ld.param.u64 %end, [nanoseconds];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  ret;
}

.visible .entry read(.param .u64 start) {
  .reg .b64 %at;
  .reg .b32 %block, %thread, %word<4>;
  .reg .pred %needed;
  ld.param.u64 %at, [start];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.wide.u32 %at, %block, 4096, %at;
  mad.wide.u32 %at, %thread, 16, %at;
  ld.global.v4.u32 {%word0, %word1, %word2, %word3}, [%at];
  lop3.b32 %word0, %word0, %word1, %word2, 0x96;
  sub.u32 %word0, %word0, %word3;
  setp.eq.u32 %needed, %word0, 0x5eed;
  @%needed st.global.u32 [%at], %word0;
  ret;
}
)";
}

void read_through(const PtxModule& helpers, cuda::Address start, size_t bytes) {
  helpers.launch("read", bytes / 4096, 256, {start});
}

}  // namespace tilescope::profiler
