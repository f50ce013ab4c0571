// What MLIR's C API lacks for parsing, editing and running passes. Holds no policy.
#include "guard.h"
#include "mends/affine_sums.h"
#include "mends/new_chips.h"
#include "mends/properties.h"
#include "mends/switches.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/ParseUtilities.h"
#include "llvm/Support/SourceMgr.h"

using namespace gpu_opt;
using namespace mlir;

namespace {
/// The C API's stream has no buffer, and makes a call for each character of an object that is printed.
struct SinkStream : llvm::raw_ostream {
  explicit SinkStream(Sink sink) : sink(sink) { SetBufferSize(1 << 16); }
  ~SinkStream() override { flush(); }
  void write_impl(const char *text, size_t count) override {
    sink({text, count});
    written += count;
  }
  uint64_t current_pos() const override { return written; }
  Sink sink;
  uint64_t written = 0;
};

/// The constant that `value` folds to, or null. `known` keeps the work in step with the number of operations.
Attribute fold(Value value, DenseMap<Value, Attribute> &known, unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() || op->getNumResults() != 1 || depth == 0)
    return {};
  if (auto [entry, isNew] = known.try_emplace(value); !isNew)
    return entry->second;
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands())
    operands.push_back(fold(operand, known, depth - 1));
  // Folding may edit the operation.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.size() != 1)
    return {};
  auto same = dyn_cast<Value>(results[0]);
  if (same && same.getDefiningOp() == copy.get())
    return {};
  Attribute constant = same ? fold(same, known, depth - 1) : cast<Attribute>(results[0]);
  return known[value] = constant;
}
} // namespace

extern "C" {

MlirAttribute gpuOptValueFold(MlirValue value, unsigned depth) {
  DenseMap<Value, Attribute> known;
  return wrap(fold(unwrap(value), known, depth));
}

void gpuOptOperationPrint(MlirOperation op, MlirOpPrintingFlags flags, Sink sink) {
  SinkStream stream(sink);
  unwrap(op)->print(stream, *unwrap(flags));
}

void gpuOptContextHideOperationsInDiagnostics(MlirContext context) { unwrap(context)->printOpOnDiagnostic(false); }

/// Parses text or bytecode into a `builtin.module`, without verifying it.
MlirOperation gpuOptParse(MlirContext context, Bytes name, Bytes source) {
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(source, llvm::StringRef(name)), llvm::SMLoc());
  ParserConfig config(unwrap(context), /*verifyAfterParse=*/false);
  return wrap(parseSourceFileForTool(sources, config, /*insertImplicitModule=*/true).release());
}

/// The same with the mends of the parser and the verifier, which stay in the context.
MlirOperation gpuOptParseMended(MlirContext context, Bytes name, Bytes source, Switches switches) {
  if (switches.isOn("tensor-memory-chips"))
    trustNewChips(unwrap(context));
  std::optional<std::string> respelled;
  if (switches.isOn("affine-sums") && !isBytecode(llvm::MemoryBufferRef(source, name)))
    respelled = respellAffineSums(source, unwrap(context));
  Bytes text = respelled ? Bytes{respelled->data(), respelled->size()} : source;
  auto parse = [&] { return OwningOpRef<Operation *>(unwrap(gpuOptParse(context, name, text))); };
  if (switches.isOn("dropped-properties"))
    return wrap(parseKeepingProperties(unwrap(context), parse).release());
  return wrap(parse().release());
}

/// All its attributes. The C API gives them one at a time, and sorts them all for each.
MlirAttribute gpuOptOperationGetAttributes(MlirOperation op) { return wrap(Attribute(unwrap(op)->getAttrDictionary())); }

void gpuOptOperationDropAllReferences(MlirOperation op) { unwrap(op)->dropAllReferences(); }

/// 0 if the operation and those inside it touch no memory, 1 if they only read, and 2 if they may do anything else.
int gpuOptOperationEffect(MlirOperation op) {
  auto effects = getEffectsRecursively(unwrap(op));
  auto isRead = [](const MemoryEffects::EffectInstance &effect) { return isa<MemoryEffects::Read>(effect.getEffect()); };
  if (!effects || !llvm::all_of(*effects, isRead))
    return 2;
  return effects->empty() ? 0 : 1;
}

/// Visits the symbol references in the operation's own attributes.
void gpuOptOperationVisitSymbolRefs(MlirOperation op, void (*visit)(MlirAttribute, void *), void *state) {
  unwrap(op)->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr reference) {
    visit(wrap(Attribute(reference)), state);
    return WalkResult::skip();
  });
}

/// Replaces types throughout `op`, inside other types and attributes too. `replace` returns null to keep a type.
void gpuOptOperationReplaceTypes(MlirOperation op, MlirType (*replace)(MlirType, void *), void *state) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) -> std::optional<Type> {
    Type replacement = unwrap(replace(wrap(type), state));
    return replacement ? std::optional(replacement) : std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(unwrap(op), /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// Visits the attributes and types that `attribute` directly holds, the types wrapped as attributes.
void gpuOptAttributeVisitParts(MlirAttribute attribute, void (*visit)(MlirAttribute, void *), void *state) {
  unwrap(attribute).walkImmediateSubElements([&](Attribute part) { visit(wrap(part), state); },
                                             [&](Type part) { visit(wrap(Attribute(TypeAttr::get(part))), state); });
}

/// The bytes of dense numbers or of a dense resource, which the context owns. Null for anything else.
MlirStringRef gpuOptAttributeGetStorage(MlirAttribute attribute) {
  ArrayRef<char> storage;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(unwrap(attribute)))
    storage = dense.getRawData();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute)))
    storage = resource.getData();
  return {storage.data(), storage.size()};
}

/// Gives the contents of the builtin dialect's resource `name` to `sink`; false if there is none.
bool gpuOptContextGetResource(MlirContext context, Bytes name, Sink sink) {
  auto *entry = DenseResourceElementsHandle::getManagerInterface(unwrap(context)).getBlobManager().lookup(name);
  if (!entry || !entry->getBlob())
    return false;
  sink({entry->getBlob()->getData().data(), entry->getBlob()->getData().size()});
  return true;
}

bool gpuOptIsRegisteredPass(Bytes name) { return PassInfo::lookup(name) || PassPipelineInfo::lookup(name); }

void gpuOptPrintRegisteredPasses() {
  printRegisteredPasses();
  llvm::outs().flush();
}

/// Gives the IR to `write` before and after each pass that `wants` picks by its flag.
void gpuOptPassManagerEnableDumps(MlirPassManager manager, bool (*wants)(Bytes, bool after, void *),
                                  void (*write)(Bytes, void *), void *state, MlirOpPrintingFlags flags) {
  auto stream = std::make_shared<SinkStream>(Sink{write, state});
  stream->SetUnbuffered();
  // The filters keep the stream alive.
  auto filter = [=](bool after) {
    return [=, kept = stream](Pass *pass, Operation *) {
      return wants({pass->getArgument().data(), pass->getArgument().size()}, after, state);
    };
  };
  unwrap(manager)->enableIRPrinting(filter(false), filter(true), /*printModuleScope=*/false,
                                    /*printAfterOnlyOnChange=*/false, /*printAfterOnlyOnFailure=*/false, *stream,
                                    *unwrap(flags));
}

/// A pass manager that nests each pass under the operation that it runs on, as `mlir-opt` does for flags.
MlirPassManager gpuOptPassManagerCreateImplicit(MlirContext context, Bytes anchor) {
  return wrap(new PassManager(unwrap(context), anchor, OpPassManager::Nesting::Implicit));
}

/// Adds one pass or pipeline with the manager's own nesting, which adding pipeline text would override.
bool gpuOptPassManagerAddNamed(MlirPassManager manager, Bytes name, Bytes options, Sink complaint) {
  const PassRegistryEntry *entry = PassPipelineInfo::lookup(name);
  entry = entry ? entry : PassInfo::lookup(name);
  return entry && succeeded(entry->addToPipeline(*unwrap(manager), options, [&](const Twine &reason) {
    complaint(reason.str());
    return failure();
  }));
}
}
