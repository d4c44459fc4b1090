#include "profiler/analysis/warp_trace.h"

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>

#include "core/abi.h"
#include "core/diff/readers.h"

namespace tilescope::profiler {
namespace {

using diff::is_among;
using diff::Opcode;

constexpr int kTensorShift = 44;  // Each tensor gets an address range of its own, far from any other number.
constexpr int kSharedShift = 20;
constexpr int kExactTurns = 2;  // After these, what a loop changes becomes unknown, which lets the warp leave it.
constexpr int kMostTurns = 8;
constexpr int kMostWarpsWithTasks = 8;
constexpr size_t kMostAccesses = 4;
constexpr size_t kMostForkedRegisters = 50'000;
constexpr size_t kMostPasses = 12;  // A walk's steps, in lengths of the kernel.

using Extents = std::array<int64_t, 3>;

/// The launch's arguments, as `ld.param` sees them.
class Arguments {
 public:
  Arguments(const Report& build, const PtxKernel& kernel) : tensors_(tensors_of(*build.launch)) {
    for (size_t index = 0; index < std::min(build.abi.size(), kernel.parameters.size()); ++index) {
      uint64_t offset = 0;
      add(build.abi[index], index < 64 ? uint64_t{1} << index : 0, offset, fields_[kernel.parameters[index]]);
    }
  }

  WarpValue load(int name, uint64_t offset, int bytes, bool is_signed) const {
    const auto found = fields_.find(name);
    if (found == fields_.end()) return {};
    for (const Field& field : found->second) {
      if (offset < field.offset || offset - field.offset >= field.bytes || offset + bytes > field.offset + field.bytes)
        continue;
      const int spare = 64 - 8 * bytes;
      const uint64_t top = field.bits >> 8 * (offset - field.offset) << spare;
      WarpValue value = WarpValue::uniform(is_signed ? static_cast<int64_t>(top) >> spare : top >> spare);
      value.unaligned_by = field.unaligned_by;
      return value;
    }
    return {};
  }

  const NamedTensor* tensor_at(uint64_t address) const {
    const uint64_t number = ((address >> (kTensorShift - 1)) + 1) / 2;
    return number >= 1 && number <= tensors_.size() ? &tensors_[number - 1] : nullptr;
  }

 private:
  struct Field {
    uint64_t offset;
    uint64_t bytes;
    uint64_t bits;
    uint64_t unaligned_by;
  };

  void add(const AbiParameter& parameter, uint64_t mark, uint64_t& offset, std::vector<Field>& fields) const {
    if (parameter.tensor_map) return;
    if (is_structure(parameter)) {
      for (const AbiParameter& member : parameter.table) add(member, 0, offset, fields);
      return;
    }
    const uint64_t bytes = parameter.pointer ? 8 : byte_size(parameter.dtype);
    Field field{(offset + bytes - 1) / bytes * bytes, bytes, parameter.bits};
    offset = field.offset + bytes;
    if (parameter.pointer) {
      const auto tensor = std::ranges::find(tensors_, parameter.tensor, &NamedTensor::name);
      if (tensor == tensors_.end()) return;
      field.bits = (static_cast<uint64_t>(tensor - tensors_.begin() + 1) << kTensorShift) +
                   tensor->spec.offset * byte_size(tensor->spec.dtype);
    }
    if (field.bits % 16 != 0) field.unaligned_by = mark;
    fields.push_back(field);
  }

  std::vector<NamedTensor> tensors_;
  std::unordered_map<int, std::vector<Field>> fields_;
};

struct WarpPlace {
  Extents grid;
  Extents block;
  Extents cluster;
  Extents block_index;
  int warp = 0;
};

WarpValue special_register(std::string_view name, const WarpPlace& place) {
  WarpValue value{.known = kAllLanes};
  if (name == "%laneid") {
    for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = lane;
    return value;
  }
  if (name == "WARP_SZ") return WarpValue::uniform(kLanes);
  const Extents& cluster = place.cluster;
  const auto in_cluster = [&](int axis) { return place.block_index[axis] % cluster[axis]; };
  if (name == "%cluster_ctarank") {
    return WarpValue::uniform(in_cluster(0) + cluster[0] * (in_cluster(1) + cluster[1] * in_cluster(2)));
  }
  if (!name.ends_with(".x") && !name.ends_with(".y") && !name.ends_with(".z")) return {};
  const int axis = name.back() - 'x';
  name.remove_suffix(2);
  if (name == "%ntid") return WarpValue::uniform(place.block[axis]);
  if (name == "%ctaid") return WarpValue::uniform(place.block_index[axis]);
  if (name == "%nctaid") return WarpValue::uniform(place.grid[axis]);
  if (name == "%clusterid") return WarpValue::uniform(place.block_index[axis] / cluster[axis]);
  if (name == "%nclusterid") return WarpValue::uniform(place.grid[axis] / cluster[axis]);
  if (name == "%cluster_ctaid") return WarpValue::uniform(in_cluster(axis));
  if (name != "%tid") return {};
  for (int lane = 0; lane < kLanes; ++lane) {
    int64_t thread = place.warp * kLanes + lane;
    for (int inner = 0; inner < axis; ++inner) thread /= place.block[inner];
    value.lanes[lane] = thread % place.block[axis];
  }
  return value;
}

bool is_access(const PtxInstruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return is_among(opcode.base(), "ld ldu st atom red cp ldmatrix stmatrix") &&
         !opcode.has("param const local bulk mbarrier") &&
         std::ranges::any_of(instruction.operands, &PtxOperand::is_address);
}

/// Runs one warp. Lanes that part wait at the lowest instruction, so they meet again where their paths do.
class Walk {
 public:
  Walk(const PtxKernel& kernel, const Arguments& arguments, const WarpPlace& place, std::span<const int> accesses)
      : kernel_(kernel), arguments_(arguments), accesses_(accesses), visits_(kernel.instructions.size() + 1) {
    for (const std::string_view name : kernel.names) state_.registers.push_back(special_register(name, place));
    for (size_t i = 0; i < kernel.shared_variables.size(); ++i) {
      state_.registers[kernel.shared_variables[i]] = WarpValue::uniform(i << kSharedShift);
    }
    const int64_t threads = place.block[0] * place.block[1] * place.block[2] - place.warp * kLanes;
    state_.waiting[0] = threads >= kLanes ? kAllLanes : (LaneSet{1} << threads) - 1;
  }

  WarpTrace run() {
    for (size_t steps = 0; steps < kMostPasses * kernel_.instructions.size(); ++steps) {
      if (state_.waiting.empty() && !resume_fork()) break;
      const auto [index, lanes] = *state_.waiting.begin();
      state_.waiting.erase(state_.waiting.begin());
      if (index < kernel_.instructions.size()) step(index, lanes);
    }
    return std::move(trace_);
  }

 private:
  struct State {
    std::vector<WarpValue> registers;
    std::map<int, LaneSet> waiting;  ///< The lanes at each instruction.
  };

  using Fork = std::pair<int, State>;  ///< With the instruction that it resumes at.

  bool resume_fork() {
    const auto is_unvisited = [&](int index) { return visits_[index] == 0; };
    if (forks_.empty() || std::ranges::none_of(accesses_, is_unvisited)) return false;
    auto fork = std::ranges::find_if(forks_, is_unvisited, &Fork::first);
    if (fork == forks_.end()) --fork;
    state_ = std::move(fork->second);
    forks_.erase(fork);
    return true;
  }

  WarpValue read(const PtxTerm& term) const {
    if (term.name < 0) return WarpValue::uniform(term.constant);
    WarpValue value = state_.registers[term.name];
    if (term.constant == 0 && !term.negated) return value;
    for (uint64_t& lane : value.lanes) lane = term.negated ? ~lane : lane + term.constant;
    return value;
  }

  void send(int index, LaneSet lanes) {
    if (lanes != 0 && index >= 0) state_.waiting[index] |= lanes;
  }

  void step(int index, LaneSet lanes) {
    const PtxInstruction& instruction = kernel_.instructions[index];
    ++visits_[index];
    const WarpValue guard = read(instruction.guard);
    const LaneSet surely = lanes & guard.true_lanes();
    const LaneSet perhaps = lanes & ~guard.known;
    const std::string_view base = instruction.opcode.base();
    if (is_among(base, "ret exit trap brx")) return send(index + 1, lanes & ~surely);
    if (base == "bra") return branch(index, lanes, surely, perhaps);
    send(index + 1, lanes);
    if (is_access(instruction)) record(instruction, surely | perhaps, guard.unaligned_by);

    const std::span<const PtxTerm> results = instruction.results();
    const std::vector<WarpValue> values = results.empty() ? std::vector<WarpValue>() : evaluate(instruction);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].name < 0) continue;
      WarpValue& held = state_.registers[results[i].name];
      held.known &= ~(surely | perhaps);
      if (i >= values.size()) continue;
      held.known |= values[i].known & surely;
      held.unaligned_by = values[i].unaligned_by;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (has_lane(surely, lane)) held.lanes[lane] = values[i].lanes[lane];
      }
    }
  }

  std::vector<WarpValue> evaluate(const PtxInstruction& instruction) {
    const Opcode opcode = instruction.opcode;
    if (opcode.base() == "ld" && opcode.has("param") && instruction.operands.size() == 2) {
      const std::string_view type = opcode.text.substr(opcode.text.rfind('.') + 1);
      const int bytes = type.empty() ? 0 : diff::whole_number(type.substr(1)).value_or(0) / 8;
      const PtxTerm& address = instruction.operands[1].terms[0];
      std::vector<WarpValue> values;
      for (size_t i = 0; bytes > 0 && bytes <= 8 && i < instruction.results().size(); ++i) {
        values.push_back(arguments_.load(address.name, address.constant + i * bytes, bytes, type.front() == 's'));
      }
      return values;
    }
    if (instruction.operands.size() < 2 || instruction.operands[1].is_address || instruction.results().size() > 2)
      return {};
    sources_.clear();
    for (const PtxOperand& operand : std::span(instruction.operands).subspan(1)) {
      for (const PtxTerm& term : operand.terms) sources_.push_back(read(term));
    }
    return compute(instruction, sources_);
  }

  void branch(int index, LaneSet lanes, LaneSet surely, LaneSet perhaps) {
    const int target = kernel_.instructions[index].target;
    if (target < 0) return;
    LaneSet taken = surely;
    if (perhaps != 0) {
      // Go the less trodden way first, and keep the other for later.
      const bool jumps = visits_[target] < visits_[index + 1];
      const int other = jumps ? index + 1 : target;
      if (forked_.size() * kernel_.names.size() < kMostForkedRegisters && forked_.insert(index).second) {
        forks_.emplace_back(other, State{state_.registers, {{other, perhaps | (jumps ? lanes & ~surely : surely)}}});
      }
      if (jumps) taken |= perhaps;
    }
    send(index + 1, lanes & ~taken);
    if (taken != 0 && target <= index) {
      const int turns = ++turns_[index];
      if (turns > kMostTurns) return;
      if (turns >= kExactTurns) forget_results(target, index, taken);
    }
    send(target, taken);
  }

  void forget_results(int first, int last, LaneSet lanes) {
    for (int index = first; index < last; ++index) {
      for (const PtxTerm& result : kernel_.instructions[index].results()) {
        if (result.name >= 0) state_.registers[result.name].known &= ~lanes;
      }
    }
  }

  void record(const PtxInstruction& instruction, LaneSet lanes, uint64_t unaligned_by) {
    const Opcode opcode = instruction.opcode;
    const bool is_copy = opcode.base() == "cp";
    if (opcode.base().ends_with("matrix")) lanes &= opcode.has("x4") ? kAllLanes : opcode.has("x2") ? 0xffff : 0xff;
    // A masked copy reads no bytes, and still writes zeros.
    LaneSet reading = lanes;
    if (is_copy && instruction.operands.size() == 4 && !opcode.has("L2")) {
      const WarpValue size = read(instruction.operands[3].terms[0]);
      unaligned_by |= size.unaligned_by;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (has_lane(size.known, lane) && static_cast<uint32_t>(size.lanes[lane]) == 0)
          reading &= ~(LaneSet{1} << lane);
      }
    }
    bool is_shared = opcode.has("shared");
    for (const PtxOperand& operand : instruction.operands) {
      if (!operand.is_address) continue;
      const WarpValue address = read(operand.terms[0]);
      add_access(instruction.line,
                 {is_shared, address.lanes, is_shared ? lanes : reading, "", unaligned_by | address.unaligned_by},
                 address.known);
      if (is_copy) is_shared = false;
    }
  }

  void add_access(int line, WarpAccess access, LaneSet known) {
    if (access.lanes == 0 || (access.lanes & ~known) != 0) return;
    if (access.is_shared) {
      for (uint64_t& address : access.addresses) address = static_cast<uint32_t>(address);
    } else {
      const NamedTensor* tensor = arguments_.tensor_at(access.addresses[std::countr_zero(access.lanes)]);
      if (tensor == nullptr) return;
      access.tensor = tensor->name;
    }
    if (std::vector<WarpAccess>& seen = trace_[line]; seen.size() < kMostAccesses) seen.push_back(std::move(access));
  }

  const PtxKernel& kernel_;
  const Arguments& arguments_;
  State state_;
  std::span<const int> accesses_;  ///< The instructions that no earlier walk has explained.
  std::vector<Fork> forks_;
  std::set<int> forked_;  ///< Each branch forks once.
  std::vector<int> visits_;
  std::map<int, int> turns_;  ///< How often each backward branch was taken.
  std::vector<WarpValue> sources_;
  WarpTrace trace_;
};

/// An odd block in the middle comes first, with an odd warp: zeros would hide strides and misalignment.
std::vector<WarpPlace> places_to_visit(const Report& build) {
  const Binary& binary = *build.binary;
  WarpPlace place{.block = {binary.threads, 1, 1}};
  if (const auto& block = binary.block; block && int64_t{(*block)[0]} * (*block)[1] * (*block)[2] == binary.threads) {
    std::ranges::copy(*block, place.block.begin());
  }
  for (int axis = 0; axis < 3; ++axis) {
    place.cluster[axis] = binary.cluster[axis];
    if (place.cluster[axis] < 1 || place.block[axis] < 1 || build.launch->grid[axis] < 1) return {};
    place.grid[axis] = std::min<int64_t>(build.launch->grid[axis], INT32_MAX) * place.cluster[axis];
    place.block_index[axis] = place.grid[axis] < 3 ? 0 : (place.grid[axis] / 2 - 1) | 1;
  }
  std::vector<WarpPlace> places;
  const int last_warp = (binary.threads - 1) / kLanes;
  for (const int warp : {std::min(1, last_warp), last_warp, 0}) {
    place.warp = warp;
    if (places.empty() || places.back().warp != warp) places.push_back(place);
  }
  place.block_index = {};
  places.push_back(place);
  // Some warps have a task of their own, such as writing a tensor map.
  for (place.warp = 2; place.warp < std::min(last_warp, kMostWarpsWithTasks); ++place.warp) places.push_back(place);
  return places;
}

}  // namespace

WarpTrace trace_warps(const Report& build) {
  const Listing* ptx = build.stage("ptx");
  if (ptx == nullptr || !build.binary || !build.launch) return {};
  const PtxKernel kernel = read_ptx_kernel(*ptx, build.binary->entry);
  const Arguments arguments(build, kernel);
  std::vector<int> unseen;
  for (int index = 0; index < kernel.instructions.size(); ++index) {
    if (is_access(kernel.instructions[index])) unseen.push_back(index);
  }
  WarpTrace trace;
  for (const WarpPlace& place : places_to_visit(build)) {
    if (unseen.empty()) break;
    trace.merge(Walk(kernel, arguments, place, unseen).run());
    std::erase_if(unseen, [&](int index) { return trace.contains(kernel.instructions[index].line); });
  }
  return trace;
}

}  // namespace tilescope::profiler
