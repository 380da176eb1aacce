// The list of hosts, for the command line and the web page.

#pragma once

#include <vector>

#include "absl/time/time.h"
#include "allocwatch/v1/job.pb.h"
#include "report/document.h"
#include "report/json.h"

namespace allocwatch {

Document HostListDocument(const std::vector<v1::Host>& hosts, absl::Time now);
Json HostListJson(const std::vector<v1::Host>& hosts);

}  // namespace allocwatch
