// The CUDA calls that a profile counts.

#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace allocwatch {

enum class MemoryKind : uint8_t { kDevice, kPinned, kRegistered, kManaged, kPool, kVmm };

inline bool IsHostMemory(MemoryKind kind) {
  return kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered;
}

// The probe that measures it: "device", "pinned" and so on.
std::string ProbeOfKind(MemoryKind kind);

enum class CallRole : uint8_t {
  kAllocate,
  // A further step of an allocation, such as cuMemMap.
  kMap,
  kFree,
  // cuInit, or creating a context. It is no allocation, and is counted apart.
  kDriverStart,
};

// A free takes up to about this many times its allocation. More is likely a wait for a kernel,
// which a pool would not save.
inline constexpr double kFreePerAllocation = 4;

struct CallInfo {
  absl::string_view name;
  MemoryKind kind;
  CallRole role;
};

// Null for any other call, such as cudaMemGetInfo. Takes names with suffixes such as "_v2",
// "_v3020" and "_ptsz". The result lasts for ever.
const CallInfo* FindCall(absl::string_view name);

// For logs that name no CUDA call, as RMM's. FindCall knows them by these names.
inline constexpr absl::string_view kUnnamedAllocate = "device allocate";
inline constexpr absl::string_view kUnnamedFree = "device free";

}  // namespace allocwatch
