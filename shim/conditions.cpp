#include "conditions.h"
#include "guard.h"
#include "mends/sunk_sums.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace {
using Elements = ArrayRef<PassBuilder::PipelineElement>;
using Condition = bool (*)(Function &, FunctionAnalysisManager &);

bool hasBranches(Function &function, FunctionAnalysisManager &) { return function.size() > 1; }

bool hasLoops(Function &function, FunctionAnalysisManager &analyses) {
  return function.size() > 1 && !analyses.getResult<LoopAnalysis>(function).empty();
}

bool hasStack(Function &function, FunctionAnalysisManager &) {
  return any_of(instructions(function), IsaPred<AllocaInst, MemIntrinsic>);
}

bool hasDivisions(Function &function, FunctionAnalysisManager &) {
  return any_of(instructions(function), [](Instruction &it) { return it.isIntDivRem(); });
}

bool hasVectors(Function &function, FunctionAnalysisManager &) {
  return any_of(instructions(function), [](Instruction &it) { return it.getType()->isVectorTy(); });
}

/// Strength reduction derives one product of two variables from another.
bool hasProducts(Function &function, FunctionAnalysisManager &) {
  auto isProduct = [](Instruction &it) { return it.getOpcode() == Instruction::Mul && !isa<Constant>(it.getOperand(1)); };
  return count_if(instructions(function), isProduct) > 1;
}

/// Whether some block has enough like values, of which two fit a vector register, for packing them to pay.
bool hasPackableValues(Function &function, FunctionAnalysisManager &analyses) {
  auto kind = TargetTransformInfo::RGK_FixedWidthVector;
  uint64_t width = analyses.getResult<TargetIRAnalysis>(function).getRegisterBitWidth(kind).getFixedValue();
  auto isNarrow = [&](Type *type) {
    return (type->isIntegerTy() || type->isFloatingPointTy()) && 2 * type->getScalarSizeInBits() <= width;
  };
  // The vectorizer's time grows with the square of a vector's length, and one this long does not stay in registers.
  auto isVeryLong = [](Instruction &it) {
    auto *vector = dyn_cast<FixedVectorType>(it.getType());
    return vector && vector->getNumElements() > 256;
  };
  if (any_of(instructions(function), isVeryLong))
    return false;
  for (BasicBlock &block : function) {
    unsigned loads = 0, stores = 0, sums = 0, lanes = 0;
    for (Instruction &it : block) {
      loads += isa<LoadInst>(it) && isNarrow(it.getType());
      stores += isa<StoreInst>(it) && isNarrow(it.getOperand(0)->getType());
      sums += isa<PHINode>(it) && it.getType()->isFloatingPointTy() && isNarrow(it.getType());
      lanes += isa<InsertElementInst, ExtractElementInst>(it) && isNarrow(it.getOperand(0)->getType()->getScalarType());
    }
    if (loads >= 4 || stores >= 2 || sums >= 2 || lanes >= 2)
      return true;
  }
  return false;
}

struct RunIf : PassInfoMixin<RunIf> {
  Condition condition = nullptr;
  FunctionPassManager passes;

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    return condition(function, analyses) ? passes.run(function, analyses) : PreservedAnalyses::all();
  }
};

/// Notes that a pass before it in the same manager has changed the function, by no longer being cached.
struct Unchanged : AnalysisInfoMixin<Unchanged> {
  static inline AnalysisKey Key;
  struct Result {};
  Result run(Function &, FunctionAnalysisManager &) { return {}; }
};

struct RunIfChanged : PassInfoMixin<RunIfChanged> {
  FunctionPassManager first, rest;

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    analyses.getResult<Unchanged>(function);
    PreservedAnalyses preserved = first.run(function, analyses);
    if (!analyses.getCachedResult<Unchanged>(function))
      preserved.intersect(rest.run(function, analyses));
    return preserved;
  }
};

/// Lets other compiles on this thread catch up.
struct Step : PassInfoMixin<Step> {
  unsigned number = 0;

  PreservedAnalyses run(Function &, FunctionAnalysisManager &) {
    gpu_opt::reachStep(number);
    return PreservedAnalyses::all();
  }
};

std::string toText(Elements elements) {
  std::string text;
  for (const auto &element : elements) {
    text += (text.empty() ? "" : ",") + element.Name.str();
    if (!element.InnerPipeline.empty())
      text += "(" + toText(element.InnerPipeline) + ")";
  }
  return text;
}

bool parseCondition(PassBuilder &builder, StringRef name, FunctionPassManager &manager, Elements inner,
                    unsigned &steps) {
  // Each condition starts a step, since compiles may part ways there.
  auto startStep = [&] {
    Step step;
    step.number = ++steps;
    manager.addPass(std::move(step));
  };
  auto parse = [&](FunctionPassManager &passes, Elements elements) {
    return elements.empty() || !errorToBool(builder.parsePassPipeline(passes, toText(elements)));
  };
  if (name == "if-changed") {
    startStep();
    RunIfChanged pass;
    if (!parse(pass.first, inner.take_front()) || !parse(pass.rest, inner.drop_front(inner.empty() ? 0 : 1)))
      return false;
    manager.addPass(std::move(pass));
    return true;
  }
  if (name == "without-sinking") {
    startStep();
    gpu_opt::RunWithoutSinking pass;
    if (!parse(pass.passes, inner))
      return false;
    manager.addPass(std::move(pass));
    return true;
  }
  RunIf pass;
  pass.condition = StringSwitch<Condition>(name)
                       .Case("if-branches", hasBranches)
                       .Case("if-loops", hasLoops)
                       .Case("if-stack", hasStack)
                       .Case("if-divisions", hasDivisions)
                       .Case("if-vectors", hasVectors)
                       .Case("if-products", hasProducts)
                       .Case("if-packable", hasPackableValues)
                       .Default(nullptr);
  if (!pass.condition)
    return false;
  startStep();
  if (!parse(pass.passes, inner))
    return false;
  manager.addPass(std::move(pass));
  return true;
}
} // namespace

void gpu_opt::registerConditions(PassBuilder &builder) {
  builder.registerAnalysisRegistrationCallback(
      [](FunctionAnalysisManager &analyses) { analyses.registerPass([] { return Unchanged(); }); });
  builder.registerPipelineParsingCallback(
      [&builder, steps = 0u](StringRef name, FunctionPassManager &manager, Elements inner) mutable {
        return parseCondition(builder, name, manager, inner, steps);
      });
}
