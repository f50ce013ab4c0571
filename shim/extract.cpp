// Copies some of a module's definitions into a module of their own, in time that does not depend on the rest.
#include "guard.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// Declares in the new module each global that a copied definition refers to.
struct Declarer final : ValueMaterializer {
  Module &part;
  explicit Declarer(Module &part) : part(part) {}

  GlobalObject *declare(const GlobalObject &source) {
    if (auto *function = dyn_cast<Function>(&source)) {
      Function *copy = Function::Create(function->getFunctionType(), source.getLinkage(), source.getAddressSpace(),
                                        source.getName(), &part);
      copy->copyAttributesFrom(function);
      return copy;
    }
    auto &variable = cast<GlobalVariable>(source);
    auto *copy = new GlobalVariable(part, variable.getValueType(), variable.isConstant(), source.getLinkage(), nullptr,
                                    source.getName(), nullptr, source.getThreadLocalMode(), source.getAddressSpace());
    copy->copyAttributesFrom(&variable);
    return copy;
  }

  Value *materialize(Value *value) override {
    auto *global = dyn_cast<GlobalObject>(value);
    if (!global)
      return nullptr;
    GlobalObject *copy = declare(*global);
    if (!global->isDeclaration())
      copy->setLinkage(GlobalValue::ExternalLinkage);
    return copy;
  }
};

void copyDefinition(const GlobalObject &source, ValueToValueMapTy &copies, Declarer &declarer) {
  auto *copy = cast<GlobalObject>(copies[&source]);
  if (const Comdat *group = source.getComdat()) {
    copy->setComdat(declarer.part.getOrInsertComdat(group->getName()));
    copy->getComdat()->setSelectionKind(group->getSelectionKind());
  }
  if (auto *function = dyn_cast<Function>(&source)) {
    for (auto [from, to] : zip(function->args(), cast<Function>(copy)->args())) {
      to.setName(from.getName());
      copies[&from] = &to;
    }
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(cast<Function>(copy), function, copies, CloneFunctionChangeType::DifferentModule, returns, "",
                      nullptr, nullptr, &declarer);
    return;
  }
  const Constant *contents = cast<GlobalVariable>(source).getInitializer();
  cast<GlobalVariable>(copy)->setInitializer(MapValue(contents, copies, RF_None, nullptr, &declarer));
  SmallVector<std::pair<unsigned, MDNode *>> attached;
  source.getAllMetadata(attached);
  for (auto [kind, node] : attached)
    copy->addMetadata(kind, *MapMetadata(node, copies, RF_None, nullptr, &declarer));
}

void copyNamedMetadata(const Module &source, Module &part, ValueToValueMapTy &copies) {
  for (const NamedMDNode &list : source.named_metadata()) {
    // Copying a function has listed its compile unit.
    if (list.getName() == "llvm.dbg.cu")
      continue;
    NamedMDNode *copy = part.getOrInsertNamedMetadata(list.getName());
    for (const MDNode *node : list.operands())
      copy->addOperand(MapMetadata(node, copies, RF_NullMapMissingGlobalValues));
  }
  if (NamedMDNode *units = part.getNamedMetadata("llvm.dbg.cu"); units && units->getNumOperands() == 0)
    part.eraseNamedMetadata(units);
}
} // namespace

/// Writes as bitcode the `count` functions and variables of `source` that `names` gives. `source` must have no alias.
extern "C" void gpuOptModuleExtract(Module *source, const Bytes *names, size_t count, Sink sink) {
  Module part(source->getModuleIdentifier(), source->getContext());
  part.setSourceFileName(source->getSourceFileName());
  part.setDataLayout(source->getDataLayout());
  part.setTargetTriple(source->getTargetTriple());

  Declarer declarer(part);
  ValueToValueMapTy copies;
  SmallVector<const GlobalObject *> definitions;
  for (StringRef name : ArrayRef(names, count)) {
    auto *global = dyn_cast_or_null<GlobalObject>(source->getNamedValue(name));
    if (!global)
      continue;
    copies[global] = declarer.declare(*global);
    if (!global->isDeclaration())
      definitions.push_back(global);
  }
  for (const GlobalObject *definition : definitions)
    copyDefinition(*definition, copies, declarer);
  copyNamedMetadata(*source, part, copies);

  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(part);
  writer.writeStrtab();
  sink({bitcode.data(), bitcode.size()});
}
