// The calls that exist in both of CUDA's APIs, so that each probe is written once for the two.

#pragma once

#include <memory>

#include "probe/cuda/driver.h"
#include "probe/probes/session.h"

namespace allocwatch::probe {

// Each method is exactly one call. Those with a stream do not wait for it.
class CudaApi {
 public:
  virtual ~CudaApi() = default;

  // Makes the API ready once the context is, so that no sample pays for that.
  virtual absl::Status Start() { return absl::OkStatus(); }

  virtual absl::Status DeviceAlloc(Block& block) = 0;
  virtual absl::Status ManagedAlloc(Block& block) = 0;
  virtual absl::Status DeviceFree(const Block& block) = 0;
  virtual absl::Status PinnedAlloc(Block& block) = 0;
  virtual absl::Status PinnedFree(const Block& block) = 0;
  virtual absl::Status Register(const Block& block) = 0;
  virtual absl::Status Unregister(const Block& block) = 0;
  virtual absl::Status PoolAlloc(Block& block, CUstream stream) = 0;
  virtual absl::Status PoolFree(const Block& block, CUstream stream) = 0;
  virtual absl::Status SetFirstByte(const Block& block, CUstream stream) = 0;
  virtual absl::Status CopyToDevice(const Block& device, const Block& host, CUstream stream) = 0;
  virtual absl::Status CopyFromDevice(const Block& device, const Block& host, CUstream stream) = 0;
  virtual absl::Status Wait(CUstream stream) = 0;
};

std::unique_ptr<CudaApi> NewDriverApi(const CudaDriver& driver);
std::unique_ptr<CudaApi> NewRuntimeApi();

}  // namespace allocwatch::probe
