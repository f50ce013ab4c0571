/* The C API of gpu-opt. Generated from capi/src/lib.rs: do not edit. */

#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * Compiles MLIR. Threads may share one, except while it is being set.
 */
typedef struct GpuOptCompiler GpuOptCompiler;

/**
 * The outcome of one compile. Every pointer that is read from it lasts until it is freed.
 */
typedef struct GpuOptResult GpuOptResult;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * A compiler that uses up to `threads` threads, or one for each core if that is 0.
 */
struct GpuOptCompiler *gpu_opt_compiler_new(size_t threads);

/**
 * Sets an option as the command's flag of that name does: target, link and assume, which add to a list; g,
 * bare-pointers, fast-math, allow-tf32, preload-arguments and deny-warnings, which are "true" or "false"; format, O,
 * llvm-passes, code-object-version, subgroup-size, index-bitwidth, fp-contract, max-registers, waves-per-eu,
 * rocm-path, cuda-path or cache. Returns false, and changes nothing, if the name or the form of the value is wrong.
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

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
