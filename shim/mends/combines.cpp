#include "combines.h"
#include "active.h"
#include "mends/override.h"
#include "samples.h"
#include "../subtarget_hook.h"

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/Target/TargetMachine.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
using CombineOverride = Override<TargetLowering, &TargetLowering::PerformDAGCombine>;

/// AMD merges a sum into the addition of a carry that follows, though the carry out then counts both.
bool losesCarry(SDNode *node) {
  return (node->getOpcode() == ISD::UADDO_CARRY || node->getOpcode() == ISD::USUBO_CARRY) && node->hasAnyUseOfValue(1);
}

/// NVIDIA makes a wide product of a shift that is extended with its sign. For the top bit the factor is negative.
bool widensShiftIntoSign(SDNode *node) {
  if (node->getOpcode() != ISD::SIGN_EXTEND || node->getOperand(0).getOpcode() != ISD::SHL)
    return false;
  SDValue shift = node->getOperand(0);
  auto *count = dyn_cast<ConstantSDNode>(shift.getOperand(1));
  return count && count->getAPIntValue() == shift.getScalarValueSizeInBits() - 1;
}

/// AMD takes a float that is not "ordered and unequal" to a constant for that constant, though it may be a NaN.
bool takesNanForConstant(SDNode *node) {
  if (node->getOpcode() != ISD::SELECT || node->getOperand(0).getOpcode() != ISD::SETCC)
    return false;
  SDValue test = node->getOperand(0), otherwise = node->getOperand(2);
  return cast<CondCodeSDNode>(test.getOperand(2))->get() == ISD::SETONE &&
         (otherwise == test.getOperand(0) || otherwise == test.getOperand(1));
}

/// AMD has an instruction for `x == 0 ? -1 : ctlz(x)`, and uses it on a narrow `x` as if that had 32 bits.
bool countsZerosOfWholeWord(SDNode *node) {
  if (node->getOpcode() != ISD::SELECT || node->getValueType(0).getScalarSizeInBits() >= 32)
    return false;
  return any_of(node->op_values(), [](SDValue arm) {
    return arm.getOpcode() == ISD::CTLZ || arm.getOpcode() == ISD::CTLZ_ZERO_UNDEF;
  });
}

/// AMD takes the signs for a vector of 16-bit floats from before their rounding, and then reads the wrong bit of each.
bool takesSignsOfWideFloats(SDNode *node) {
  EVT type = node->getValueType(0);
  return node->getOpcode() == ISD::FCOPYSIGN && type.isVector() && type.getScalarSizeInBits() == 16 &&
         node->getOperand(1).getOpcode() == ISD::FP_ROUND;
}

/// AMD negates a double that is made of two words in its upper word, and does the same to a whole vector.
bool negatesOnlyLastWord(SDNode *node) {
  return node->getOpcode() == ISD::FNEG && node->getValueType(0).isVector() &&
         node->getOperand(0).getOpcode() == ISD::BITCAST;
}

/// The rewrites that are refused before they start.
constexpr std::pair<StringLiteral, bool (*)(SDNode *)> refusals[] = {
    {"carries", losesCarry},
    {"shifts-into-sign", widensShiftIntoSign},
    {"selected-nans", takesNanForConstant},
    {"narrow-leading-zeros", countsZerosOfWholeWord},
    {"signs-of-doubles", takesSignsOfWideFloats},
    {"negated-vectors", negatesOnlyLastWord},
};

/// AMD's selection makes an operand's modifier of a subtraction from either zero. It cannot see through a copy.
SDValue hideZero(SelectionDAG &graph, SDNode *node) {
  if (node->getOpcode() != ISD::FSUB || !isNullFPConstant(node->getOperand(0)) || node->getFlags().hasNoSignedZeros())
    return SDValue();
  EVT type = node->getValueType(0);
  SDValue zero(graph.getMachineNode(TargetOpcode::COPY, SDLoc(node), type, node->getOperand(0)), 0);
  return graph.getNode(ISD::FSUB, SDLoc(node), type, zero, node->getOperand(1), node->getFlags());
}

/// AMD can select `copysign` on two floats of one width only if they have one type.
SDValue matchSignsType(SelectionDAG &graph, SDNode *node) {
  if (node->getOpcode() != ISD::FCOPYSIGN)
    return SDValue();
  SDValue sign = node->getOperand(1);
  EVT type = node->getValueType(0);
  if (sign.getValueType() == type || sign.getValueSizeInBits() != type.getSizeInBits())
    return SDValue();
  return graph.getNode(ISD::FCOPYSIGN, SDLoc(node), type, node->getOperand(0), graph.getBitcast(type, sign));
}

/// To make a modifier of a mask on a pair, AMD's selection adds a node that it then does not select. So each element is
/// masked by itself.
SDValue maskOneSign(SelectionDAG &graph, SDNode *node) {
  if (node->getOpcode() != ISD::EXTRACT_VECTOR_ELT || node->getOperand(0).getValueType() != MVT::v2i32)
    return SDValue();
  SDValue logic = node->getOperand(0);
  ConstantSDNode *mask = ISD::isBitwiseLogicOp(logic.getOpcode()) ? isConstOrConstSplat(logic.getOperand(1)) : nullptr;
  if (!mask || !(mask->getAPIntValue().isSignMask() || mask->getAPIntValue().isMaxSignedValue()))
    return SDValue();
  SDLoc place(node);
  SDValue element = graph.getNode(ISD::EXTRACT_VECTOR_ELT, place, MVT::i32, logic.getOperand(0), node->getOperand(1));
  return graph.getNode(logic.getOpcode(), place, MVT::i32, element, SDValue(mask, 0));
}

/// The rewrites that steer AMD's selection past a fault. They are made in the last round, when no other can undo them.
constexpr std::pair<StringLiteral, SDValue (*)(SelectionDAG &, SDNode *)> detours[] = {
    {"subtractions-from-zero", hideZero},
    {"mixed-signs", matchSignsType},
    {"sign-masks-of-pairs", maskOneSign},
};

bool isDotOfBytes(SDValue value) {
  while (value.getOpcode() == ISD::TRUNCATE || ISD::isExtOpcode(value.getOpcode()))
    value = value.getOperand(0);
  return value.getOpcode() == ISD::INTRINSIC_WO_CHAIN &&
         is_contained<uint64_t>({Intrinsic::amdgcn_udot4, Intrinsic::amdgcn_sdot4}, value.getConstantOperandVal(0));
}

/// AMD's matchers of byte permutes and of dot products are wrong in several ways each, and too useful to turn off. So
/// what they make is tried against what it replaces.
bool keepsValue(SelectionDAG &graph, SDNode *node, SDValue result) {
  if (node->getOpcode() == ISD::ADD && isDotOfBytes(result) && activeMends.isOn("byte-dot-products"))
    return agreeOnSamples(graph, SDValue(node, 0), result, /*followsSums=*/true);
  bool mayPermute =
      (node->getOpcode() == ISD::OR || node->getOpcode() == ISD::FSHR) && result.getValueType() == MVT::i32;
  if (mayPermute && graph.getTarget().getTargetTriple().isAMDGCN() && activeMends.isOn("byte-permutes"))
    return agreeOnSamples(graph, SDValue(node, 0), result, /*followsSums=*/false);
  return true;
}

SDValue guardedCombine(const TargetLowering *lowering, SDNode *node, TargetLowering::DAGCombinerInfo &combiner) {
  for (auto [mend, refuses] : refusals)
    if (refuses(node) && activeMends.isOn(mend))
      return SDValue();
  if (combiner.isAfterLegalizeDAG() && combiner.DAG.getTarget().getTargetTriple().isAMDGCN())
    for (auto [mend, rewrite] : detours)
      if (SDValue rewritten = activeMends.isOn(mend) ? rewrite(combiner.DAG, node) : SDValue())
        return rewritten;
  SDValue result = CombineOverride::original(lowering, guardedCombine)(lowering, node, combiner);
  // The node itself means that it has been replaced already.
  bool isProposal = result && result.getNode() != node;
  return isProposal && !keepsValue(combiner.DAG, node, result) ? SDValue() : result;
}
} // namespace

Pass *gpu_opt::createGuardCombines() {
  return new SubtargetHook("Guard the target's combines", [](const TargetSubtargetInfo &subtarget) {
    CombineOverride::install(subtarget.getTargetLowering(), guardedCombine);
  });
}
