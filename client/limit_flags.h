// The flags by which a host's owner limits what is measured there.

#pragma once

#include "agent/limits.h"
#include "client/flags.h"

namespace allocwatch {

// The limits on memory, processes and time.
void DeclareLimitFlags(Flags& flags, HostLimits& limits);

}  // namespace allocwatch
