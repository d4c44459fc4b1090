// The PTX statements for mbarriers, tensor maps, bulk copies and their fences. Operands come in the order of the text.

#include <algorithm>

#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

/// A statement with its modifiers still to be read.
struct Statement {
  const Site& site;
  Mnemonic name;

  bool has(size_t operands) const { return name.done() && site.inputs.size() == operands; }

  /// `action` takes the block and the operands.
  template <class Action>
  std::optional<Operation> with(size_t operands, Action action) const {
    if (!has(operands)) return std::nullopt;
    return Operation{site, [action](Block& block, Operands values) { action(block, values.in); }};
  }
};

void wait_for_phase(Block& block, uint64_t* in) {
  const auto address = static_cast<uint32_t>(in[1]);
  block.mbarriers().start_wait(block.thread(), address, in[2]);
  block.wait_until([&] { return block.mbarriers().is_complete(address, in[2]); });
  block.mbarriers().finish_wait(block.thread(), address);
  in[0] = 1;
}

std::optional<Operation> mbarrier(Statement statement) {
  const std::string verb = statement.name.take({"init", "inval", "arrive.expect_tx", "arrive", "try_wait.parity"});
  if (statement.name.take({"shared::cta.b64", "shared.b64"}).empty()) return std::nullopt;
  if (verb == "init") {
    return statement.with(
        2, [](Block& block, const uint64_t* in) { block.mbarriers().initialise(block.thread(), in[0], in[1]); });
  }
  if (verb == "inval") {
    return statement.with(
        1, [](Block& block, const uint64_t* in) { block.mbarriers().invalidate(block.thread(), in[0]); });
  }
  if (verb.starts_with("arrive")) {
    const bool expects = verb != "arrive";
    return statement.with(expects ? 3 : 2, [expects](Block& block, const uint64_t* in) {
      block.mbarriers().arrive(block.thread(), in[1], expects ? in[2] : 0);
    });
  }
  return verb.empty() ? std::nullopt : statement.with(3, wait_for_phase);
}

std::optional<Operation> replace_field(Statement statement) {
  for (const EncodedMap::Field& field : EncodedMap::fields()) {
    if (!statement.name.take_all(field.name)) continue;
    if (!statement.name.take_all("shared::cta.b1024.b" + std::to_string(8 * field.bytes))) break;
    const bool indexed = field.count > 1;
    return statement.with(indexed ? 3 : 2, [field, indexed](Block& block, const uint64_t* in) {
      const uint64_t index = indexed ? in[1] : 0;
      if (index >= field.count) throw Error("a tensor map has no such dimension");
      // The whole map is read and written, as nothing says where a field lies.
      const Threads thread = Threads::one(block.thread());
      std::array<std::byte, sizeof(EncodedMap)> map;
      block.shared().read(thread, in[0], map, map.size());
      std::copy_n(reinterpret_cast<const std::byte*>(&in[indexed ? 2 : 1]), field.bytes,
                  &map[field.offset + index * field.bytes]);
      block.shared().write(thread, in[0], map, map.size());
    });
  }
  return std::nullopt;
}

void require_map_size(uint64_t size) {
  if (size != sizeof(EncodedMap)) throw Error("a tensor map has 128 bytes");
}

void publish_map(Block& block, const WarpOperands& lanes) {
  const uint64_t* in = lanes[0].in;
  for (const Operands lane : lanes) {
    if (!std::equal(in, in + 3, lane.in)) throw Error("divergent: the lanes of a warp give different operands");
  }
  require_map_size(in[2]);
  block.ordering().pass_warp_barrier(block.thread() / kWarpSize);
  block.bulk_copies().publish_map(Threads::warp_of(block.thread()), in[0], in[1]);
  block.ordering().pass_warp_barrier(block.thread() / kWarpSize);
}

std::optional<Operation> tensor_copy(Statement statement) {
  const std::string dimensions = statement.name.take({"1d", "2d", "3d", "4d", "5d"});
  if (dimensions.empty()) return std::nullopt;
  const size_t rank = dimensions[0] - '0';
  const auto corner = [rank](const uint64_t* first) { return std::vector<int32_t>(first, first + rank); };
  if (statement.name.take_all("shared::cluster.global.mbarrier::complete_tx::bytes")) {
    return statement.with(rank + 3, [=](Block& block, const uint64_t* in) {
      block.bulk_copies().load(block.thread(), in[0], in[1], corner(in + 2), in[rank + 2]);
    });
  }
  if (!statement.name.take_all("global.shared::cta.bulk_group")) return std::nullopt;
  return statement.with(rank + 2, [=](Block& block, const uint64_t* in) {
    block.bulk_copies().store(block.thread(), in[0], corner(in + 1), in[rank + 1]);
  });
}

void elect(Block& /*block*/, const WarpOperands& lanes) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    uint64_t* in = lanes[lane].in;
    if (in[2] != 0xffffffff) throw Error("the member mask must name the whole warp");
    in[0] = 0;
    in[1] = lane == 0;
  }
}

}  // namespace

std::optional<Operation> async_statement(const Site& site) {
  Statement statement{site, Mnemonic(site.name)};
  Mnemonic& name = statement.name;
  if (name.take_all("mbarrier")) return mbarrier(statement);
  if (name.take_all("tensormap.replace.tile")) return replace_field(statement);
  if (name.take_all("cp.async.bulk.tensor")) return tensor_copy(statement);
  if (name.take_all("cp.async.bulk.commit_group")) {
    return statement.with(0, [](Block& block, const uint64_t*) { block.bulk_copies().commit(block.thread()); });
  }
  if (name.take_all("cp.async.bulk.wait_group")) {
    const bool only_reading = name.take_all("read");
    return statement.with(1, [only_reading](Block& block, const uint64_t* in) {
      block.bulk_copies().wait(block.thread(), static_cast<int64_t>(in[0]), only_reading);
    });
  }
  if (name.take_all("fence.proxy.async")) {
    // Only shared memory is checked, for which the global form does nothing.
    const bool shared = name.take({"shared::cta", "global"}) != "global";
    return statement.with(0, [shared](Block& block, const uint64_t*) {
      if (shared) block.shared().fence_proxy(block.thread());
    });
  }
  if (name.take_all("fence.proxy.tensormap::generic.acquire.gpu")) {
    return statement.with(2, [](Block& block, const uint64_t* in) {
      require_map_size(in[1]);
      block.bulk_copies().acquire_map(block.thread(), in[0]);
    });
  }
  const bool elects = name.take_all("elect.sync");
  if (!elects &&
      !name.take_all("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned")) {
    return std::nullopt;
  }
  if (!statement.has(3)) return std::nullopt;
  return Operation{.site = site, .in_warp = elects ? elect : publish_map};
}

}  // namespace tilescope::emulator
