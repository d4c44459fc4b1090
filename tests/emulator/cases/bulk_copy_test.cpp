// mbarriers, tensor maps and bulk copies: what they do, and what the emulator must refuse.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/emulator/cases/snippet.h"

namespace tilescope::emulator {
namespace {

using testing::HasSubstr;

// Shared memory holds data from byte 0, a tensor map from 768 and two mbarriers from 896.
const std::string kMap = shared_at(768);
const std::string kFull = shared_at(896);
const std::string kEmpty = shared_at(904);
const std::string kScratch = "ptr addrspace(1) %scratch";

std::string in_thread(int thread, const std::string& body) { return only_if("eq", thread, body); }
std::string in_first_warp(const std::string& body) { return only_if("ult", 32, body); }
std::string in_second_warp(const std::string& body) { return only_if("uge", 32, body); }

std::string init(const std::string& barrier, int count) {
  return in_thread(0, ptx(fmt::format("mbarrier.init.shared::cta.b64 [$0], {};", count), {barrier}));
}
std::string inval(const std::string& barrier) {
  return in_thread(0, ptx("mbarrier.inval.shared::cta.b64 [$0];", {barrier}));
}
std::string arrive(const std::string& barrier) { return ptx("mbarrier.arrive.shared::cta.b64 _, [$0];", {barrier}); }
std::string expect_bytes(int bytes) {
  return ptx("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", {kFull, fmt::format("i32 {}", bytes)});
}
std::string wait(const std::string& barrier, int parity) {
  return ptx(
      "{ .reg .pred done; waiting: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;\n\t"
      "@!done bra waiting; }",
      {barrier, fmt::format("i32 {}", parity)});
}

const std::string kTwoBarriers = init(kFull, 1) + init(kEmpty, 1) + kBarrier;
const std::string kWrite = "store i32 %t, ptr addrspace(3) %mine\n";
const std::string kRead = "load i32, " + shared_at(160) + "\n";  // What thread 40 writes.
const std::string kReadOut = "%v = " + kRead + "store i32 %v, ptr addrspace(1) %mine.out\n";

TEST(Mbarrier, OrdersWhatCameBeforeAnArrival) {
  const auto handing_over = [](const std::string& writer, const std::string& reader) {
    return kTwoBarriers + in_second_warp(writer) + in_first_warp(reader);
  };
  const std::string release = kWrite + kWarpBarrier + in_thread(32, arrive(kFull));
  EXPECT_EQ(run_snippet(handing_over(release, wait(kFull, 0) + kReadOut))[5], 40);
  EXPECT_EQ(run_snippet(handing_over(release, in_thread(0, wait(kFull, 0)) + kWarpBarrier + kReadOut))[5], 40);
  EXPECT_EQ(run_snippet(handing_over(kWrite + in_thread(40, arrive(kFull)), wait(kFull, 0) + kReadOut))[5], 40);

  for (const std::string& body :
       {handing_over(release, in_thread(0, wait(kFull, 0)) + kRead), handing_over(release, wait(kFull, 1) + kRead),
        handing_over(kWrite + in_thread(32, arrive(kFull)), wait(kFull, 0) + kRead),
        handing_over(in_thread(40, arrive(kFull)) + kWrite, wait(kFull, 0) + kRead)}) {
    EXPECT_THAT(fault_of(body), HasSubstr("race")) << body;
  }
}

TEST(Mbarrier, RemembersWhenEachWarpRead) {
  const auto with_arrivals = [](int count) {
    return fault_of(init(kEmpty, count) + kBarrier + kRead + kWarpBarrier + in_thread(0, arrive(kEmpty)) +
                    (count == 2 ? in_thread(32, arrive(kEmpty)) : "") +
                    in_thread(0, wait(kEmpty, 0) + "store i32 0, " + shared_at(160)));
  };
  EXPECT_EQ(with_arrivals(2), "");
  EXPECT_THAT(with_arrivals(1), HasSubstr("race"));
}

TEST(Mbarrier, ElectsTheFirstLaneAndObeysPredicates) {
  const Words out = run_snippet(init(kFull, 2) + kBarrier + R"(
    %e = call i32 asm sideeffect "{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 $0, 1, 0, p; }", "=r"()
    store i32 %e, ptr addrspace(1) %mine.out
    %p = trunc i32 %e to i1
  )" + ptx("@$1 mbarrier.arrive.shared::cta.b64 _, [$0];", {kFull, "i1 %p"}) +
                                wait(kFull, 0));
  EXPECT_EQ(out[32], 1);
  EXPECT_EQ(out[33], 0);
}

TEST(Mbarrier, RefusesMisuse) {
  const std::string once = arrive(kFull);
  EXPECT_THAT(fault_of(kTwoBarriers + wait(kFull, 0)), HasSubstr("deadlock"));
  EXPECT_THAT(fault_of(kTwoBarriers + in_thread(0, wait(kFull, 0)) + kBarrier + in_thread(32, once)),
              HasSubstr("deadlock"));
  EXPECT_THAT(fault_of(once), HasSubstr("not an initialised mbarrier"));
  EXPECT_THAT(fault_of(kTwoBarriers + inval(kFull) + in_thread(0, once)), HasSubstr("not an initialised mbarrier"));
  EXPECT_THAT(fault_of(init(kFull, 1) + in_thread(32, once)), HasSubstr("race: uses the mbarrier"));
  EXPECT_THAT(fault_of(kTwoBarriers + init(kFull, 1)), HasSubstr("valid mbarrier"));
  EXPECT_THAT(fault_of(kTwoBarriers + "load i8, " + shared_at(903)), HasSubstr("valid mbarrier"));
  EXPECT_THAT(fault_of(kTwoBarriers + in_thread(32, once) + wait(kFull, 0) + inval(kFull)), HasSubstr("race"));
  EXPECT_EQ(fault_of(kTwoBarriers + inval(kFull) + init(kFull, 1) + inval(kFull) + kBarrier + "load i8, " + kFull), "");
  EXPECT_THAT(fault_of(init(kFull, 0)), HasSubstr("cannot count 0"));
  EXPECT_THAT(fault_of(kTwoBarriers + wait(kFull, 2)), HasSubstr("parity"));
  EXPECT_THAT(fault_of(kTwoBarriers + in_thread(0, once + once)), HasSubstr("before any wait"));
  EXPECT_THAT(fault_of(kTwoBarriers + in_thread(0, once) + wait(kFull, 0) + in_thread(33, once)),
              HasSubstr("may miss"));
  EXPECT_THAT(fault_of(ptx("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; }", {kFull})),
              HasSubstr("may give up"));
}

const std::string kAcquire = ptx("fence.proxy.tensormap::generic.acquire.gpu [$0], 128;", {kScratch});

/// Boxes of 8 rows of 16 words, in a tensor of 10 rows of 22 that are 32 apart.
struct Map {
  std::string tensor = "%in";
  int swizzle = 0;
  std::string change;  ///< A last statement.
  bool zeroed = true;

  std::string publish() const {
    std::string text =
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [$0], $1;"
        "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [$0], 0, 128;";
    const std::vector<std::pair<std::string, std::string>> fields{
        {"rank", "1"},           {"elemtype", "2"},          {"swizzle_mode", std::to_string(swizzle)},
        {"box_dim", "0, 16"},    {"box_dim", "1, 8"},        {"global_dim", "0, 22"},
        {"global_dim", "1, 10"}, {"element_stride", "0, 1"}, {"element_stride", "1, 1"},
        {"fill_mode", "0"},      {"interleave_layout", "0"}};
    for (const auto& [field, operands] : fields) {
      text += fmt::format("tensormap.replace.tile.{}.shared::cta.b1024.b32 [$0], {};\n\t", field, operands);
    }
    if (!change.empty()) text += "tensormap.replace.tile." + change;
    return in_first_warp(
        in_thread(1, zeroed ? "store <32 x i32> zeroinitializer, " + kMap : "") + kWarpBarrier +
        in_thread(0, ptx(text, {kMap, "ptr addrspace(1) " + tensor})) +
        ptx("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [$0], [$1], 128;",
            {kScratch, kMap}));
  }
  std::string ready() const { return publish() + in_thread(0, kAcquire) + init(kFull, 1) + init(kEmpty, 2) + kBarrier; }
};

std::string load(int column = 0, int row = 0, int destination = 0) {
  return ptx("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1, {$2, $3}], [$4];",
             {shared_at(destination), kScratch, fmt::format("i32 {}", column), fmt::format("i32 {}", row), kFull});
}
std::string fetch(int column = 0, int row = 0) { return in_thread(0, expect_bytes(512) + load(column, row)); }

Words box_at(int column, int row, int swizzle = 0) {
  return run_snippet(Map{.swizzle = swizzle}.ready() + fetch(column, row) + wait(kFull, 0) +
                     copy_words("addrspace(3) @shared", "addrspace(1) %out", 128));
}

TEST(BulkCopy, LoadsABoxWithZerosOutsideTheTensor) {
  const Words corner = box_at(12, 4);
  EXPECT_EQ(corner[0], 4 * 32 + 12);
  EXPECT_EQ(corner[5 * 16 + 9], 9 * 32 + 21);
  EXPECT_EQ(corner[5 * 16 + 10], 0);
  EXPECT_EQ(corner[6 * 16], 0);
  const Words before = box_at(-4, -1);
  EXPECT_EQ(before[5], 0);
  EXPECT_EQ(before[2 * 16 + 3], 0);
  EXPECT_EQ(before[2 * 16 + 5], 32 + 1);
  // Rows of 64 bytes: rows 2 and 3 flip bit 0 of their chunks' numbers, and rows 6 and 7 both bits.
  const Words swizzled = box_at(0, 0, 2);
  EXPECT_EQ(swizzled[16 + 1], 32 + 1);
  EXPECT_EQ(swizzled[2 * 16 + 1], 2 * 32 + 5);
  EXPECT_EQ(swizzled[7 * 16 + 4], 7 * 32 + 8);
}

TEST(BulkCopy, LandsOnlyForThoseWhoWait) {
  const auto fault = [](const std::string& body) { return fault_of(Map().ready() + body); };
  const std::string landed = wait(kFull, 0);
  EXPECT_THAT(fault(fetch() + kBarrier + kRead), HasSubstr("nothing has waited for"));
  EXPECT_THAT(fault(fetch() + in_first_warp(landed) + kRead), HasSubstr("which a bulk copy wrote"));
  EXPECT_EQ(fault(fetch() + in_thread(40, landed) + kBarrier + kRead), "");
  EXPECT_THAT(fault(fetch()), HasSubstr("the block ends with a bulk copy"));
  EXPECT_THAT(fault(fetch() + inval(kFull)), HasSubstr("invalidates an mbarrier with a bulk copy"));
  EXPECT_THAT(fault(in_thread(0, expect_bytes(1024) + load()) + landed), HasSubstr("deadlock"));
  EXPECT_THAT(fault(in_thread(0, expect_bytes(256) + load()) + landed), HasSubstr("deadlock"));
  EXPECT_THAT(fault(in_thread(1, kRead) + in_thread(2, expect_bytes(512) + load())), HasSubstr("which thread 1 read"));
}

TEST(BulkCopy, RefillsABufferOnceEveryWarpHasReleasedIt) {
  const auto refill = [](const std::string& after_read, const std::string& before_refill) {
    return Map().ready() + fetch() + wait(kFull, 0) + kRead + after_read + kWarpBarrier + in_thread(0, arrive(kEmpty)) +
           in_thread(32, arrive(kEmpty)) + in_thread(0, before_refill) + fetch(4, 1) + wait(kFull, 1) + kReadOut;
  };
  EXPECT_EQ(run_snippet(refill(kProxyFence, wait(kEmpty, 0)))[63], 3 * 32 + 12);
  EXPECT_THAT(fault_of(refill("", wait(kEmpty, 0))),
              HasSubstr("read byte 160 of shared memory, and no fence.proxy.async"));
  EXPECT_THAT(fault_of(refill(kProxyFence, "")), HasSubstr("deadlock"));
}

TEST(BulkCopy, ChecksTheMap) {
  const auto changed = [](const std::string& change) { return fault_of(Map{.change = change}.ready() + fetch()); };
  EXPECT_THAT(changed("box_dim.shared::cta.b1024.b32 [$0], 1, 257;"), HasSubstr("a box_dim is 257"));
  EXPECT_THAT(changed("box_dim.shared::cta.b1024.b32 [$0], 0, 6;"), HasSubstr("row in bytes is 24"));
  EXPECT_THAT(changed("swizzle_mode.shared::cta.b1024.b32 [$0], 1;"), HasSubstr("row in bytes is 64"));
  EXPECT_THAT(changed("global_dim.shared::cta.b1024.b32 [$0], 1, 0;"), HasSubstr("a global_dim is 0"));
  EXPECT_THAT(changed("global_stride.shared::cta.b1024.b64 [$0], 0, 88;"), HasSubstr("a global_stride is 88"));
  EXPECT_THAT(changed("global_stride.shared::cta.b1024.b64 [$0], 0, 1024;"), HasSubstr("out of bounds"));
  EXPECT_THAT(changed("rank.shared::cta.b1024.b32 [$0], 2;"), HasSubstr("the rank"));
  EXPECT_THAT(fault_of(Map{.tensor = "inttoptr (i64 8 to ptr addrspace(1))"}.ready() + fetch()),
              HasSubstr("global_address"));
  EXPECT_THAT(fault_of(Map{.zeroed = false}.ready() + fetch()), HasSubstr("zeroed"));
  EXPECT_THAT(fault_of(Map().ready() + fetch(2, 0)), HasSubstr("the innermost coordinate is 2"));
  EXPECT_THAT(fault_of(Map().ready() + in_thread(0, load(0, 0, 64))), HasSubstr("misaligned"));

  const auto unacquired = HasSubstr("no fence.proxy.tensormap has acquired");
  EXPECT_THAT(fault_of(Map().publish() + kTwoBarriers + fetch()), unacquired);
  EXPECT_THAT(fault_of(Map().ready() + Map().publish() + fetch()), unacquired);
  EXPECT_THAT(fault_of(Map().publish() + kTwoBarriers + in_thread(0, kAcquire) + in_thread(32, load())), unacquired);
  EXPECT_THAT(fault_of(Map().publish() + in_thread(32, kAcquire)), HasSubstr("has released before"));
  EXPECT_THAT(fault_of(Map().ready() + fetch() + Map().publish()), HasSubstr("replaces a tensor map"));
}

TEST(BulkCopy, TakesGenericAddressesOnlyInPtx) {
  const std::string generic = R"(%generic = addrspacecast ptr addrspace(1) %scratch to ptr
                                 %map = getelementptr i8, ptr %generic, i32 0
                              )";
  const std::string acquire =
      R"(call void asm sideeffect "fence.proxy.tensormap::generic.acquire.gpu [$0], 128;", "l"(ptr %map)
      )";
  EXPECT_EQ(fault_of(generic + Map().publish() + kTwoBarriers + acquire + fetch() + wait(kFull, 0)), "");
  EXPECT_THAT(fault_of(generic + "load i32, ptr %map"), HasSubstr("addrspacecast"));
}

TEST(BulkCopy, GivesScratchMemoryFullOfGarbage) {
  const auto copy = copy_words("addrspace(1) %scratch", "addrspace(1) %out", 32);
  EXPECT_PRED1(is_garbage, run_snippet(copy, {}, 32)[31]);
  EXPECT_THAT(fault_of(copy), HasSubstr("byte 128 of the scratch memory"));
}

TEST(BulkCopy, StoresAClippedBox) {
  const std::string filled = Map{"%out"}.ready() + copy_words("addrspace(1) %in", "addrspace(3) @shared", 128);
  const std::string fenced = filled + kProxyFence + kBarrier;
  const auto store = [](const std::string& after, int row = 4) {
    return in_thread(0, ptx("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$0, {12, $1}], [$2];" + after,
                            {kScratch, fmt::format("i32 {}", row), shared_at(0)}));
  };
  const std::string commit = "cp.async.bulk.commit_group;";
  const std::string read = commit + "cp.async.bulk.wait_group.read 0;";

  Words expected(1024);
  for (int row = 0; row < 6; ++row) {
    for (int column = 0; column < 10; ++column) expected[(4 + row) * 32 + 12 + column] = row * 16 + column;
  }
  EXPECT_EQ(run_snippet(fenced + store(read) + kBarrier + kWrite), expected);

  const std::string reload = in_thread(0, R"(%p = getelementptr i32, ptr addrspace(1) %out, i32 141
                                             %v = load i32, ptr addrspace(1) %p
                                             store i32 %v, ptr addrspace(1) %out)");
  EXPECT_EQ(run_snippet(fenced + store(read) + reload)[0], 0);
  EXPECT_EQ(run_snippet(fenced + store(commit + "cp.async.bulk.wait_group 0;") + reload)[0], 1);

  EXPECT_THAT(fault_of(filled + kBarrier + store(read)), HasSubstr("no fence.proxy.async"));
  EXPECT_THAT(fault_of(fenced + store(read) + kWrite), HasSubstr("race"));
  EXPECT_THAT(fault_of(fenced + store(commit + "cp.async.bulk.wait_group.read 1;") + kBarrier + kWrite),
              HasSubstr("is reading it"));
  EXPECT_THAT(fault_of(fenced + store("cp.async.bulk.wait_group 0;")), HasSubstr("ends while a bulk store"));
  EXPECT_THAT(fault_of(fenced + store(read, -1)), HasSubstr("negative"));
}

}  // namespace
}  // namespace tilescope::emulator
