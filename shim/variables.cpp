// The contents of variables as bytes, which the C API cannot tell.
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

/// Writes `value` as a little-endian machine holds it, over zeros. Fails on an address, which only a loader knows.
static bool store(Constant *value, MutableArrayRef<uint8_t> bytes, const DataLayout &layout) {
  if (value->isNullValue() || isa<UndefValue>(value))
    return true;
  Type *type = value->getType();
  if (type->isAggregateType()) {
    auto *fields = dyn_cast<StructType>(type);
    for (unsigned index = 0; Constant *part = value->getAggregateElement(index); ++index) {
      uint64_t offset = fields ? layout.getStructLayout(fields)->getElementOffset(index)
                               : layout.getTypeAllocSize(part->getType()) * index;
      if (!store(part, bytes.drop_front(offset), layout))
        return false;
    }
    return true;
  }
  if (type->isPtrOrPtrVectorTy())
    return false;
  Type *integer = IntegerType::get(type->getContext(), layout.getTypeSizeInBits(type));
  auto *folded = dyn_cast_or_null<ConstantInt>(ConstantFoldCastOperand(Instruction::BitCast, value, integer, layout));
  if (!folded)
    return false;
  APInt bits = folded->getValue().zext(layout.getTypeStoreSizeInBits(type));
  for (unsigned index = 0; index < bits.getBitWidth() / 8; ++index)
    bytes[index] = bits.extractBitsAsZExtValue(8, index * 8);
  return true;
}

/// Makes a defined variable an array of bytes, with the same size, alignment and contents, unless it holds an address.
extern "C" void gpuOptVariableTurnIntoBytes(GlobalVariable *variable) {
  const DataLayout &layout = variable->getDataLayout();
  Constant *contents = variable->getInitializer();
  auto *type = ArrayType::get(Type::getInt8Ty(variable->getContext()), layout.getTypeAllocSize(contents->getType()));
  if (isa<UndefValue>(contents)) {
    contents = UndefValue::get(type);
  } else if (contents->isNullValue()) {
    contents = Constant::getNullValue(type);
  } else {
    std::vector<uint8_t> bytes(type->getNumElements());
    if (!store(contents, bytes, layout))
      return;
    contents = ConstantDataArray::get(variable->getContext(), bytes);
  }
  variable->setAlignment(variable->getAlign().value_or(layout.getPrefTypeAlign(variable->getValueType())));
  variable->replaceInitializer(contents);
}
