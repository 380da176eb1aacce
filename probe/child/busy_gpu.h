// Whether other work is using a GPU.

#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "probe/drivers/nvml.h"
#include "probe/wire.pb.h"

namespace allocwatch::probe {

// Whether anything but `own_processes` processes of ours is using the GPU. With none of ours, it
// can take over a second on a GPU that only its utilisation shows to be busy.
wire::Activity LookAtGpu(const absl::StatusOr<Nvml>& nvml, const wire::GpuAddress& address,
                         uint32_t own_processes);

}  // namespace allocwatch::probe
