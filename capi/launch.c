// Launches `saxpy_kernel` of the MLIR on standard input, on the device that the argument names.
#include <gpu_opt.h>
#include <stdio.h>

static int fail(void) {
  fputs(gpu_opt_last_error(), stderr);
  return 1;
}

int main(int count, char **words) {
  static uint8_t source[1 << 20];
  GpuOptDevice *device = gpu_opt_device_open(count > 1 ? words[1] : "auto");
  if (!device)
    return fail();
  GpuOptCompiler *compiler = gpu_opt_compiler_new(0);
  GpuOptProgram *program = gpu_opt_load(compiler, device, "input.mlir", source, fread(source, 1, sizeof source, stdin));
  gpu_opt_compiler_free(compiler);
  if (!program)
    return fail();

  // x stays on the device. y is copied there and back.
  float x[] = {0, 0.5f, 1}, y[] = {0, 0, -1};
  size_t shape[] = {3};
  void *on_device = gpu_opt_allocate(device, sizeof x);
  if (!on_device || !gpu_opt_copy(device, on_device, x, sizeof x))
    return fail();
  GpuOptArgument arguments[] = {gpu_opt_device_array(on_device, "float32", 1, shape),
                                gpu_opt_host_array(y, "float32", 1, shape), gpu_opt_float(2)};
  GpuOptLaunch sizes = {.grid = {1, 1, 1}, .block = {256, 1, 1}};
  if (!gpu_opt_launch(program, "saxpy_kernel", &sizes, arguments, 3))
    return fail();
  printf("%.4f %.4f %.4f\n", y[0], y[1], y[2]);

  gpu_opt_free(device, on_device);
  gpu_opt_unload(program);
  gpu_opt_device_close(device);
}
