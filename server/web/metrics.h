// The lab in Prometheus's text format. Labels are bounded: they name hosts, GPUs, and a fixed few
// probes, phases and sizes, and never a run, a version of a driver or a user's label.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/web/page.h"

namespace allocwatch::web {

absl::StatusOr<std::string> RenderMetrics(const Backend& backend);

}  // namespace allocwatch::web
