// Compiles standard input for the targets that the arguments name, and prints what came of it.
#include <gpu_opt.h>
#include <stdio.h>

int main(int count, char **targets) {
  static uint8_t source[1 << 20];
  GpuOptCompiler *compiler = gpu_opt_compiler_new(0);
  for (int n = 1; n < count; n++)
    gpu_opt_compiler_set(compiler, "target", targets[n]);
  if (!gpu_opt_compiler_set(compiler, "format", "bin") || gpu_opt_compiler_set(compiler, "format", "zip"))
    return 2;
  GpuOptResult *result = gpu_opt_compile(compiler, "input.mlir", source, fread(source, 1, sizeof source, stdin));
  gpu_opt_compiler_free(compiler);

  for (size_t n = 0; gpu_opt_diagnostic(result, n, false); n++)
    printf("%s%s\n", gpu_opt_diagnostic(result, n, false), gpu_opt_diagnostic(result, n, true));
  size_t size;
  const uint8_t *bytes;
  for (size_t object = 0; (bytes = gpu_opt_object(result, object, &size)); object++) {
    printf("%s for %s: %.3s of %zu bytes\n", gpu_opt_object_module(result, object), gpu_opt_object_target(result, object),
           bytes + 1, size);
    for (size_t kernel = 0; gpu_opt_kernel_name(result, object, kernel); kernel++)
      printf("  %s: %lld SGPRs\n", gpu_opt_kernel_name(result, object, kernel),
             (long long)gpu_opt_kernel_count(result, object, kernel, "sgpr_count"));
  }
  gpu_opt_program(result, &size);
  printf("%zu bytes of MLIR\n%s\n", size, gpu_opt_report(result));
  bool succeeded = gpu_opt_succeeded(result);
  gpu_opt_result_free(result);
  return !succeeded;
}
