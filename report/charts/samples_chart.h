// The samples of one cell in the order taken, which shows what a median hides: warm-up, stalls, and
// an allocation that pays for the free before it.

#pragma once

#include <string>
#include <vector>

#include "allocwatch/v1/measurement.pb.h"
#include "report/charts/chart.h"

namespace allocwatch {

// One entry of `processes` for each process, in order. Where samples outnumber the pixels, each
// column shows their fastest and slowest.
Chart SamplesChart(const std::string& title, const std::vector<v1::PhaseSamples>& processes);

}  // namespace allocwatch
