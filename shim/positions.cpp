// Source positions that travel with the instructions, and leave no trace in the generated code unless asked to.
#include "mlir-c/IR.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace mlir;

static constexpr llvm::StringLiteral producer = "gpu-opt positions";
static constexpr llvm::StringLiteral unitList = "llvm.dbg.cu";

static bool isOurs(const llvm::MDNode *node) {
  auto *unit = llvm::dyn_cast_or_null<llvm::DICompileUnit>(node);
  return unit && unit->getProducer() == producer;
}

static WalkResult stopAtDebugInfo(Operation *op) {
  bool isScoped = isa<LLVM::LLVMFuncOp>(op) && op->getLoc()->findInstanceOf<FusedLocWith<LLVM::DIScopeAttr>>();
  bool isRecord = isa<LLVM::DbgDeclareOp, LLVM::DbgLabelOp, LLVM::DbgValueOp>(op);
  return isScoped || isRecord ? WalkResult::interrupt() : WalkResult::advance();
}

/// The first file position in the location of `op`, or else of an operation around it.
static FileLineColLoc positionOf(Operation *op) {
  for (Operation *outer = op; outer; outer = outer->getParentOp())
    if (auto range = outer->getLoc()->findInstanceOf<FileLineColRange>())
      return FileLineColLoc::get(range.getFilename(), range.getStartLine(), range.getStartColumn());
  return FileLineColLoc::get(op->getContext(), "", 0, 0);
}

extern "C" {

/// Has translation give each instruction its position, unless the module has debug information of its own.
void gpuOptTrackPositions(MlirOperation module) {
  auto *root = static_cast<Operation *>(module.ptr);
  if (root->walk(stopAtDebugInfo).wasInterrupted())
    return;
  MLIRContext *context = root->getContext();
  context->getOrLoadDialect<LLVM::LLVMDialect>();
  auto newId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  auto fileOf = [&](Operation *op) { return LLVM::DIFileAttr::get(context, positionOf(op).getFilename(), ""); };
  // A unit that emits nothing is how LLVM tracks positions for its own remarks.
  auto unit = LLVM::DICompileUnitAttr::get(newId(), llvm::dwarf::DW_LANG_C,
                                           LLVM::DIFileAttr::get(context, "module", ""),
                                           StringAttr::get(context, producer), true, LLVM::DIEmissionKind::None);
  auto type = LLVM::DISubroutineTypeAttr::get(context, {});
  root->walk([&](Operation *op) {
    if (!isa<FileLineColLoc>(op->getLoc()))
      op->setLoc(positionOf(op));
    auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
    if (!function || function.isExternal())
      return;
    unsigned line = positionOf(op).getLine();
    auto scope = LLVM::DISubprogramAttr::get(context, newId(), unit, fileOf(op), function.getNameAttr(), {}, fileOf(op),
                                             line, line, LLVM::DISubprogramFlags::Definition, type, {}, {});
    op->setLoc(FusedLoc::get(context, {op->getLoc()}, scope));
    // An instruction takes its file from its scope.
    StringAttr ownFile = positionOf(op).getFilename();
    op->walk([&](Operation *inner) {
      if (positionOf(inner).getFilename() != ownFile)
        inner->setLoc(FusedLoc::get(context, {inner->getLoc()}, LLVM::DILexicalBlockFileAttr::get(scope, fileOf(inner), 0)));
    });
  });
}

/// Puts every function in one unit, which emits line tables and nothing else.
void gpuOptModuleKeepLineTables(llvm::Module *module, bool asDirectives) {
  llvm::NamedMDNode *units = module->getNamedMetadata(unitList);
  if (!units)
    return;
  if (!llvm::all_of(units->operands(), isOurs))
    llvm::stripNonLineTableDebugInfo(*module);
  llvm::DebugInfoFinder finder;
  finder.processModule(*module);
  module->eraseNamedMetadata(module->getOrInsertNamedMetadata(unitList));
  if (finder.subprograms().empty())
    return;
  llvm::DIBuilder builder(*module);
  auto kind = asDirectives ? llvm::DICompileUnit::DebugDirectivesOnly : llvm::DICompileUnit::LineTablesOnly;
  llvm::DIFile *file = (*finder.subprograms().begin())->getFile();
  llvm::DICompileUnit *unit = builder.createCompileUnit(
      llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C), file ? file : builder.createFile("module", ""), "gpu-opt",
      true, "", 0, "", kind, 0, false, false, llvm::DICompileUnit::DebugNameTableKind::None);
  for (llvm::DISubprogram *subprogram : finder.subprograms())
    if (subprogram->isDefinition())
      subprogram->replaceUnit(unit);
}

/// Whether it has any debug information besides tracked positions.
bool gpuOptModuleHasDebugInfo(llvm::Module *module) {
  llvm::NamedMDNode *units = module->getNamedMetadata(unitList);
  return units && !llvm::all_of(units->operands(), isOurs);
}

/// Leaves the module as it would be had positions never been tracked.
void gpuOptModuleForgetPositions(llvm::Module *module) {
  llvm::NamedMDNode *units = module->getNamedMetadata(unitList);
  if (!units || llvm::none_of(units->operands(), isOurs))
    return;
  // LLVM's own function for this would leave the name of a kind of metadata behind, which bitcode shows.
  for (llvm::Function &function : *module) {
    if (function.getSubprogram() && !isOurs(function.getSubprogram()->getUnit()))
      continue;
    function.setSubprogram(nullptr);
    for (llvm::Instruction &instruction : llvm::instructions(function))
      instruction.setDebugLoc({});
  }
  llvm::SmallVector<llvm::MDNode *> all(units->operands());
  module->eraseNamedMetadata(units);
  for (llvm::MDNode *unit : all)
    if (!isOurs(unit))
      module->getOrInsertNamedMetadata(unitList)->addOperand(unit);
}
}
