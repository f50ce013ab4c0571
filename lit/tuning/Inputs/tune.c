// Prints the assembly for standard input, compiled through the C API with the options that follow as NAME VALUE.
#include <gpu_opt.h>
#include <stdio.h>

int main(int count, char **words) {
  static uint8_t source[1 << 16];
  GpuOptCompiler *compiler = gpu_opt_compiler_new(0);
  gpu_opt_compiler_set(compiler, "format", "isa");
  for (int n = 1; n + 1 < count; n += 2)
    if (!gpu_opt_compiler_set(compiler, words[n], words[n + 1]))
      return 2;
  GpuOptResult *result = gpu_opt_compile(compiler, "input.mlir", source, fread(source, 1, sizeof source, stdin));
  size_t size = 0;
  const uint8_t *text = gpu_opt_object(result, 0, &size);
  return !text || fwrite(text, 1, size, stdout) != size;
}
