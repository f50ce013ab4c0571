// Keeps MLIR's folds and canonicalization patterns from the operations that they get wrong. Every pass folds, so the
// guards are installed on the kinds of operation themselves. Where upstream is right, it does just what it did.
#include "operation_hooks.h"
#include "switches.h"
#include "tosa_folds.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

using namespace gpu_opt;
using namespace mlir;
using arith::IntegerOverflowFlags;

namespace {
bool isNamed(Operation *op, StringRef name) { return op && op->getName().getStringRef() == name; }

/// The operation that gives `op` its operand at `position`, if it is called `name`.
Operation *sourceNamed(Operation *op, unsigned position, StringRef name) {
  Operation *source = op->getOperand(position).getDefiningOp();
  return isNamed(source, name) ? source : nullptr;
}

bool hasFastMath(Operation *op, arith::FastMathFlags wanted) {
  auto flags = op->getAttrOfType<arith::FastMathFlagsAttr>("fastmath");
  return flags && bitEnumContainsAll(flags.getValue(), wanted);
}

IntegerOverflowFlags overflowFlagsOf(Operation *op) {
  return cast<arith::ArithIntegerOverflowFlagsInterface>(op).getOverflowAttr().getValue();
}

void keepOnlyFlags(Operation *op, IntegerOverflowFlags kept) {
  op->setAttr("overflowFlags", arith::IntegerOverflowFlagsAttr::get(op->getContext(), overflowFlagsOf(op) & kept));
}

/// Two truncations become one with the second's flags, which say nothing of the bits that the first dropped.
bool prepareTruncation(Operation *op) {
  if (Operation *first = sourceNamed(op, 0, "arith.trunci"))
    keepOnlyFlags(op, overflowFlagsOf(first));
  return true;
}

/// A sum, a difference or a product of a constant and another value.
struct WithConstant {
  APInt constant;
  Value other;
  bool subtractsConstant, subtractsOther;

  static std::optional<WithConstant> of(Operation *op) {
    if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      return std::nullopt;
    bool subtracts = isa<arith::SubIOp>(op);
    IntegerAttr constant;
    if (matchPattern(op->getOperand(1), m_Constant(&constant)))
      return WithConstant{constant.getValue(), op->getOperand(0), subtracts, false};
    if (matchPattern(op->getOperand(0), m_Constant(&constant)))
      return WithConstant{constant.getValue(), op->getOperand(1), false, subtracts};
    return std::nullopt;
  }
};

/// Two operations with a constant each become one, which keeps `nsw` and `nuw` even if the merged constant has wrapped.
bool prepareMergedConstants(Operation *op) {
  std::optional<WithConstant> outer = WithConstant::of(op);
  Operation *source = outer ? outer->other.getDefiningOp() : nullptr;
  std::optional<WithConstant> inner = WithConstant::of(source);
  if (!inner || isa<arith::MulIOp>(op) != isa<arith::MulIOp>(source))
    return true;
  APInt first = inner->constant, second = outer->constant;
  bool subtractsFirst = inner->subtractsConstant != outer->subtractsOther;
  bool wrapsSigned, wrapsUnsigned;
  if (isa<arith::MulIOp>(op)) {
    (void)first.smul_ov(second, wrapsSigned);
    (void)first.umul_ov(second, wrapsUnsigned);
  } else if (subtractsFirst == outer->subtractsConstant) {
    (void)first.sadd_ov(second, wrapsSigned);
    (void)first.uadd_ov(second, wrapsUnsigned);
  } else {
    if (subtractsFirst)
      std::swap(first, second);
    (void)first.ssub_ov(second, wrapsSigned);
    (void)first.usub_ov(second, wrapsUnsigned);
  }
  if (wrapsSigned)
    keepOnlyFlags(op, IntegerOverflowFlags::nuw);
  if (wrapsUnsigned)
    keepOnlyFlags(op, IntegerOverflowFlags::nsw);
  return true;
}

unsigned widthOf(Value value) {
  Type element = getElementTypeOrSelf(value);
  return element.isIndex() ? IndexType::kInternalStorageBitWidth : element.getIntOrFloatBitWidth();
}

/// A cast and its inverse cancel, even if the first drops bits.
bool castsLoseNothing(Operation *op) {
  Operation *first = sourceNamed(op, 0, op->getName().getStringRef());
  return !first || widthOf(first->getResult(0)) >= widthOf(first->getOperand(0));
}

/// An integer that becomes a float and then a narrower one is converted in one step, which rounds differently.
bool roundsOnlyOnce(Operation *op) {
  Operation *conversion = op->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(conversion))
    return true;
  auto semanticsOf = [](Value value) { return &cast<FloatType>(getElementTypeOrSelf(value)).getFloatSemantics(); };
  unsigned exactBits = APFloat::semanticsPrecision(*semanticsOf(op->getOperand(0)));
  bool overflowsFirst = APFloat::semanticsMaxExponent(*semanticsOf(op->getResult(0))) < int(exactBits);
  return widthOf(conversion->getOperand(0)) <= exactBits || overflowsFirst ||
         hasFastMath(op, arith::FastMathFlags::contract);
}

/// Whether the right operand is a complex constant whose parts are both zeros of this sign.
bool hasComplexZero(Operation *op, bool isNegative) {
  ArrayAttr parts;
  return matchPattern(op->getOperand(1), m_Constant(&parts)) && llvm::all_of(parts, [&](Attribute part) {
           APFloat number = cast<FloatAttr>(part).getValue();
           return number.isZero() && number.isNegative() == isNegative;
         });
}

/// Upstream drops a zero of either sign, and cancels `(z + w) - w` and `(z - w) + w` as if nothing were rounded.
bool complexSumMayFold(Operation *op) {
  bool adds = isNamed(op, "complex.add");
  StringRef inverse = adds ? "complex.sub" : "complex.add";
  auto cancels = [&](unsigned position) {
    Operation *source = sourceNamed(op, position, inverse);
    return source && source->getOperand(1) == op->getOperand(1 - position);
  };
  if (cancels(0) || cancels(1))
    return hasFastMath(op, arith::FastMathFlags::reassoc);
  return hasComplexZero(op, /*isNegative=*/adds) || hasFastMath(op, arith::FastMathFlags::nsz);
}

/// A product or a quotient with 1 + 0i is taken for the other operand, though it changes zeros' signs and makes NaNs.
bool complexProductMayFold(Operation *op) {
  return hasFastMath(op, arith::FastMathFlags::nsz | arith::FastMathFlags::nnan);
}

/// The only fold is that of `log(exp(z))` to `z`, whose imaginary part may be past pi.
bool complexLogMayFold(Operation *) { return false; }

/// A branch's result that a `scf.while` forwards twice gets the wrong branch's value the second time.
bool forwardsEachValueOnce(Operation *loop) {
  llvm::SmallDenseSet<Value> seen;
  auto isNew = [&](Value value) { return !isNamed(value.getDefiningOp(), "scf.if") || seen.insert(value).second; };
  return llvm::all_of(loop->getRegion(0).front().getTerminator()->getOperands().drop_front(), isNew);
}

/// The order in which a broadcast from `source` to `result` reads: each run of dimensions, innermost first, as its
/// number of elements and whether it repeats one.
SmallVector<std::pair<int64_t, bool>> readingOrder(ArrayRef<int64_t> source, ArrayRef<int64_t> result) {
  SmallVector<std::pair<int64_t, bool>> runs;
  for (auto [depth, size] : llvm::enumerate(llvm::reverse(result))) {
    bool repeats = depth >= source.size() || source[source.size() - 1 - depth] == 1;
    if (size == 1)
      continue;
    if (runs.empty() || runs.back().second != repeats)
      runs.push_back({1, repeats});
    runs.back().first *= size;
  }
  return runs;
}

/// A broadcast and a `vector.shape_cast` become one broadcast wherever the shapes allow, even one in another order.
bool broadcastKeepsOrder(Operation *op) {
  Operation *broadcast = sourceNamed(op, 0, "vector.broadcast");
  auto source = broadcast ? dyn_cast<VectorType>(broadcast->getOperand(0).getType()) : nullptr;
  if (!source)
    return true;
  auto before = cast<VectorType>(op->getOperand(0).getType()), after = cast<VectorType>(op->getResult(0).getType());
  return source.getNumElements() == after.getNumElements() ||
         readingOrder(source.getShape(), before.getShape()) == readingOrder(source.getShape(), after.getShape());
}

bool isInMask(Operation *op) { return isNamed(op->getParentOp(), "vector.mask"); }

/// A reduction of one element gives that element where the mask is off, unless it has a value to start from.
bool reductionKeepsMask(Operation *op) { return !isInMask(op) || op->getNumOperands() == 2; }

/// A reduction over dimensions of size 1 gives its source where the mask is off. One over none combines its source with
/// its start, though every lowering gives the source.
bool reducesUnmaskedDimensions(Operation *op) {
  return !isInMask(op) && !op->getAttrOfType<DenseI64ArrayAttr>("reduction_dims").empty();
}

/// A transfer from or to a tensor is merged with the write before it, as if no `vector.mask` were around it.
bool transferIsUnmasked(Operation *op) {
  unsigned tensor = isNamed(op, "vector.transfer_write") ? 1 : 0;
  return !isInMask(op) || !sourceNamed(op, tensor, "vector.transfer_write");
}

/// A whole tensor that is read and then written over another is taken for the result, whatever the masks.
bool copyIsUnmasked(Operation *write) {
  Operation *read = sourceNamed(write, 0, "vector.transfer_read");
  auto tensor = dyn_cast<RankedTensorType>(write->getOperand(1).getType());
  if (!read || !tensor || tensor.getShape() != cast<VectorType>(write->getOperand(0).getType()).getShape())
    return true;
  auto hasMaskOperand = [](Operation *transfer) { return isa<VectorType>(transfer->getOperands().back().getType()); };
  return !isInMask(write) && !hasMaskOperand(write) && !hasMaskOperand(read);
}

struct Guard {
  StringLiteral mend;
  StringLiteral operation;
  /// A part of the names of the canonicalization patterns to guard, or nothing to guard the operation's folder.
  std::optional<StringLiteral> patterns;
  /// Whether upstream may go ahead. It may first weaken the operation's flags.
  bool (*allows)(Operation *);
};

constexpr Guard guards[] = {
    {"truncation-flags", "arith.trunci", std::nullopt, prepareTruncation},
    {"merged-constant-flags", "arith.addi", StringLiteral("Constant"), prepareMergedConstants},
    {"merged-constant-flags", "arith.subi", StringLiteral("Constant"), prepareMergedConstants},
    {"merged-constant-flags", "arith.muli", StringLiteral("Constant"), prepareMergedConstants},
    {"index-cast-pairs", "arith.index_cast", StringLiteral("IndexCastOfIndexCast"), castsLoseNothing},
    {"index-cast-pairs", "arith.index_castui", StringLiteral("IndexCastUIOfIndexCastUI"), castsLoseNothing},
    {"integers-rounded-twice", "arith.truncf", StringLiteral("IToFPTo"), roundsOnlyOnce},
    {"complex-folds", "complex.add", std::nullopt, complexSumMayFold},
    {"complex-folds", "complex.sub", std::nullopt, complexSumMayFold},
    {"complex-folds", "complex.mul", std::nullopt, complexProductMayFold},
    {"complex-folds", "complex.div", std::nullopt, complexProductMayFold},
    {"complex-folds", "complex.log", std::nullopt, complexLogMayFold},
    {"while-forwards-twice", "scf.while", StringLiteral("WhileMoveIfDown"), forwardsEachValueOnce},
    {"reshaped-broadcasts", "vector.shape_cast", StringLiteral("ShapeCastBroadcastFolder"), broadcastKeepsOrder},
    {"masked-unit-reductions", "vector.reduction", StringLiteral("ElideSingleElement"), reductionKeepsMask},
    {"masked-unit-reductions", "vector.multi_reduction", StringLiteral("ElideUnitDims"), reducesUnmaskedDimensions},
    {"masked-tensor-transfers", "vector.transfer_read", std::nullopt, transferIsUnmasked},
    {"masked-tensor-transfers", "vector.transfer_read", StringLiteral("AfterWrite"), transferIsUnmasked},
    {"masked-tensor-transfers", "vector.transfer_write", std::nullopt, copyIsUnmasked},
    {"masked-tensor-transfers", "vector.transfer_write", StringLiteral("FoldWaw"), transferIsUnmasked},
    {"tosa-folds", "tosa.add", std::nullopt, tosa::sumMayFold},
    {"tosa-folds", "tosa.sub", std::nullopt, tosa::differenceMayFold},
    {"tosa-folds", "tosa.mul", std::nullopt, tosa::productMayFold},
    {"tosa-folds", "tosa.intdiv", std::nullopt, tosa::constantsBroadcastNothing},
    {"tosa-folds", "tosa.cast", std::nullopt, tosa::castMayFold},
    {"tosa-folds", "tosa.greater", std::nullopt, tosa::comparisonMayFold},
    {"tosa-folds", "tosa.greater_equal", std::nullopt, tosa::comparisonMayFold},
    {"tosa-folds", "tosa.clamp", StringLiteral("ClampIsNoOp"), tosa::clampKeepsNans},
};

const Guard &guardOf(const OperationKind *kind, bool ofPatterns) {
  return *llvm::find_if(guards, [&](const Guard &guard) {
    return guard.operation == kind->getName().getValue() && guard.patterns.has_value() == ofPatterns;
  });
}

LogicalResult guardedFold(OperationKind *kind, Operation *op, ArrayRef<Attribute> operands,
                          SmallVectorImpl<OpFoldResult> &results) {
  if (!guardOf(kind, /*ofPatterns=*/false).allows(op))
    return failure();
  return FoldOverride::original(kind, guardedFold)(kind, op, operands, results);
}

struct GuardedPattern : RewritePattern {
  std::unique_ptr<RewritePattern> pattern;
  const Guard &guard;

  GuardedPattern(std::unique_ptr<RewritePattern> upstream, const Guard &guard)
      : RewritePattern(guard.operation, upstream->getBenefit(), upstream->getContext()), pattern(std::move(upstream)),
        guard(guard) {
    // `--canonicalize` enables and disables patterns by these.
    setDebugName(pattern->getDebugName());
    addDebugLabels(pattern->getDebugLabels());
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    return guard.allows(op) ? pattern->matchAndRewrite(op, rewriter) : failure();
  }
};

void guardedPatterns(OperationKind *kind, RewritePatternSet &set, MLIRContext *context) {
  const Guard &guard = guardOf(kind, /*ofPatterns=*/true);
  size_t earlier = set.getNativePatterns().size();
  PatternsOverride::original(kind, guardedPatterns)(kind, set, context);
  for (std::unique_ptr<RewritePattern> &pattern : llvm::drop_begin(set.getNativePatterns(), earlier))
    if (pattern->getDebugName().contains(*guard.patterns))
      pattern = std::make_unique<GuardedPattern>(std::move(pattern), guard);
}

/// Installs one guard when its operation's dialect is loaded.
struct Installer : DialectExtensionBase {
  const Guard &guard;

  explicit Installer(const Guard &guard) : DialectExtensionBase({guard.operation.split('.').first}), guard(guard) {}

  void apply(MLIRContext *context, MutableArrayRef<Dialect *>) const override {
    OperationKind *kind = kindOf(OperationName(guard.operation, context));
    if (guard.patterns)
      PatternsOverride::install(kind, guardedPatterns);
    else
      FoldOverride::install(kind, guardedFold);
  }

  std::unique_ptr<DialectExtensionBase> clone() const override { return std::make_unique<Installer>(*this); }
};
} // namespace

extern "C" void gpuOptContextGuardFolds(MlirContext context, Switches switches) {
  DialectRegistry registry;
  for (const Guard &guard : guards)
    if (switches.isOn(guard.mend))
      registry.addExtension(TypeID::getFromOpaquePointer(&guard), std::make_unique<Installer>(guard));
  unwrap(context)->appendDialectRegistry(registry);
}
