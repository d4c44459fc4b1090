#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/disassembler.h"
#include "compiler/toolchain/listings.h"
#include "core/file.h"

namespace tilescope::toolchain {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kModule = R"(; ModuleID = 'k'
define ptx_kernel void @k(ptr %p) !dbg !3 {
  %hoisted = getelementptr float, ptr %p, i64 1, !dbg !9
  %x = load float, ptr %p, align 4, !dbg !5, !invariant.load !10
  %y = fadd float %x, %x, !dbg !6
  br label %end

end:                                              ; preds = %0
  store float %y, ptr %hoisted, align 4, !dbg !8
  ret void
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "k.py", directory: "/caf\C3\A9")
!2 = !DIFile(filename: "/lib/helper.py", directory: "/ignored")
!3 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 2, scopeLine: 2, unit: !0)
!4 = distinct !DILexicalBlockFile(scope: !3, file: !2, discriminator: 0)
!5 = !DILocation(line: 3, column: 9, scope: !3)
!6 = !DILocation(line: 20, column: 5, scope: !4, inlinedAt: !7)
!7 = distinct !DILocation(line: 4, column: 9, scope: !3)
!8 = !DILocation(line: 5, column: 5, scope: !3)
!9 = !DILocation(line: 0, scope: !3)
!10 = !{}
)";

constexpr const char* kPtx = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 p)
{
	.reg .b32 %r<4>;
	.reg .b64 %rd<3>;
	.loc	1 2 0   // café/k.py:2:0
	ld.param.b64 %rd1, [p];
	.loc	1 0 0
	add.s64 %rd2, %rd1, 4;
	.loc	1 3 9
	ld.global.b32 %r1, [%rd1];
	.loc	2 20 5  // helper.py:20:5 @[ helper.py:30:1 @[ k.py:4 ] ]
	ex2.approx.ftz.f32 %r2, %r1;
	.loc	1 4 9
	.loc	2 21 5, function_name $L__name, inlined_at 1 4 9
	div.rn.f32 %r3, %r2, %r1;
	.loc	1 5 5
	st.global.b32 [%rd2], %r3;
	ret;
}
	.file	1 "/caf\303\251/k.py"
	.file	2 "/lib/helper.py"
	.section	.debug_abbrev
	{
.b8 0
	}
	.section	.debug_str
	{
$L__name:
.b8 104, 0
	}
	.section	.debug_macinfo	{	}
)";

/// "file:line" of the first line that holds `part`, then of each caller.
std::string origin(const Listing& listing, std::string_view part) {
  for (const ListingLine& line : listing.lines) {
    if (line.text.find(part) == std::string::npos) continue;
    std::string text = line.source.file + ":" + std::to_string(line.source.line);
    for (const SourcePosition& caller : line.callers) text += " < " + caller.file + ":" + std::to_string(caller.line);
    return text;
  }
  return "absent";
}

Listing ptx_with(const std::string& from, const std::string& to) {
  std::string text = kPtx;
  return ptx_listing(text.replace(text.find(from), from.size(), to));
}

TEST(LlvmListing, MovesDebugMetadataIntoPositions) {
  const Listing listing = llvm_listing(kModule);
  EXPECT_EQ(origin(listing, "@k(ptr %p) {"), "/café/k.py:2");
  EXPECT_EQ(origin(listing, "align 4, !invariant.load !10"), "/café/k.py:3");
  EXPECT_EQ(origin(listing, "fadd"), "/lib/helper.py:20 < /café/k.py:4");
  for (const char* part : {"%hoisted =", "br label", "end:", "ret void"})
    EXPECT_EQ(origin(listing, part), "/café/k.py:5");
  for (const char* part : {"!dbg", "!DI", "llvm.dbg"}) EXPECT_EQ(origin(listing, part), "absent");
  EXPECT_EQ(listing.lines.back().text, "!10 = !{}");
}

TEST(PtxListing, FollowsLocDirectives) {
  const Listing listing = ptx_listing(kPtx);
  EXPECT_EQ(origin(listing, ".target"), ":0");
  EXPECT_EQ(origin(listing, ".entry"), "/café/k.py:2");
  EXPECT_EQ(origin(listing, "add.s64"), "/café/k.py:5");
  EXPECT_EQ(origin(listing, "ex2"), "/lib/helper.py:20 < /lib/helper.py:30 < /café/k.py:4");
  EXPECT_EQ(origin(listing, "div.rn"), "/lib/helper.py:21 < /café/k.py:4");
  EXPECT_EQ(origin(listing, ".debug_abbrev"), "absent");
  EXPECT_EQ(listing.lines[20].text, "\tret;");
}

TEST(Assembler, LinksEveryInstructionToItsPtxAndSource) {
  Listing ptx = ptx_listing(kPtx);
  const Tool ptxas = find_ptxas();
  const Assembly assembly = assemble(ptxas, ptx, {"sm_80"});
  EXPECT_GT(assembly.resources.registers, 0);
  const Listing sass = disassemble(find_nvdisasm(ptxas.version()), assembly.cubin, "k", ptx).sass;
  EXPECT_EQ(origin(sass, "LDG"), "/café/k.py:3");
  EXPECT_EQ(origin(sass, "MUFU.EX2"), origin(ptx, "ex2"));
  EXPECT_EQ(origin(sass, "RET.REL"), origin(ptx, "div.rn"));
  uint32_t next_address = 0;
  for (const ListingLine& line : sass.lines) {
    EXPECT_GT(line.source.line, 0) << line.text;
    if (line.text.ends_with(':')) continue;
    EXPECT_EQ(line.address, std::exchange(next_address, next_address + 16));
    EXPECT_TRUE(line.ptx_line) << line.text;
  }
}

TEST(Disassembler, ShowsOneKernelAndLinksPtxThatHasNoSourceLines) {
  const std::string other = ".visible .entry other() { .shared .b8 s[64]; st.volatile.shared.b8 [s], 1; trap; }\n";
  Listing ptx = ptx_listing(kPtx + other);
  const Assembly assembly = assemble(find_ptxas(), ptx, {"sm_80", "k"});
  EXPECT_EQ(assembly.resources.shared_bytes, 0);
  EXPECT_EQ(assemble(find_ptxas(), ptx, {"sm_80", "other"}).resources.shared_bytes, 64);
  for (ListingLine& line : ptx.lines) line = {line.text};
  const Listing sass = disassemble(find_nvdisasm(), assembly.cubin, "k", ptx).sass;
  EXPECT_EQ(origin(sass, "STS"), "absent");
  EXPECT_THAT(origin(sass, "LDG"), testing::EndsWith("k.py:3"));
  EXPECT_THAT(origin(ptx, "ld.global"), testing::EndsWith("k.py:3"));
}

TEST(Assembler, PlacesAnErrorInTheSource) {
  try {
    assemble(find_ptxas(), ptx_with("ld.global.b32", "ld.nowhere.b32"), {"sm_80"});
    FAIL();
  } catch (const InputError& error) {
    EXPECT_EQ(error.diagnostic().code, "ptxas");
    EXPECT_EQ(error.diagnostic().position.line, 3);
    EXPECT_THAT(error.what(), HasSubstr("line 13 of the PTX"));
  }
}

TEST(Assembler, TellsBadFlagsFromAnOldTool) {
  EXPECT_THAT([&] { assemble(find_ptxas(), ptx_listing(kPtx), {"sm_80", "k", {"--bogus"}}); },
              ThrowsMessage<InputError>(HasSubstr("ptxas_flags")));
  EXPECT_THAT([&] { assemble(find_ptxas(), ptx_with("8.0", "99.0"), {"sm_80"}); },
              ThrowsMessage<MachineError>(HasSubstr("99.0")));
}

TEST(Assembler, ReadsResources) {
  EXPECT_EQ(
      parse_resources("ptxas info    : Compiling entry function 'k' for 'sm_80'\n"
                      "    24 bytes stack frame, 20 bytes spill stores, 36 bytes spill loads\n"
                      "ptxas info    : Used 255 registers, used 1 barriers, 4096 bytes smem, 368 bytes cmem[0]\n"),
      (Resources{255, 20, 4096}));
}

class FakeToolkits : public testing::Test {
 protected:
  FakeToolkits() { setenv("TILESCOPE_CUDA_PATH", (folder.file("a") + ":" + folder.file("b")).c_str(), 1); }
  ~FakeToolkits() override { unsetenv("TILESCOPE_CUDA_PATH"); }

  void add(const std::string& name, const std::string& version) {
    const std::string script = "#!/bin/sh\necho >> \"$0.calls\"\necho 'tools, release 1.0, V" + version + "'\n";
    chmod(folder.write(name, script).c_str(), 0755);
  }

  TemporaryDirectory folder;
};

TEST_F(FakeToolkits, TakesEachPieceFromTheFirstThatSuits) {
  add("a/bin/ptxas", "12.4.131");
  add("b/bin/ptxas", "12.9.86");
  add("a/bin/nvdisasm", "12.4.127");
  add("b/bin/nvdisasm", "13.0.85");
  const std::string libdevice = folder.write("b/nvvm/libdevice/libdevice.10.bc", "");
  EXPECT_EQ(newest_ptx_version(find_ptxas(parse_target("sm_90"))), 84);
  EXPECT_EQ(newest_ptx_version(find_ptxas(parse_target("sm_120"))), 88);
  EXPECT_THAT([] { find_ptxas(parse_target("sm_110")); }, ThrowsMessage<MachineError>(HasSubstr("12.9.86")));
  EXPECT_EQ(find_nvdisasm("12.4.131").version(), "12.4.127");
  EXPECT_EQ(find_nvdisasm("12.9.86").version(), "13.0.85");
  EXPECT_EQ(find_libdevice(), libdevice);
  EXPECT_EQ(read_file(folder.file("a/bin/ptxas.calls")), "\n");
}

TEST_F(FakeToolkits, SaysWhatIsMissingOrBroken) {
  add("a/bin/ptxas", "rubbish");
  EXPECT_THAT([] { find_ptxas(); }, ThrowsMessage<MachineError>(HasSubstr("a/bin/ptxas does not run")));
  EXPECT_THAT([] { find_nvdisasm(); }, ThrowsMessage<MachineError>(HasSubstr("install the CUDA toolkit")));
  EXPECT_THAT(find_libdevice, ThrowsMessage<MachineError>(HasSubstr("libdevice was not found")));
}

}  // namespace
}  // namespace tilescope::toolchain
