// The contents of variables as bytes, which the C API cannot tell.
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

/// The parts of a variable that only a loader knows, such as addresses, each with its place among the bytes.
using Unknowns = SmallVector<std::pair<const uint8_t *, Constant *>>;

/// Writes `value` as a little-endian machine holds it, over zeros.
static void store(Constant *value, MutableArrayRef<uint8_t> bytes, Unknowns &unknowns, const DataLayout &layout) {
  if (value->isNullValue() || isa<UndefValue>(value))
    return;
  if (auto *numbers = dyn_cast<ConstantDataSequential>(value)) {
    copy(numbers->getRawDataValues(), bytes.begin());
    return;
  }
  Type *type = value->getType();
  if (type->isAggregateType() || (type->isVectorTy() && type->isPtrOrPtrVectorTy())) {
    auto *fields = dyn_cast<StructType>(type);
    for (unsigned index = 0; Constant *part = value->getAggregateElement(index); ++index) {
      uint64_t offset = fields ? layout.getStructLayout(fields)->getElementOffset(index)
                               : layout.getTypeAllocSize(part->getType()) * index;
      store(part, bytes.drop_front(offset), unknowns, layout);
    }
    return;
  }
  Type *integer = IntegerType::get(type->getContext(), layout.getTypeSizeInBits(type));
  auto *folded = dyn_cast_or_null<ConstantInt>(
      type->isPointerTy() ? nullptr : ConstantFoldCastOperand(Instruction::BitCast, value, integer, layout));
  if (!folded) {
    unknowns.emplace_back(bytes.data(), value);
    return;
  }
  APInt bits = folded->getValue().zext(layout.getTypeStoreSizeInBits(type));
  for (unsigned index = 0; index < bits.getBitWidth() / 8; ++index)
    bytes[index] = bits.extractBitsAsZExtValue(8, index * 8);
}

/// `value` as arrays of bytes, with what only a loader knows between them.
static Constant *asBytes(Constant *value, const DataLayout &layout) {
  std::vector<uint8_t> bytes(layout.getTypeAllocSize(value->getType()));
  Unknowns unknowns;
  store(value, bytes, unknowns, layout);
  SmallVector<Constant *> fields;
  const uint8_t *next = bytes.data();
  auto addBytesUpTo = [&](const uint8_t *end) {
    if (next < end)
      fields.push_back(ConstantDataArray::get(value->getContext(), ArrayRef(next, end)));
  };
  for (auto [place, unknown] : unknowns) {
    addBytesUpTo(place);
    fields.push_back(unknown);
    next = place + layout.getTypeAllocSize(unknown->getType());
  }
  addBytesUpTo(bytes.data() + bytes.size());
  if (unknowns.empty() && fields.size() == 1)
    return fields[0];
  return ConstantStruct::getAnon(value->getContext(), fields, /*Packed=*/true);
}

/// Makes a defined variable one of bytes and addresses alone, with the same size, alignment and contents.
extern "C" void gpuOptVariableTurnIntoBytes(GlobalVariable *variable) {
  const DataLayout &layout = variable->getDataLayout();
  Constant *contents = variable->getInitializer();
  auto *type = ArrayType::get(Type::getInt8Ty(variable->getContext()), layout.getTypeAllocSize(contents->getType()));
  if (isa<UndefValue>(contents)) {
    contents = UndefValue::get(type);
  } else if (contents->isNullValue()) {
    contents = Constant::getNullValue(type);
  } else {
    contents = asBytes(contents, layout);
  }
  variable->setAlignment(variable->getAlign().value_or(layout.getPrefTypeAlign(variable->getValueType())));
  variable->replaceInitializer(contents);
}
