// Turns finished runs into alerts: has each suspect measured again, holds confirmed changes until
// the hosts that changed with them are in, and then stores one alert for them all.

#pragma once

#include "absl/status/status.h"
#include "server/jobs/lab.h"
#include "server/operations/alert_options.h"

namespace allocwatch {

// Does what is due, and only reads where nothing is. Call it often, from one thread.
absl::Status RaiseAlerts(Lab& lab, const AlertOptions& options);

}  // namespace allocwatch
