// Answers each line of "sm threads-per-SM KiB-per-SM registers static dynamic barriers block" with NVIDIA's count of blocks.
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
  int sm, kib, registers, fixed, dynamic, barriers, block;
  cudaOccDeviceProp device;
  while (scanf("%d %d %d %d %d %d %d %d", &sm, &device.maxThreadsPerMultiprocessor, &kib, &registers, &fixed, &dynamic,
               &barriers, &block) == 8) {
    device.computeMajor = sm / 10, device.computeMinor = sm % 10;
    device.maxThreadsPerBlock = 1024, device.warpSize = 32, device.numSms = 1;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.sharedMemPerBlock = 48 * 1024, device.sharedMemPerMultiprocessor = kib * 1024;
    device.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
    device.sharedMemPerBlockOptin = kib * 1024 - device.reservedSharedMemPerBlock;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers, kernel.sharedSizeBytes = fixed;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, kernel.maxDynamicSharedSizeBytes = dynamic;
    kernel.numBlockBarriers = barriers;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block, dynamic) != CUDA_OCC_SUCCESS)
      return 1;
    printf("%d\n", result.activeBlocksPerMultiprocessor);
  }
}
