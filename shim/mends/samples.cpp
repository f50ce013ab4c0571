#include "samples.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/Support/KnownBits.h"

#include <random>

using namespace llvm;

namespace {
/// A fault shows in about one sample of four at worst, such as when two sign bits must both be set.
constexpr unsigned sampleCount = 48;
/// Further than the back end's own matchers look.
constexpr unsigned deepest = 16;

using Samples = SmallVector<APInt, 0>;

/// What `v_perm_b32` makes of the eight bytes in `high` and `low`.
APInt permute(const APInt &high, const APInt &low, const APInt &selectors) {
  APInt bytes = high.concat(low), result(32, 0);
  for (unsigned start = 0; start < 32; start += 8) {
    unsigned selector = selectors.extractBitsAsZExtValue(8, start);
    if (selector < 8)
      result.insertBits(bytes.extractBits(8, selector * 8), start);
    else if (selector > 12 || (selector < 12 && bytes[(selector - 8) * 16 + 15]))
      result.setBits(start, start + 8);
  }
  return result;
}

APInt extend(const APInt &value, unsigned width, bool isSigned) {
  return isSigned ? value.sextOrTrunc(width) : value.zextOrTrunc(width);
}

APInt dotOfBytes(const APInt &left, const APInt &right, APInt sum, bool isSigned) {
  for (unsigned start = 0; start < 32; start += 8)
    sum += extend(left.extractBits(8, start), 32, isSigned) * extend(right.extractBits(8, start), 32, isSigned);
  return sum;
}

APInt productOf24Bits(const APInt &left, const APInt &right, bool isSigned) {
  return extend(left.trunc(24), 32, isSigned) * extend(right.trunc(24), 32, isSigned);
}

class Sampler {
  /// An operation's result, given one sample of each operand.
  using Rule = std::function<APInt(ArrayRef<APInt>)>;

  SelectionDAG &graph;
  bool followsSums;
  DenseMap<SDValue, Samples> known;
  std::mt19937_64 random;

  APInt randomBits(unsigned width) {
    SmallVector<uint64_t, 2> words(APInt::getNumWords(width));
    std::generate(words.begin(), words.end(), std::ref(random));
    return APInt(width, words);
  }

  /// Random numbers that have what the back end knows of `value`.
  Samples unknown(SDValue value) {
    unsigned width = value.getValueSizeInBits();
    KnownBits bits(width);
    unsigned significant = width;
    if (value.getValueType().isScalarInteger()) {
      bits = graph.computeKnownBits(value);
      significant = graph.ComputeMaxSignificantBits(value);
    }
    Samples samples;
    for (unsigned count = 0; count < sampleCount; ++count)
      samples.push_back((randomBits(significant).sext(width) & ~bits.Zero) | bits.One);
    return samples;
  }

  /// The operand at `position`, if it is a constant below `limit`.
  static std::optional<unsigned> countAt(SDValue value, unsigned position, unsigned limit) {
    auto *constant = dyn_cast<ConstantSDNode>(value.getOperand(position));
    return constant && constant->getAPIntValue().ult(limit) ? std::optional<unsigned>(constant->getZExtValue())
                                                           : std::nullopt;
  }

  Rule ruleForIntrinsic(SDValue value) const {
    unsigned intrinsic = value.getConstantOperandVal(0);
    bool isSigned = intrinsic == Intrinsic::amdgcn_sdot4 || intrinsic == Intrinsic::amdgcn_mul_i24;
    if (intrinsic == Intrinsic::amdgcn_perm)
      return [](ArrayRef<APInt> in) { return permute(in[1], in[2], in[3]); };
    if (!followsSums || value.getValueSizeInBits() != 32)
      return nullptr;
    if ((intrinsic == Intrinsic::amdgcn_udot4 || intrinsic == Intrinsic::amdgcn_sdot4) && countAt(value, 4, 1))
      return [=](ArrayRef<APInt> in) { return dotOfBytes(in[1], in[2], in[3], isSigned); };
    if (intrinsic == Intrinsic::amdgcn_mul_u24 || intrinsic == Intrinsic::amdgcn_mul_i24)
      return [=](ArrayRef<APInt> in) { return productOf24Bits(in[1], in[2], isSigned); };
    return nullptr;
  }

  /// The back end's own opcodes are known only by name.
  Rule ruleForTarget(SDValue value) const {
    std::string name = value->getOperationName(&graph);
    bool isSigned = StringRef(name).contains("_I");
    if (name == "AMDGPUISD::PERM")
      return [](ArrayRef<APInt> in) { return permute(in[0], in[1], in[2]); };
    if (followsSums && value.getValueSizeInBits() == 32 &&
        (name == "AMDGPUISD::MUL_U24" || name == "AMDGPUISD::MUL_I24"))
      return [=](ArrayRef<APInt> in) { return productOf24Bits(in[0], in[1], isSigned); };
    return nullptr;
  }

  Rule ruleFor(SDValue value) {
    unsigned width = value.getValueSizeInBits(), opcode = value.getOpcode();
    if (opcode == ISD::BITCAST)
      return [](ArrayRef<APInt> in) { return in[0]; };
    if (opcode == ISD::BUILD_VECTOR)
      return [width](ArrayRef<APInt> in) {
        APInt all(width, 0);
        unsigned each = width / in.size();
        for (auto [position, element] : enumerate(in))
          all.insertBits(element.trunc(each), position * each);
        return all;
      };
    if (value.getValueType().isVector())
      return nullptr;
    switch (opcode) {
    case ISD::ADD:
      return followsSums ? [](ArrayRef<APInt> in) { return in[0] + in[1]; } : Rule();
    case ISD::MUL:
      return followsSums ? [](ArrayRef<APInt> in) { return in[0] * in[1]; } : Rule();
    case ISD::OR:
      return [](ArrayRef<APInt> in) { return in[0] | in[1]; };
    case ISD::AND:
      return isa<ConstantSDNode>(value.getOperand(1)) ? [](ArrayRef<APInt> in) { return in[0] & in[1]; } : Rule();
    case ISD::SHL:
      return countAt(value, 1, width) ? [](ArrayRef<APInt> in) { return in[0].shl(in[1]); } : Rule();
    case ISD::SRL:
      return countAt(value, 1, width) ? [](ArrayRef<APInt> in) { return in[0].lshr(in[1]); } : Rule();
    case ISD::SRA:
      return countAt(value, 1, width) ? [](ArrayRef<APInt> in) { return in[0].ashr(in[1]); } : Rule();
    case ISD::FSHR:
      if (std::optional<unsigned> count = countAt(value, 2, width))
        return [=](ArrayRef<APInt> in) { return in[0].concat(in[1]).extractBits(width, *count); };
      return nullptr;
    case ISD::BSWAP:
      return [](ArrayRef<APInt> in) { return in[0].byteSwap(); };
    case ISD::TRUNCATE:
    case ISD::ZERO_EXTEND:
    case ISD::SIGN_EXTEND:
      return [=](ArrayRef<APInt> in) { return extend(in[0], width, opcode == ISD::SIGN_EXTEND); };
    case ISD::ANY_EXTEND:
      return [=](ArrayRef<APInt> in) { return randomBits(width - in[0].getBitWidth()).concat(in[0]); };
    case ISD::SIGN_EXTEND_INREG:
    case ISD::AssertSext:
    case ISD::AssertZext: {
      unsigned kept = cast<VTSDNode>(value.getOperand(1))->getVT().getSizeInBits();
      return [=](ArrayRef<APInt> in) { return extend(in[0].trunc(kept), width, opcode != ISD::AssertZext); };
    }
    case ISD::EXTRACT_VECTOR_ELT: {
      EVT vector = value.getOperand(0).getValueType();
      unsigned each = vector.getScalarSizeInBits();
      if (std::optional<unsigned> position = countAt(value, 1, vector.getVectorNumElements()))
        return [=](ArrayRef<APInt> in) {
          APInt result = randomBits(width);
          result.insertBits(in[0].extractBits(each, *position * each), 0);
          return result;
        };
      return nullptr;
    }
    case ISD::INTRINSIC_WO_CHAIN:
      return ruleForIntrinsic(value);
    default:
      return value->isTargetOpcode() ? ruleForTarget(value) : nullptr;
    }
  }

  Samples compute(SDValue value, unsigned depth) {
    // A type that is an operand has no value.
    if (value.getValueType() == MVT::Other)
      return Samples(sampleCount);
    if (auto *constant = dyn_cast<ConstantSDNode>(value))
      return Samples(sampleCount, constant->getAPIntValue());
    Rule rule = depth < deepest ? ruleFor(value) : nullptr;
    if (!rule)
      return unknown(value);
    SmallVector<Samples, 3> operands;
    for (SDValue operand : value->op_values())
      operands.push_back(sample(operand, depth + 1));
    Samples results;
    SmallVector<APInt, 4> one(operands.size());
    for (unsigned number = 0; number < sampleCount; ++number) {
      for (auto [slot, all] : zip(one, operands))
        slot = all[number];
      results.push_back(rule(one));
    }
    return results;
  }

public:
  Sampler(SelectionDAG &graph, bool followsSums) : graph(graph), followsSums(followsSums) {}

  Samples sample(SDValue value, unsigned depth = 0) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Samples samples = compute(value, depth);
    return known[value] = std::move(samples);
  }
};
} // namespace

bool gpu_opt::agreeOnSamples(SelectionDAG &graph, SDValue before, SDValue after, bool followsSums) {
  Sampler sampler(graph, followsSums);
  Samples expected = sampler.sample(before);
  return sampler.sample(after) == expected;
}
