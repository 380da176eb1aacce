// One card's time for one cell through its runs, with its change points and, in a lane below, each
// new driver, new kernel and reboot.

#pragma once

#include <string>

#include "absl/time/time.h"
#include "allocwatch/v1/query.pb.h"
#include "report/charts/chart.h"

namespace allocwatch {

// Charts with the same `first` and `last` line up. With `linked`, change points lead to the page
// that compares the runs on either side.
Chart TimelineChart(const std::string& title, const v1::TimelineTrack& track, absl::Time first,
                    absl::Time last, bool linked);

}  // namespace allocwatch
