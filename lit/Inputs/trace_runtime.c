// A stand-in for MLIR's GPU runtime that prints each call. Streams and events are numbered, and using one that is
// not alive, or as the other kind, ends the program.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEAD, STREAM, EVENT };
static _Atomic int kinds[1024], count, streams;

static intptr_t make(int kind) {
  intptr_t handle = ++count;
  kinds[handle] = kind;
  return handle;
}

static int use(intptr_t handle, int kind) {
  if (handle <= 0 || handle > count || kinds[handle] != kind)
    abort();
  return handle;
}

static void __attribute__((destructor)) finish(void) { printf("%d streams left\n", streams); }

void *mgpuModuleLoad(char *image, size_t size) { return printf("load %.3s\n", image + 1), image; }
void mgpuModuleUnload(void *module) {}
void *mgpuModuleGetFunction(void *module, char *name) { return name; }
intptr_t mgpuStreamCreate(void) { return ++streams, make(STREAM); }
void mgpuStreamDestroy(intptr_t stream) { --streams, kinds[use(stream, STREAM)] = DEAD; }
void mgpuStreamSynchronize(intptr_t stream) { printf("sync %d\n", use(stream, STREAM)); }
void mgpuStreamWaitEvent(intptr_t stream, intptr_t event) { printf("%d waits for %d\n", use(stream, STREAM), use(event, EVENT)); }
intptr_t mgpuEventCreate(void) { return make(EVENT); }
void mgpuEventDestroy(intptr_t event) { kinds[use(event, EVENT)] = DEAD; }
void mgpuEventSynchronize(intptr_t event) { use(event, EVENT); }
void mgpuEventRecord(intptr_t event, intptr_t stream) { printf("%d marks %d\n", use(event, EVENT), use(stream, STREAM)); }
void *mgpuMemAlloc(size_t size, intptr_t stream, char shared) { return printf("alloc %zu shared=%d\n", size, shared), malloc(size); }
void mgpuMemFree(void *memory, intptr_t stream) { printf("free on %d\n", use(stream, STREAM)), free(memory); }
void mgpuMemcpy(void *to, void *from, size_t size, intptr_t stream) { printf("copy on %d\n", use(stream, STREAM)), memcpy(to, from, size); }
void mgpuMemset32(void *to, uint32_t value, size_t words, intptr_t stream) { printf("set on %d\n", use(stream, STREAM)); }

void mgpuLaunchKernel(char *name, size_t gx, size_t gy, size_t gz, size_t bx, size_t by, size_t bz, int shared,
                      intptr_t stream, void **arguments, void **extra, size_t argumentCount) {
  printf("launch %s %zux%zu on %d\n", name, gx, bx, use(stream, STREAM));
}
