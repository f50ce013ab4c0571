// A stand-in for either vendor's driver, which appends each call to the file LOG. It is compiled against the vendor's
// own header, so the names of its constants and the layout of its structures are theirs. Memory is the host's.
// It refuses what a real driver of the release VERSION would. An NVIDIA one has the chip SM, and takes PTX up to NEWEST_PTX.
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static void note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  FILE *log = fopen(LOG, "a");
  vfprintf(log, format, arguments);
  fclose(log);
}

static void dump(const void *bytes, size_t size) {
  note(" ");
  for (size_t n = 0; n < size; n++)
    note("%02x", static_cast<const unsigned char *>(bytes)[n]);
}

static uintptr_t handles;
template <class Handle> static void make(Handle *handle, const char *kind) {
  *handle = (Handle)++handles;
  note("%s %zu\n", kind, handles);
}

/// A real driver is torn down by an exit handler, which it registers when it starts. A call after that crashes.
static bool is_torn_down;

#ifdef CUDA
#include <cuda.h>
#undef cuEventElapsedTime
#define PICK(cuda, hip) cuda
#else
#define __HIP_DISABLE_CPP_FUNCTIONS__
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define PICK(cuda, hip) hip
#endif

#ifndef VERSION
#define VERSION PICK(13020, 60443484)
#endif
#ifndef NEWEST_PTX
#define NEWEST_PTX 9.2
#endif
#ifndef SM
#define SM 90
#endif

using Status = PICK(CUresult, hipError_t);
using Address = PICK(CUdeviceptr, void *);
using Stream = PICK(CUstream, hipStream_t);
using Event = PICK(CUevent, hipEvent_t);
using Module = PICK(CUmodule, hipModule_t);
using Function = PICK(CUfunction, hipFunction_t);
#define DEFINE(cuda, hip, parameters, ...) extern "C" Status PICK(cuda, hip) parameters { if (is_torn_down) abort(); __VA_ARGS__; return Status(0); }
#define REQUIRE(condition) if (!(condition)) return Status(1)

/// The calling thread's device. A thread starts with none in CUDA, and with the first in HIP.
static thread_local int current = PICK(-1, 0);
extern "C" int stand_in_current_device() { return current; }

/// While a graph is captured on this stream, a call that allocates, frees or waits outside a stream's order spoils it.
static uintptr_t captured;
extern "C" void stand_in_capture(uintptr_t stream) { captured = stream; }
#define OUTSIDE_CAPTURE if (captured) note("SPOILED\n")

DEFINE(cuInit, hipInit, (unsigned flags), REQUIRE(flags == 0); note("init\n"); atexit([] { is_torn_down = true; }))
DEFINE(cuDriverGetVersion, hipRuntimeGetVersion, (int *version), *version = VERSION)
DEFINE(cuDeviceGetCount, hipGetDeviceCount, (int *count), *count = 2)
DEFINE(cuDeviceGet, hipDeviceGet, (int *device, int ordinal), *device = ordinal)
DEFINE(cuDeviceGetName, hipDeviceGetName, (char *name, int size, int device), snprintf(name, size, "gfx stand-in %d", device))
DEFINE(cuCtxSynchronize, hipDeviceSynchronize, (), OUTSIDE_CAPTURE; note("sync device %d\n", current))
DEFINE(cuMemAlloc, hipMalloc, (Address *at, size_t size), OUTSIDE_CAPTURE; REQUIRE(current >= 0); if (size >> 40) return Status(2); *at = (Address)malloc(size); note("alloc %zu\n", size))
DEFINE(cuMemAllocManaged, hipMallocManaged, (Address *at, size_t size, unsigned flags),
       REQUIRE(flags == PICK(CU_MEM_ATTACH_GLOBAL, hipMemAttachGlobal)); *at = (Address)malloc(size); note("alloc shared %zu\n", size))
DEFINE(cuMemFree, hipFree, (Address at), OUTSIDE_CAPTURE; free((void *)at); note("free\n"))
DEFINE(cuMemAllocAsync, hipMallocAsync, (Address *at, size_t size, Stream stream), *at = (Address)malloc(size); note("alloc %zu on %zu\n", size, stream))
DEFINE(cuMemFreeAsync, hipFreeAsync, (Address at, Stream stream), free((void *)at); note("free on %zu\n", stream))
DEFINE(cuStreamQuery, hipStreamQuery, (Stream stream), if ((uintptr_t)stream == captured) OUTSIDE_CAPTURE)
DEFINE(cuStreamIsCapturing, hipStreamIsCapturing, (Stream stream, PICK(CUstreamCaptureStatus, hipStreamCaptureStatus) *status),
       *status = captured && (uintptr_t)stream == captured ? PICK(CU_STREAM_CAPTURE_STATUS_ACTIVE, hipStreamCaptureStatusActive) : PICK(CU_STREAM_CAPTURE_STATUS_NONE, hipStreamCaptureStatusNone))
static_assert(PICK(CUDA_ERROR_NOT_READY, hipErrorNotReady) == 600 && PICK(CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported) == 801);
DEFINE(cuMemHostRegister, hipHostRegister, (void *, size_t size, unsigned flags),
       REQUIRE(flags == PICK((CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP), (hipHostRegisterPortable | hipHostRegisterMapped)));
       note("register %zu\n", size))
DEFINE(cuMemHostUnregister, hipHostUnregister, (void *), note("unregister\n"))
DEFINE(cuMemHostGetDevicePointer, hipHostGetDevicePointer, (Address *at, void *, unsigned), *at = (Address)0xd000)
DEFINE(cuMemsetD8Async, hipMemsetD8Async, (Address at, unsigned char value, size_t count, Stream stream),
       memset((void *)at, value, count); note("fill %zu x 8 on %zu\n", count, stream))
DEFINE(cuMemsetD16Async, hipMemsetD16Async, (Address, unsigned short value, size_t count, Stream stream), note("fill %zu x 16 with %x on %zu\n", count, value, stream))
DEFINE(cuMemsetD32Async, hipMemsetD32Async, (Address, PICK(unsigned, int) value, size_t count, Stream stream), note("fill %zu x 32 with %x on %zu\n", count, value, stream))
DEFINE(cuStreamCreate, hipStreamCreateWithFlags, (Stream *stream, unsigned flags), REQUIRE(flags == PICK(CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)); make(stream, "stream"))
DEFINE(cuStreamDestroy, hipStreamDestroy, (Stream stream), note("destroy %zu\n", stream))
DEFINE(cuStreamSynchronize, hipStreamSynchronize, (Stream stream), OUTSIDE_CAPTURE; note("sync %zu\n", stream))
DEFINE(cuStreamWaitEvent, hipStreamWaitEvent, (Stream stream, Event event, unsigned), note("%zu waits for %zu\n", stream, event))
DEFINE(cuEventCreate, hipEventCreateWithFlags, (Event *event, unsigned flags), REQUIRE(flags == PICK(CU_EVENT_DEFAULT, hipEventDefault)); make(event, "event"))
DEFINE(cuEventDestroy, hipEventDestroy, (Event event), note("destroy %zu\n", event))
DEFINE(cuEventRecord, hipEventRecord, (Event event, Stream stream), note("%zu marks %zu\n", event, stream))
DEFINE(cuEventSynchronize, hipEventSynchronize, (Event event), note("sync %zu\n", event))
DEFINE(cuEventElapsedTime, hipEventElapsedTime, (float *time, Event start, Event end), *time = (uintptr_t)end - (uintptr_t)start)
DEFINE(cuModuleUnload, hipModuleUnload, (Module module), OUTSIDE_CAPTURE; note("unload %zu\n", module))

static bool can_load(const char *image) {
  if (image[0] != 0x7f)
    return PICK(atof(strstr(image, ".version") + strlen(".version")) <= NEWEST_PTX, false);
  // The ELF header's ABI version is 8 in a cubin of CUDA 13, and 4 in AMD's code object version 6.
  // The last byte of its flags is not 0 for one of AMD's generic chips.
  return PICK(image[8] < 8 || VERSION >= 13000, (image[8] < 4 || VERSION >= 60300000) && (!image[51] || VERSION >= 60400000));
}

/// A real driver knows from the object which kernels have no arguments. Here they are called `idle`.
static Function idle;
/// A kernel called `fails` fails an assertion. On AMD it sets the word that its variable points to, or else traps.
static Function fails;
static uintptr_t failure_flag;
static unsigned *host_word;

DEFINE(cuModuleGetFunction, hipModuleGetFunction, (Function *function, Module module, const char *name), note("%s of %zu is ", name, module); make(function, "function");
       if (!strcmp(name, "idle")) idle = *function; if (!strcmp(name, "fails")) fails = *function)
// An ELF file is known by its flags, which name the chip.
DEFINE(cuModuleLoadData, hipModuleLoadData, (Module *module, const void *image), auto *bytes = static_cast<const char *>(image);
       REQUIRE(can_load(bytes));
       bytes[0] == 0x7f ? note("ELF with flags %x is ", *(uint32_t *)(bytes + 48)) : note("%zu bytes of text is ", strlen(bytes));
       make(module, "module"))

/// `STAND_IN_SIZES` gives the size of each parameter, which a real driver would know from the object.
static void dump_arguments(void **parameters, void **extra) {
#ifdef CUDA
  char *sizes = parameters && !extra ? getenv("STAND_IN_SIZES") ?: (char *)"1 8 2" : (char *)"";
  while (size_t size = strtoul(sizes, &sizes, 10))
    dump(*parameters++, size);
#else
  if (!parameters && extra && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE &&
      extra[4] == HIP_LAUNCH_PARAM_END)
    dump(extra[1], *(size_t *)extra[3]);
#endif
  note("\n");
}

DEFINE(cuLaunchKernel, hipModuleLaunchKernel,
       (Function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, Stream stream, void **parameters, void **extra),
       REQUIRE(PICK(true, function != idle || !extra));
       if (PICK(false, function == fails)) failure_flag == 0xd000 ? (void)(*host_word = 1) : abort();
       note("launch %zu as %u,%u,%u x %u,%u,%u + %u on %zu:", function, gx, gy, gz, bx, by, bz, shared, stream); dump_arguments(parameters, extra))

#ifdef CUDA
DEFINE(cuGetErrorName, , (Status status, const char **name), *name = status == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : nullptr)
DEFINE(cuDeviceGetAttribute, , (int *value, CUdevice_attribute which, int),
       switch (which) {
         case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = SM / 10; break;
         case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = SM % 10; break;
         case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 100000; break;
         default: return Status(1);
       })
DEFINE(cuDevicePrimaryCtxRetain, , (CUcontext *context, int device), *context = (CUcontext)(uintptr_t)(100 + device))
DEFINE(cuDevicePrimaryCtxRelease, , (int))
DEFINE(cuCtxGetCurrent, , (CUcontext *context), *context = (CUcontext)(uintptr_t)(current < 0 ? 0 : 100 + current))
DEFINE(cuCtxSetCurrent, , (CUcontext context), current = context ? (uintptr_t)context - 100 : -1)
static Function allows_large_clusters;
DEFINE(cuMemcpyAsync, , (Address to, Address from, size_t size, Stream stream), memcpy((void *)to, (void *)from, size); note("copy %zu on %zu\n", size, stream))
DEFINE(cuFuncSetAttribute, , (Function function, CUfunction_attribute which, int value),
       if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) return allows_large_clusters = function, Status(0);
       REQUIRE(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES); note("%zu may share %d\n", function, value))
DEFINE(cuTensorMapEncodeTiled, ,
       (CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
        const cuuint32_t *tile, const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
        CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill),
       REQUIRE((uintptr_t)map % alignof(CUtensorMap) == 0 && type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 && rank == 2);
       REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && swizzle == CU_TENSOR_MAP_SWIZZLE_64B);
       REQUIRE(promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_256B && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
       memset(map, 7, sizeof *map);
       note("map %p: %zu x %zu by %zu, tiles %u x %u by %u, %u\n", address, sizes[0], sizes[1], strides[0], tile[0], tile[1], steps[0], steps[1]))
DEFINE(cuLaunchKernelEx, , (const CUlaunchConfig *it, Function function, void **parameters, void **extra),
       REQUIRE(it->numAttrs == 1 && it->attrs->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION); auto cluster = it->attrs->value.clusterDim;
       REQUIRE(cluster.x * cluster.y * cluster.z <= (function == allows_large_clusters ? 16 : 8));
       note("launch %zu as %u,%u,%u / %u,%u,%u x %u,%u,%u + %u on %zu:", function, it->gridDimX, it->gridDimY, it->gridDimZ, cluster.x,
            cluster.y, cluster.z, it->blockDimX, it->blockDimY, it->blockDimZ, it->sharedMemBytes, it->hStream);
       dump_arguments(parameters, extra))
#else
extern "C" const char *hipGetErrorName(Status status) { return status == hipErrorOutOfMemory ? "out of memory" : nullptr; }
DEFINE(, hipGetDeviceProperties, (hipDeviceProp_t *it, int), *it = {}; strcpy(it->name, "gfx stand-in"); strcpy(it->gcnArchName, "gfx942:sramecc+:xnack-"))
DEFINE(, hipGetDevice, (int *device), *device = current)
DEFINE(, hipSetDevice, (int device), current = device)
static size_t stack_size = 1024;
// The first limit is the stack's size, for which the header of HIP 5.2 has no name.
DEFINE(, hipDeviceGetLimit, (size_t *size, hipLimit_t which), REQUIRE(which == 0); *size = stack_size)
DEFINE(, hipDeviceSetLimit, (hipLimit_t which, size_t size), REQUIRE(which == 0); note("stacks of %zu\n", stack_size = size))
DEFINE(, hipModuleGetGlobal, (void **at, size_t *size, Module, const char *), *at = &failure_flag; *size = sizeof failure_flag)
DEFINE(, hipHostMalloc, (void **at, size_t size, unsigned flags), REQUIRE(flags == (hipHostMallocMapped | hipHostMallocCoherent)); *at = host_word = (unsigned *)malloc(size))
DEFINE(, hipMemcpy, (void *to, const void *from, size_t size, hipMemcpyKind), memcpy(to, from, size))
DEFINE(, hipMemcpyAsync, (void *to, const void *from, size_t size, hipMemcpyKind kind, Stream stream),
       REQUIRE(kind == hipMemcpyDefault); memcpy(to, from, size); note("copy %zu on %zu\n", size, stream))
#endif
