// Names for upstream's rewrite patterns that no upstream pass applies to a `gpu.func`.
#include "guard.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/StringSwitch.h"

using namespace gpu_opt;
using namespace mlir;
using namespace mlir::vector;

namespace mlir {
// Declared here because its header takes several times as long to compile as this file.
void populateGpuAllReducePatterns(RewritePatternSet &patterns);
} // namespace mlir

#define SET(name, ...) .Case(name, [](RewritePatternSet &p) { __VA_ARGS__; })

/// Applies the named sets together until nothing changes; false if a name is unknown.
extern "C" bool gpuOptApplyPatterns(MlirOperation op, const Bytes *names, size_t count) {
  RewritePatternSet patterns(unwrap(op)->getContext());
  for (llvm::StringRef name : llvm::ArrayRef(names, count)) {
    auto populate = llvm::StringSwitch<void (*)(RewritePatternSet &)>(name)
        SET("all-reduce", populateGpuAllReducePatterns(p))
        SET("bitcast", populateVectorBitCastLoweringPatterns(p))
        SET("broadcast", populateVectorBroadcastLoweringPatterns(p))
        SET("contract", populateVectorContractLoweringPatterns(p, VectorContractLowering::Dot))
        SET("elements", populateVectorFromElementsUnrollPatterns(p), populateVectorToElementsUnrollPatterns(p))
        SET("fma", populateVectorRankReducingFMAPattern(p))
        SET("gather", populateVectorGatherLoweringPatterns(p))
        SET("interleave", populateVectorInterleaveLoweringPatterns(p))
        SET("mask", populateVectorMaskOpLoweringPatterns(p))
        SET("mask-comparisons", populateVectorMaskMaterializationPatterns(p, /*force32BitVectorIndices=*/false))
        SET("masked-region", populateVectorMaskLoweringPatternsForSideEffectingOps(p))
        SET("multi-reduction",
            populateVectorMultiReductionLoweringPatterns(p, VectorMultiReductionLowering::InnerReduction))
        SET("permutation-map", populateVectorTransferPermutationMapLoweringPatterns(p))
        SET("scan", populateVectorScanLoweringPatterns(p))
        SET("shape-cast", populateVectorShapeCastLoweringPatterns(p))
        SET("shuffle", populateVectorShuffleLoweringPatterns(p))
        SET("step", populateVectorStepLoweringPatterns(p))
        SET("strided-slice", populateVectorInsertExtractStridedSliceTransforms(p))
        SET("transfer", populateVectorTransferLoweringPatterns(p, /*maxTransferRank=*/1))
        SET("transpose", populateVectorTransposeLoweringPatterns(p, VectorTransposeLowering::EltWise))
        .Default(nullptr);
    if (!populate)
      return false;
    populate(patterns);
  }
  // Failure only means that the iteration limit was reached; what is left is reported by later steps.
  (void)applyPatternsGreedily(unwrap(op), std::move(patterns),
                              GreedyRewriteConfig().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
  return true;
}
