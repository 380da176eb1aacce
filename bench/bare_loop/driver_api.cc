#include <cuda.h>
#include <sys/mman.h>

#include <set>

#include "bench/bare_loop/loop.h"

namespace bare {
namespace {

// One thread for each page, in blocks of 256.
constexpr char kTouchPtx[] = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry touch(.param .u64 memory, .param .u64 bytes) {
  .reg .pred p;
  .reg .u32 a, b;
  .reg .u64 offset, x;
  mov.u32 a, %ctaid.x;
  mov.u32 b, %tid.x;
  mad.lo.u32 a, a, 256, b;
  mul.wide.u32 offset, a, 4096;
  ld.param.u64 x, [bytes];
  setp.lt.u64 p, offset, x;
  ld.param.u64 x, [memory];
  add.u64 x, x, offset;
  @p st.u8 [x], 1;
  ret;
})";

void TimeDriverStartup() {
  void* cuda = nullptr;
  const long load = Time([&] { cuda = Open("libcuda.so.1"); });
  BARE_LOAD(cuda, cuInit);
  BARE_LOAD(cuda, cuDevicePrimaryCtxRetain);
  BARE_LOAD(cuda, cuCtxSetCurrent);
  BARE_LOAD(cuda, cuMemAlloc);
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  Loop(
      {0, 1}, {"init", "context", "first_alloc", "second_alloc"}, [&] { Must(cuInit(0)); },
      [&] {
        Must(cuDevicePrimaryCtxRetain(&context, 0));
        Must(cuCtxSetCurrent(context));
      },
      [&] { Must(cuMemAlloc(&memory, 1024)); }, [&] { Must(cuMemAlloc(&memory, 1024)); });
  Print("load", 0, load);
}

template <typename Use>
void TimeVmm(void* cuda, const Size& size, CUdeviceptr& memory, const Use& use) {
  BARE_LOAD(cuda, cuMemGetAllocationGranularity);
  BARE_LOAD(cuda, cuMemCreate);
  BARE_LOAD(cuda, cuMemAddressReserve);
  BARE_LOAD(cuda, cuMemMap);
  BARE_LOAD(cuda, cuMemSetAccess);
  BARE_LOAD(cuda, cuMemUnmap);
  BARE_LOAD(cuda, cuMemAddressFree);
  BARE_LOAD(cuda, cuMemRelease);
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t unit = 0;
  Must(cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  const size_t bytes = (size.bytes + unit - 1) / unit * unit;
  CUmemGenericAllocationHandle handle = 0;
  const auto alloc = [&] {
    Must(cuMemCreate(&handle, bytes, &properties, 0));
    Must(cuMemAddressReserve(&memory, bytes, 0, 0, 0));
    Must(cuMemMap(memory, bytes, 0, handle, 0));
    Must(cuMemSetAccess(memory, bytes, &access, 1));
  };
  Cycle(size, alloc, use, [&] {
    Must(cuMemUnmap(memory, bytes));
    Must(cuMemAddressFree(memory, bytes));
    Must(cuMemRelease(handle));
  });
}

void TimeManaged(void* cuda, CUstream stream, const std::vector<Size>& sizes) {
  BARE_LOAD(cuda, cuModuleLoadData);
  BARE_LOAD(cuda, cuModuleGetFunction);
  BARE_LOAD(cuda, cuLaunchKernel);
  BARE_LOAD(cuda, cuStreamSynchronize);
  BARE_LOAD(cuda, cuMemAllocManaged);
  BARE_LOAD(cuda, cuMemFree);
  CUmodule module = nullptr;
  CUfunction touch = nullptr;
  Must(cuModuleLoadData(&module, kTouchPtx));
  Must(cuModuleGetFunction(&touch, module, "touch"));
  for (Size size : sizes) {
    CUdeviceptr memory = 0;
    void* arguments[] = {&memory, &size.bytes};
    const auto blocks = static_cast<unsigned>(((size.bytes - 1) >> 20) + 1);
    Cycle(
        size, [&] { Must(cuMemAllocManaged(&memory, size.bytes, CU_MEM_ATTACH_GLOBAL)); },
        [&] {
          Must(cuLaunchKernel(touch, blocks, 1, 1, 256, 1, 1, 0, stream, arguments, nullptr));
          Must(cuStreamSynchronize(stream));
        },
        [&] { Must(cuMemFree(memory)); });
  }
}

void TimeCopy(void* cuda, CUstream stream, const Size& size, void* host) {
  BARE_LOAD(cuda, cuMemAlloc);
  BARE_LOAD(cuda, cuMemFree);
  BARE_LOAD(cuda, cuMemcpyHtoDAsync);
  BARE_LOAD(cuda, cuMemcpyDtoHAsync);
  BARE_LOAD(cuda, cuStreamSynchronize);
  CUdeviceptr memory = 0;
  Must(cuMemAlloc(&memory, size.bytes));
  Touch(host, size.bytes);
  Loop(
      size, {"to_device", "from_device"},
      [&] {
        Must(cuMemcpyHtoDAsync(memory, host, size.bytes, stream));
        Must(cuStreamSynchronize(stream));
      },
      [&] {
        Must(cuMemcpyDtoHAsync(host, memory, size.bytes, stream));
        Must(cuStreamSynchronize(stream));
      });
  Must(cuMemFree(memory));
}

void TimeHostMemory(void* cuda, CUstream stream, const std::string& series, const Size& size) {
  BARE_LOAD(cuda, cuMemHostAlloc);
  BARE_LOAD(cuda, cuMemFreeHost);
  BARE_LOAD(cuda, cuMemHostRegister);
  BARE_LOAD(cuda, cuMemHostUnregister);
  void* host = nullptr;
  const auto pin = [&] { Must(cuMemHostAlloc(&host, size.bytes, 0)); };
  const auto use = [&] { Touch(host, 1); };
  const auto unpin = [&] { Must(cuMemFreeHost(host)); };
  if (series == "pinned") {
    Cycle(size, pin, use, unpin);
  } else if (series == "copy,memory=pinned") {
    pin();
    TimeCopy(cuda, stream, size, host);
    unpin();
  } else if (series == "copy") {
    host = Map(size.bytes);
    TimeCopy(cuda, stream, size, host);
    Must(munmap(host, size.bytes));
  } else {
    host = Map(size.bytes);
    Touch(host, size.bytes);
    Cycle(
        size, [&] { Must(cuMemHostRegister(host, size.bytes, 0)); }, use,
        [&] { Must(cuMemHostUnregister(host)); });
    Must(munmap(host, size.bytes));
  }
}

void TimeGpuMemory(void* cuda, CUstream stream, const std::string& series, const Size& size) {
  BARE_LOAD(cuda, cuMemAlloc);
  BARE_LOAD(cuda, cuMemFree);
  BARE_LOAD(cuda, cuMemsetD8Async);
  BARE_LOAD(cuda, cuStreamSynchronize);
  BARE_LOAD(cuda, cuDeviceGetDefaultMemPool);
  BARE_LOAD(cuda, cuMemPoolSetAttribute);
  BARE_LOAD(cuda, cuMemPoolTrimTo);
  BARE_LOAD(cuda, cuMemAllocAsync);
  BARE_LOAD(cuda, cuMemFreeAsync);
  CUdeviceptr memory = 0;
  const auto use = [&] {
    Must(cuMemsetD8Async(memory, 1, 1, stream));
    Must(cuStreamSynchronize(stream));
  };
  if (series == "vmm") {
    TimeVmm(cuda, size, memory, use);
  } else if (series == "device") {
    Cycle(
        size, [&] { Must(cuMemAlloc(&memory, size.bytes)); }, use,
        [&] { Must(cuMemFree(memory)); });
  } else {
    CUmemoryPool pool = nullptr;
    cuuint64_t threshold = series == "pool" ? 0 : ~cuuint64_t{0};
    Must(cuDeviceGetDefaultMemPool(&pool, 0));
    Must(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    Cycle(
        size, [&] { Must(cuMemAllocAsync(&memory, size.bytes, stream)); }, use,
        [&] {
          Must(cuMemFreeAsync(memory, stream));
          Must(cuStreamSynchronize(stream));
        });
    Must(cuMemPoolTrimTo(pool, 0));
  }
}

}  // namespace

void TimeDriverApi(const std::string& series, const std::vector<Size>& sizes) {
  const std::set<std::string> on_gpu = {"device", "vmm", "pool", "pool,threshold=unlimited"};
  const std::set<std::string> on_host = {"pinned", "registered", "copy", "copy,memory=pinned"};
  if (series == "startup") TimeDriverStartup();
  if (!on_gpu.contains(series) && !on_host.contains(series) && series != "managed") return;
  void* cuda = Open("libcuda.so.1");
  BARE_LOAD(cuda, cuInit);
  BARE_LOAD(cuda, cuDevicePrimaryCtxRetain);
  BARE_LOAD(cuda, cuCtxSetCurrent);
  BARE_LOAD(cuda, cuStreamCreate);
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, 0));
  Must(cuCtxSetCurrent(context));
  Must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  if (series == "managed") TimeManaged(cuda, stream, sizes);
  for (const Size& size : sizes) {
    if (on_gpu.contains(series)) TimeGpuMemory(cuda, stream, series, size);
    if (on_host.contains(series)) TimeHostMemory(cuda, stream, series, size);
  }
}

}  // namespace bare
