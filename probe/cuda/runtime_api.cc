#include <cuda_runtime_api.h>

#include "probe/cuda/api.h"
#include "probe/cuda/session.h"

namespace allocwatch::probe {
namespace {

absl::Status CheckRuntime(cudaError_t error, const char* call) {
  return error == cudaSuccess ? absl::OkStatus() : CudaError(error, cudaGetErrorName(error), call);
}

#define ALLOCWATCH_RUNTIME(function, ...) CheckRuntime(function(__VA_ARGS__), #function)

class RuntimeApi : public CudaApi {
 public:
  absl::Status Start() override { return ALLOCWATCH_RUNTIME(cudaFree, nullptr); }

  absl::Status DeviceAlloc(Block& block) override {
    return Keep(ALLOCWATCH_RUNTIME(cudaMalloc, &pointer_, block.bytes), block);
  }
  absl::Status ManagedAlloc(Block& block) override {
    return Keep(ALLOCWATCH_RUNTIME(cudaMallocManaged, &pointer_, block.bytes, cudaMemAttachGlobal),
                block);
  }
  absl::Status DeviceFree(const Block& block) override {
    return ALLOCWATCH_RUNTIME(cudaFree, block.address);
  }
  absl::Status PinnedAlloc(Block& block) override {
    return Keep(ALLOCWATCH_RUNTIME(cudaHostAlloc, &pointer_, block.bytes, 0), block);
  }
  absl::Status PinnedFree(const Block& block) override {
    return ALLOCWATCH_RUNTIME(cudaFreeHost, block.address);
  }
  absl::Status Register(const Block& block) override {
    return ALLOCWATCH_RUNTIME(cudaHostRegister, block.address, block.bytes, 0);
  }
  absl::Status Unregister(const Block& block) override {
    return ALLOCWATCH_RUNTIME(cudaHostUnregister, block.address);
  }
  absl::Status PoolAlloc(Block& block, CUstream stream) override {
    return Keep(ALLOCWATCH_RUNTIME(cudaMallocAsync, &pointer_, block.bytes, stream), block);
  }
  absl::Status PoolFree(const Block& block, CUstream stream) override {
    return ALLOCWATCH_RUNTIME(cudaFreeAsync, block.address, stream);
  }
  absl::Status SetFirstByte(const Block& block, CUstream stream) override {
    return ALLOCWATCH_RUNTIME(cudaMemsetAsync, block.address, 1, 1, stream);
  }
  absl::Status CopyToDevice(const Block& device, const Block& host, CUstream stream) override {
    return ALLOCWATCH_RUNTIME(cudaMemcpyAsync, device.address, host.address, host.bytes,
                              cudaMemcpyHostToDevice, stream);
  }
  absl::Status CopyFromDevice(const Block& device, const Block& host, CUstream stream) override {
    return ALLOCWATCH_RUNTIME(cudaMemcpyAsync, host.address, device.address, host.bytes,
                              cudaMemcpyDeviceToHost, stream);
  }
  absl::Status Wait(CUstream stream) override {
    return ALLOCWATCH_RUNTIME(cudaStreamSynchronize, stream);
  }

 private:
  absl::Status Keep(absl::Status status, Block& block) const {
    block.address = static_cast<char*>(pointer_);
    return status;
  }

  // Where the runtime puts a new allocation's address.
  void* pointer_ = nullptr;
};

#undef ALLOCWATCH_RUNTIME

}  // namespace

int CudaRuntimeMajor() { return CUDART_VERSION / 1000; }

std::unique_ptr<CudaApi> NewRuntimeApi() { return std::make_unique<RuntimeApi>(); }

}  // namespace allocwatch::probe
