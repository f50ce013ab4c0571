#include "interference.h"

#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/InitializePasses.h"
#include "llvm/PassInfo.h"

using namespace llvm;

namespace {
using Table = std::unique_ptr<LiveRegMatrix>;

/// The tables that this thread has used and cleared.
thread_local std::vector<Table> spares;

Table takeSpare() {
  // Only LLVM's own pass can make a new one.
  if (spares.empty())
    return std::make_unique<LiveRegMatrix>(std::move(LiveRegMatrixWrapperLegacy().getLRM()));
  Table table = std::move(spares.back());
  spares.pop_back();
  return table;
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
