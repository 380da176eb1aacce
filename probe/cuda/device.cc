// The `device` and `pinned` probes: the plain allocation calls, for GPU and for host memory.

#include "probe/cuda/probes.h"
#include "probe/probes/host.h"

namespace allocwatch::probe {
namespace {

class DeviceAllocator : public Allocator {
 public:
  explicit DeviceAllocator(const CudaContext& context) : context_(context) {}

  absl::Status Alloc(Block& block) override { return context_.api.DeviceAlloc(block); }
  absl::Status Use(const Block& block) override { return context_.WriteFirstByte(block); }
  absl::Status Free(const Block& block) override { return context_.api.DeviceFree(block); }

 private:
  CudaContext context_;
};

class PinnedAllocator : public Allocator {
 public:
  explicit PinnedAllocator(CudaApi& api) : api_(api) {}

  absl::Status Alloc(Block& block) override { return api_.PinnedAlloc(block); }
  absl::Status Use(const Block& block) override {
    WriteByte(block.address);
    return absl::OkStatus();
  }
  absl::Status Free(const Block& block) override { return api_.PinnedFree(block); }

 private:
  CudaApi& api_;
};

}  // namespace

AllocatorOr NewDeviceAllocator(const CudaContext& context) {
  return std::make_unique<DeviceAllocator>(context);
}

AllocatorOr NewPinnedAllocator(const CudaContext& context) {
  return std::make_unique<PinnedAllocator>(context.api);
}

}  // namespace allocwatch::probe
