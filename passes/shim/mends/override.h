// Overrides a virtual function of an object whose class cannot be derived from, because its methods are final or its
// header is not installed. It relies on the layout of the Itanium C++ ABI, which every compiler for Linux follows.
#pragma once

#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace gpu_opt {

/// A table of virtual functions.
using Table = void **;

/// The tables that overrides have made. Objects may outlive static destructors, so this is never freed.
struct PatchedTables {
  std::mutex lock;
  /// By the table that was copied, and the function that was put in.
  std::map<std::pair<Table, void *>, std::vector<void *>> copies;
  /// For each copy, the table of the object's class.
  std::map<Table, Table> originals;

  static PatchedTables &all() {
    static auto &tables = *new PatchedTables;
    return tables;
  }
};

/// An override of `method`, which is a virtual function of `Base` or of its first bases.
template <typename Base, auto method> class Override {
  /// The entries in front of a table's address: the offset to the object's start, and its type.
  static constexpr size_t headerSize = 2;
  /// A class that is derived from `Base` may add virtual functions, and how many is not known.
  static constexpr size_t mostAddedFunctions = 32;

  struct Probe : Base {
    virtual void afterAllOfBase();
  };

  /// A pointer to a virtual function holds its offset in the table, plus 1 on some processors.
  template <typename Pointer> static size_t slotOf(Pointer pointer) {
    size_t offset;
    std::memcpy(&offset, &pointer, sizeof offset);
    return offset / sizeof(void *);
  }

  static Table tableOf(const Base *object) {
    Table table;
    std::memcpy(&table, static_cast<const void *>(object), sizeof table);
    return table;
  }

public:
  /// Has calls of `method` on `object` go to `replacement`, whose first parameter is the object. No other thread may be
  /// using the object, and each installation of one method must name the same replacement.
  template <typename Function> static void install(const Base *object, Function *replacement) {
    Table table = tableOf(object);
    void *function = reinterpret_cast<void *>(replacement);
    if (table[slotOf(method)] == function)
      return;
    PatchedTables &tables = PatchedTables::all();
    std::lock_guard guard(tables.lock);
    std::vector<void *> &copy = tables.copies[{table, function}];
    if (copy.empty()) {
      // The class's own table is kept in front of the header.
      Table original = tables.originals.count(table) ? tables.originals[table] : table;
      copy.push_back(original);
      copy.insert(copy.end(), table - headerSize, table + slotOf(&Probe::afterAllOfBase) + mostAddedFunctions);
      copy[1 + headerSize + slotOf(method)] = function;
      tables.originals[copy.data() + 1 + headerSize] = original;
    }
    Table patched = copy.data() + 1 + headerSize;
    std::memcpy(const_cast<void *>(static_cast<const void *>(object)), &patched, sizeof patched);
  }

  /// The function that `replacement` stands in for on `object`.
  template <typename Function> static Function *original(const Base *object, Function * /*replacement*/) {
    auto ofClass = static_cast<Table>(*(tableOf(object) - headerSize - 1));
    return reinterpret_cast<Function *>(ofClass[slotOf(method)]);
  }
};

} // namespace gpu_opt
