#include "interference.h"

#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/InitializePasses.h"
#include "llvm/PassInfo.h"

#include <mutex>

using namespace llvm;

namespace {
using Table = std::unique_ptr<LiveRegMatrix>;

Table takeLast(std::vector<Table> &tables) {
  Table table = std::move(tables.back());
  tables.pop_back();
  return table;
}

/// The tables that threads have left when they ended. A thread may outlive static destructors, so this is never freed.
struct Leftovers {
  std::mutex lock;
  std::vector<Table> tables;
} &leftovers = *new Leftovers;

/// The cleared tables that one thread has used, which its processor has nearest.
class Spares {
  std::vector<Table> tables;

public:
  ~Spares() {
    std::lock_guard held(leftovers.lock);
    std::move(tables.begin(), tables.end(), std::back_inserter(leftovers.tables));
  }

  Table take() {
    if (!tables.empty())
      return takeLast(tables);
    if (std::lock_guard held(leftovers.lock); !leftovers.tables.empty())
      return takeLast(leftovers.tables);
    // Only LLVM's own pass can make a new one.
    return std::make_unique<LiveRegMatrix>(std::move(LiveRegMatrixWrapperLegacy().getLRM()));
  }

  void giveBack(Table table) { tables.push_back(std::move(table)); }
};

thread_local Spares spares;

/// A table can be made from another, but not assigned.
void moveTable(LiveRegMatrix &from, LiveRegMatrix &to) {
  to.~LiveRegMatrix();
  new (&to) LiveRegMatrix(std::move(from));
}

/// LLVM's analysis, which has a table only from its run until its results are released.
class BorrowingAnalysis : public LiveRegMatrixWrapperLegacy {
  /// Where the table came from, and will go back to.
  Table lender;

public:
  bool runOnMachineFunction(MachineFunction &function) override {
    if (!lender) {
      lender = spares.take();
      moveTable(*lender, getLRM());
    }
    return LiveRegMatrixWrapperLegacy::runOnMachineFunction(function);
  }

  void releaseMemory() override {
    if (!lender)
      return;
    LiveRegMatrixWrapperLegacy::releaseMemory();
    moveTable(getLRM(), *lender);
    spares.giveBack(std::move(lender));
  }
};
} // namespace

void gpu_opt::shareInterferenceTables() {
  static std::once_flag once;
  std::call_once(once, [] {
    PassRegistry &registry = *PassRegistry::getPassRegistry();
    initializeLiveRegMatrixWrapperLegacyPass(registry);
    auto *info = const_cast<PassInfo *>(registry.getPassInfo(&LiveRegMatrixWrapperLegacy::ID));
    info->setNormalCtor([]() -> Pass * { return new BorrowingAnalysis; });
  });
}
