// Inline PTX made of wgmma statements, which a whole warp runs at once.

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "tests/emulator/block.h"
#include "tests/emulator/wgmma_product.h"

namespace tilescope::emulator {
namespace {

using Words = std::vector<std::string>;

/// One wgmma.mma_async. Its operands are the numbers after the dollar signs.
struct Multiplication {
  WgmmaProduct product;
  std::vector<size_t> accumulators;
  std::vector<size_t> a;  ///< A descriptor, or four registers.
  size_t b = 0;
  bool adds = true;
};

std::optional<DType> take_factor_type(Mnemonic& name) {
  static const std::map<std::string, DType> types{
      {"f16", DType::F16},     {"bf16", DType::BF16}, {"tf32", DType::F32}, {"e4m3", DType::F8E4M3},
      {"e5m2", DType::F8E5M2}, {"s8", DType::I8},     {"u8", DType::U8}};
  for (const auto& [spelling, dtype] : types) {
    if (name.take_all(spelling)) return dtype;
  }
  return std::nullopt;
}

/// Reads "m64nNkK.D.A.B", and takes only what the ISA lists.
std::optional<WgmmaProduct> take_product(Mnemonic& name) {
  int columns = 0;
  int depth = 0;
  for (int n = 8; n <= 256 && columns == 0; n += 8) {
    for (const int k : {8, 16, 32}) {
      if (name.take_all("m64n" + std::to_string(n) + "k" + std::to_string(k)))
        std::tie(columns, depth) = std::pair(n, k);
    }
  }
  const std::string accumulator = name.take({"f32", "s32"});
  const std::optional<DType> a = take_factor_type(name);
  const std::optional<DType> b = take_factor_type(name);
  if (!a || !b || !name.done() || depth * byte_size(*a) != WgmmaProduct::kDepthBytes) return std::nullopt;
  const bool matched = byte_size(*a) == 1 ? byte_size(*b) == 1 && is_float(*a) == is_float(*b) : a == b;
  if (!matched || accumulator != (is_float(*a) ? "f32" : "s32")) return std::nullopt;
  if (!is_float(*a) && columns > 32 && columns % 16 != 0) return std::nullopt;
  return WgmmaProduct{columns, {*a}, {*b}};
}

/// Either a fence, multiplications and perhaps a commit; or a commit or a wait alone.
class WgmmaSnippet {
 public:
  explicit WgmmaSnippet(const Site& site) : site_(site), ties_(site.outputs.size(), -1) {
    const Words constraints = words_of(site.constraints, ",");
    for (size_t i = 0; i < site.inputs.size(); ++i) {
      const std::string& constraint = constraints.at(site.outputs.size() + i);
      if (std::isdigit(constraint[0]) != 0) ties_.at(std::stoi(constraint)) = static_cast<int>(i);
    }
    for (const std::string& statement : words_of(site.name, ";")) {
      if (const Words words = words_of(statement, " \t\n,{}"); !words.empty()) parse(words);
    }
  }

  void operator()(Block& block, const WarpOperands& lanes) const {
    const int warp = block.thread() / kWarpSize;
    WgmmaQueue& queue = block.warpgroups().queue(warp);
    std::vector<WarpRegister> outputs(ties_.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      for (int lane = 0; lane < kWarpSize; ++lane) {
        outputs[i][lane] = ties_[i] < 0 ? garbage_word(i + lane) : lanes[lane].in[ties_[i]];
      }
    }
    if (!multiplications_.empty()) multiply(block, lanes, outputs);
    if (commits_) queue.commit();
    if (pending_) {
      queue.wait(*pending_, block.shared(), Threads::warp_of(block.thread()));
      for (WarpRegister& output : outputs) queue.resolve(output, false);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      for (size_t i = 0; i < outputs.size(); ++i) lanes[lane].out[i] = outputs[i][lane];
    }
  }

 private:
  void parse(const Words& words) {
    Mnemonic name(words[0]);
    if (pending_) reject_ptx(site_);
    if (words == Words{"wgmma.fence.sync.aligned"}) {
      fenced_ = true;
    } else if (words == Words{"wgmma.commit_group.sync.aligned"} && !commits_) {
      commits_ = true;
    } else if (words[0] == "wgmma.wait_group.sync.aligned" && words.size() == 2 && std::isdigit(words[1][0]) != 0) {
      pending_ = std::stoi(words[1]);
    } else if (name.take_all("wgmma.mma_async.sync.aligned") && !commits_) {
      if (!fenced_) throw Error("a wgmma.fence must come before " + words[0]);
      multiplications_.push_back(parse_multiplication(name, std::span(words).subspan(1)));
    } else {
      reject_ptx(site_);
    }
  }

  Multiplication parse_multiplication(Mnemonic& name, std::span<const std::string> words) const {
    const std::optional<WgmmaProduct> product = take_product(name);
    if (!product || ties_.size() > WgmmaQueue::kMaxResults) reject_ptx(site_);
    std::vector<size_t> operands;
    for (; !words.empty() && words[0].starts_with('$'); words = words.subspan(1)) {
      operands.push_back(std::stoul(words[0].substr(1)));
    }
    const size_t count = product->columns / 2;
    if (operands.size() != count + 2 && operands.size() != count + 5) reject_ptx(site_);
    Multiplication result{*product, {operands.begin(), operands.begin() + count}};
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((operands[i] < ties_.size()) != (i < count) || operands[i] >= ties_.size() + site_.inputs.size()) {
        reject_ptx(site_);
      }
      if (i >= count) result.a.push_back(operands[i] - ties_.size());
    }
    result.b = result.a.back();
    result.a.pop_back();

    const auto take_flag = [&] {
      if (words.empty() || (words[0] != "0" && words[0] != "1")) reject_ptx(site_);
      return std::exchange(words, words.subspan(1))[0] == "1";
    };
    result.adds = take_flag();
    for (int scale = 0; scale < 2 && is_float(product->a.dtype); ++scale) {
      if (!take_flag()) reject_ptx(site_);
    }
    if (byte_size(product->a.dtype) == 2) {
      result.product.a.transposed = result.a.size() == 1 && take_flag();
      result.product.b.transposed = take_flag();
    }
    if (!words.empty()) reject_ptx(site_);
    return result;
  }

  void multiply(Block& block, const WarpOperands& lanes, std::vector<WarpRegister>& outputs) const {
    const Threads warp = Threads::warp_of(block.thread());
    WgmmaQueue& queue = block.warpgroups().queue(warp.first / kWarpSize);
    for (WarpRegister& output : outputs) queue.resolve(output, true);

    std::vector<uint64_t> descriptors;
    const auto descriptor = [&](size_t input) {
      if (std::ranges::any_of(lanes, [&](Operands lane) { return lane.in[input] != lanes[0].in[input]; })) {
        throw Error("divergent: the lanes of a warp give different descriptors");
      }
      return descriptors.emplace_back(lanes[0].in[input]);
    };
    std::vector<uint32_t> chunks;
    for (const auto& [product, accumulators, a, b, adds] : multiplications_) {
      const WgmmaProduct::Matrix left = a.size() == 1
                                            ? product.a_from_shared(block.shared(), warp, descriptor(a[0]), chunks)
                                            : product.a_from_registers(fragment(lanes, a));
      const WgmmaProduct::Matrix right = product.b_from_shared(block.shared(), warp, descriptor(b), chunks);
      for (size_t i = 0; i < accumulators.size(); ++i) {
        if (!adds) outputs[accumulators[i]] = {};
        product.accumulate(left, right, static_cast<int>(i), outputs[accumulators[i]]);
      }
    }
    block.warpgroups().check_agreement(warp.first / kWarpSize, site_, descriptors);
    queue.issue(outputs, std::move(chunks));
  }

  static std::array<WarpRegister, 4> fragment(const WarpOperands& lanes, const std::vector<size_t>& inputs) {
    std::array<WarpRegister, 4> registers;
    for (size_t i = 0; i < registers.size(); ++i) {
      for (int lane = 0; lane < kWarpSize; ++lane) registers[i][lane] = lanes[lane].in[inputs[i]];
    }
    return registers;
  }

  Site site_;
  std::vector<int> ties_;  ///< For each output, the input that it starts as, or -1.
  std::vector<Multiplication> multiplications_;
  bool fenced_ = false;
  bool commits_ = false;
  std::optional<int> pending_;
};

}  // namespace

Operation wgmma_operation(const Site& site) {
  Operation operation{.site = site, .in_warp = WgmmaSnippet(site)};
  // The whole text would drown a message.
  if (const size_t start = site.name.find("wgmma.mma_async"); start != std::string::npos) {
    operation.site.name = words_of(site.name.substr(start), " \t\n{")[0];
  }
  return operation;
}

}  // namespace tilescope::emulator
