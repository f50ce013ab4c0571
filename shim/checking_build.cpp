// Prepares the second build of a kernel, which only the simulator runs. In it the optimizer cannot erase a read of an
// array that was never written, nor an access past an array's end.
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace {
constexpr unsigned globalSpace = 1;
constexpr unsigned workgroupSpace = 3;

/// An overrun is reported by a store to an address that describes it. `sim/src/engine/rehearsal.rs` reads these.
constexpr uint64_t overrunMark = uint64_t(1) << 45;
constexpr uint64_t writeMark = uint64_t(1) << 44;
constexpr uint64_t workgroupMark = uint64_t(1) << 43;
constexpr unsigned sizeBits = 20;
constexpr unsigned offsetBits = 23;

/// The array on the stack or in workgroup memory that `address` is computed from, if that can be seen.
Value *arrayOf(Value *address, SmallVectorImpl<GEPOperator *> &steps) {
  while (isa<GEPOperator, AddrSpaceCastOperator>(address)) {
    if (auto *step = dyn_cast<GEPOperator>(address))
      steps.push_back(step);
    address = cast<Operator>(address)->getOperand(0);
  }
  auto *variable = dyn_cast<GlobalVariable>(address);
  bool isInWorkgroup = variable && variable->getAddressSpace() == workgroupSpace && !variable->isDeclaration();
  // What a library routine has on the stack has no place in the source.
  auto *slot = dyn_cast<AllocaInst>(address);
  return isInWorkgroup || (slot && slot->getDebugLoc()) ? address : nullptr;
}

Value *sizeOf(Value *array, IRBuilder<> &builder, const DataLayout &layout) {
  if (auto *variable = dyn_cast<GlobalVariable>(array))
    return builder.getInt64(layout.getTypeAllocSize(variable->getValueType()));
  auto *slot = cast<AllocaInst>(array);
  Value *count = builder.CreateZExtOrTrunc(slot->getArraySize(), builder.getInt64Ty());
  return builder.CreateMul(count, builder.getInt64(layout.getTypeAllocSize(slot->getAllocatedType())));
}

Value *describeOverrun(Value *offset, Value *size, uint64_t marks, IRBuilder<> &builder) {
  int64_t farthest = maxIntN(offsetBits);
  offset = builder.CreateBinaryIntrinsic(Intrinsic::smin, offset, builder.getInt64(farthest));
  offset = builder.CreateBinaryIntrinsic(Intrinsic::smax, offset, builder.getInt64(-farthest));
  size = builder.CreateBinaryIntrinsic(Intrinsic::umin, size, builder.getInt64(maxUIntN(sizeBits)));
  Value *fields =
      builder.CreateOr(builder.CreateShl(size, offsetBits), builder.CreateAnd(offset, maxUIntN(offsetBits)));
  return builder.CreateIntToPtr(builder.CreateOr(fields, overrunMark | marks), builder.getPtrTy(globalSpace));
}

/// Has `access`, which moves `bytes` bytes at `address`, first test that they are within their array.
void guard(Instruction *access, Value *address, Value *bytes, bool writes) {
  SmallVector<GEPOperator *> steps;
  Value *array = arrayOf(address, steps);
  if (!array)
    return;
  const DataLayout &layout = access->getDataLayout();
  IRBuilder<> builder(access);
  Value *offset = builder.getInt64(0);
  for (GEPOperator *step : steps) {
    Value *distance = emitGEPOffset(&builder, layout, step, /*NoAssumptions=*/true);
    offset = builder.CreateAdd(offset, builder.CreateSExtOrTrunc(distance, builder.getInt64Ty()));
  }
  Value *size = sizeOf(array, builder, layout);
  bytes = builder.CreateZExtOrTrunc(bytes, builder.getInt64Ty());
  Value *isOutside = builder.CreateOr(builder.CreateICmpUGT(offset, size),
                                      builder.CreateICmpUGT(bytes, builder.CreateSub(size, offset)));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(isOutside, access, /*Unreachable=*/false));
  builder.SetCurrentDebugLocation(access->getDebugLoc());
  uint64_t marks = (writes ? writeMark : 0) | (isa<AllocaInst>(array) ? 0 : workgroupMark);
  builder.CreateStore(builder.getInt8(0), describeOverrun(offset, size, marks, builder), /*isVolatile=*/true);

  if (auto *load = dyn_cast<LoadInst>(access))
    load->setVolatile(true);
  else if (auto *copy = dyn_cast<MemTransferInst>(access); copy && !writes)
    copy->setVolatile(builder.getTrue());
}

void guard(Instruction *access) {
  auto sizeOfType = [&](Type *type) {
    return ConstantInt::get(Type::getInt64Ty(access->getContext()), access->getDataLayout().getTypeStoreSize(type));
  };
  if (isa<LoadInst, StoreInst>(access))
    guard(access, getLoadStorePointerOperand(access), sizeOfType(getLoadStoreType(access)), isa<StoreInst>(access));
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(access))
    guard(access, access->getOperand(0), sizeOfType(access->getOperand(1)->getType()), true);
  if (auto *copy = dyn_cast<MemTransferInst>(access))
    guard(access, copy->getRawSource(), copy->getLength(), false);
  if (auto *fill = dyn_cast<MemIntrinsic>(access))
    guard(access, fill->getRawDest(), fill->getLength(), true);
}
} // namespace

extern "C" void gpuOptModuleGuardArrays(Module *module) {
  SmallVector<Instruction *> accesses;
  for (Function &function : *module)
    for (Instruction &instruction : instructions(function))
      if (instruction.mayReadOrWriteMemory())
        accesses.push_back(&instruction);
  for (Instruction *access : accesses)
    guard(access);
}

/// Whether it is a load or a store that is atomic or volatile.
extern "C" bool gpuOptIsStrongAccess(Instruction *instruction) {
  return isa<LoadInst, StoreInst>(instruction) && (instruction->isAtomic() || instruction->isVolatile());
}

/// Puts assembly before `anchor` that no access to memory is moved across.
extern "C" void gpuOptInsertMark(Instruction *anchor, const char *text, size_t size) {
  IRBuilder<> builder(anchor);
  auto *type = FunctionType::get(builder.getVoidTy(), false);
  builder.CreateCall(InlineAsm::get(type, StringRef(text, size), "~{memory}", /*hasSideEffects=*/true))
      ->setConvergent();
}
