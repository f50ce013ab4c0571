// The functions of MLIR's runner utilities through which host code prints, compares and copies. MLIR's own libraries
// need an installed LLVM. The formats of memrefs are those of its header.
#include "mlir/ExecutionEngine/RunnerUtils.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringMap.h"

#include <chrono>
#include <cstring>

namespace {

using Table = llvm::StringMap<void *>;

double widen(const llvm::fltSemantics &semantics, uint64_t bits) {
  unsigned width = llvm::APFloat::getSizeInBits(semantics);
  return llvm::APFloat(semantics, llvm::APInt(64, bits).zextOrTrunc(width)).convertToDouble();
}

template <const llvm::fltSemantics &(*semantics)()> struct Narrow {
  uint16_t bits;
  bool operator==(Narrow other) const { return bits == other.bits; }
  friend std::ostream &operator<<(std::ostream &out, Narrow number) { return out << widen(semantics(), number.bits); }
};
using Half = Narrow<llvm::APFloat::IEEEhalf>;
using Brain = Narrow<llvm::APFloat::BFloat>;

template <class Function> void add(Table &table, const std::string &name, Function *function) {
  table[name] = reinterpret_cast<void *>(function);
}

template <class T, int rank> void addRanked(Table &table, const std::string &type) {
  add(table, "_mlir_ciface_printMemref" + std::to_string(rank) + "d" + type,
      +[](StridedMemRefType<T, rank> *memref) { impl::printMemRef(*memref); });
}

template <class T> void addMemrefs(Table &table, const std::string &type) {
  using Memref = UnrankedMemRefType<T>;
  add(table, "_mlir_ciface_printMemref" + type, +[](Memref *memref) { impl::printMemRef(*memref); });
  add(table, "printMemref" + type, +[](int64_t rank, void *descriptor) {
    Memref memref = {rank, descriptor};
    impl::printMemRef(memref);
  });
  add(table, "_mlir_ciface_printMemrefShape" + type, +[](Memref *memref) {
    impl::printMemRefShape(*memref);
    std::cout << '\n';
  });
  add(table, "_mlir_ciface_verifyMemRef" + type,
      +[](Memref *actual, Memref *expected) { return impl::verifyMemRef(*actual, *expected); });
  add(table, "verifyMemRef" + type, +[](int64_t rank, void *actual, void *expected) {
    Memref left = {rank, actual}, right = {rank, expected};
    return impl::verifyMemRef(left, right);
  });
  addRanked<T, 1>(table, type);
}

/// Copies what lies at the given offsets, in the dimensions from `axis` on.
void copyFrom(int64_t axis, int64_t size, const DynamicMemRefType<char> &from, int64_t read,
              const DynamicMemRefType<char> &to, int64_t write) {
  if (axis == from.rank) {
    std::memcpy(to.data + write * size, from.data + read * size, size);
    return;
  }
  for (int64_t n = 0; n < from.sizes[axis]; n++)
    copyFrom(axis + 1, size, from, read + n * from.strides[axis], to, write + n * to.strides[axis]);
}

void copy(int64_t elementSize, UnrankedMemRefType<char> *source, UnrankedMemRefType<char> *destination) {
  DynamicMemRefType<char> from(*source), to(*destination);
  copyFrom(0, elementSize, from, from.offset, to, to.offset);
}

template <class T> void addScalar(Table &table, const std::string &type) {
  add(table, "print" + type, +[](T number) { std::cout << number; });
}

Table makeTable() {
  Table table;
  addMemrefs<int8_t>(table, "I8");
  addMemrefs<int16_t>(table, "I16");
  addMemrefs<int32_t>(table, "I32");
  addMemrefs<int64_t>(table, "I64");
  addMemrefs<uint64_t>(table, "Ind");
  addMemrefs<Half>(table, "F16");
  addMemrefs<Brain>(table, "BF16");
  addMemrefs<float>(table, "F32");
  addMemrefs<double>(table, "F64");
  addMemrefs<std::complex<float>>(table, "C32");
  addMemrefs<std::complex<double>>(table, "C64");
  addRanked<float, 0>(table, "F32");
  addRanked<float, 2>(table, "F32");
  addRanked<float, 3>(table, "F32");
  addRanked<float, 4>(table, "F32");
  add(table, "_mlir_ciface_printMemrefVector4x4xf32",
      +[](StridedMemRefType<Vector2D<4, 4, float>, 2> *memref) { impl::printMemRef(*memref); });
  add(table, "memrefCopy", copy);

  addScalar<int64_t>(table, "I64");
  addScalar<uint64_t>(table, "U64");
  addScalar<Half>(table, "F16");
  addScalar<Brain>(table, "BF16");
  addScalar<float>(table, "F32");
  addScalar<double>(table, "F64");
  addScalar<const char *>(table, "String");
  add(table, "printApFloat", +[](int32_t kind, uint64_t bits) {
    std::cout << widen(llvm::APFloat::EnumToSemantics(llvm::APFloat::Semantics(kind)), bits);
  });
  add(table, "printOpen", +[] { std::cout << "( "; });
  add(table, "printComma", +[] { std::cout << ", "; });
  add(table, "printClose", +[] { std::cout << " )"; });
  add(table, "printNewline", +[] { std::cout << '\n'; });

  using namespace std::chrono;
  add(table, "printFlops", +[](double flops) { std::cerr << std::to_string(flops / 1e9) << " GFLOPS\n"; });
  add(table, "rtclock", +[] { return duration<double>(system_clock::now().time_since_epoch()).count(); });
  add(table, "_mlir_ciface_nanoTime", +[] { return nanoseconds(system_clock::now().time_since_epoch()).count(); });
  return table;
}

} // namespace

/// The address of the function `name`, or null.
extern "C" void *gpuOptRunnerUtility(const char *name, size_t size) {
  static const Table table = makeTable();
  return table.lookup({name, size});
}
