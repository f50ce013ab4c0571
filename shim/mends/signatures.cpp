// NVIDIA's back end passes each element of a vector in bytes of its own, though it declares the parameter as large as
// the packed vector, and it declares kernels' parameters of types that PTX lacks, such as `.u24`. So such values cross
// every call as plain integers, which take the same bytes in a kernel's arguments.
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {
bool isWholeBytes(unsigned bits) { return bits >= 8 && isPowerOf2_32(bits); }

/// The type that stands for `type` in a signature, with the same size and alignment. It is `type` if that is passed
/// well.
Type *carrierOf(Type *type, const DataLayout &layout) {
  LLVMContext &context = type->getContext();
  if (auto *array = dyn_cast<ArrayType>(type))
    return ArrayType::get(carrierOf(array->getElementType(), layout), array->getNumElements());
  if (auto *structure = dyn_cast<StructType>(type)) {
    auto fields = map_to_vector(structure->elements(), [&](Type *field) { return carrierOf(field, layout); });
    return equal(fields, structure->elements()) ? type : StructType::get(context, fields, structure->isPacked());
  }
  if (!type->isIntOrIntVectorTy() || type->isIntegerTy(1) || isWholeBytes(type->getScalarSizeInBits()))
    return type;
  unsigned bits = layout.getTypeAllocSizeInBits(type);
  if (type->isVectorTy() && bits > 64)
    return FixedVectorType::get(Type::getInt64Ty(context), bits / 64);
  return IntegerType::get(context, bits);
}

FunctionType *carrierOf(FunctionType *signature, const DataLayout &layout) {
  auto parameters = map_to_vector(signature->params(), [&](Type *type) { return carrierOf(type, layout); });
  return FunctionType::get(carrierOf(signature->getReturnType(), layout), parameters, signature->isVarArg());
}

/// Takes a value to its carrier, or back.
Value *convert(IRBuilder<> &builder, Value *value, Type *to) {
  Type *from = value->getType();
  if (from == to)
    return value;
  if (to->isAggregateType()) {
    Value *whole = PoisonValue::get(to);
    unsigned count = to->isArrayTy() ? to->getArrayNumElements() : to->getStructNumElements();
    for (unsigned index = 0; index < count; ++index) {
      Type *part = ExtractValueInst::getIndexedType(to, index);
      whole = builder.CreateInsertValue(whole, convert(builder, builder.CreateExtractValue(value, index), part), index);
    }
    return whole;
  }
  // One element that is poison must not spread to the others.
  Value *bits = builder.CreateBitCast(builder.CreateFreeze(value), builder.getIntNTy(from->getPrimitiveSizeInBits()));
  return builder.CreateBitCast(builder.CreateZExtOrTrunc(bits, builder.getIntNTy(to->getPrimitiveSizeInBits())), to);
}

/// The attributes of a call or a function, without those of the values whose types change.
AttributeList keptAttributes(AttributeList attributes, FunctionType *before, FunctionType *after) {
  LLVMContext &context = before->getContext();
  for (unsigned index = 0; index < before->getNumParams(); ++index)
    if (before->getParamType(index) != after->getParamType(index))
      attributes = attributes.removeParamAttributes(context, index);
  if (before->getReturnType() != after->getReturnType())
    attributes = attributes.removeAttributesAtIndex(context, AttributeList::ReturnIndex);
  return attributes;
}

void rewriteCall(CallInst *call, FunctionType *signature) {
  IRBuilder<> builder(call);
  SmallVector<Value *> arguments(call->args());
  for (auto [argument, type] : zip(arguments, signature->params()))
    argument = convert(builder, argument, type);
  CallInst *replacement = builder.CreateCall(signature, call->getCalledOperand(), arguments);
  replacement->setCallingConv(call->getCallingConv());
  replacement->setAttributes(keptAttributes(call->getAttributes(), call->getFunctionType(), signature));
  call->replaceAllUsesWith(convert(builder, replacement, call->getType()));
  call->eraseFromParent();
}

void rewriteFunction(Function *function, FunctionType *signature) {
  Function *replacement = Function::Create(signature, function->getLinkage(), function->getAddressSpace());
  function->getParent()->getFunctionList().insert(function->getIterator(), replacement);
  replacement->copyAttributesFrom(function);
  replacement->setAttributes(keptAttributes(function->getAttributes(), function->getFunctionType(), signature));
  replacement->copyMetadata(function, 0);
  replacement->takeName(function);
  replacement->splice(replacement->begin(), function);
  for (BasicBlock &block : *replacement)
    if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()); exit && exit->getReturnValue()) {
      IRBuilder<> builder(exit);
      exit->setOperand(0, convert(builder, exit->getReturnValue(), signature->getReturnType()));
    }
  if (!replacement->isDeclaration()) {
    IRBuilder<> builder(&replacement->front(), replacement->front().getFirstNonPHIOrDbgOrAlloca());
    for (auto [before, after] : zip(function->args(), replacement->args()))
      before.replaceAllUsesWith(convert(builder, &after, before.getType()));
  }
  function->replaceAllUsesWith(replacement);
  function->eraseFromParent();
}
} // namespace

/// Returns whether it changed anything.
extern "C" bool gpuOptModuleWidenSignatures(Module *module) {
  const DataLayout &layout = module->getDataLayout();
  bool changed = false;
  for (Function &function : make_early_inc_range(*module)) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (!call || call->isInlineAsm() || call->getIntrinsicID())
        continue;
      if (FunctionType *signature = carrierOf(call->getFunctionType(), layout); signature != call->getFunctionType()) {
        rewriteCall(call, signature);
        changed = true;
      }
    }
    FunctionType *signature = carrierOf(function.getFunctionType(), layout);
    if (!function.isIntrinsic() && signature != function.getFunctionType()) {
      rewriteFunction(&function, signature);
      changed = true;
    }
  }
  return changed;
}
