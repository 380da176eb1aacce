// The CUDA driver API, loaded at run time so that one executable measures on every driver.

#pragma once

#include <cuda.h>

#include "absl/status/status.h"

namespace allocwatch::probe {

// cuda.h maps these names to their 64-bit "_v2" symbols, which are the ones loaded.
#define ALLOCWATCH_CUDA_FUNCTIONS(X) \
  X(cuInit)                          \
  X(cuDriverGetVersion)              \
  X(cuGetErrorName)                  \
  X(cuDeviceGet)                     \
  X(cuDeviceGetCount)                \
  X(cuDeviceGetName)                 \
  X(cuDeviceTotalMem)                \
  X(cuDeviceGetAttribute)            \
  X(cuDevicePrimaryCtxRetain)        \
  X(cuCtxSetCurrent)                 \
  X(cuStreamCreate)                  \
  X(cuStreamQuery)                   \
  X(cuStreamSynchronize)             \
  X(cuModuleLoadData)                \
  X(cuModuleGetFunction)             \
  X(cuLaunchKernel)                  \
  X(cuMemGetInfo)                    \
  X(cuMemAlloc)                      \
  X(cuMemFree)                       \
  X(cuMemsetD8Async)                 \
  X(cuMemcpyHtoDAsync)               \
  X(cuMemcpyDtoHAsync)               \
  X(cuMemHostAlloc)                  \
  X(cuMemFreeHost)                   \
  X(cuMemHostRegister)               \
  X(cuMemHostUnregister)             \
  X(cuMemAllocManaged)               \
  X(cuMemAllocAsync)                 \
  X(cuMemFreeAsync)                  \
  X(cuDeviceGetDefaultMemPool)       \
  X(cuMemPoolSetAttribute)           \
  X(cuMemPoolTrimTo)                 \
  X(cuMemGetAllocationGranularity)   \
  X(cuMemAddressReserve)             \
  X(cuMemAddressFree)                \
  X(cuMemCreate)                     \
  X(cuMemRelease)                    \
  X(cuMemMap)                        \
  X(cuMemUnmap)                      \
  X(cuMemSetAccess)

// A function that an older driver lacks gives CUDA_ERROR_NOT_SUPPORTED. The library is never
// unloaded: the process is short-lived.
struct CudaDriver {
  absl::Status Load();

  absl::Status Check(CUresult result, const char* call) const {
    return result == CUDA_SUCCESS ? absl::OkStatus() : Error(result, call);
  }
  absl::Status Error(CUresult result, const char* call) const;

  void* library = nullptr;
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define ALLOCWATCH_DECLARE(name) decltype(&::name) name = nullptr;
  ALLOCWATCH_CUDA_FUNCTIONS(ALLOCWATCH_DECLARE)
#undef ALLOCWATCH_DECLARE
};

// Calls a function of a CudaDriver, and gives a status that names it.
#define ALLOCWATCH_CU(driver, function, ...) \
  (driver).Check((driver).function(__VA_ARGS__), #function)

// The driver and the runtime share their error numbers. Well-known ones get their remedy.
absl::Status CudaError(int code, const char* name, const char* call);

inline CUdeviceptr DevicePointer(const char* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace allocwatch::probe
