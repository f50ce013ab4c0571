// Measures types and attributes as if each alias in them were written out, without writing any out.
#include "mlir/CAPI/IR.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

using namespace mlir;

namespace {
/// Counts the parts that hold other parts. Every count above `limit` is given as `limit + 1`.
struct Counter {
  size_t limit;
  unsigned deepest;
  struct Size {
    size_t parts = 0;
    unsigned depth = 0;
  };
  DenseMap<const void *, Size> known = DenseMap<const void *, Size>();

  /// Debug information shares its parts freely, and nothing writes it out. So only plain containers are followed.
  static bool isFollowed(Attribute attribute) { return isa<ArrayAttr, DictionaryAttr, TypeAttr>(attribute); }
  static bool isFollowed(Type) { return true; }

  template <typename T> Size measure(T whole, unsigned above) {
    if (!isFollowed(whole))
      return {};
    if (above > deepest)
      return {limit + 1, 0};
    // A type that holds itself finds the empty entry.
    if (auto [entry, isNew] = known.try_emplace(whole.getAsOpaquePointer()); !isNew)
      return entry->second;
    Size size;
    auto add = [&](auto part) {
      Size inner = measure(part, above + 1);
      size = {std::min(std::max<size_t>(size.parts, 1) + inner.parts, limit + 1), std::max(size.depth, inner.depth + 1)};
    };
    whole.walkImmediateSubElements(add, add);
    return known[whole.getAsOpaquePointer()] = size;
  }

  template <typename T> bool exceeds(T whole) {
    Size size = measure(whole, 0);
    return size.parts > limit || size.depth > deepest;
  }

  bool exceeds(Operation *op) {
    auto isTooLarge = [&](Type type) { return exceeds(type); };
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (llvm::any_of(block.getArgumentTypes(), isTooLarge))
          return true;
    NamedAttrList attributes(op->getRawDictionaryAttrs());
    if (op->getPropertiesStorageSize())
      op->getName().populateInherentAttrs(op, attributes);
    return llvm::any_of(op->getResultTypes(), isTooLarge) ||
           llvm::any_of(attributes, [&](NamedAttribute named) { return exceeds(named.getValue()); });
  }
};
} // namespace

/// The first operation with a type or an attribute of more than `parts` compound parts, or nested more than `depth` deep.
extern "C" MlirOperation gpuOptOperationFindOversized(MlirOperation root, size_t parts, unsigned depth) {
  Counter counter{parts, depth};
  Operation *found = nullptr;
  unwrap(root)->walk([&](Operation *op) {
    found = counter.exceeds(op) ? op : nullptr;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return wrap(found);
}
