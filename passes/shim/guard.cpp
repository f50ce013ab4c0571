// Turns a fatal error, an exit or a fault on the calling thread into a failed call.
#include "guard.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstring>
#include <mutex>
#include <sys/mman.h>

using namespace gpu_opt;

namespace {

constexpr int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
struct sigaction earlierHandlers[NSIG];

/// Collects text without allocating, since the allocator may be what crashed.
struct FixedText : llvm::raw_ostream {
  FixedText() : raw_ostream(/*unbuffered=*/true) {}
  void write_impl(const char *text, size_t count) override {
    count = std::min(count, sizeof data - size);
    std::memcpy(data + size, text, count);
    size += count;
  }
  uint64_t current_pos() const override { return size; }
  char data[2048];
  size_t size = 0;
};

struct Guard {
  FixedText cause, activity;
  OnFatalError *outerCleanups;
  bool cleanedUp = false;
  llvm::CrashRecoveryContext recovery;
};

thread_local Guard *currentGuard;
thread_local OnFatalError *cleanups;

bool isGuarded() { return currentGuard && llvm::CrashRecoveryContext::GetCurrent(); }

/// lld nests a recovery context of its own, and reports the failure itself.
bool isInsideLld() { return llvm::CrashRecoveryContext::GetCurrent() != &currentGuard->recovery; }

void noteCause(const char *cause) {
  if (isInsideLld() || currentGuard->cause.size != 0)
    return;
  currentGuard->cause << cause;
  if (const void *entry = llvm::SavePrettyStackState())
    static_cast<const llvm::PrettyStackTraceEntry *>(entry)->print(currentGuard->activity);
}

/// Leaves the guarded call, and frees nothing.
[[noreturn]] void abandon(const char *cause) {
  noteCause(cause);
  llvm::CrashRecoveryContext::GetCurrent()->HandleExit(1);
}

void onExhaustion(void *, const char *reason, bool) {
  if (isGuarded())
    abandon(reason);
  llvm::errs() << "LLVM ERROR: " << reason << "\n";
}

void onFatalError(void *, const char *reason, bool) {
  if (isGuarded() && !isInsideLld()) {
    noteCause(reason);
    while (cleanups != currentGuard->outerCleanups) {
      OnFatalError *next = cleanups;
      cleanups = next->previous;
      next->action();
    }
    currentGuard->cleanedUp = true;
  }
  onExhaustion(nullptr, reason, false);
}

void onFault(int number, siginfo_t *info, void *context) {
  if (isGuarded())
    abandon(sigdescr_np(number));
  // The fault is the embedding program's, so it gets whatever would have happened without us.
  const struct sigaction &earlier = earlierHandlers[number];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(number, &earlier, nullptr);
    raise(number);
  } else if (earlier.sa_flags & SA_SIGINFO) {
    earlier.sa_sigaction(number, info, context);
  } else {
    earlier.sa_handler(number);
  }
}

std::mutex handlersLock;
unsigned handlerUsers;
bool isInstalled[NSIG];

struct sigaction currentHandler(int number) {
  struct sigaction current;
  sigaction(number, nullptr, &current);
  return current;
}

void installHandlers() {
  bool isMissing[NSIG] = {};
  for (int number : faults) {
    struct sigaction current = currentHandler(number);
    isMissing[number] = !isInstalled[number] || current.sa_handler == SIG_DFL;
    if (isMissing[number])
      earlierHandlers[number] = current;
  }
  static std::once_flag once;
  std::call_once(once, [] {
    // This makes LLVM's own exits recoverable. The handlers that it installs neither survive a stack overflow nor
    // pass on faults from other threads, so they are replaced at once.
    llvm::CrashRecoveryContext::Enable();
    llvm::install_fatal_error_handler(onFatalError);
    llvm::install_bad_alloc_error_handler(onExhaustion);
  });
  struct sigaction action = {};
  action.sa_sigaction = onFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int number : faults)
    if (isMissing[number])
      isInstalled[number] = sigaction(number, &action, nullptr) == 0;
}

void removeHandlers() {
  // A handler that has been put over ours passes faults on to it, so then ours stays.
  for (int number : faults)
    if (currentHandler(number).sa_sigaction == onFault)
      isInstalled[number] = sigaction(number, &earlierHandlers[number], nullptr) != 0;
}

/// A stack on which the handler can run after the thread's own has overflowed.
class HandlerStack {
public:
  HandlerStack() {
    ours.ss_size = 1 << 20;
    ours.ss_sp = mmap(nullptr, ours.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (ours.ss_sp != MAP_FAILED) {
      mprotect(ours.ss_sp, 4096, PROT_NONE);
      sigaltstack(&ours, nullptr);
    }
  }
  ~HandlerStack() {
    if (ours.ss_sp != MAP_FAILED) {
      // The thread is ending, and whoever set up an earlier stack may have freed it.
      ours.ss_flags = SS_DISABLE;
      sigaltstack(&ours, nullptr);
      munmap(ours.ss_sp, ours.ss_size);
    }
  }

private:
  stack_t ours = {};
};

} // namespace

OnFatalError::OnFatalError(llvm::function_ref<void()> action) : action(action), previous(cleanups) {
  cleanups = this;
}
OnFatalError::~OnFatalError() { cleanups = previous; }

/// Counts one more user of the fault handlers, or one fewer. They are in place only while they have any, so that a
/// program may change its own between compiles.
extern "C" void gpuOptUseFaultHandlers(bool starts) {
  std::lock_guard<std::mutex> held(handlersLock);
  if (starts && handlerUsers++ == 0)
    installHandlers();
  if (!starts && --handlerUsers == 0)
    removeHandlers();
}

/// Runs `body`, while the fault handlers are in use. If it crashes, gives the cause and what LLVM was doing to the
/// sinks. Returns whether the crash was anything but a fatal error that has been cleaned up after.
extern "C" bool gpuOptGuard(void (*body)(void *), void *state, Sink cause, Sink activity) {
  Guard *outer = currentGuard;
  thread_local HandlerStack stack;

  Guard guard;
  guard.outerCleanups = cleanups;
  const void *prettyStack = llvm::SavePrettyStackState();
  bool finished = guard.recovery.RunSafely([&] {
    currentGuard = &guard;
    body(state);
  });
  currentGuard = outer;
  if (!finished) {
    cleanups = guard.outerCleanups;
    llvm::RestorePrettyStackState(prettyStack);
    cause({guard.cause.data, guard.cause.size});
    activity({guard.activity.data, guard.activity.size});
  }
  return !finished && !guard.cleanedUp;
}

static thread_local bool (*isCancelled)();

/// Sets how the calling thread learns that its work is cancelled. Null is for work that cannot be.
extern "C" void gpuOptSetCancellation(bool (*check)()) { isCancelled = check; }

bool gpu_opt::isCancellable() { return isCancelled; }

void gpu_opt::stopIfCancelled() {
  if (isCancelled && isGuarded() && isCancelled())
    llvm::report_fatal_error("cancelled", /*gen_crash_diag=*/false);
}

static thread_local void (*onStep)(unsigned);

extern "C" void gpuOptSetStepHandler(void (*handler)(unsigned)) { onStep = handler; }

void gpu_opt::reachStep(unsigned step) {
  if (onStep)
    onStep(step);
}

/// Runs `body` as if the thread were in no guard, and then puts its state back. `body` may switch to other fibers, which
/// leave their own state behind.
extern "C" void gpuOptSetAside(void (*body)(void *), void *state) {
  llvm::SaveAndRestore<Guard *> guard(currentGuard, nullptr);
  llvm::SaveAndRestore<OnFatalError *> ownCleanups(cleanups, nullptr);
  llvm::SaveAndRestore<void (*)(unsigned)> handler(onStep, nullptr);
  const void *prettyStack = llvm::SavePrettyStackState();
  llvm::RestorePrettyStackState(nullptr);
  // LLVM's current recovery context cannot be set, but one that ends puts back the one in which it began.
  llvm::CrashRecoveryContext().RunSafely([&] { body(state); });
  llvm::RestorePrettyStackState(prettyStack);
}
