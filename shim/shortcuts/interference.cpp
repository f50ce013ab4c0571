#include "interference.h"

#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/InitializePasses.h"
#include "llvm/PassInfo.h"

#include <atomic>
#include <mutex>

using namespace llvm;

namespace {
using Table = std::unique_ptr<LiveRegMatrix>;

/// Owns one table from a thread that has ended, such as the one that set the back end up.
std::atomic<LiveRegMatrix *> leftOver;

/// The tables that a thread has used and cleared.
struct Spares : std::vector<Table> {
  ~Spares() {
    if (!empty())
      delete leftOver.exchange(back().release());
  }
};
thread_local Spares spares;

Table takeSpare() {
  if (!spares.empty()) {
    Table table = std::move(spares.back());
    spares.pop_back();
    return table;
  }
  if (LiveRegMatrix *table = leftOver.exchange(nullptr))
    return Table(table);
  // Only LLVM's own pass can make a new one.
  return std::make_unique<LiveRegMatrix>(std::move(LiveRegMatrixWrapperLegacy().getLRM()));
}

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
      lender = takeSpare();
      moveTable(*lender, getLRM());
    }
    return LiveRegMatrixWrapperLegacy::runOnMachineFunction(function);
  }

  void releaseMemory() override {
    if (!lender)
      return;
    LiveRegMatrixWrapperLegacy::releaseMemory();
    moveTable(getLRM(), *lender);
    spares.push_back(std::move(lender));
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
