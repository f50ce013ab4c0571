/* The C API of gpu-opt. Generated from capi/src: do not edit. */

#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * The kind of an argument that is in `integer`.
 */
#define GPU_OPT_INTEGER 1

/**
 * The kind of one that is in `real`.
 */
#define GPU_OPT_FLOAT 2

/**
 * The kind of one that is the `size` bytes at `data`, such as a structure.
 */
#define GPU_OPT_BYTES 3

/**
 * The kind of an array in the host's memory. It is copied to the device, and what has changed is copied back.
 */
#define GPU_OPT_HOST_ARRAY 4

/**
 * The kind of an array in the device's memory, which is used in place.
 */
#define GPU_OPT_DEVICE_ARRAY 5

/**
 * The kind of a tensor map, whose `GpuOptTensorMap` is at `data`.
 */
#define GPU_OPT_TENSOR_MAP 6

/**
 * Compiles MLIR. Threads may share one, except while it is being set.
 */
typedef struct GpuOptCompiler GpuOptCompiler;

/**
 * A GPU, the simulator or the CPU. Threads may share one.
 */
typedef struct GpuOptDevice GpuOptDevice;

/**
 * One source's kernels and host functions, on a device. Threads may share one.
 */
typedef struct GpuOptProgram GpuOptProgram;

/**
 * The outcome of one compile. Every pointer that is read from it lasts until it is freed.
 */
typedef struct GpuOptResult GpuOptResult;

/**
 * How a kernel's copy engine finds the tiles of an array.
 */
typedef struct GpuOptTensorMap GpuOptTensorMap;

/**
 * What a host function has returned. It owns the arrays among that.
 */
typedef struct GpuOptValues GpuOptValues;

/**
 * One argument, as the source has it. The functions below make one.
 */
typedef struct GpuOptArgument {
  /**
   * One of the kinds above.
   */
  uint32_t kind;
  /**
   * Whether an array must be left as it is.
   */
  bool is_read_only;
  /**
   * It takes its parameter's type, if it fits. A pointer may be given as its address.
   */
  int64_t integer;
  /**
   * It is rounded to its parameter's type, if it is within the range of that.
   */
  double real;
  /**
   * The bytes, or an array's first element.
   */
  void *data;
  /**
   * How many bytes there are, or how many dimensions an array has.
   */
  size_t size;
  /**
   * The type of an array's elements, by numpy's name for it, such as "float32", "int8" or "bfloat16".
   */
  const char *dtype;
  /**
   * An array's sizes, outermost first.
   */
  const size_t *shape;
  /**
   * Its strides in bytes; null if it is row-major, without gaps.
   */
  const int64_t *strides;
} GpuOptArgument;

/**
 * The sizes of a launch.
 */
typedef struct GpuOptLaunch {
  /**
   * The blocks along x, y and z.
   */
  uint32_t grid[3];
  /**
   * The threads of a block along each.
   */
  uint32_t block[3];
  /**
   * The blocks of a cluster along each, or zeros for no clusters.
   */
  uint32_t cluster[3];
  /**
   * The bytes of dynamic workgroup memory for each block.
   */
  uint32_t shared;
} GpuOptLaunch;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * An integer, an index or an address.
 */
struct GpuOptArgument gpu_opt_integer(int64_t integer);

/**
 * A float of any width.
 */
struct GpuOptArgument gpu_opt_float(double real);

/**
 * Anything that is passed by value, as its bytes.
 */
struct GpuOptArgument gpu_opt_bytes(const void *data, size_t size);

/**
 * A row-major array in the host's memory, for a memref or a pointer.
 */
struct GpuOptArgument gpu_opt_host_array(void *data, const char *dtype, size_t rank, const size_t *shape);

/**
 * The same in the device's memory.
 */
struct GpuOptArgument gpu_opt_device_array(void *data, const char *dtype, size_t rank, const size_t *shape);

/**
 * Calls a host function with the `count` arguments of its source, and waits for it. Its arrays come back on the device
 * if any argument is there, and otherwise on the host. Null if it fails.
 */
struct GpuOptValues *gpu_opt_call(const struct GpuOptProgram *program,
                                  const char *function,
                                  const struct GpuOptArgument *arguments,
                                  size_t count);

/**
 * How many results there are.
 */
size_t gpu_opt_value_count(const struct GpuOptValues *values);

/**
 * The result at `position`, whose pointers last as long as `values`. It can be another call's argument. Past the last,
 * its kind is 0.
 */
struct GpuOptArgument gpu_opt_value(const struct GpuOptValues *values, size_t position);

/**
 * Frees a call's results, with their arrays. Null is ignored.
 */
void gpu_opt_values_free(struct GpuOptValues *values);

/**
 * A compiler that uses up to `threads` threads, or one for each core if that is 0.
 */
struct GpuOptCompiler *gpu_opt_compiler_new(size_t threads);

/**
 * Sets an option as the command's flag of that name does, such as target, O or cache. A flag without a value, such as
 * fast-math, takes "true" or "false". Returns false, and changes nothing, if the name or the value is wrong.
 */
bool gpu_opt_compiler_set(struct GpuOptCompiler *compiler, const char *name, const char *value);

/**
 * Frees a compiler. Null is ignored.
 */
void gpu_opt_compiler_free(struct GpuOptCompiler *compiler);

/**
 * Compiles `size` bytes of MLIR text or bytecode, which messages call `name`. The result is never null.
 */
struct GpuOptResult *gpu_opt_compile(const struct GpuOptCompiler *compiler,
                                     const char *name,
                                     const uint8_t *source,
                                     size_t size);

/**
 * Frees a result. Null is ignored.
 */
void gpu_opt_result_free(struct GpuOptResult *result);

/**
 * Whether the compile succeeded. If not, there are no objects and at least one diagnostic.
 */
bool gpu_opt_succeeded(const struct GpuOptResult *result);

/**
 * The whole program as MLIR text, without a terminating zero; null after a failure.
 */
const uint8_t *gpu_opt_program(const struct GpuOptResult *result, size_t *size);

/**
 * Every kernel table, as the JSON of --report.
 */
const char *gpu_opt_report(const struct GpuOptResult *result);

/**
 * The errors and warnings in turn, as text for people or as JSON; null past the last.
 */
const char *gpu_opt_diagnostic(const struct GpuOptResult *result, size_t index, bool as_json);

/**
 * The objects' bytes in turn; null past the last.
 */
const uint8_t *gpu_opt_object(const struct GpuOptResult *result, size_t object, size_t *size);

/**
 * The name of an object's gpu.module; null past the last object.
 */
const char *gpu_opt_object_module(const struct GpuOptResult *result, size_t object);

/**
 * An object's chip; null past the last object.
 */
const char *gpu_opt_object_target(const struct GpuOptResult *result, size_t object);

/**
 * The names of an object's kernels in turn; null past the last.
 */
const char *gpu_opt_kernel_name(const struct GpuOptResult *result, size_t object, size_t kernel);

/**
 * A kernel's count by its key in the report, such as "vgpr_count"; -1 if it is not known.
 */
int64_t gpu_opt_kernel_count(const struct GpuOptResult *result, size_t object, size_t kernel, const char *key);

/**
 * Opens "auto", "cuda", "hip", "cuda:1", "cpu" or "sim:CHIP". Null if that fails.
 */
struct GpuOptDevice *gpu_opt_device_open(const char *name);

/**
 * Closes a device. What was allocated on it is freed, once its programs are. Null is ignored.
 */
void gpu_opt_device_close(struct GpuOptDevice *device);

/**
 * The address of `size` bytes on the device, with any contents; null if there is no room.
 */
void *gpu_opt_allocate(const struct GpuOptDevice *device, size_t size);

/**
 * Frees memory on the device. Null is ignored. False if the address is not that of an allocation.
 */
bool gpu_opt_free(const struct GpuOptDevice *device, void *address);

/**
 * Copies `size` bytes, and waits for that. Either address may be the device's or the host's.
 */
bool gpu_opt_copy(const struct GpuOptDevice *device, void *to, const void *from, size_t size);

/**
 * Why this thread's last call on a device or a program returned null, 0 or false. It lasts until the next that does.
 */
const char *gpu_opt_last_error(void);

/**
 * Compiles `size` bytes of MLIR for the device, and loads the result. An object that is compiled already is loaded as
 * it is. Null if that fails.
 */
struct GpuOptProgram *gpu_opt_load(const struct GpuOptCompiler *compiler,
                                   const struct GpuOptDevice *device,
                                   const char *name,
                                   const uint8_t *source,
                                   size_t size);

/**
 * Unloads a program. Null is ignored.
 */
void gpu_opt_unload(struct GpuOptProgram *program);

/**
 * Launches a kernel with the `count` arguments of its source, and waits for it. False if that fails.
 */
bool gpu_opt_launch(const struct GpuOptProgram *program,
                    const char *kernel,
                    const struct GpuOptLaunch *sizes,
                    const struct GpuOptArgument *arguments,
                    size_t count);

/**
 * The map that copies `array`, which is on the device, in boxes of the sizes `tile`: one for each dimension, outermost
 * first. `swizzle` is 0, 32, 64 or 128 bytes. Null if that breaks a rule of the driver's.
 */
struct GpuOptTensorMap *gpu_opt_tensor_map_new(const struct GpuOptDevice *device,
                                               struct GpuOptArgument array,
                                               const uint32_t *tile,
                                               uint32_t swizzle);

/**
 * Frees a tensor map. Null is ignored.
 */
void gpu_opt_tensor_map_free(struct GpuOptTensorMap *map);

/**
 * A tensor map as an argument, whether its parameter holds it or points to it.
 */
struct GpuOptArgument gpu_opt_tensor_map(const struct GpuOptTensorMap *map);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
