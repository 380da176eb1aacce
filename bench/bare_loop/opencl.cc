// Unlike the probe, this goes through the system's loader, to which it offers NVIDIA's driver
// alone.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "bench/bare_loop/loop.h"

namespace bare {

void TimeOpenCl(const std::string& series, const std::vector<Size>& sizes) {
  if (series != "opencl" && series != "startup,api=opencl") return;
  for (const char* variable : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"}) {
    Must(setenv(variable, "libnvidia-opencl.so.1", 1));
  }
  void* loader = Open("libOpenCL.so.1");
  BARE_LOAD(loader, clGetPlatformIDs);
  BARE_LOAD(loader, clGetDeviceIDs);
  BARE_LOAD(loader, clCreateContext);
  BARE_LOAD(loader, clCreateCommandQueue);
  BARE_LOAD(loader, clCreateBuffer);
  BARE_LOAD(loader, clEnqueueWriteBuffer);
  BARE_LOAD(loader, clReleaseMemObject);
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_mem buffer = nullptr;
  cl_int error = CL_SUCCESS;
  size_t bytes = 1024;
  const auto init = [&] {
    Must(clGetPlatformIDs(1, &platform, nullptr));
    Must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
  };
  const auto make_context = [&] {
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &error);
    Must(error);
    queue = clCreateCommandQueue(context, device, 0, &error);
    Must(error);
  };
  const auto create = [&] {
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &error);
    Must(error);
  };
  const auto write = [&] {
    Must(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 1, "x", 0, nullptr, nullptr));
  };
  const auto allocate = [&] {
    create();
    write();
  };
  if (series != "opencl") {
    // The loader opens the driver within `init`, so there is no `load` to time apart.
    Loop({0, 1}, {"init", "context", "first_alloc", "second_alloc"}, init, make_context, allocate,
         allocate);
    return;
  }
  init();
  make_context();
  for (const Size& size : sizes) {
    bytes = size.bytes;
    Cycle(size, create, write, [&] { Must(clReleaseMemObject(buffer)); });
  }
}

}  // namespace bare
