#include "tests/emulator/cases/snippet.h"

#include <fmt/format.h>

namespace tilescope::emulator {
namespace {

std::string fresh_name() {
  static int count = 0;
  return "piece" + std::to_string(count++);
}

}  // namespace

Words run_snippet(const std::string& body, const Words& in, int threads, int shared_bytes) {
  const std::string text = R"(
    target triple = "nvptx64-nvidia-cuda"
    @shared = external addrspace(3) global [0 x i8], align 1024
    define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %scratch) {
    entry:
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %mine.in = getelementptr i32, ptr addrspace(1) %in, i32 %t
      %mine.out = getelementptr i32, ptr addrspace(1) %out, i32 %t
      %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %t
    )" + body + "\nret void }";
  const int words = shared_bytes;
  const TensorSpec spec{.dtype = DType::U32, .shape = {words}, .strides = {1}};
  TensorSet tensors({{"in", spec}, {"out", spec}});
  for (int i = 0; i < words; ++i) tensors.set_bits(tensors.at("in"), i, i < in.size() ? in[i] : i);
  const Abi abi{{"in", DType::U32, true, "in"},
                {"out", DType::U32, true, "out"},
                {.name = "scratch", .pointer = true, .scratch = Scratch{128, 128}}};
  run({text, threads, shared_bytes, 100'000}, abi, {1, 1, 1}, tensors);
  Words out;
  for (int i = 0; i < words; ++i) out.push_back(tensors.bits(tensors.at("out"), i));
  return out;
}

std::string fault_of(const std::string& body, int threads, int shared_bytes) {
  try {
    run_snippet(body, {}, threads, shared_bytes);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string ptx(const std::string& text, const std::vector<std::string>& operands) {
  std::vector<char> constraints;
  for (const std::string& operand : operands) {
    const bool wide = operand.starts_with("i64") || operand.starts_with("ptr addrspace(1)");
    constraints.push_back(operand.starts_with("i1 ") ? 'b' : wide ? 'l' : 'r');
  }
  return fmt::format("call void asm sideeffect \"{}\", \"{}\"({})\n", text, fmt::join(constraints, ","),
                     fmt::join(operands, ", "));
}

std::string shared_at(int byte) {
  return fmt::format("ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 {})", byte);
}

std::string only_if(const std::string& comparison, int bound, const std::string& body) {
  return fmt::format(R"(%{0} = icmp {1} i32 %t, {2}
                        br i1 %{0}, label %{0}.then, label %{0}.end
                        {0}.then: {3}
                        br label %{0}.end
                        {0}.end:
                     )",
                     fresh_name(), comparison, bound, body);
}

std::string copy_words(const std::string& from, const std::string& to, int count) {
  return fmt::format(R"(br label %{0}
                        {0}:
                        %{0}.step = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
                        br label %{0}.loop
                        {0}.loop:
                        %{0}.i = phi i32 [%t, %{0}], [%{0}.next, %{0}.loop]
                        %{0}.from = getelementptr i32, ptr {1}, i32 %{0}.i
                        %{0}.to = getelementptr i32, ptr {2}, i32 %{0}.i
                        %{0}.word = load i32, ptr {3} %{0}.from
                        store i32 %{0}.word, ptr {4} %{0}.to
                        %{0}.next = add i32 %{0}.i, %{0}.step
                        %{0}.more = icmp ult i32 %{0}.next, {5}
                        br i1 %{0}.more, label %{0}.loop, label %{0}.end
                        {0}.end:
                     )",
                     fresh_name(), from, to, from.substr(0, from.find(' ')), to.substr(0, to.find(' ')), count);
}

}  // namespace tilescope::emulator
