// OpenCL, loaded at run time, with or without the system's loader.

#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace allocwatch::probe {

#define ALLOCWATCH_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformInfo)                 \
  X(clGetDeviceIDs)                    \
  X(clGetDeviceInfo)                   \
  X(clCreateContext)                   \
  X(clCreateCommandQueue)              \
  X(clCreateBuffer)                    \
  X(clEnqueueWriteBuffer)              \
  X(clReleaseMemObject)

struct OpenClFunctions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define ALLOCWATCH_DECLARE(name) decltype(&::name) name = nullptr;
  ALLOCWATCH_OPENCL_FUNCTIONS(ALLOCWATCH_DECLARE)
#undef ALLOCWATCH_DECLARE
};

absl::Status OpenClError(cl_int error, const char* call);

inline absl::Status CheckOpenCl(cl_int error, const char* call) {
  return error == CL_SUCCESS ? absl::OkStatus() : OpenClError(error, call);
}

// Nothing is unloaded or released: the process is short-lived.
class OpenCl {
 public:
  // With `nvidia_only` no other maker's device will do, since results are filed under the GPU.
  explicit OpenCl(bool nvidia_only) : nvidia_only_(nvidia_only) {}

  // In this order. Both fail with Unimplemented where the host has no such OpenCL.
  absl::Status Load();
  // Takes the first GPU, or failing that the first device of any kind.
  absl::Status FindDevice();

  const OpenClFunctions& functions() const { return functions_; }
  cl_device_id device() const { return device_; }
  std::string DeviceText(cl_device_info what) const;
  uint64_t MemoryBytes() const;

 private:
  absl::Status NoPlatform() const;

  bool nvidia_only_;
  decltype(&::clGetPlatformIDs) list_platforms_ = nullptr;
  OpenClFunctions functions_;
  cl_device_id device_ = nullptr;
};

}  // namespace allocwatch::probe
