#include "probe/cuda/api.h"

namespace allocwatch::probe {
namespace {

class DriverApi : public CudaApi {
 public:
  explicit DriverApi(const CudaDriver& driver) : cu_(driver) {}

  absl::Status DeviceAlloc(Block& block) override {
    return Keep(ALLOCWATCH_CU(cu_, cuMemAlloc, &pointer_, block.bytes), block);
  }
  absl::Status ManagedAlloc(Block& block) override {
    return Keep(ALLOCWATCH_CU(cu_, cuMemAllocManaged, &pointer_, block.bytes, CU_MEM_ATTACH_GLOBAL),
                block);
  }
  absl::Status DeviceFree(const Block& block) override {
    return ALLOCWATCH_CU(cu_, cuMemFree, DevicePointer(block.address));
  }
  absl::Status PinnedAlloc(Block& block) override {
    void* address = nullptr;
    absl::Status status = ALLOCWATCH_CU(cu_, cuMemHostAlloc, &address, block.bytes, 0);
    block.address = static_cast<char*>(address);
    return status;
  }
  absl::Status PinnedFree(const Block& block) override {
    return ALLOCWATCH_CU(cu_, cuMemFreeHost, block.address);
  }
  absl::Status Register(const Block& block) override {
    return ALLOCWATCH_CU(cu_, cuMemHostRegister, block.address, block.bytes, 0);
  }
  absl::Status Unregister(const Block& block) override {
    return ALLOCWATCH_CU(cu_, cuMemHostUnregister, block.address);
  }
  absl::Status PoolAlloc(Block& block, CUstream stream) override {
    return Keep(ALLOCWATCH_CU(cu_, cuMemAllocAsync, &pointer_, block.bytes, stream), block);
  }
  absl::Status PoolFree(const Block& block, CUstream stream) override {
    return ALLOCWATCH_CU(cu_, cuMemFreeAsync, DevicePointer(block.address), stream);
  }
  absl::Status SetFirstByte(const Block& block, CUstream stream) override {
    return ALLOCWATCH_CU(cu_, cuMemsetD8Async, DevicePointer(block.address), 1, 1, stream);
  }
  absl::Status CopyToDevice(const Block& device, const Block& host, CUstream stream) override {
    return ALLOCWATCH_CU(cu_, cuMemcpyHtoDAsync, DevicePointer(device.address), host.address,
                         host.bytes, stream);
  }
  absl::Status CopyFromDevice(const Block& device, const Block& host, CUstream stream) override {
    return ALLOCWATCH_CU(cu_, cuMemcpyDtoHAsync, host.address, DevicePointer(device.address),
                         host.bytes, stream);
  }
  absl::Status Wait(CUstream stream) override {
    return ALLOCWATCH_CU(cu_, cuStreamSynchronize, stream);
  }

 private:
  absl::Status Keep(absl::Status status, Block& block) const {
    block.address = reinterpret_cast<char*>(pointer_);
    return status;
  }

  const CudaDriver& cu_;
  // Where the driver puts a new allocation's address.
  CUdeviceptr pointer_ = 0;
};

}  // namespace

std::unique_ptr<CudaApi> NewDriverApi(const CudaDriver& driver) {
  return std::make_unique<DriverApi>(driver);
}

}  // namespace allocwatch::probe
