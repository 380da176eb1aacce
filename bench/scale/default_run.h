// Made-up results with the series, sizes and sample counts of a real default run.

#pragma once

#include <cstdint>
#include <vector>

#include "allocwatch/v1/measurement.pb.h"

namespace allocwatch::bench {

// Times follow an H100's costs, with 5% noise on every sample and one in 50 several times slower.
std::vector<v1::Replicate> SimulateDefaultRun(uint32_t seed);

int64_t CountSamples(const std::vector<v1::Replicate>& replicates);

}  // namespace allocwatch::bench
